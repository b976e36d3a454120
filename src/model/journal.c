/*
 * The format of an item's history.
 *
 * A row and an index entry for each event would cost more than all else that a call writes, so
 * events are lines of a page. A line is the letters of its event and source, then fields, each a
 * tab, a letter and text. Role, record version and stage are written only when they differ from the
 * event before, and time as the microseconds since it. The newest line comes first, since WAL
 * leaves out the unchanged end of a row. It is text so that dumps convert its encoding.
 */
#include "model/journal.h"

#include "lib/stringinfo.h"

#include "util/names.h"

#define FIELD_TIME 't'
#define FIELD_PAYLOAD 'p'
#define FIELD_INLINE_PAYLOAD 'j'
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

/* Empty text stands for none. */
static void
WriteChange(StringInfo page, char field, const char *old, const char *new)
{
	if (!SameText(old, new))
		WriteField(page, field, new != NULL ? new : "");
}

static void
WriteLine(StringInfo page, const Entry *entry, const Entry *previous)
{
	appendStringInfoCharMacro(page, (char) entry->event);
	appendStringInfoCharMacro(page, (char) entry->source);
	if (entry->at != previous->at)
	{
		char micros[MAXINT8LEN + 1];

		pg_lltoa(entry->at - previous->at, micros);
		WriteField(page, FIELD_TIME, micros);
	}
	WriteChange(page, FIELD_ROLE, previous->db_role, entry->db_role);
	WriteChange(page, FIELD_VERSION, previous->record_version, entry->record_version);
	WriteChange(page, FIELD_STAGE, previous->stage, entry->stage);
	WriteField(page, FIELD_OUTCOME, entry->outcome);
	WriteField(page, FIELD_ACTOR, entry->actor);
	WriteField(page, FIELD_NOTE, entry->note);
	WriteField(page, FIELD_EFFECT_KEY, entry->effect_key);
	WriteField(page, FIELD_EXTERNAL_ID, entry->external_id);
	WriteField(page, FIELD_INLINE_PAYLOAD, entry->inline_payload);
	WriteField(page, FIELD_PAYLOAD, entry->has_payload ? "" : NULL);
	appendStringInfoCharMacro(page, '\n');
}

/* The previous entry is the page's newest. An empty page is NULL, and its entry all zeros. */
char *
WithEntry(const char *page, const Entry *entry, const Entry *previous)
{
	StringInfoData longer;

	initStringInfo(&longer);
	WriteLine(&longer, entry, previous);
	if (page != NULL)
		appendStringInfoString(&longer, page);
	return longer.data;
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

/* Without details, reads only what the next entry is written against. */
static void
ReadField(Entry *entry, char field, const char *text, size_t length, bool with_details)
{
	const char **place = field == FIELD_ROLE			 ? &entry->db_role
						 : field == FIELD_VERSION		 ? &entry->record_version
						 : field == FIELD_STAGE			 ? &entry->stage
						 : !with_details				 ? NULL
						 : field == FIELD_OUTCOME		 ? &entry->outcome
						 : field == FIELD_ACTOR			 ? &entry->actor
						 : field == FIELD_NOTE			 ? &entry->note
						 : field == FIELD_EFFECT_KEY	 ? &entry->effect_key
						 : field == FIELD_EXTERNAL_ID	 ? &entry->external_id
						 : field == FIELD_INLINE_PAYLOAD ? &entry->inline_payload
														 : NULL;

	if (field == FIELD_TIME)
		entry->at += strtoll(text, NULL, 10);
	else if (field == FIELD_PAYLOAD)
		entry->has_payload = true;
	else if (place != NULL)
		*place = length > 0 ? Unescape(text, length) : NULL;
}

/* Turns the entry before into that of the line that stops at the end, and returns its start. */
static const char *
ReadLine(const char *page, const char *end, Entry *entry, bool with_details)
{
	const char *line = end - 1;

	while (line > page && line[-1] != '\n')
		line--;
	if (end - line < 3 || end[-1] != '\n' || (line[2] != '\t' && line[2] != '\n'))
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED), errmsg("a page of history is damaged"));
	*entry = (Entry){.event = (unsigned char) line[0],
					 .source = (unsigned char) line[1],
					 .at = entry->at,
					 .db_role = entry->db_role,
					 .record_version = entry->record_version,
					 .stage = entry->stage};
	for (const char *field = line + 2; field[0] == '\t' && field[1] != '\n';)
	{
		size_t length = strcspn(field + 2, "\t\n");

		ReadField(entry, field[1], field + 2, length, with_details);
		field += 2 + length;
	}
	return line;
}

/* As much of it as WithEntry needs. */
Entry
NewestEntry(const char *page)
{
	Entry entry = {0};

	for (const char *end = page != NULL ? page + strlen(page) : NULL; end != page;)
		end = ReadLine(page, end, &entry, false);
	return entry;
}

/* Oldest first. */
List *
ReadPage(const char *page, int last_seq)
{
	Entry entry = {0};
	List *entries = NIL;
	ListCell *cell;

	for (const char *end = page != NULL ? page + strlen(page) : NULL; end != page;)
	{
		end = ReadLine(page, end, &entry, true);
		entries = lappend(entries, memcpy(palloc(sizeof(Entry)), &entry, sizeof(Entry)));
	}
	foreach(cell, entries)
		((Entry *) lfirst(cell))->seq =
			last_seq - list_length(entries) + foreach_current_index(cell) + 1;
	return entries;
}
