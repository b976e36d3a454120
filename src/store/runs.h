/* Finding an item by its address, and reserving an address for a new one. */
#pragma once

#include "store/store.h"

typedef struct Address
{
	const char *tenant;
	const char *workflow;
	const char *ref;
} Address;

#define AddressOf(row) ((Address){(row)->tenant, (row)->workflow, (row)->ref})

extern RunRow *FindRun(Address address);
extern List *FindRunsForWrite(Address address);
extern RunRow *ReserveRun(Address address, const RunRow *last, Jsonb *input, Jsonb *amended_input,
						  TimestampTz at);
extern void UpdateRun(RunRow *run);
extern void NoteRunPlace(WorkItem *item);
extern RunRow *RunOf(WorkItem *item);
extern Jsonb *InputOf(WorkItem *item);
