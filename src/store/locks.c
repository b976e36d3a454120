/* Row locks. */
#include "store/session.h"

#include "access/htup_details.h"
#include "access/tableam.h"
#include "access/transam.h"
#include "access/xact.h"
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

/* Whether, by this call's snapshot, another transaction is still writing the next version. */
bool
IsBeingReplaced(const WorkItem *item)
{
	HeapTupleHeader header = item->row.tuple->t_data;
	TransactionId writer = HeapTupleHeaderGetRawXmax(header);

	/* A snapshot with many subtransactions takes one that has aborted for its running parent. */
	return !IsolationUsesXactSnapshot() &&
		   (header->t_infomask & (HEAP_XMAX_INVALID | HEAP_XMAX_IS_MULTI)) == 0 &&
		   !HEAP_XMAX_IS_LOCKED_ONLY(header->t_infomask) &&
		   !TransactionIdIsCurrentTransactionId(writer) &&
		   XidInMVCCSnapshot(writer, SessionSnapshot()) && !TransactionIdDidAbort(writer);
}
