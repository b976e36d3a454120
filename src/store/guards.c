/* The triggers that guard the tables against mistakes by any role. */
#include "store/session.h"

#include "commands/trigger.h"
#include "utils/acl.h"
#include "utils/guc.h"
#include "utils/inval.h"

#include "compat.h"

SQL_FUNCTION(wf_refuse_write);
SQL_FUNCTION(wf_check_transition);

static TriggerData *
TriggerOf(FunctionCallInfo fcinfo)
{
	if (!CALLED_AS_TRIGGER(fcinfo))
		elog(ERROR, "not called as a trigger");
	return (TriggerData *) fcinfo->context;
}

static void __attribute__((noreturn)) RefuseHandWrite(Relation relation)
{
	const char *instead = "the wf_* functions";

	for (int table = 0; table < TABLE_COUNT; table++)
		if (strcmp(Tables[table].name, RelationGetRelationName(relation)) == 0)
			instead = Tables[table].instead;
	Refuse(PT403_FORBIDDEN, "the tables of wfresume cannot be written by hand",
		   psprintf("Call %s.", instead), "The table is wfresume.%s.",
		   RelationGetRelationName(relation));
}

Datum
wf_refuse_write(PG_FUNCTION_ARGS)
{
	TriggerData *trigger = TriggerOf(fcinfo);
	/* Every dump turns check_function_bodies off, and little else does. */
	bool is_restore = TRIGGER_FIRED_BY_INSERT(trigger->tg_event) && !check_function_bodies &&
					  has_privs_of_role(GetUserId(), trigger->tg_relation->rd_rel->relowner);

	if (!is_restore)
		RefuseHandWrite(trigger->tg_relation);
	CacheInvalidateRelcache(trigger->tg_relation);
	return PointerGetDatum(NULL);
}

static Datum
ColumnOf(const Datum *values, size_t offset)
{
	int column = 0;

	while (Tables[TABLE_ITEMS].columns[column].offset != offset)
		column++;
	return values[Layouts[TABLE_ITEMS].places[column]];
}

#define OLD(field) ColumnOf(old, offsetof(WorkItem, field))
#define NEW(field) ColumnOf(new, offsetof(WorkItem, field))

/* One update may stand for several transitions, which the engine traced as it made them. */
void
CheckTransition(const WorkItem *item, const Datum *old, const Datum *new)
{
	Datum stage = NEW(stage);
	const char *fault = NULL;

	if ((Situation) DatumGetInt16(OLD(state)) != item->stored_state ||
		(Situation) DatumGetInt16(NEW(state)) != item->traced_state)
		fault = "Its state would change without a transition.";
	else if (DatumGetInt16(NEW(stage_no)) != item->stage_no || stage == 0 ||
			 strcmp(TextDatumGetCString(stage), item->stage) != 0 ||
			 (DatumGetInt16(OLD(stage_no)) != item->stage_no && !item->moved_by_controller))
		fault = "Its stage would change outside the controller.";
	else if (DatumGetInt32(NEW(seq)) < DatumGetInt32(OLD(seq)))
		fault = "Its history would shrink.";
	if (fault != NULL)
		Refuse(PT403_FORBIDDEN, "an item can change only along wf_transitions",
			   "Look for a trigger that changes rows of wfresume.items.", "%s", fault);
}

Datum
wf_check_transition(PG_FUNCTION_ARGS)
{
	TriggerData *trigger = TriggerOf(fcinfo);
	const WorkItem *item = CurrentSession != NULL ? CurrentSession->updating : NULL;

	if (item == NULL || !TRIGGER_FIRED_BY_UPDATE(trigger->tg_event) ||
		!TRIGGER_FIRED_FOR_ROW(trigger->tg_event) ||
		RelationGetRelid(trigger->tg_relation) != Layouts[TABLE_ITEMS].relid ||
		!ItemPointerEquals(&trigger->tg_trigslot->tts_tid, (ItemPointer) &item->row.tid))
		RefuseHandWrite(trigger->tg_relation);
	slot_getallattrs(trigger->tg_trigslot);
	slot_getallattrs(trigger->tg_newslot);
	CheckTransition(item, trigger->tg_trigslot->tts_values, trigger->tg_newslot->tts_values);
	return PointerGetDatum(trigger->tg_newtuple);
}
