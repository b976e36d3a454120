/* Which gate an amendment takes an item back to, and from when its record can no longer change. */
#include "engine/pins.h"

#include "util/json.h"
#include "util/names.h"

/* The first pinned gate that the item reaches, even to skip it, is where amendments go back to. */
void
PinAtGate(WorkItem *item, const Stage *stage)
{
	if (item->pin != 0 || !IsPinnedGate(stage))
		return;
	item->pin = (int16) (stage->no + 1);
	item->flags &= ~(APPROVAL_VOIDED | OFF_THE_WAY);
}

static void
Unpin(WorkItem *item)
{
	item->pin = 0;
	item->flags |= OFF_THE_WAY;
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
		if (target > gate && MayAct(stage))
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
			Unpin(item);
		return;
	}

	bool succeeded = strcmp(item->outcome, SuccessOf(stage)->name) == 0;
	bool sent_back = !succeeded || (stage->type != STAGE_GATE && target < PinnedGate(item));

	if ((stage->no == PinnedGate(item) && strcmp(item->outcome, "rejected") == 0) ||
		(sent_back && LeadsToGate(item, target, PinnedGate(item))))
		Unpin(item);
}

static const Stage *
FirstPinnedGateBefore(const Definition *definition, int stage_no)
{
	const bool *before = StagesBefore(definition, stage_no);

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
	if (gate != NULL && LeadsToGate(item, stage->no, gate->no))
		Unpin(item);
	else if (gate != NULL)
		PinAtGate(item, gate);
}

/* For the same: what lies between the approval and that stage has been done. */
void
SealIfActedBefore(WorkItem *item, const Stage *stage)
{
	if (item->pin == 0)
		return;

	const bool *before = StagesBefore(item->definition, stage->no);
	const bool *before_pin = StagesBefore(item->definition, PinnedGate(item));

	for (int no = 0; no < item->definition->stage_count; no++)
		if (before[no] && !before_pin[no] && MayAct(&item->definition->stages[no]))
			NoteActed(item);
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

/* Not if another gate, such as an appeal, has approved and will not be asked again. */
static bool
StandsRejected(WorkItem *item, const Stage *gate, Target target)
{
	if (!SameText(DecisionAt(item, gate), "rejected"))
		return false;
	for (int no = 0; no < item->definition->stage_count; no++)
		if (IsApprovedAt(item, &item->definition->stages[no]) && !LeadsToGate(item, target, no))
			return false;
	return true;
}

/* The pinned gate that success would bring the item back to, or else the first. */
static Target
GateToPassAgain(const WorkItem *item, int from, Target otherwise)
{
	int first = NO_STAGE;

	for (int no = 0; no < item->definition->stage_count; no++)
	{
		if (!IsPinnedGate(&item->definition->stages[no]))
			continue;
		if (LeadsToGate(item, from, no))
			return no;
		if (first == NO_STAGE)
			first = no;
	}
	return first != NO_STAGE ? first : otherwise;
}

/*
 * A gate that a route goes round counts as passed, like a skipped one. But an item whose approval
 * was voided in rework may not go round: returns the gate in place of the target.
 */
Target
PinIfBypassed(WorkItem *item, int from, Target target)
{
	if (item->pin != 0 || target == from)
		return target;
	if (target == TargetState(COMPLETED) && (item->flags & APPROVAL_VOIDED))
		return GateToPassAgain(item, from, target);
	if (!IsStage(target) || (target == from + 1 && (item->flags & OFF_THE_WAY) == 0))
		return target;

	const Stage *gate = FirstPinnedGateBefore(item->definition, target);

	if (gate == NULL)
		return target;

	bool comes_to_gate = LeadsToGate(item, target, gate->no);

	if (!comes_to_gate && (item->flags & APPROVAL_VOIDED))
		return gate->no;
	if (comes_to_gate || StandsRejected(item, gate, target))
		Unpin(item);
	else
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

/* What a child did counts as its parent's doing. */
void
NoteChildsActs(WorkItem *parent, const WorkItem *child)
{
	if (child->flags & HAS_ACTED)
		NoteActed(parent);
	parent->flags |= child->flags & HAS_CONFIRMED;
	if ((child->flags & HAS_CONFIRMED) && StateOf(child) != COMPLETED &&
		StateOf(child) != HANDED_OFF)
		parent->flags |= RETRY_WOULD_REPEAT;
}
