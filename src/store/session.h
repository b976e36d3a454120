/* What a session keeps open. Private to the store. */
#pragma once

#include "wfresume.h"

#include "nodes/execnodes.h"
#include "utils/snapshot.h"

#include "store/schema.h"
#include "store/store.h"

typedef struct OpenedTable
{
	Relation relation;
	Relation indexes[INDEX_COUNT];
	TupleTableSlot *found;
	TupleTableSlot *changed;
	ResultRelInfo *target;
} OpenedTable;

typedef struct Session
{
	struct Session *outer;
	const struct Session *call; /* the outermost session of the same SQL call */
	int kind;
	MemoryContext memory;
	Snapshot snapshot;
	EState *executor;
	List *held;
	const WorkItem *updating;
	OpenedTable tables[TABLE_COUNT];
} Session;

extern Session *CurrentSession;

extern OpenedTable *UseTable(TableId table);
extern Relation UseIndex(TableId table, IndexId index);
extern TupleTableSlot *FoundSlot(TableId table);
extern Snapshot SessionSnapshot(void);
extern void TakeRow(TableId table, TupleTableSlot *slot, void *row);

/* executor.c */
extern void WriteThroughExecutor(TableId table, Row *row, CmdType command);

/* guards.c */
extern void CheckTransition(const WorkItem *item, const Datum *old, const Datum *new);
