/* Creating items: started at the first stage, or adopted at any. */
#include "engine/controller.h"

#include "engine/leases.h"
#include "engine/marks.h"
#include "engine/pins.h"
#include "engine/seals.h"
#include "engine/watch.h"
#include "util/json.h"

/* The input with the watched row's values, if they differ. The row stays locked. */
static Jsonb *
ApplyWatchedRow(const Start *start)
{
	const Watch *watch = FindWatch(start->address.workflow);

	if (watch == NULL)
		return NULL;

	Jsonb *values = ReadWatchedRow(watch, start->address, LOCK_BEFORE_ITEM);

	if (values == NULL || !JB_ROOT_IS_OBJECT(start->input))
		Refuse(
			PT404_NOT_FOUND, "the watched table has no row for this item",
			"Insert the row first, and give its key as the ref, spelled as PostgreSQL prints it.",
			"%s has no row with the key \"%s\".", watch->relation_name, start->address.ref);

	Jsonb *input = MergeObjects(start->input, values);

	return SameJson(input, start->input) ? NULL : input;
}

/* An item that exists comes back unlocked. A new one is held, and has no state yet. */
WorkItem *
FindOrCreateItem(const Start *start, bool *is_new)
{
	/* Most starts are first ones, and reserving finds out if this is not. */
	bool look_first = start->again || FindWatch(start->address.workflow) != NULL;

	for (;; look_first = true)
	{
		RunRow *last = look_first ? FindRun(start->address) : NULL;
		WorkItem *item = ReadItemOf(last);

		*is_new = item == NULL || (start->again && IsEnding(item->state));
		if (!*is_new)
			return item;
		if (last != NULL && item == NULL)
			ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
					errmsg("a run has no row in wfresume.items"));

		Jsonb *watched_input = ApplyWatchedRow(start);
		RunRow *run = ReserveRun(start->address, last, start->input, watched_input, Now());

		if (run == NULL)
			continue;
		item = NewItem(run, start->definition);
		item->started_by = start->started_by;
		item->record_version = start->record_version;
		return item;
	}
}

void
BeginRun(WorkItem *item)
{
	/* The run keeps the input that was given; history needs it only if the watched row changed it.
	 */
	LOG_EVENT(item, Fetched(item->run_row->amended_input), EVENT_STARTED,
			  item->parent != 0 ? SOURCE_SYSTEM : SOURCE_PERSON, .actor = item->started_by);
	if (IsPaused(item))
		LOG_EVENT(item, NULL, EVENT_PAUSED, SOURCE_PERSON, .actor = item->paused_by,
				  .note = item->pause_note);
	Enter(item, 0, (Arrival){CAUSE_START});
	AdvanceAndSave(item);
}

static void
AdoptResults(WorkItem *item, const Jsonb *results)
{
	Member *members = MembersOf(JsonValue(results));

	for (uint32 i = 0; i < JB_ROOT_COUNT(results); i++)
		SetResult(item, RequireStage(item->definition, members[i].key)->name,
				  JsonOf(members[i].value));
}

/* Runs nothing: even a SQL stage or a passed deadline is left to the controller's next turn. */
void
AdoptRun(WorkItem *item, const Stage *stage, const Jsonb *results, TimestampTz since,
		 const char *note)
{
	if (results != NULL)
		AdoptResults(item, results);
	LOG_EVENT(item,
			  JSON_OBJECT({"input", JsonValue(InputOf(item))}, {"results", JsonValue(results)}),
			  EVENT_IMPORTED, SOURCE_PERSON, .actor = CurrentRoleName(), .note = note,
			  .stage = stage->name);
	MarkWaitsAhead(item, stage->no);
	PinBefore(item, stage);
	SealIfActedBefore(item, stage);
	Enter(item, stage->no, (Arrival){CAUSE_IMPORT, .unconditional = true, .since = &since});
	if (StateOf(item) == UNCERTAIN)
		AdoptEffect(item);
	SaveMoved(item);
}
