/*
 * Appending to an item's history, and reading it back.
 *
 * The open page of the journal rides in the item's row, which each call rewrites anyway. A page is
 * closed, into a row of the history table, by an event with a large payload or when it grows long.
 */
#include "store/history.h"

#define OPEN_PAGE_BYTES 480
#define INLINE_PAYLOAD_BYTES 160

const char *
CurrentRoleName(void)
{
	return GetUserNameFromId(GetUserId(), false);
}

static void
ClosePage(WorkItem *item, const Jsonb *payload)
{
	HistoryRow *page = palloc(sizeof(HistoryRow));

	*page = (HistoryRow){.item = item->id,
						 .seq = item->seq,
						 .entries = item->journal,
						 .payload = PointerGetDatum(payload)};
	item->closed_pages = lappend(item->closed_pages, page);
	item->journal = NULL;
	item->last_entry = (Entry){0};
}

/* NULL unless it is small, as text too: a short number can have thousands of digits. */
static const char *
InlinePayload(const Jsonb *payload)
{
	if (payload == NULL || VARSIZE(payload) > INLINE_PAYLOAD_BYTES)
		return NULL;

	const char *text =
		JsonbToCString(NULL, (JsonbContainer *) &payload->root, INLINE_PAYLOAD_BYTES);

	return strlen(text) <= INLINE_PAYLOAD_BYTES ? text : NULL;
}

int
AppendEntry(WorkItem *item, Entry entry, const Jsonb *payload)
{
	if (item->last_entry.event == 0)
		item->last_entry = NewestEntry(item->journal);
	if (item->db_role == NULL)
		item->db_role = CurrentRoleName();
	entry.at = item->now;
	entry.db_role = item->db_role;
	entry.record_version = item->record_version;
	entry.inline_payload = InlinePayload(payload);
	entry.has_payload = payload != NULL && entry.inline_payload == NULL;
	if (entry.stage == NULL)
		entry.stage = item->stage;
	if (entry.source == 0)
		entry.source = SOURCE_SYSTEM;
	item->journal = WithEntry(item->journal, &entry, &item->last_entry);
	item->last_entry = entry;
	item->is_changed = true;
	item->seq++;
	if (entry.has_payload || strlen(item->journal) > OPEN_PAGE_BYTES)
		ClosePage(item, entry.has_payload ? payload : NULL);
	return item->seq;
}

void
WriteClosedPages(WorkItem *item)
{
	ListCell *cell;

	foreach(cell, item->closed_pages)
		InsertRow(TABLE_HISTORY, lfirst(cell));
	item->closed_pages = NIL;
}

/* The entries with that seq or a later one. */
List *
EntriesFrom(const WorkItem *item, int seq)
{
	RowScan *scan = Bound(ScanOfItem(TABLE_HISTORY, PRIMARY_KEY, item->id),
						  BTGreaterEqualStrategyNumber, Int32GetDatum(seq));
	List *entries = NIL;
	ListCell *cell;

	for (HistoryRow page; NextRow(scan, &page);)
		entries = list_concat(entries, ReadPage(page.entries, page.seq));
	EndScan(scan);
	foreach(cell, item->closed_pages)
		entries = list_concat(entries, ReadPage(((HistoryRow *) lfirst(cell))->entries,
												((HistoryRow *) lfirst(cell))->seq));
	entries = list_concat(entries, ReadPage(item->journal, item->seq));
	return entries == NIL ? NIL : list_copy_tail(entries, seq - ((Entry *) linitial(entries))->seq);
}
