/*
 * The format of an item's history.
 *
 * A row and an index entry for each event would cost more than all else that a call writes, so
 * events are lines of a page. A line is the letters of its event and source, then fields, each a
 * tab, a letter and text. A line that has a time stands alone; one without takes time, role,
 * record version and stage from the line before. It is text so that dumps convert its encoding.
 */
#include "model/journal.h"

#include "util/names.h"

#define FIELD_TIME 't'
#define FIELD_PAYLOAD 'p'
#define FIELD_ROLE 'r'
#define FIELD_VERSION 'v'
#define FIELD_STAGE 's'
#define FIELD_OUTCOME 'o'
#define FIELD_ACTOR 'a'
#define FIELD_NOTE 'n'
#define FIELD_EFFECT_KEY 'k'
#define FIELD_EXTERNAL_ID 'x'

#define LETTERS 128

static const char *const EventNames[LETTERS] = {
	[EVENT_STARTED] = "started",	   [EVENT_IMPORTED] = "imported",
	[EVENT_ENTERED] = "entered",	   [EVENT_SKIPPED] = "skipped",
	[EVENT_CLAIMED] = "claimed",	   [EVENT_COMPLETED] = "completed",
	[EVENT_FAILED] = "failed",		   [EVENT_LAPSED] = "lapsed",
	[EVENT_VOTED] = "voted",		   [EVENT_DECIDED] = "decided",
	[EVENT_EXPIRED] = "expired",	   [EVENT_REASSIGNED] = "reassigned",
	[EVENT_REMINDED] = "reminded",	   [EVENT_ESCALATED] = "escalated",
	[EVENT_SIGNALLED] = "signalled",   [EVENT_REQUESTED] = "requested",
	[EVENT_CONFIRMED] = "confirmed",   [EVENT_UNCERTAIN] = "uncertain",
	[EVENT_RECONCILED] = "reconciled", [EVENT_AMENDED] = "amended",
	[EVENT_STALLED] = "stalled",	   [EVENT_RETRIED] = "retried",
	[EVENT_PAUSED] = "paused",		   [EVENT_UNPAUSED] = "unpaused",
	[EVENT_MIGRATED] = "migrated",	   [EVENT_ALERTED] = "alerted",
	[EVENT_ENDED] = "ended",
};

static const char *const SourceNames[LETTERS] = {
	[SOURCE_PERSON] = "person", [SOURCE_WORKER] = "worker", [SOURCE_TIMEOUT] = "timeout",
	[SOURCE_FORCED] = "forced", [SOURCE_SYSTEM] = "system",
};

const char *
EventName(Event event)
{
	return EventNames[event % LETTERS];
}

const char *
SourceName(Source source)
{
	return SourceNames[source % LETTERS];
}

static void
WriteField(StringInfo page, char field, const char *text)
{
	if (text == NULL)
		return;
	appendStringInfoCharMacro(page, '\t');
	appendStringInfoCharMacro(page, field);
	for (; *text != '\0'; text++)
	{
		char c = *text;

		if (c == '\t' || c == '\n' || c == '\\')
		{
			appendStringInfoCharMacro(page, '\\');
			c = (char) (c == '\t' ? 't' : c == '\n' ? 'n' : c);
		}
		appendStringInfoCharMacro(page, c);
	}
}

/* The previous entry is the page's last, or NULL if that is not known. */
void
WriteEntry(StringInfo page, const Entry *entry, const Entry *previous)
{
	bool continues = previous != NULL && previous->at == entry->at &&
					 SameText(previous->db_role, entry->db_role) &&
					 SameText(previous->record_version, entry->record_version);

	appendStringInfoCharMacro(page, (char) entry->event);
	appendStringInfoCharMacro(page, (char) entry->source);
	if (!continues)
	{
		char micros[MAXINT8LEN + 1];

		pg_lltoa(entry->at, micros);
		WriteField(page, FIELD_TIME, micros);
		WriteField(page, FIELD_ROLE, entry->db_role);
		WriteField(page, FIELD_VERSION, entry->record_version);
	}
	if (!continues || !SameText(previous->stage, entry->stage))
		WriteField(page, FIELD_STAGE, entry->stage);
	WriteField(page, FIELD_OUTCOME, entry->outcome);
	WriteField(page, FIELD_ACTOR, entry->actor);
	WriteField(page, FIELD_NOTE, entry->note);
	WriteField(page, FIELD_EFFECT_KEY, entry->effect_key);
	WriteField(page, FIELD_EXTERNAL_ID, entry->external_id);
	WriteField(page, FIELD_PAYLOAD, entry->has_payload ? "" : NULL);
	appendStringInfoCharMacro(page, '\n');
}

static char *
Unescape(const char *text, size_t length)
{
	char *plain = palloc(length + 1);
	char *end = plain;

	for (size_t i = 0; i < length; i++)
	{
		char c = text[i];

		if (c == '\\' && i + 1 < length)
		{
			c = text[++i];
			c = (char) (c == 't' ? '\t' : c == 'n' ? '\n' : c);
		}
		*end++ = c;
	}
	*end = '\0';
	return plain;
}

static void
ReadField(Entry *entry, char field, const char *text)
{
	const char **const places[LETTERS] = {
		[FIELD_ROLE] = &entry->db_role,			 [FIELD_VERSION] = &entry->record_version,
		[FIELD_STAGE] = &entry->stage,			 [FIELD_OUTCOME] = &entry->outcome,
		[FIELD_ACTOR] = &entry->actor,			 [FIELD_NOTE] = &entry->note,
		[FIELD_EFFECT_KEY] = &entry->effect_key, [FIELD_EXTERNAL_ID] = &entry->external_id,
	};
	const char **place = places[(unsigned char) field % LETTERS];

	if (field == FIELD_TIME)
	{
		entry->at = strtoll(text, NULL, 10);
		entry->record_version = NULL;
	}
	else if (field == FIELD_PAYLOAD)
		entry->has_payload = true;
	else if (place != NULL)
		*place = text;
}

List *
ReadPage(const char *page, int last_seq)
{
	List *entries = NIL;
	Entry previous = {0};
	ListCell *cell;

	while (page[0] != '\0' && page[1] != '\0')
	{
		Entry *entry = palloc(sizeof(Entry));

		*entry = (Entry){.event = (unsigned char) page[0],
						 .source = (unsigned char) page[1],
						 .at = previous.at,
						 .db_role = previous.db_role,
						 .record_version = previous.record_version,
						 .stage = previous.stage};
		for (page += 2; page[0] == '\t' && page[1] != '\0';)
		{
			size_t length = strcspn(page + 2, "\t\n");

			ReadField(entry, page[1], Unescape(page + 2, length));
			page += 2 + length;
		}
		if (*page++ != '\n')
			ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED), errmsg("a page of history is damaged"));
		entries = lappend(entries, entry);
		previous = *entry;
	}
	foreach(cell, entries)
		((Entry *) lfirst(cell))->seq =
			last_seq - list_length(entries) + foreach_current_index(cell) + 1;
	return entries;
}
