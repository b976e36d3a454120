/*
 * The index of open gates by who may decide them. A plain gate has no seat: its lane of the agenda
 * is in inbox order already.
 */
#include "engine/seats.h"

#include "stages/gate.h"
#include "util/names.h"

/* Remembers which seats the item has as it stands. */
void
NoteSeats(WorkItem *item)
{
	item->seats = NIL;
	item->seats_deadline = item->deadline != NO_TIME ? item->deadline : DT_NOEND;
	if (StateOf(item) != WAITING || IsPaused(item) || IsPlainGate(item))
		return;
	item->seats = item->approvers == NIL
					  ? list_make1(ANYONE)
					  : FoldAll(DistinctNames(list_concat_copy(item->approvers, item->deputies)));
}

RowScan *
ScanSeats(const char *principal, const char *tenant)
{
	return EqualText(EqualText(BeginScan(TABLE_SEATS, PRIMARY_KEY, 0), principal), tenant);
}

void
SyncSeats(WorkItem *item)
{
	List *old = item->seats;
	TimestampTz old_deadline = item->seats_deadline;
	ListCell *cell;

	NoteSeats(item);

	bool same_deadline = old_deadline == item->seats_deadline;

	foreach(cell, old)
		if (!same_deadline || !HasText(item->seats, lfirst(cell)))
			DeleteRows(TABLE_SEATS, Equal(Equal(ScanSeats(lfirst(cell), item->tenant),
												TimestampTzGetDatum(old_deadline)),
										  Int64GetDatum(item->id)));
	foreach(cell, item->seats)
		if (!same_deadline || !HasText(old, lfirst(cell)))
			InsertRow(TABLE_SEATS, &(SeatRow){.deadline = item->seats_deadline,
											  .item = item->id,
											  .tenant = item->tenant,
											  .principal = lfirst(cell)});
}
