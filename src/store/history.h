/* Appending to an item's history, and reading it back. */
#pragma once

#include "store/store.h"

/* Takes designated initializers of an Entry, and returns the event's seq. */
#define LOG_EVENT(item, payload, ...) AppendEntry(item, (Entry){__VA_ARGS__}, payload)

extern int AppendEntry(WorkItem *item, Entry entry, const Jsonb *payload);
extern void WriteClosedPages(WorkItem *item);
extern List *EntriesFrom(const WorkItem *item, int seq);
extern const char *CurrentRoleName(void);
