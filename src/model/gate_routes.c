/* How the routes of a definition lie to its pinned gates. */
#include "model/gate_routes.h"

/* Whether success at every stage leads to the pinned gate, with nothing acting on its approval. */
bool
LeadsToGate(const Definition *definition, Target target, int gate)
{
	for (int steps = 0; IsStage(target) && steps < definition->stage_count; steps++)
	{
		const Stage *stage = &definition->stages[target];

		if (target == gate)
			return true;
		if (target > gate && MayAct(stage))
			return false;
		target = SuccessOf(stage)->target;
	}
	return false;
}

const Stage *
FirstPinnedGateBefore(const Definition *definition, int stage_no)
{
	const bool *before = StagesBefore(definition, stage_no);

	for (int no = 0; no < definition->stage_count; no++)
		if (before[no] && IsPinnedGate(&definition->stages[no]))
			return &definition->stages[no];
	return NULL;
}

/* Whether a route chooses between the gate and that stage, so that an item meets only one. */
bool
IsAlternative(const Definition *definition, int gate, int stage_no)
{
	return !IsOnTheWay(definition, gate, stage_no) && HasWayRound(definition, gate, stage_no);
}

/* The pinned gate that success brings the item to first, with nothing acting on its approval. */
const Stage *
NextPinnedGate(const Definition *definition, Target from)
{
	Target target = from;

	for (int steps = 0; IsStage(target) && steps < definition->stage_count; steps++)
	{
		const Stage *stage = &definition->stages[target];

		if (IsPinnedGate(stage))
			return LeadsToGate(definition, from, target) ? stage : NULL;
		target = SuccessOf(stage)->target;
	}
	return NULL;
}

/* The gate that counts there for an item that remembers none, if it can have come by one. */
const Stage *
GateFor(const Definition *definition, int stage_no)
{
	const Stage *first = FirstPinnedGateBefore(definition, stage_no);
	const Stage *next = first != NULL ? NextPinnedGate(definition, stage_no) : NULL;

	return next != NULL && IsAlternative(definition, first->no, next->no) ? next : first;
}

/* Whether the stage comes before the gate, and cannot come after it for the first time. */
bool
PrecedesGate(const Definition *definition, int stage_no, int gate)
{
	return StagesBefore(definition, gate)[stage_no] && !StagesBefore(definition, stage_no)[gate];
}

/* Whether the gate's approval can lead to the stage with no route back, as to an optional review.
 */
bool
CanFollowApproval(const Definition *definition, int gate, int stage_no)
{
	bool *follows = palloc0(definition->stage_count * sizeof(bool));
	Target first = SuccessOf(&definition->stages[gate])->target;

	if (IsStage(first))
		follows[first] = true;
	for (int no = 0; no < stage_no; no++)
	{
		ListCell *cell;

		foreach(cell, definition->stages[no].outcomes)
		{
			Target target = ((Outcome *) lfirst(cell))->target;

			if (follows[no] && IsStage(target) && target > no)
				follows[target] = true;
		}
	}
	return follows[stage_no] || IsOnTheWay(definition, first, stage_no);
}

/* Whether the stage is for approved items only: some gates send both verdicts the same way. */
bool
IsOnApprovedWay(const Definition *definition, const Stage *gate, int stage_no)
{
	const Outcome *rejection = FindOutcome(gate, "rejected");

	return IsOnTheWay(definition, gate->no, stage_no) &&
		   (rejection == NULL ||
			!IsOnTheWay(definition, SuccessOf(gate)->target, rejection->target));
}
