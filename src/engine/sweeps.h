/* Doing what is due, item by item, so that no bad or locked item holds up the others. */
#pragma once

#include "engine/access.h"
#include "engine/item.h"

typedef struct Sweep
{
	Scope scope;
	Duties duties;
	int limit;
	int64 older_than;
	TimestampTz stop_at; /* by the real clock */
} Sweep;

typedef void (*OrphanWork)(WorkItem *orphan, void *argument);

extern int SweepOwed(Sweep sweep);
extern int SweepDeadlines(Sweep sweep);
extern int SweepOrphans(Sweep sweep);
extern int SweepEnded(Sweep sweep);
extern void ForEachOrphan(Sweep sweep, OrphanWork work, void *argument);
