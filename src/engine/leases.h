/* Attempts at tasks and effects: leasing them, and recording how they end. */
#pragma once

#include "engine/item.h"

typedef struct Completion
{
	const char *outcome;
	const Jsonb *result;
	const char *external_id;
	Source source;
	const char *actor;
	const char *note;
} Completion;

typedef struct Failure
{
	const char *error;
	bool retry;
	bool not_applied;
	const char *detail; /* may quote data, so it is kept as a payload */
} Failure;

extern void GrantLease(WorkItem *item, const char *worker, int64 length);
extern void ExtendLease(WorkItem *item, const Jsonb *checkpoint);
extern void RecordLapse(WorkItem *item, const char *why);
extern void RecordCompletion(WorkItem *item, Cause cause, Completion completion);
extern void RecordFailure(WorkItem *item, Cause cause, Failure failure);
extern void RecordLateCompletion(WorkItem *item, const Token *token, Completion completion);
extern void RecordNotApplied(WorkItem *item);
extern void AdoptEffect(WorkItem *item);

#define LEASE_LAPSED "the lease lapsed"
