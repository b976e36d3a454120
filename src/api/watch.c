/* The triggers on a watched table. Whoever may change the row may amend its item: no duty is
 * needed. */
#include "wfresume.h"

#include "commands/trigger.h"
#include "utils/datum.h"

#include "engine/access.h"
#include "engine/agenda.h"
#include "engine/record.h"
#include "engine/watch.h"
#include "util/scratch.h"

SQL_FUNCTION(wf_watch_marker);
SQL_FUNCTION(wf_watch_changes);

typedef struct Change
{
	const TriggerData *trigger;
	const Watch *watch;
	const Trigger *marker;
} Change;

Datum
wf_watch_marker(PG_FUNCTION_ARGS)
{
	return PointerGetDatum(NULL);
}

static bool
ChangesWatchedColumn(const TriggerData *trigger, const Trigger *marker)
{
	for (int i = 0; i < marker->tgnattr; i++)
	{
		Form_pg_attribute column =
			TupleDescAttr(RelationGetDescr(trigger->tg_relation), marker->tgattr[i] - 1);
		bool was_null;
		bool is_null;
		Datum old = slot_getattr(trigger->tg_trigslot, marker->tgattr[i], &was_null);
		Datum new = slot_getattr(trigger->tg_newslot, marker->tgattr[i], &is_null);

		if (was_null != is_null ||
			(!is_null && !datumIsEqual(old, new, column->attbyval, column->attlen)))
			return true;
	}
	return false;
}

static void __attribute__((noreturn)) RefuseRemoval(const Watch *watch, const WorkItem *item)
{
	Refuse(PT409_CONFLICT, "the row of a live item cannot be deleted or given another key",
		   "Let the item end, or call wf_cancel, first.", "%s is watched by item \"%s\" of \"%s\".",
		   watch->relation_name, item->ref, item->workflow);
}

/* The row is read again by its old key, which also finds one that moved to another partition. */
static void
AmendItemOf(const Watch *watch, RunRow *run)
{
	WorkItem *item = ReadItemOf(run);

	if (item == NULL || IsEnding(item->state) || (item->flags & TO_CANCEL))
		return;

	Jsonb *values = ReadWatchedRow(watch, AddressOf(run), "");

	if (values == NULL)
		RefuseRemoval(watch, item);
	if (!WouldAmend(item, values))
		return;
	/* Before waiting for the item, whose SQL stage may be waiting for this row. */
	RefuseIfSealed(item);
	item = LockItem(item, LOCK_FAMILY);
	if (item == NULL)
		return;
	if (!IsEnding(item->state) && (item->flags & TO_CANCEL) == 0)
		RecordAmendment(item, values, NULL, CurrentRoleName());
	SaveItem(item);
}

static void
AmendItems(void *argument)
{
	const Change *change = argument;
	List *runs =
		FindRunsForWrite(AddressOfRow(change->watch, change->marker, change->trigger->tg_trigslot));
	ListCell *cell;

	foreach(cell, runs)
		AmendItemOf(change->watch, lfirst(cell));
}

static void
RefuseIfAnyLive(void *argument)
{
	const Watch *watch = ((Change *) argument)->watch;
	RowScan *scan = ScanLiveItems(SCAN_LATEST);
	Scratch scratch = BeginScratch();

	for (WorkItem item; NextRow(scan, &item); ResetScratch(scratch))
		if (strcmp(item.workflow, watch->workflow) == 0)
			RefuseRemoval(watch, &item);
	EndScratch(scratch);
	EndScan(scan);
}

Datum
wf_watch_changes(PG_FUNCTION_ARGS)
{
	const TriggerData *trigger = (TriggerData *) fcinfo->context;

	if (!CALLED_AS_TRIGGER(fcinfo) || trigger->tg_trigger->tgnargs != 1)
		elog(ERROR, "not called by a trigger that wf_watch made");

	const char *workflow = trigger->tg_trigger->tgargs[0];
	Change change = {trigger, FindWatch(workflow), FindMarker(trigger->tg_relation, workflow)};

	if (change.watch == NULL || change.marker == NULL)
		Refuse(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "a watch has lost its columns",
			   "Call wf_watch again, or wf_unwatch.",
			   "A trigger that \"%s\" needs on %s was dropped.", workflow,
			   RelationGetRelationName(trigger->tg_relation));
	if (TRIGGER_FIRED_BY_UPDATE(trigger->tg_event) && !ChangesWatchedColumn(trigger, change.marker))
		return PointerGetDatum(NULL);
	/* Checks that the library matches the extension. */
	CurrentCaller();
	InSession(SESSION_WRITES | SESSION_RECORDS_ONLY,
			  TRIGGER_FIRED_BY_TRUNCATE(trigger->tg_event) ? RefuseIfAnyLive : AmendItems, &change);
	return PointerGetDatum(NULL);
}
