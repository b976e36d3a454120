/* Reading a lane from its head. */
#pragma once

#include "engine/agenda.h"

typedef struct Head
{
	RowScan *scan;
	WorkItem item;
	bool is_read;
	bool is_empty;
	bool is_first;
	bool took_shortcut; /* so it may miss an item that has just come, with an early due time */
	int64 lane;
	TimestampTz due_by;
	MemoryContext memory;
} Head;

extern void OpenHead(Head *head, int64 lane, TimestampTz due_by, bool may_take_shortcut);
extern WorkItem *PeekAt(Head *head);
extern void CloseHead(Head *head);

#define PopHead(head) ((head)->is_read = false)
