/* Where a decided item goes next, and where an amendment would take it back to. */
#include "engine/route.h"

#include "util/json.h"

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
	if (item->pin == 0 && IsPinnedGate(stage))
		item->pin = (int16) (stage->no + 1);
}

/* Whether success at every stage leads to the pinned gate, with nothing acting on its approval. */
static bool
LeadsBackToPin(const WorkItem *item, Target target)
{
	for (int steps = 0; IsStage(target) && steps < item->definition->stage_count; steps++)
	{
		const Stage *stage = &item->definition->stages[target];

		if (target == PinnedGate(item))
			return true;
		if (target > PinnedGate(item) && (ActsOnRecord(stage) || stage->type == STAGE_CHILDREN))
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
		if (LeadsBackToPin(item, target))
			item->pin = 0;
		return;
	}

	bool succeeded = strcmp(item->outcome, SuccessOf(stage)->name) == 0;
	bool sent_back = !succeeded || (stage->type != STAGE_GATE && target < PinnedGate(item));

	if ((stage->no == PinnedGate(item) && strcmp(item->outcome, "rejected") == 0) ||
		(sent_back && LeadsBackToPin(item, target)))
		item->pin = 0;
}

/* For an item put at a stage without walking there: pins the first gate on the way to it. */
void
PinBefore(WorkItem *item, const Stage *stage)
{
	const Definition *definition = item->definition;
	bool *before = StagesBefore(definition, stage->no);

	item->pin = 0;
	for (int no = 0; no < definition->stage_count; no++)
		if (before[no])
			PinAtGate(item, &definition->stages[no]);
}

/* From here on the record cannot change, if it was approved. */
void
NoteActed(WorkItem *item)
{
	item->flags |= HAS_ACTED | (item->pin != 0 ? SEALED : 0);
}
