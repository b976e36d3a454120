/* Recording that the business record changed, and voiding what was approved for the old one. */
#include "engine/record.h"

#include "compat.h"
#include "engine/family.h"
#include "engine/pins.h"
#include "model/gate_routes.h"
#include "stages/wait.h"
#include "util/json.h"
#include "util/names.h"

static void __attribute__((noreturn)) RefuseSealed(const WorkItem *item)
{
	Refuse(PT412_CHANGED, "the approved record is already being acted on",
		   "Let the item end, or cancel it, and start another run for the changed record.",
		   "Item \"%s\" of \"%s\" has requested an effect or run a SQL stage since its approval.",
		   item->ref, item->workflow);
}

void
RefuseIfSealed(const WorkItem *item)
{
	if (item->flags & SEALED)
		RefuseSealed(item);
}

static void
RefuseIfChildActed(WorkItem *child, void *unused)
{
	if (child->flags & HAS_ACTED)
		RefuseSealed(child);
	ForEachLiveChild(child, RefuseIfChildActed, NULL);
}

/* A refusal that led to the item's gate, as to an appeal, stays: the gate's condition may need it.
 */
static bool
IsVoidedVerdict(WorkItem *item, const Stage *stage)
{
	return IsPinnedGate(stage) && IsPinned(item) && DecisionAt(item, stage) != NULL &&
		   (!StagesBefore(item->definition, PinnedGate(item))[stage->no] ||
			CanFollowApproval(item->definition, PinnedGate(item), stage->no));
}

/* No later condition may take them for approvals of the new record. Rework keeps the rejection that
 * caused it. */
static void
DropApprovals(WorkItem *item)
{
	const Definition *definition = item->definition;

	for (const Stage *stage = definition->stages;
		 stage < definition->stages + definition->stage_count; stage++)
	{
		if (!IsApprovedAt(item, stage) && !IsVoidedVerdict(item, stage))
			continue;
		SetResult(item, stage->name, NULL);
		if (!IsPinned(item))
			item->flags |= APPROVAL_VOIDED;
	}
}

static void
ReplaceInput(WorkItem *item, const Jsonb *changes)
{
	Jsonb *old = InputOf(item);
	Jsonb *input = MergeObjects(old, changes);

	item->context_bytes += (int32) VARSIZE(input) - (int32) VARSIZE(old);
	if (item->context_bytes > MAX_CONTEXT_BYTES && VARSIZE(input) > VARSIZE(old))
		RefuseLargeContext();
	RunOf(item)->amended_input = JsonbPGetDatum(input);
	UpdateRun(RunOf(item));
}

bool
WouldAmend(WorkItem *item, const Jsonb *changes)
{
	Jsonb *input = InputOf(item);

	if (!JB_ROOT_IS_OBJECT(input))
		Refuse(PT422_INVALID, "the item's input has no keys to replace",
			   "Amend its parent instead.", "The input of \"%s\" is not a JSON object.", item->ref);
	return !SameJson(input, MergeObjects(input, changes));
}

/* Returns false, having written nothing, if the record is the same as before. */
bool
RecordAmendment(WorkItem *item, Jsonb *changes, const char *record_version, const char *actor)
{
	bool input_changed = changes != NULL && WouldAmend(item, changes);
	bool voids = IsPinned(item);

	if (!input_changed &&
		(record_version == NULL || SameText(record_version, item->record_version)))
		return false;
	RefuseIfSealed(item);
	if (!voids && (item->flags & APPROVED_ABOVE) && !HasPinnedGateAhead(item))
		Refuse(PT412_CHANGED, "the item's input was approved as part of its parent's",
			   "Amend the parent, which asks for approval again.",
			   "No gate of \"%s\" would see the change.", item->ref);
	if (voids)
		ForEachLiveChild(item, RefuseIfChildActed, NULL);
	/* As if a sweep had got there first. */
	if (voids && IsOverdue(item))
		RecordDeadline(item);
	if (input_changed)
		ReplaceInput(item, changes);
	/* Even if none is given: the old version does not name the new record. */
	item->record_version = record_version;
	if (!SameName(actor, item->started_by) && !HasName(item->amenders, actor))
		item->amenders = lappend(item->amenders, (char *) actor);
	LOG_EVENT(item, changes, EVENT_AMENDED, SOURCE_PERSON, .outcome = voids ? "amended" : NULL,
			  .actor = actor);
	DropApprovals(item);
	if (voids)
	{
		RecordOutcome(item, CAUSE_AMEND, "amended", NULL);
		item->flags |= TO_AMEND;
	}
	else
	{
		Stay(item, CAUSE_AMEND);
		FollowAmendedTime(item);
	}
	return true;
}
