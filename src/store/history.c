/*
 * Appending to an item's history, and reading it back.
 *
 * The open page of the journal rides in the item's row, which each call rewrites anyway. A page is
 * closed, into a row of the history table, by an event with a payload or when it grows long.
 */
#include "store/history.h"

#define OPEN_PAGE_BYTES 240

const char *
CurrentRoleName(void)
{
	return GetUserNameFromId(GetUserId(), false);
}

static void
ClosePage(WorkItem *item)
{
	HistoryRow *page = palloc(sizeof(HistoryRow));

	*page = (HistoryRow){.item = item->id,
						 .seq = item->seq,
						 .entries = item->journal,
						 .payload = item->page_payload};
	item->closed_pages = lappend(item->closed_pages, page);
	item->journal = NULL;
	item->open_page.data = NULL;
	item->page_payload = 0;
}

int
AppendEntry(WorkItem *item, Entry entry, const Jsonb *payload)
{
	if (payload != NULL && item->page_payload != 0)
		ClosePage(item);

	if (item->open_page.data == NULL)
	{
		const char *page = item->journal;

		initStringInfo(&item->open_page);
		appendStringInfoString(&item->open_page, page != NULL ? page : "");
		item->last_entry = (Entry){0};
		while (ReadEntry(&page, &item->last_entry))
			;
	}
	if (item->db_role == NULL)
		item->db_role = CurrentRoleName();
	entry.at = item->now;
	entry.db_role = item->db_role;
	entry.record_version = item->record_version;
	entry.has_payload = payload != NULL;
	if (entry.stage == NULL)
		entry.stage = item->stage;
	if (entry.source == 0)
		entry.source = SOURCE_SYSTEM;
	WriteEntry(&item->open_page, &entry, &item->last_entry);
	item->journal = item->open_page.data;
	item->last_entry = entry;
	if (payload != NULL)
		item->page_payload = PointerGetDatum(payload);
	item->is_changed = true;
	return ++item->seq;
}

void
WriteClosedPages(WorkItem *item)
{
	ListCell *cell;

	if (item->page_payload != 0 ||
		(item->open_page.data != NULL && item->open_page.len > OPEN_PAGE_BYTES))
		ClosePage(item);
	foreach(cell, item->closed_pages)
		InsertRow(TABLE_HISTORY, lfirst(cell));
	item->closed_pages = NIL;
}

/* The saved entries with that seq or a later one. */
List *
EntriesFrom(const WorkItem *item, int seq)
{
	RowScan *scan = Bound(ScanOfItem(TABLE_HISTORY, PRIMARY_KEY, item->id),
						  BTGreaterEqualStrategyNumber, Int32GetDatum(seq));
	List *entries = NIL;

	for (HistoryRow page; NextRow(scan, &page);)
		entries = list_concat(entries, ReadPage(page.entries, page.seq));
	EndScan(scan);
	entries = list_concat(entries, ReadPage(item->journal, item->seq));
	return entries == NIL ? NIL : list_copy_tail(entries, seq - ((Entry *) linitial(entries))->seq);
}
