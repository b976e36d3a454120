/* The one index that says what is owed to whom, and when: (lane, due). */
#pragma once

#include "engine/item.h"

/* A lane is one of these letters, which are a storage format, and for some a name. */
typedef enum Lane
{
	LANE_GATES = 'g', /* + tenant: gates open to anyone, with a deadline and no other timer */
	LANE_IDLE = 'i',  /* no clock moves it; due is when it came here */
	LANE_OWED = 'o',  /* + queue: leased, or decided and bound for it; alone: the controller's */
	LANE_READY = 'q', /* + queue */
	LANE_REMINDERS = 'r', /* + day of last progress: gates with reminders but no deadline */
	LANE_TIMERS = 't',	  /* every other deadline */
	LANE_ENDED = 'z',
} Lane;

/* The name of an idle or reminder lane whose items have had their orphan notice. It sorts last. */
#define ALERTED_NAME "~"

/* Goes through every lane with one letter, each in order of due time. */
typedef struct AgendaCursor
{
	Lane letter;
	TimestampTz due_by;
	const char *last_name; /* if not all are wanted */
	MemoryContext memory;
	const char *lane;
	RowScan *scan;
} AgendaCursor;

extern void PlanAgenda(WorkItem *item);
extern char *LaneOf(Lane letter, const char *name);
extern char *DayName(TimestampTz time);
extern RowScan *ScanLane(const char *lane);
extern AgendaCursor OpenAgenda(Lane letter, TimestampTz due_by);
extern WorkItem *NextOnAgenda(AgendaCursor *cursor);
extern void CloseAgenda(AgendaCursor *cursor);
extern RowScan *ScanLiveItems(int options);
