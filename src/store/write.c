/* Locking and writing rows: the only code that changes the tables. */
#include "store/session.h"

#include "access/tableam.h"
#include "access/xact.h"
#include "commands/trigger.h"
#include "executor/executor.h"
#include "tcop/utility.h"
#include "utils/snapmgr.h"

void
RefuseConcurrentChange(void)
{
	ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("could not serialize access due to concurrent update"),
			errhint("Retry the transaction."));
}

/* Leaves the latest version in the row. */
LockResult
LockRow(TableId table, void *row, LockTupleMode mode, bool wait)
{
	PreventCommandIfReadOnly("a wfresume write");

	TupleTableSlot *slot = FoundSlot(table);
	ItemPointerData tid = ((Row *) row)->tid;
	TM_FailureData failure = {0};
	uint8 flags = TUPLE_LOCK_FLAG_LOCK_UPDATE_IN_PROGRESS |
				  (IsolationUsesXactSnapshot() ? 0 : TUPLE_LOCK_FLAG_FIND_LAST_VERSION);
	TM_Result result = table_tuple_lock(UseTable(table)->relation, &tid, SessionSnapshot(), slot,
										GetCurrentCommandId(true), mode,
										wait ? LockWaitBlock : LockWaitSkip, flags, &failure);

	if (result == TM_Ok && failure.traversed)
	{
		slot->tts_tid = tid;
		TakeRow(table, slot, row);
		RefreshSnapshot();
	}
	ExecClearTuple(slot);
	if (result == TM_Ok)
		return ROW_LOCKED;
	if (result == TM_WouldBlock)
		return ROW_BUSY;
	if (result == TM_SelfModified || result == TM_Invisible)
		return ROW_SUPERSEDED;
	if (IsolationUsesXactSnapshot())
		RefuseConcurrentChange();
	return ROW_GONE;
}

static OpenedTable *
UseTarget(TableId table)
{
	OpenedTable *opened = UseTable(table);

	if (opened->target != NULL)
		return opened;
	if (OnlyReading())
		elog(ERROR, "a session that only reads tried to write");
	PreventCommandIfReadOnly("a wfresume write");
	PreventCommandIfParallelMode("a wfresume write");

	MemoryContext caller = MemoryContextSwitchTo(CurrentSession->memory);

	if (CurrentSession->executor == NULL)
		CurrentSession->executor = CreateExecutorState();

	EState *executor = CurrentSession->executor;

	MemoryContextSwitchTo(executor->es_query_cxt);
	opened->target = makeNode(ResultRelInfo);
	InitResultRelInfo(opened->target, opened->relation, 0, NULL, 0);
	ExecOpenIndices(opened->target, false);
	executor->es_opened_result_relations =
		lappend(executor->es_opened_result_relations, opened->target);
	opened->changed = table_slot_create(opened->relation, &executor->es_tupleTable);
	MemoryContextSwitchTo(caller);
	return opened;
}

/* A BEFORE trigger that returns NULL skips the write in silence, which would lose a decision. */
static void
RequireWritten(const OpenedTable *opened, bool written)
{
	if (!written)
		Refuse(PT403_FORBIDDEN, "a trigger cancelled a write to a wfresume table",
			   "Make the trigger return its row, or make it an AFTER trigger.",
			   "The table is wfresume.%s.", RelationGetRelationName(opened->relation));
}

static void
WriteRow(TableId table, Row *row, CmdType command)
{
	OpenedTable *opened = UseTarget(table);
	EState *executor = CurrentSession->executor;
	TupleTableSlot *old = FoundSlot(table);
	TupleTableSlot *changed = opened->changed;
	/* The row is locked already, so there is never a newer version to check again. */
	static EPQState no_recheck;

	executor->es_output_cid = GetCurrentCommandId(true);
	executor->es_snapshot = SnapshotAny;
	if (command != CMD_DELETE)
		EncodeRow(table, row, changed);
	old->tts_tid = row->tid;
	AfterTriggerBeginQuery();
	if (command == CMD_INSERT)
		ExecSimpleRelationInsert(opened->target, executor, changed);
	else if (command == CMD_UPDATE)
		ExecSimpleRelationUpdate(opened->target, executor, &no_recheck, old, changed);
	else
		ExecSimpleRelationDelete(opened->target, executor, &no_recheck, old);
	if (command != CMD_DELETE)
	{
		RequireWritten(opened, ItemPointerIsValid(&changed->tts_tid));
		row->tid = changed->tts_tid;
		ExecClearTuple(changed);
	}
	CurrentSession->updating = NULL;
	AfterTriggerEndQuery(executor);
	ResetPerTupleExprContext(executor);
	CommandCounterIncrement();
	if (command == CMD_DELETE && opened->target->ri_TrigDesc != NULL &&
		opened->target->ri_TrigDesc->trig_delete_before_row)
		RequireWritten(opened, !FetchRowAt(table, row->tid, palloc(Tables[table].row_size)));
}

void
InsertRow(TableId table, void *row)
{
	WriteRow(table, row, CMD_INSERT);
}

void
UpdateRow(TableId table, void *row)
{
	CurrentSession->updating = table == TABLE_ITEMS ? row : NULL;
	WriteRow(table, row, CMD_UPDATE);
}

void
DeleteRow(TableId table, void *row)
{
	WriteRow(table, row, CMD_DELETE);
}

/* Ends the scan. */
void
DeleteRows(TableId table, RowScan *scan)
{
	Row *row = palloc(Tables[table].row_size);

	while (NextRow(scan, row))
	{
		DeleteRow(table, row);
		heap_freetuple(row->tuple);
	}
	EndScan(scan);
}

const WorkItem *
ItemBeingUpdated(void)
{
	return CurrentSession != NULL ? CurrentSession->updating : NULL;
}
