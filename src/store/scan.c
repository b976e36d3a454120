/* Index scans. */
#include "store/session.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/tableam.h"
#include "storage/bufmgr.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "compat.h"

struct RowScan
{
	TableId table;
	IndexId index;
	int options;
	int column; /* that the next key is for */
	int key_count;
	ScanKeyData keys[MAX_KEYS + 1];
	IndexScanDesc descriptor;
	Snapshot snapshot;
	SnapshotData dirty;
	bool in_snapshot;
};

RowScan *
BeginScan(TableId table, IndexId index, int options)
{
	RowScan *scan = palloc0(sizeof(RowScan));

	scan->table = table;
	scan->index = index;
	scan->options = options;
	return scan;
}

RowScan *
Bound(RowScan *scan, StrategyNumber strategy, Datum value)
{
	Relation index = UseIndex(scan->table, scan->index);
	int column = scan->column;
	FmgrInfo *compare = &Layouts[scan->table].operators[scan->index][column][strategy - 1];

	if (!OidIsValid(compare->fn_oid))
	{
		if (column >= IndexRelationGetNumberOfKeyAttributes(index))
			elog(ERROR, "index %s has too few columns", RelationGetRelationName(index));

		Oid type = index->rd_opcintype[column];
		Oid operator_id =
			get_opfamily_member(index->rd_opfamily[column], type, type, (int16) strategy);

		fmgr_info_cxt(get_opcode(operator_id), compare, CacheMemoryContext);
	}
	ScanKeyEntryInitializeWithInfo(&scan->keys[scan->key_count++], 0, (AttrNumber) (column + 1),
								   strategy, InvalidOid, index->rd_indcollation[column], compare,
								   value);
	return scan;
}

RowScan *
Equal(RowScan *scan, Datum value)
{
	Bound(scan, BTEqualStrategyNumber, value);
	scan->column++;
	return scan;
}

RowScan *
ScanOfItem(TableId table, IndexId index, int64 item)
{
	return Equal(BeginScan(table, index, 0), Int64GetDatum(item));
}

static void
StartScan(RowScan *scan)
{
	Relation index = UseIndex(scan->table, scan->index);

	scan->snapshot =
		RegisterSnapshot(scan->options & SCAN_LATEST ? GetLatestSnapshot() : SessionSnapshot());
	InitDirtySnapshot(scan->dirty);
	scan->descriptor = BeginIndexScan(
		UseTable(scan->table)->relation, index,
		scan->options & SCAN_UNCOMMITTED ? &scan->dirty : scan->snapshot, scan->key_count);
	index_rescan(scan->descriptor, scan->keys, scan->key_count, NULL, 0);
}

/* The snapshot is that of the first call, so a scan never meets rows written in its course. */
bool
NextRow(RowScan *scan, void *row)
{
	TupleTableSlot *slot = FoundSlot(scan->table);

	CHECK_FOR_INTERRUPTS();

	ScanDirection direction =
		scan->options & SCAN_BACKWARD ? BackwardScanDirection : ForwardScanDirection;
	/* The index allocates as it goes, and the caller may be in memory that lasts for one row only.
	 */
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(scan));

	if (scan->descriptor == NULL)
		StartScan(scan);

	bool found = index_getnext_slot(scan->descriptor, direction, slot);

	MemoryContextSwitchTo(caller);
	if (!found)
		return false;
	scan->in_snapshot =
		(scan->options & SCAN_UNCOMMITTED) == 0 ||
		table_tuple_satisfies_snapshot(UseTable(scan->table)->relation, slot, scan->snapshot);
	TakeRow(scan->table, slot, row);
	return true;
}

/* With SCAN_UNCOMMITTED: another transaction that is writing the last row found, if any. */
TransactionId
PendingWriter(const RowScan *scan)
{
	return TransactionIdIsValid(scan->dirty.xmin) ? scan->dirty.xmin : scan->dirty.xmax;
}

/* With SCAN_UNCOMMITTED: whether an ordinary scan would have found the last row too. */
bool
IsInSnapshot(const RowScan *scan)
{
	return scan->in_snapshot;
}

void
EndScan(RowScan *scan)
{
	if (scan->descriptor != NULL)
		index_endscan(scan->descriptor);
	UnregisterSnapshot(scan->snapshot);
	pfree(scan);
}

/* Ends the scan. */
bool
FirstRow(RowScan *scan, void *row)
{
	bool found = NextRow(scan, row);

	EndScan(scan);
	return found;
}

/* Ends the scan. */
List *
AllRows(RowScan *scan)
{
	size_t size = Tables[scan->table].row_size;
	List *rows = NIL;

	for (void *row = palloc(size); NextRow(scan, row); row = palloc(size))
		rows = lappend(rows, row);
	EndScan(scan);
	return rows;
}

/* As an index scan would have: it makes room on the page for the row's next version. */
static void
Prune(Relation relation, BlockNumber block)
{
	Buffer buffer = ReadBuffer(relation, block);

	heap_page_prune_opt(relation, buffer);
	ReleaseBuffer(buffer);
}

/* The place may have been vacuumed away or used again, so the caller checks what it gets. */
bool
FetchRowAt(TableId table, ItemPointerData tid, void *row)
{
	if (!ItemPointerIsValid(&tid))
		return false;

	Relation relation = UseTable(table)->relation;
	TupleTableSlot *slot = FoundSlot(table);
	BlockNumber block = ItemPointerGetBlockNumber(&tid);
	/* Truncation forgets the block being filled, so up to there the size need not be asked of the
	 * kernel. */
	BlockNumber filling = RelationGetTargetBlock(relation);

	if ((filling == InvalidBlockNumber || block > filling) &&
		block >= RelationGetNumberOfBlocks(relation))
		return false;
	if (!table_tuple_fetch_row_version(relation, &tid, SessionSnapshot(), slot))
		return false;
	TakeRow(table, slot, row);
	if (table == TABLE_ITEMS && !OnlyReading() && Layouts[table].is_as_installed)
		Prune(relation, block);
	return true;
}
