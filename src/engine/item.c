/* Opening and saving an item. Locks go from the watched row to the parent to the child. */
#include "engine/item.h"

#include "compat.h"
#include "engine/agenda.h"
#include "engine/notices.h"
#include "engine/seats.h"
#include "store/definitions.h"
#include "store/places.h"

static void
RefuseIfHeld(int64 id)
{
	bool by_this_call;
	const WorkItem *held = HeldItem(id, &by_this_call);

	if (held != NULL)
		Refuse(
			PT409_CONFLICT, "the item is in the middle of another call",
			"A SQL stage or a trigger cannot call wf_* on its own item; a stage has its context.",
			"Item \"%s\" of \"%s\" is being worked on further up this call.", held->ref,
			held->workflow);
}

/* Makes a row that a scan found into an item that can be asked about. */
WorkItem *
Examine(WorkItem *item)
{
	item->definition = RequireDefinition(item->workflow, item->version);
	if (item->stage_no < 0 || item->stage_no >= item->definition->stage_count ||
		item->state <= NOT_STARTED || item->state > CANCELLED)
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("an item's stage or state is unknown"),
				errhint("wf_check() lists damaged items."));
	item->stored_state = item->traced_state = StateOf(item);
	item->now = Now();
	return item;
}

/* Takes no lock. NULL if there is no such item. */
WorkItem *
ReadItem(int64 id)
{
	RefuseIfHeld(id);

	WorkItem *item = FetchItem(id);

	return item != NULL ? Examine(item) : NULL;
}

WorkItem *
ReadItemOf(RunRow *run)
{
	WorkItem *item = run != NULL ? ReadItem(run->item) : NULL;

	if (item != NULL)
		item->run_row = run;
	return item;
}

static WorkItem *
LockLatest(WorkItem *item, LockTupleMode mode, int options, LockResult *result)
{
	while ((*result = LockRow(TABLE_ITEMS, item, mode, !(options & LOCK_SKIP))) == ROW_SUPERSEDED)
		if ((item = FetchItem(item->id)) == NULL)
			return NULL;
	return *result == ROW_LOCKED ? item : NULL;
}

/* A shared lock on the key lets siblings work side by side, and makes LOCK_FAMILY wait for them. */
static bool
LockAncestors(const WorkItem *item, int options)
{
	bool by_this_call;

	if (item->parent == 0 || (item->flags & DISOWNED) || IsEnding(item->state) ||
		HeldItem(item->parent, &by_this_call) != NULL)
		return true;

	WorkItem *parent = FetchItem(item->parent);
	LockResult result = ROW_GONE;

	if (parent != NULL && !LockAncestors(parent, options))
		return false;
	if (parent != NULL)
		LockLatest(parent, options & LOCK_WITH_PARENT ? LockTupleNoKeyExclusive : LockTupleKeyShare,
				   options, &result);
	return result != ROW_BUSY;
}

/* The latest version, held until SaveItem. NULL if it is gone or, with LOCK_SKIP, in use. */
WorkItem *
LockItem(WorkItem *item, int options)
{
	bool by_this_call;
	LockResult result;

	if (item == NULL || ((options & LOCK_SKIP) && HeldItem(item->id, &by_this_call) != NULL) ||
		!LockAncestors(item, options))
		return NULL;
	item = LockLatest(item, options & LOCK_FAMILY ? LockTupleExclusive : LockTupleNoKeyExclusive,
					  options, &result);
	if (item == NULL)
		return NULL;
	Examine(item);
	NoteSeats(item);
	HoldItem(item);
	return item;
}

WorkItem *
NewItem(RunRow *run, const Definition *definition)
{
	WorkItem *item = palloc(sizeof(WorkItem));

	*item = (WorkItem){.id = run->item,
					   .tenant = run->tenant,
					   .workflow = run->workflow,
					   .ref = run->ref,
					   .run = run->run,
					   .version = definition->version,
					   .definition = definition,
					   .run_row = run,
					   .stage = definition->stages[0].name,
					   .now = run->started_at,
					   .deadline = NO_TIME,
					   .escalate_from = NO_TIME,
					   .remind_at = NO_TIME,
					   .paused_at = NO_TIME};
	item->context_bytes = (int32) VARSIZE(InputOf(item));
	NewSecret(&item->secret);
	HoldItem(item);
	return item;
}

/* Writes one version of the row, however much happened to the item, and lets go of it. */
void
SaveItem(WorkItem *item)
{
	if (item->is_changed)
	{
		NoteRunPlace(item);
		PlanAgenda(item);
		SyncSeats(item);
		WriteClosedPages(item);
		if (item->stored_state == NOT_STARTED)
			InsertRow(TABLE_ITEMS, item);
		else
			UpdateRow(TABLE_ITEMS, item);
		NotePlace(item);
		AnnounceWork(item);
	}
	ReleaseItem(item);
}
