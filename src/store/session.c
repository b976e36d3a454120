/* Sessions: the tables, snapshot and items that one call, or one attempt within it, has in hand. */
#include "store/session.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "storage/lmgr.h"
#include "utils/snapmgr.h"

#include "compat.h"

Session *CurrentSession;

typedef struct Job
{
	Work work;
	void *argument;
} Job;

/* After an error the resource owner releases all this instead. */
static void
CloseSession(Session *session)
{
	if (session->executor != NULL)
	{
		ExecResetTupleTable(session->executor->es_tupleTable, false);
		ExecCloseResultRelations(session->executor);
		FreeExecutorState(session->executor);
	}
	for (OpenedTable *table = session->tables; table < session->tables + TABLE_COUNT; table++)
	{
		if (table->relation == NULL)
			continue;
		if (table->found != NULL)
			ExecDropSingleTupleTableSlot(table->found);
		for (int index = 0; index < INDEX_COUNT; index++)
			if (table->indexes[index] != NULL)
				index_close(table->indexes[index], NoLock);
		table_close(table->relation, NoLock);
	}
	UnregisterSnapshot(session->snapshot);
}

static void
RunSession(int kind, const Session *call, Job job)
{
	Session session = {.outer = CurrentSession, .kind = kind, .memory = CurrentMemoryContext};

	check_stack_depth();
	session.call = call != NULL ? call : &session;
	if (OnlyRecording())
		session.kind |= SESSION_RECORDS_ONLY;
	CurrentSession = &session;
	PG_TRY();
	{
		job.work(job.argument);
		CloseSession(&session);
	}
	PG_FINALLY();
	{
		CurrentSession = session.outer;
	}
	PG_END_TRY();
}

void
InSession(int kind, Work work, void *argument)
{
	RunSession(kind, NULL, (Job){work, argument});
}

static void
ContinueCall(void *job)
{
	RunSession(CurrentSession->kind, CurrentSession->call, *(Job *) job);
}

/* Does part of a call in a subtransaction. If it raises, undoes it and returns the error. */
ErrorData *
Attempt(Work work, void *argument)
{
	return CatchError(ContinueCall, &(Job){work, argument});
}

bool
OnlyRecording(void)
{
	return CurrentSession != NULL && (CurrentSession->kind & SESSION_RECORDS_ONLY) != 0;
}

bool
OnlyReading(void)
{
	return (CurrentSession->kind & SESSION_WRITES) == 0;
}

bool
IsSweeping(void)
{
	return (CurrentSession->kind & SESSION_SWEEPS) != 0;
}

static LOCKMODE
SessionLockMode(void)
{
	return OnlyReading() ? AccessShareLock : RowExclusiveLock;
}

OpenedTable *
UseTable(TableId table)
{
	OpenedTable *opened = &CurrentSession->tables[table];

	if (opened->relation == NULL)
		opened->relation = OpenTable(table, SessionLockMode());
	return opened;
}

Relation
UseIndex(TableId table, IndexId index)
{
	OpenedTable *opened = UseTable(table);

	if (opened->indexes[index] == NULL)
		opened->indexes[index] = index_open(Layouts[table].indexes[index], SessionLockMode());
	return opened->indexes[index];
}

TupleTableSlot *
FoundSlot(TableId table)
{
	OpenedTable *opened = UseTable(table);

	if (opened->found == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(CurrentSession->memory);

		opened->found = table_slot_create(opened->relation, NULL);
		MemoryContextSwitchTo(caller);
	}
	return opened->found;
}

/* Copies the slot's tuple into a row, and lets go of its buffer. */
void
TakeRow(TableId table, TupleTableSlot *slot, void *row)
{
	HeapTuple tuple = ExecCopySlotHeapTuple(slot);

	tuple->t_self = slot->tts_tid;
	ExecClearTuple(slot);
	DecodeRow(table, slot->tts_tupleDescriptor, tuple, row);
}

/* One snapshot serves until something is written, so that a reader sees one state of all tables. */
Snapshot
SessionSnapshot(void)
{
	Session *session = CurrentSession;

	if (session->snapshot != NULL && session->snapshot->curcid != GetCurrentCommandId(false))
		RefreshSnapshot();
	if (session->snapshot == NULL)
		session->snapshot = RegisterSnapshot(GetTransactionSnapshot());
	return session->snapshot;
}

void
RefreshSnapshot(void)
{
	UnregisterSnapshot(CurrentSession->snapshot);
	CurrentSession->snapshot = NULL;
}

/* A held item has changes in memory, so nothing beneath may read or write its row. */
void
HoldItem(WorkItem *item)
{
	MemoryContext caller = MemoryContextSwitchTo(CurrentSession->memory);

	CurrentSession->held = lappend(CurrentSession->held, item);
	MemoryContextSwitchTo(caller);
}

void
ReleaseItem(WorkItem *item)
{
	CurrentSession->held = list_delete_ptr(CurrentSession->held, item);
}

WorkItem *
HeldItem(int64 id, bool *by_this_call)
{
	for (const Session *session = CurrentSession; session != NULL; session = session->outer)
	{
		ListCell *cell;

		*by_this_call = session->call == CurrentSession->call;
		foreach(cell, session->held)
			if (((WorkItem *) lfirst(cell))->id == id)
				return lfirst(cell);
	}
	return NULL;
}

/* Until the transaction ends, others that call this wait. Readers and other writers do not. */
void
TakeTurnAt(TableId table)
{
	/* Not a lock on the table itself, which would deadlock with REINDEX CONCURRENTLY. */
	LockDatabaseObject(RelationRelationId, RelationGetRelid(UseTable(table)->relation), 0,
					   ExclusiveLock);
}

/* For a whole row that SQL passed as an argument. */
void
DecodeRecord(TableId table, Datum record, void *row)
{
	Relation relation = UseTable(table)->relation;
	HeapTuple tuple = palloc0(sizeof(HeapTupleData));

	tuple->t_data = DatumGetHeapTupleHeader(record);
	tuple->t_len = HeapTupleHeaderGetDatumLength(tuple->t_data);
	DecodeRow(table, RelationGetDescr(relation), tuple, row);
}
