/* The format of an item's history. */
#pragma once

#include "wfresume.h"

/* The letters of events and sources are a storage format. */
typedef enum Event
{
	EVENT_STARTED = 'S',
	EVENT_IMPORTED = 'I',
	EVENT_ENTERED = 'E',
	EVENT_SKIPPED = 'K',
	EVENT_CLAIMED = 'L',
	EVENT_COMPLETED = 'C',
	EVENT_FAILED = 'F',
	EVENT_LAPSED = 'l',
	EVENT_VOTED = 'V',
	EVENT_DECIDED = 'D',
	EVENT_EXPIRED = 'X',
	EVENT_REASSIGNED = 'A',
	EVENT_REMINDED = 'm',
	EVENT_ESCALATED = 'e',
	EVENT_SIGNALLED = 'G',
	EVENT_REQUESTED = 'Q',
	EVENT_CONFIRMED = 'c',
	EVENT_UNCERTAIN = 'U',
	EVENT_RECONCILED = 'R',
	EVENT_AMENDED = 'a',
	EVENT_STALLED = 's',
	EVENT_RETRIED = 'r',
	EVENT_PAUSED = 'P',
	EVENT_UNPAUSED = 'p',
	EVENT_MIGRATED = 'M',
	EVENT_ALERTED = 'O',
	EVENT_ENDED = 'Z',
} Event;

typedef enum Source
{
	SOURCE_PERSON = 'p',
	SOURCE_WORKER = 'w',
	SOURCE_TIMEOUT = 't',
	SOURCE_FORCED = 'f',
	SOURCE_SYSTEM = 's',
} Source;

typedef struct Entry
{
	Event event;
	Source source;
	const char *outcome;
	const char *actor;
	const char *note;
	const char *effect_key;
	const char *external_id;
	const char *inline_payload; /* as JSON text */
	bool has_payload;			/* that of its page */

	/* Written only when they differ from the entry before. */
	TimestampTz at;
	const char *db_role;
	const char *record_version;
	const char *stage;

	int seq; /* not written: a page knows the number of its last entry */
} Entry;

extern char *WithEntry(const char *page, const Entry *entry, const Entry *previous);
extern Entry NewestEntry(const char *page);
extern List *ReadPage(const char *page, int last_seq);
extern const char *EventName(Event event);
extern const char *SourceName(Source source);
