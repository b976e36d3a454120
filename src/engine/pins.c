/* Which gate an amendment takes an item back to. */
#include "engine/pins.h"

#include "model/gate_routes.h"
#include "util/json.h"
#include "util/names.h"

static void
Pin(WorkItem *item, const Stage *gate)
{
	if (item->pin == 0)
		item->pin = (int16) (gate->no + 1);
	item->flags &= ~OFF_THE_WAY;
}

/* The first pinned gate that the item reaches, even to skip it, is where amendments go back to. */
void
PinAtGate(WorkItem *item, const Stage *stage)
{
	if (!IsPinnedGate(stage))
		return;
	Pin(item, stage);
	if (PinnedGate(item) == stage->no)
		item->flags &= ~APPROVAL_VOIDED;
}

/* The gate is remembered, so that a later one, such as an appeal, does not take its place. */
static void
Unpin(WorkItem *item)
{
	item->flags |= OFF_THE_WAY;
}

/* The decision in a gate's latest result, or NULL. */
const char *
DecisionAt(WorkItem *item, const Stage *gate)
{
	return TextOf(FieldOf(JsonValue(ResultOf(item, gate->name)), "decision"));
}

bool
IsApprovedAt(WorkItem *item, const Stage *stage)
{
	return IsPinnedGate(stage) && SameText(DecisionAt(item, stage), SuccessOf(stage)->name);
}

static bool
IsRejectedAt(WorkItem *item, const Stage *gate)
{
	return SameText(DecisionAt(item, gate), "rejected");
}

/* Not if another gate, such as an appeal, has approved and will not be asked again. */
static bool
StandsRejected(WorkItem *item, const Stage *gate, Target target)
{
	if (!IsRejectedAt(item, gate))
		return false;
	for (int no = 0; no < item->definition->stage_count; no++)
		if (IsApprovedAt(item, &item->definition->stages[no]) &&
			!LeadsToGate(item->definition, target, no))
			return false;
	return true;
}

/* No approval stands once the pinned gate rejects, or the item is sent back to pass it again. */
void
UnpinForRework(WorkItem *item, Target target)
{
	const Stage *stage = StageOf(item);

	if (!IsPinned(item) || !IsStage(target) || (item->flags & TO_RETRY))
		return;

	const Stage *gate = &item->definition->stages[PinnedGate(item)];
	bool is_amended = item->flags & TO_AMEND;
	bool sent_back = is_amended || strcmp(item->outcome, SuccessOf(stage)->name) != 0 ||
					 (stage->type != STAGE_GATE && target < gate->no);
	bool is_verdict = !is_amended && IsPinnedGate(stage);
	bool rejected = is_verdict && strcmp(item->outcome, "rejected") == 0;
	bool deferred = is_verdict && sent_back && LeadsToGate(item->definition, target, stage->no);

	if ((rejected && stage == gate) ||
		((rejected || deferred) && StandsRejected(item, gate, target)) ||
		(sent_back && (LeadsToGate(item->definition, target, gate->no) ||
					   PrecedesGate(item->definition, target, gate->no))))
		Unpin(item);
}

/* Of the gates to choose from, an imported approval tells which the item came by. */
static const Stage *
GateCameBy(WorkItem *item, int stage_no)
{
	const Definition *definition = item->definition;
	const Stage *gate = GateFor(definition, stage_no);

	for (int no = 0; gate != NULL && no < definition->stage_count; no++)
		if (StagesBefore(definition, stage_no)[no] && IsApprovedAt(item, &definition->stages[no]))
		{
			bool is_chosen =
				LeadsToGate(definition, stage_no, gate->no)
					? no < gate->no && CanFollowApproval(definition, no, gate->no)
					: DecisionAt(item, gate) == NULL && IsAlternative(definition, gate->no, no);

			return is_chosen ? &definition->stages[no] : gate;
		}
	return gate;
}

/* For an item put at a stage without walking there. */
void
PinBefore(WorkItem *item, const Stage *stage)
{
	const Stage *gate = GateCameBy(item, stage->no);

	item->pin = 0;
	if (gate == NULL)
		return;
	if (LeadsToGate(item->definition, stage->no, gate->no))
	{
		Pin(item, gate);
		Unpin(item);
	}
	else
		PinAtGate(item, gate);
}

/* For an item that keeps its stage in another version. A gate added before its own comes first. */
void
KeepPin(WorkItem *item, const Stage *gate, bool was_pinned)
{
	if (!IsPinnedGate(gate))
		return;

	const Stage *first = FirstPinnedGateBefore(item->definition, gate->no);

	if (item->pin == 0 && first != NULL)
		item->pin = (int16) (first->no + 1);
	if (item->pin == 0 || IsAlternative(item->definition, PinnedGate(item), gate->no))
		item->pin = (int16) (gate->no + 1);
	if (was_pinned)
		Pin(item, gate);
}

/* The gate that it remembers, else the one that success would bring it back to, else the first. */
static Target
GateToPassAgain(const WorkItem *item, int from, Target otherwise)
{
	const Stage *next = NextPinnedGate(item->definition, from);

	if (item->pin != 0)
		return PinnedGate(item);
	if (next != NULL)
		return next->no;
	for (int no = 0; no < item->definition->stage_count; no++)
		if (IsPinnedGate(&item->definition->stages[no]))
			return no;
	return otherwise;
}

/* For an item that leaves a stage before its gate: not to a later review of what that gate passed.
 */
static bool
TurnsToAnotherGate(WorkItem *item, Target target)
{
	const Definition *definition = item->definition;
	const Stage *gate = &definition->stages[PinnedGate(item)];
	const Stage *next = NextPinnedGate(definition, target);

	if (!StagesBefore(definition, target)[gate->no])
		return true;
	return next != NULL && IsAlternative(definition, gate->no, next->no) &&
		   (IsRejectedAt(item, gate) || !CanFollowApproval(definition, gate->no, next->no));
}

/*
 * A gate that a route goes round counts as passed, like a skipped one. But an item whose approval
 * was voided in rework may not go round: returns the gate in place of the target.
 */
Target
PinIfBypassed(WorkItem *item, int from, Target target)
{
	const Definition *definition = item->definition;
	bool is_voided = item->flags & APPROVAL_VOIDED;

	if ((IsPinned(item) && !is_voided) || target == from)
		return target;
	if (target == TargetState(COMPLETED) && is_voided)
		return GateToPassAgain(item, from, target);
	if (!IsStage(target) || (target == from + 1 && !is_voided && (item->flags & OFF_THE_WAY) == 0))
		return target;
	if (item->pin != 0 && !IsPinned(item))
	{
		if (PrecedesGate(definition, target, PinnedGate(item)))
			return target;
		if (PrecedesGate(definition, from, PinnedGate(item)) && TurnsToAnotherGate(item, target))
			item->pin = 0;
	}

	const Stage *gate =
		item->pin != 0 ? &definition->stages[PinnedGate(item)] : GateFor(definition, target);

	if (gate == NULL)
		return target;

	bool comes_to_gate = LeadsToGate(definition, target, gate->no);

	if (!comes_to_gate && is_voided)
		return gate->no;
	if (IsPinned(item))
		return target;
	if (comes_to_gate ||
		(StandsRejected(item, gate, target) && !IsOnApprovedWay(definition, gate, target)))
		Unpin(item);
	else
		Pin(item, gate);
	return target;
}

/* Whether the item cannot succeed without a pinned gate seeing its record as it is now. */
bool
HasPinnedGateAhead(const WorkItem *item)
{
	for (int no = item->stage_no; no < item->definition->stage_count; no++)
		if (IsPinnedGate(&item->definition->stages[no]))
			return LeadsToGate(item->definition, item->stage_no, no);
	return false;
}
