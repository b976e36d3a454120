/* The controller: the only code that changes an item's stage. */
#pragma once

#include "engine/item.h"

/* How an item comes to a stage. */
typedef struct Arrival
{
	Cause cause;
	bool unconditional;			 /* its "when" is not judged */
	const TimestampTz *since;	 /* if not now */
	const TimestampTz *deadline; /* if it brings its own */
} Arrival;

/* controller.c */
extern void Enter(WorkItem *item, Target target, Arrival arrival);
extern void Advance(WorkItem *item);
extern void Stall(WorkItem *item, Cause cause, const char *problem);
extern bool ConfirmRecord(WorkItem *item);
extern void SaveMoved(WorkItem *item);
extern void AdvanceAndSave(WorkItem *item);

/* start.c */
typedef struct Start
{
	Address address;
	const Definition *definition;
	Jsonb *input;
	const char *started_by;
	const char *record_version;
	bool again;
} Start;

extern WorkItem *FindOrCreateItem(const Start *start, bool *is_new);
extern void BeginRun(WorkItem *item);
extern void AdoptRun(WorkItem *item, const Stage *stage, const Jsonb *results, TimestampTz since,
					 const char *note);
