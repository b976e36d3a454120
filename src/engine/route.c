/* Where a decided item goes next. */
#include "engine/route.h"

#include "engine/pins.h"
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
		return on_amend != NO_STAGE ? on_amend : IsPinned(item) ? PinnedGate(item) : item->stage_no;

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
