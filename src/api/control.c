/* The calls that put one item in the controller's hands. */
#include "api/rows.h"

#include "engine/controller.h"
#include "engine/family.h"
#include "engine/record.h"
#include "store/definitions.h"
#include "util/names.h"

static void
RequireSameInput(const WorkItem *item, const Jsonb *input)
{
	if (!SameJson(Fetched(item->run_row->input), input))
		Refuse(
			PT409_CONFLICT, "the item exists with another input",
			"wf_amend changes the input of a live item, and again => true starts another run of an ended one.",
			"Run %d of \"%s\" is %s at stage \"%s\".", item->run, item->ref, NameOf(StateOf(item)),
			item->stage);
}

ENTRY_POINT(wf_start)
{
	Start start = {NewAddressArgument(call), .input = RequiredObject(call, 2),
				   .record_version = OptionalName(call, 4), .again = RequiredBool(call, 5)};
	bool is_new;

	start.definition = RequireDefinition(start.address.workflow, LATEST_VERSION);
	start.started_by = AuthorArgument(call, 3, start.definition);

	WorkItem *item = FindOrCreateItem(&start, &is_new);

	if (is_new)
		BeginRun(item);
	else
		RequireSameInput(item, start.input);
	return Position(call, item);
}

ENTRY_POINT(wf_import)
{
	Start start = {NewAddressArgument(call), .input = RequiredObject(call, 3),
				   .started_by = ActorArgument(call, 7), .record_version = OptionalName(call, 8)};
	const char *stage_name = RequiredName(call, 2);
	const char *note = RequiredNote(call, 4);
	Jsonb *results = OptionalObject(call, 5);
	TimestampTz since = IsGiven(call, 6) ? DatumGetTimestampTz(RequiredArgument(call, 6)) : Now();
	bool is_new;

	if (TIMESTAMP_NOT_FINITE(since) || since > Now())
		RefuseArgument(call, 6, "must be a time that has passed",
					   "Pass when the item came to its stage.");
	start.definition = RequireDefinition(start.address.workflow, LATEST_VERSION);

	const Stage *stage = RequireStage(start.definition, stage_name);
	WorkItem *item = FindOrCreateItem(&start, &is_new);

	if (is_new)
		AdoptRun(item, stage, results, since, note);
	else
		RequireSameInput(item, start.input);
	return Position(call, item);
}

static Datum
Advanced(const Call *call, WorkItem *item)
{
	AdvanceAndSave(item);
	return Position(call, item);
}

ENTRY_POINT(wf_advance)
{
	return Advanced(call, OpenAddressed(call, LOCK_WAIT));
}

ENTRY_POINT(wf_retry)
{
	const char *note = RequiredNote(call, 2);
	WorkItem *item = OpenAddressed(call, LOCK_WAIT);

	RequireTransition(item, CAUSE_RETRY);
	if (IsPaused(item))
		RefuseState(item, "retry");
	if (StateOf(item) == MANUAL_REVIEW && StageOf(item)->type == STAGE_EFFECT &&
		SameText(item->outcome, "confirmed"))
		Refuse(PT409_CONFLICT, "cannot retry an effect that is confirmed",
			   "Move the item on with wf_migrate, or end it with wf_cancel.",
			   "Stage \"%s\" would repeat its effect.", item->stage);
	if (item->flags & RETRY_WOULD_REPEAT)
		Refuse(
			PT409_CONFLICT, "cannot retry children whose effects are confirmed",
			"Finish their work by hand, then call wf_force_resume.",
			"A child of \"%s\" confirmed an effect and then did not complete. Another run would repeat it.",
			item->ref);
	LOG_EVENT(item, NULL, EVENT_RETRIED, SOURCE_PERSON, .actor = ActorArgument(call, 3),
			  .note = note);
	if (StateOf(item) == READY)
	{
		Stay(item, CAUSE_RETRY);
		if (IsBackingOff(item))
			item->deadline = NO_TIME;
	}
	else
	{
		RecordOutcome(item, CAUSE_RETRY, item->outcome, NULL);
		item->flags |= TO_RETRY;
	}
	return Advanced(call, item);
}

ENTRY_POINT(wf_cancel)
{
	const char *note = RequiredNote(call, 2);
	WorkItem *item = OpenAddressed(call, LOCK_FAMILY);

	RefuseIfEffectOpen(item, CAUSE_CANCEL);
	RequireTransition(item, CAUSE_CANCEL);
	RecordCancel(item, ActorArgument(call, 3), note);
	return Advanced(call, item);
}
