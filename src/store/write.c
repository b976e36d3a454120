/* Writing rows: the only code that changes the tables. */
#include "store/session.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "tcop/utility.h"

#include "compat.h"

#define BULK_JOB_WRITES 1000

static void
AddIndexEntry(TableId table, IndexId id, HeapTuple tuple, const Datum *values, const bool *nulls,
			  bool replaces_item)
{
	Relation index = UseIndex(table, id);
	Datum keys[INDEX_MAX_KEYS];
	bool key_nulls[INDEX_MAX_KEYS];
	/* An item keeps its id, so there is no duplicate to look for. */
	bool is_checked = index->rd_index->indisunique && !replaces_item;
	/*
	 * Before it splits a page, the agenda may look there for dead entries that no scan will reach.
	 * In a bulk job it would find only those that the job itself still holds up. The primary key
	 * packs an item's versions so tightly that the search would cost more than it saves.
	 */
	bool may_prune =
		replaces_item && id == SECOND_INDEX && GetCurrentCommandId(false) < BULK_JOB_WRITES;

	for (int i = 0; i < index->rd_index->indnatts; i++)
	{
		keys[i] = values[index->rd_index->indkey.values[i] - 1];
		key_nulls[i] = nulls[index->rd_index->indkey.values[i] - 1];
	}
	index_insert(index, keys, key_nulls, &tuple->t_self, UseTable(table)->relation,
				 is_checked ? UNIQUE_CHECK_YES : UNIQUE_CHECK_NO, may_prune, NULL);
}

static void
StoreTuple(TableId table, Row *row, CmdType command)
{
	Relation relation = UseTable(table)->relation;
	Datum values[MAX_COLUMNS];
	bool nulls[MAX_COLUMNS];
	bool replaces_item = table == TABLE_ITEMS && command == CMD_UPDATE;

	EncodeRow(table, row, values, nulls);

	HeapTuple tuple = heap_form_tuple(RelationGetDescr(relation), values, nulls);

	if (replaces_item)
		CheckTransition((WorkItem *) row, row->values, values);
	if (command == CMD_INSERT)
		simple_heap_insert(relation, tuple);
	else
		UpdateHeapTuple(relation, &row->tid, tuple);
	for (int id = 0; id < IndexCount(table) && !HeapTupleIsHeapOnly(tuple); id++)
		AddIndexEntry(table, id, tuple, values, nulls, replaces_item);
	row->tid = tuple->t_self;
	heap_freetuple(tuple);
}

/* Setting up the executor costs a third of a write, and a table as installed needs none of it. */
static void
WriteRow(TableId table, Row *row, CmdType command)
{
	Relation relation = UseTable(table)->relation;

	if (OnlyReading())
		elog(ERROR, "a session that only reads tried to write");
	PreventCommandIfReadOnly("a wfresume write");
	PreventCommandIfParallelMode("a wfresume write");
	if (!Layouts[table].is_as_installed)
	{
		WriteThroughExecutor(table, row, command);
		return;
	}
	CheckCmdReplicaIdentity(relation, command);
	if (command == CMD_DELETE)
		simple_heap_delete(relation, &row->tid);
	else
		StoreTuple(table, row, command);
	CommandCounterIncrement();
}

void
InsertRow(TableId table, void *row)
{
	WriteRow(table, row, CMD_INSERT);
}

void
UpdateRow(TableId table, void *row)
{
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
		pfree(row->values);
	}
	EndScan(scan);
}
