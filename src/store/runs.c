/* Finding an item by its address, and reserving an address for a new one. */
#include "store/runs.h"

#include "access/xact.h"
#include "catalog/index.h"
#include "common/hashfn.h"
#include "storage/lmgr.h"
#include "storage/lock.h"

#include "store/session.h"
#include "util/json.h"

/* Latest run first. Without a tenant, that of every tenant. */
static RowScan *
ScanAddress(Address address, int options)
{
	RowScan *scan = BeginScan(TABLE_RUNS, SECOND_INDEX, SCAN_BACKWARD | options);

	EqualText(EqualText(scan, address.ref), address.workflow);
	return address.tenant != NULL ? EqualText(scan, address.tenant) : scan;
}

RunRow *
FindRun(Address address)
{
	RunRow *run = palloc(sizeof(RunRow));

	return FirstRow(ScanAddress(address, 0), run) ? run : NULL;
}

/* After a row that the snapshot does not show: waits for its writer, so that a new one will. */
static void
CatchUpWith(TransactionId writer)
{
	if (TransactionIdIsValid(writer))
		XactLockTableWait(writer, NULL, NULL, XLTW_None);
	else if (IsolationUsesXactSnapshot())
		RefuseConcurrentChange();
	RefreshSnapshot();
}

/* The latest run of each tenant, for a caller that must not miss one its snapshot is too old for.
 */
List *
FindRunsForWrite(Address address)
{
	for (;;)
	{
		RowScan *scan = ScanAddress(address, SCAN_UNCOMMITTED);
		List *runs = NIL;
		bool behind = false;

		for (RunRow *run = palloc(sizeof(RunRow)); !behind && NextRow(scan, run);)
		{
			if (runs != NIL && strcmp(run->tenant, ((RunRow *) llast(runs))->tenant) == 0)
				continue;
			behind = !IsInSnapshot(scan);
			runs = lappend(runs, run);
			run = palloc(sizeof(RunRow));
		}

		TransactionId writer = PendingWriter(scan);

		EndScan(scan);
		if (!behind)
			return runs;
		CatchUpWith(writer);
	}
}

static LOCKTAG
LockRef(const char *ref)
{
	LOCKTAG lock;

	SET_LOCKTAG_OBJECT(lock, MyDatabaseId, RelationGetRelid(UseTable(TABLE_RUNS)->relation),
					   hash_bytes((const unsigned char *) ref, (int) strlen(ref)), 0);
	LockAcquire(&lock, ExclusiveLock, false, false);
	return lock;
}

/* ReserveRun's scan could miss both versions of a row that is replaced in its course. */
void
UpdateRun(RunRow *run)
{
	LOCKTAG lock = LockRef(run->ref);

	UpdateRow(TABLE_RUNS, run);
	LockRelease(&lock, ExclusiveLock, false);
}

/*
 * Inserts the run after the last, or returns NULL after catching up with whoever else did. The
 * address is locked only between the check and the insert, so one statement can start any number of
 * items.
 */
RunRow *
ReserveRun(Address address, const RunRow *last, Jsonb *input, Jsonb *amended_input, TimestampTz at)
{
	RunRow *row = palloc(sizeof(RunRow));
	LOCKTAG lock = LockRef(address.ref);
	RowScan *scan = ScanAddress(address, SCAN_UNCOMMITTED);
	bool is_taken = NextRow(scan, row) && (last == NULL || row->item != last->item);
	bool behind = is_taken && (!IsInSnapshot(scan) || last != NULL);
	TransactionId writer = PendingWriter(scan);

	EndScan(scan);
	if (!is_taken)
	{
		*row = (RunRow){.item = NextItemId(),
						.started_at = at,
						.run = last != NULL ? last->run + 1 : 1,
						.ref = address.ref,
						.workflow = address.workflow,
						.tenant = address.tenant,
						.input = JsonbPGetDatum(input),
						.amended_input = JsonbPGetDatum(amended_input)};
		InsertRow(TABLE_RUNS, row);
	}
	LockRelease(&lock, ExclusiveLock, false);
	if (behind)
		CatchUpWith(writer);
	return is_taken ? NULL : row;
}

void
NoteRunPlace(WorkItem *item)
{
	if (item->run_row != NULL)
		item->run_place = itemptr_encode(&item->run_row->row.tid);
}

RunRow *
RunOf(WorkItem *item)
{
	if (item->run_row != NULL)
		return item->run_row;

	RunRow *run = palloc(sizeof(RunRow));
	ItemPointerData place;

	itemptr_decode(&place, item->run_place);

	bool is_there = FetchRowAt(TABLE_RUNS, place, run) && run->item == item->id;

	if (!is_there && !FirstRow(ScanOfItem(TABLE_RUNS, PRIMARY_KEY, item->id), run))
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("an item has no row in wfresume.runs"));
	item->run_row = run;
	return run;
}

Jsonb *
InputOf(WorkItem *item)
{
	RunRow *run = RunOf(item);

	return Fetched(run->amended_input != 0 ? run->amended_input : run->input);
}
