/* Writing to a table that a DBA has added to, so that the added indexes, checks and triggers apply.
 */
#include "store/session.h"

#include "access/tableam.h"
#include "access/xact.h"
#include "commands/trigger.h"
#include "executor/executor.h"
#include "utils/snapmgr.h"

static OpenedTable *
UseTarget(TableId table)
{
	OpenedTable *opened = UseTable(table);

	if (opened->target != NULL)
		return opened;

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
FillSlot(TableId table, const Row *row, TupleTableSlot *slot)
{
	TupleDesc columns = slot->tts_tupleDescriptor;

	ExecClearTuple(slot);
	/* Columns that a DBA has added keep their values. */
	if (row->tuple != NULL && columns->natts > Tables[table].column_count)
		heap_deform_tuple(row->tuple, columns, slot->tts_values, slot->tts_isnull);
	else
		memset(slot->tts_isnull, true, columns->natts);
	EncodeRow(table, row, slot->tts_values, slot->tts_isnull);
	ExecStoreVirtualTuple(slot);
}

void
WriteThroughExecutor(TableId table, Row *row, CmdType command)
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
		FillSlot(table, row, changed);
	old->tts_tid = row->tid;
	CurrentSession->updating =
		table == TABLE_ITEMS && command == CMD_UPDATE ? (WorkItem *) row : NULL;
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
