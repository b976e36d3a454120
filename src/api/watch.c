/* The triggers on a watched table. Whoever may change the row may amend its item: no duty is
 * needed. */
#include "wfresume.h"

#include "commands/trigger.h"
#include "utils/datum.h"
#include "utils/typcache.h"

#include "engine/access.h"
#include "engine/agenda.h"
#include "engine/record.h"
#include "engine/watch.h"
#include "util/scratch.h"

SQL_FUNCTION(wf_watch_marker);
SQL_FUNCTION(wf_watch_changes);
SQL_FUNCTION(wf_has_equality);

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

Datum
wf_has_equality(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(OidIsValid(lookup_type_cache(PG_GETARG_OID(0), TYPECACHE_EQ_OPR)->eq_opr));
}

/* A trigger sees a virtual column as NULL, so only reading the row can tell. */
static bool
MayChangeWatchedColumn(const TriggerData *trigger, const Trigger *marker)
{
	for (int i = 0; i < marker->tgnattr; i++)
	{
		Form_pg_attribute column =
			TupleDescAttr(RelationGetDescr(trigger->tg_relation), marker->tgattr[i] - 1);
		bool was_null;
		bool is_null;
		Datum old = slot_getattr(trigger->tg_trigslot, marker->tgattr[i], &was_null);
		Datum new = slot_getattr(trigger->tg_newslot, marker->tgattr[i], &is_null);

		if (column->attgenerated == 'v' || was_null != is_null ||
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
		RecordAmendment(item, values, NULL, SelfIn(CurrentCaller(), item->tenant)->name);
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
	const Trigger *marker = RequireMarker(trigger->tg_relation, workflow);

	if (TRIGGER_FIRED_BY_UPDATE(trigger->tg_event) && !MayChangeWatchedColumn(trigger, marker))
		return PointerGetDatum(NULL);

	Change change = {trigger, FindWatch(workflow), marker};

	if (change.watch == NULL)
		elog(ERROR, "a watch's trigger is only a partition's copy");
	/* Checks that the library matches the extension. */
	CurrentCaller();
	InSession(SESSION_WRITES | SESSION_RECORDS_ONLY,
			  TRIGGER_FIRED_BY_TRUNCATE(trigger->tg_event) ? RefuseIfAnyLive : AmendItems, &change);
	return PointerGetDatum(NULL);
}
