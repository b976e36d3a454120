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

	bool continues = item->open_page.data != NULL;

	if (!continues)
	{
		initStringInfo(&item->open_page);
		appendStringInfoString(&item->open_page, item->journal != NULL ? item->journal : "");
	}
	entry.at = item->now;
	entry.db_role = continues ? item->last_entry.db_role : CurrentRoleName();
	entry.record_version = item->record_version;
	entry.has_payload = payload != NULL;
	if (entry.stage == NULL)
		entry.stage = item->stage;
	if (entry.source == 0)
		entry.source = SOURCE_SYSTEM;
	WriteEntry(&item->open_page, &entry, continues ? &item->last_entry : NULL);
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

static List *
OpenEntries(const WorkItem *item)
{
	return item->journal != NULL ? ReadPage(item->journal, item->seq) : NIL;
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
	entries = list_concat(entries, OpenEntries(item));
	return entries == NIL ? NIL : list_copy_tail(entries, seq - ((Entry *) linitial(entries))->seq);
}
