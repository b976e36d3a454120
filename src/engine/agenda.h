/* The one index that says what is owed to whom, and when: (lane, due). */
#pragma once

#include "engine/item.h"

/* A lane is one of these letters in its first byte, and a number. Both are a storage format. */
typedef enum LaneKind
{
	LANE_GATES = 'g', /* + tenant: gates open to anyone, with a deadline and no other timer */
	LANE_IDLE = 'i',  /* no clock moves it; due is when it came here */
	LANE_OWED = 'o',  /* + queue: leased, or decided and bound for it; alone: the controller's */
	LANE_READY = 'q', /* + queue */
	LANE_REMINDERS = 'r', /* + day of last progress: gates with reminders but no deadline */
	LANE_TIMERS = 't',	  /* every other deadline */
	LANE_ENDED = 'z',
} LaneKind;

#define LANE_NUMBER_BITS 56
#define LAST_LANE_NUMBER ((INT64CONST(1) << LANE_NUMBER_BITS) - 1)
/* Of an idle or reminder lane whose items have had their orphan notice. */
#define ALERTED_NUMBER LAST_LANE_NUMBER

#define LaneOf(kind, number) ((int64) (kind) << LANE_NUMBER_BITS | (number))
#define LaneKindOf(item) ((LaneKind) ((item)->lane >> LANE_NUMBER_BITS))

/* Goes through the lanes of one kind, each in order of due time. */
typedef struct AgendaCursor
{
	LaneKind kind;
	TimestampTz due_by;
	int64 last_number;
	MemoryContext memory;
	int64 lane;
	RowScan *scan;
} AgendaCursor;

extern void PlanAgenda(WorkItem *item);
extern int64 QueueNumber(const char *folded);
extern int64 TenantNumber(const char *tenant);
extern int64 DayNumber(TimestampTz time);
extern RowScan *ScanLane(int64 lane);
extern AgendaCursor OpenAgenda(LaneKind kind, TimestampTz due_by);
extern WorkItem *NextOnAgenda(AgendaCursor *cursor);
extern void CloseAgenda(AgendaCursor *cursor);
extern RowScan *ScanLiveItems(int options);
