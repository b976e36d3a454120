/* Where a decided item goes next, and where an amendment would take it back to. */
#include "engine/route.h"

#include "util/json.h"
#include "util/names.h"

Target
RouteOf(const WorkItem *item)
{
	int on_amend = item->definition->on_amend;

	if (item->flags & TO_CANCEL)
		return TargetState(CANCELLED);
	if (item->flags & TO_RETRY)
		return item->stage_no;
	if (item->flags & TO_AMEND)
		return on_amend != NO_STAGE ? on_amend : item->pin != 0 ? PinnedGate(item) : item->stage_no;

	const Outcome *outcome =
		item->outcome != NULL ? FindOutcome(StageOf(item), item->outcome) : NULL;

	return outcome != NULL ? outcome->target : TargetState(MANUAL_REVIEW);
}

/* Without results, judges by the item's own. */
Truth
JudgeWhen(WorkItem *item, const Stage *stage, const Jsonb *results, char **problem)
{
	if (stage->when == NULL)
		return TRUTH_TRUE;

	Truth truth = JudgePath(
		stage->when, results != NULL ? ContextWith(item, results) : ContextOf(item), problem);

	if (truth == TRUTH_UNKNOWN)
		*problem =
			psprintf("the condition %s is neither true nor false: %s", stage->when->text, *problem);
	return truth;
}

/* The stage with a queue that the controller would enter next, if it is such a one. */
const Stage *
ForeseeWork(WorkItem *item)
{
	Target target = RouteOf(item);
	Jsonb *results = NULL;
	char *problem;

	for (int steps = 0; IsStage(target) && steps < MAX_STEPS; steps++)
	{
		const Stage *stage = &item->definition->stages[target];
		Truth truth = JudgeWhen(item, stage, results, &problem);

		if (truth != TRUTH_FALSE)
			return truth == TRUTH_TRUE && stage->queue != NULL ? stage : NULL;
		if (ResultOf(item, stage->name) != NULL)
			results = WithMember(results != NULL ? results : ResultsOf(item), stage->name, NULL);
		target = SuccessOf(stage)->target;
	}
	return NULL;
}

/* The first pinned gate that the item reaches, even to skip it, is where amendments go back to. */
void
PinAtGate(WorkItem *item, const Stage *stage)
{
	if (item->pin != 0 || !IsPinnedGate(stage))
		return;
	item->pin = (int16) (stage->no + 1);
	item->flags &= ~APPROVAL_VOIDED;
}

/* Whether success at every stage leads to the pinned gate, with nothing acting on its approval. */
static bool
LeadsToGate(const WorkItem *item, Target target, int gate)
{
	for (int steps = 0; IsStage(target) && steps < item->definition->stage_count; steps++)
	{
		const Stage *stage = &item->definition->stages[target];

		if (target == gate)
			return true;
		if (target > gate && (ActsOnRecord(stage) || stage->type == STAGE_CHILDREN))
			return false;
		target = SuccessOf(stage)->target;
	}
	return false;
}

/* No approval stands once the pinned gate rejects, or the item is sent back to pass it again. */
void
UnpinForRework(WorkItem *item, Target target)
{
	const Stage *stage = StageOf(item);

	if (item->pin == 0 || !IsStage(target) || (item->flags & TO_RETRY))
		return;
	if (item->flags & TO_AMEND)
	{
		if (LeadsToGate(item, target, PinnedGate(item)))
			item->pin = 0;
		return;
	}

	bool succeeded = strcmp(item->outcome, SuccessOf(stage)->name) == 0;
	bool sent_back = !succeeded || (stage->type != STAGE_GATE && target < PinnedGate(item));

	if ((stage->no == PinnedGate(item) && strcmp(item->outcome, "rejected") == 0) ||
		(sent_back && LeadsToGate(item, target, PinnedGate(item))))
		item->pin = 0;
}

static const Stage *
FirstPinnedGateBefore(const Definition *definition, int stage_no)
{
	bool *before = StagesBefore(definition, stage_no);

	for (int no = 0; no < definition->stage_count; no++)
		if (before[no] && IsPinnedGate(&definition->stages[no]))
			return &definition->stages[no];
	return NULL;
}

/* For an item put at a stage without walking there. */
void
PinBefore(WorkItem *item, const Stage *stage)
{
	const Stage *gate = FirstPinnedGateBefore(item->definition, stage->no);

	item->pin = 0;
	if (gate != NULL && !LeadsToGate(item, stage->no, gate->no))
		PinAtGate(item, gate);
}

/* The decision in a gate's latest result, or NULL. */
const char *
DecisionAt(WorkItem *item, const Stage *gate)
{
	return TextOf(FieldOf(JsonValue(ResultOf(item, gate->name)), "decision"));
}

/*
 * A gate that a route goes round counts as passed, like a skipped one. But an item whose approval
 * was voided in rework may not go round: returns the gate in place of the target.
 */
Target
PinIfBypassed(WorkItem *item, int from, Target target)
{
	if (item->pin != 0 || !IsStage(target) || target == from || target == from + 1)
		return target;

	const Stage *gate = FirstPinnedGateBefore(item->definition, target);

	if (gate == NULL || LeadsToGate(item, target, gate->no) ||
		SameText(DecisionAt(item, gate), "rejected"))
		return target;
	if (item->flags & APPROVAL_VOIDED)
		return gate->no;
	PinAtGate(item, gate);
	return target;
}

/* Whether the item cannot succeed without a pinned gate seeing its record as it is now. */
bool
HasPinnedGateAhead(const WorkItem *item)
{
	for (int no = item->stage_no; no < item->definition->stage_count; no++)
		if (IsPinnedGate(&item->definition->stages[no]))
			return LeadsToGate(item, item->stage_no, no);
	return false;
}

/* From here on the record cannot change, if it was approved. */
void
NoteActed(WorkItem *item)
{
	item->flags |= HAS_ACTED | (item->pin != 0 ? SEALED : 0);
}
