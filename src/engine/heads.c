/*
 * Reading a lane from its head.
 *
 * Each claim leaves a dead index entry at the head of its lane, and until the next vacuum every
 * claim would walk over them all. A backend that had a long walk remembers where it ended, and for
 * a while starts from there.
 */
#include "engine/heads.h"

#include "executor/instrument.h"

#define LONG_WALK_PAGES 24
#define USES_PER_PAGE 4
#define SHORTCUT_LIFE USECS_PER_SEC

typedef struct Shortcut
{
	int64 lane;
	TimestampTz from;
	TimestampTz made_at;
	int64 uses_left;
} Shortcut;

static Shortcut Shortcuts[64];

#define ShortcutOf(head) (&Shortcuts[((head)->lane + LaneKindOf(head)) % lengthof(Shortcuts)])
#define PagesRead() (pgBufferUsage.shared_blks_hit + pgBufferUsage.shared_blks_read)

void
OpenHead(Head *head, int64 lane, TimestampTz due_by, bool may_take_shortcut)
{
	head->lane = lane;
	head->due_by = due_by;
	head->is_read = head->is_empty = false;
	head->is_first = true;
	head->scan = Bound(ScanLane(lane), BTLessEqualStrategyNumber, TimestampTzGetDatum(due_by));
	head->memory =
		AllocSetContextCreate(CurrentMemoryContext, "wfresume head", ALLOCSET_DEFAULT_SIZES);

	Shortcut *shortcut = ShortcutOf(head);

	head->took_shortcut = may_take_shortcut && shortcut->lane == head->lane &&
						  shortcut->uses_left-- > 0 && due_by >= shortcut->made_at &&
						  due_by < shortcut->made_at + SHORTCUT_LIFE;
	if (head->took_shortcut)
		Bound(head->scan, BTGreaterEqualStrategyNumber, TimestampTzGetDatum(shortcut->from));
}

static void
NoteWalk(const Head *head, int64 pages)
{
	Shortcut *shortcut = ShortcutOf(head);
	/* What is being written now is due a moment before it can be seen. */
	TimestampTz from = head->is_empty ? head->due_by - USECS_PER_SEC / 20 : head->item.due;

	if (head->took_shortcut && shortcut->lane == head->lane)
		shortcut->from = Max(shortcut->from, from);
	else if (pages >= LONG_WALK_PAGES)
		*shortcut = (Shortcut){head->lane, from, head->due_by, pages * USES_PER_PAGE};
}

/* The row is neither locked nor examined, and lasts until the next is read. NULL at the end. */
WorkItem *
PeekAt(Head *head)
{
	if (!head->is_read && !head->is_empty)
	{
		MemoryContext caller = MemoryContextSwitchTo(head->memory);
		int64 pages = PagesRead();

		MemoryContextReset(head->memory);
		head->is_empty = !NextRow(head->scan, &head->item);
		if (head->is_first)
			NoteWalk(head, PagesRead() - pages);
		head->is_read = true;
		head->is_first = false;
		MemoryContextSwitchTo(caller);
	}
	return head->is_empty ? NULL : &head->item;
}

void
CloseHead(Head *head)
{
	EndScan(head->scan);
	MemoryContextDelete(head->memory);
}
