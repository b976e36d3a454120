/* Finding the way around a definition. */
#include "model/definition.h"

#include "util/errors.h"
#include "util/names.h"

const char *const StageTypeNames[] = {
	[STAGE_TASK] = "task", [STAGE_GATE] = "gate",		  [STAGE_EFFECT] = "effect",
	[STAGE_WAIT] = "wait", [STAGE_CHILDREN] = "children", [STAGE_HANDOFF] = "handoff",
};

const char *const RecoveryNames[] = {
	[RECOVERY_MANUAL] = "manual",
	[RECOVERY_LOOKUP] = "lookup",
	[RECOVERY_RETRY] = "retry",
};

const Stage *
FindStage(const Definition *definition, const char *name)
{
	CHECK_FOR_INTERRUPTS();
	for (int i = 0; i < definition->stage_count; i++)
		if (definition->stages[i].name != NULL && SameName(definition->stages[i].name, name))
			return &definition->stages[i];
	return NULL;
}

const Stage *
RequireStage(const Definition *definition, const char *name)
{
	const Stage *stage = FindStage(definition, name);

	if (stage == NULL)
		Refuse(PT422_INVALID, "no such stage", "wf_stages lists the stages of every version.",
			   "Version %d of \"%s\" has no stage \"%s\"; the nearest is \"%s\".",
			   definition->version, definition->workflow, Clip(name, MAX_NAME_BYTES),
			   NearestName(StageNames(definition), name));
	return stage;
}

List *
StageNames(const Definition *definition)
{
	List *names = NIL;

	for (int i = 0; i < definition->stage_count; i++)
		if (definition->stages[i].name != NULL)
			names = lappend(names, (char *) definition->stages[i].name);
	return names;
}

const Outcome *
FindOutcome(const Stage *stage, const char *name)
{
	ListCell *cell;

	foreach(cell, stage->outcomes)
		if (SameName(((Outcome *) lfirst(cell))->name, name))
			return lfirst(cell);
	return NULL;
}

const Outcome *
RequireOutcome(const Stage *stage, const char *name, const List *allowed)
{
	if (!HasName(allowed, name))
		Refuse(PT422_INVALID, "not an outcome of this stage", "Use one of those listed.",
			   "Stage \"%s\" takes %s, not \"%s\".", stage->name, JoinNames(allowed), name);
	return FindOutcome(stage, name);
}

List *
OutcomeNames(const Stage *stage)
{
	List *names = NIL;
	ListCell *cell;

	foreach(cell, stage->outcomes)
		names = lappend(names, (char *) ((Outcome *) lfirst(cell))->name);
	return names;
}

const char *
TargetName(const Definition *definition, Target target)
{
	if (IsStage(target))
		return definition->stages[target].name;
	if (StateOfTarget(target) == MANUAL_REVIEW)
		return "@review";
	return psprintf("@%s", NameOf(StateOfTarget(target)));
}

/* By stage number: whether routes lead there from the start without leaving the barrier. */
bool *
StagesReachedFrom(const Definition *definition, int start, int barrier)
{
	bool *reached = palloc0(definition->stage_count * sizeof(bool));
	List *queue = list_make1_int(start);

	reached[start] = true;
	for (int i = 0; i < list_length(queue); i++)
	{
		int no = list_nth_int(queue, i);
		ListCell *cell;

		if (no == barrier)
			continue;
		foreach(cell, definition->stages[no].outcomes)
		{
			Target target = ((Outcome *) lfirst(cell))->target;

			if (IsStage(target) && !reached[target])
			{
				reached[target] = true;
				queue = lappend_int(queue, target);
			}
		}
	}
	return reached;
}

/* By stage number: whether routes lead from there to a target that is the goal. */
bool *
StagesLeadingTo(const Definition *definition, bool (*is_goal)(Target, int), int goal)
{
	bool *leads = palloc0(definition->stage_count * sizeof(bool));

	for (bool grew = true; grew;)
	{
		grew = false;
		CHECK_FOR_INTERRUPTS();
		for (int no = definition->stage_count - 1; no >= 0; no--)
		{
			ListCell *cell;

			foreach(cell, definition->stages[no].outcomes)
			{
				Target target = ((Outcome *) lfirst(cell))->target;

				if (!leads[no] && (is_goal(target, goal) || (IsStage(target) && leads[target])))
					leads[no] = grew = true;
			}
		}
	}
	return leads;
}

static bool
IsThatStage(Target target, int stage_no)
{
	return target == stage_no;
}

static const bool *
KeptWith(const Definition *definition, const bool *by_stage)
{
	MemoryContext memory = GetMemoryChunkContext(definition->stages);

	return memcpy(MemoryContextAlloc(memory, definition->stage_count), by_stage,
				  definition->stage_count);
}

/* By stage number: whether an item can pass there on its way to its first visit of the stage. */
const bool *
StagesBefore(const Definition *definition, int stage_no)
{
	Stage *stage = &definition->stages[stage_no];

	if (stage->before != NULL)
		return stage->before;

	bool *before = StagesReachedFrom(definition, 0, stage_no);
	bool *leads = StagesLeadingTo(definition, IsThatStage, stage_no);

	for (int no = 0; no < definition->stage_count; no++)
		before[no] = before[no] && leads[no] && no != stage_no;
	return stage->before = KeptWith(definition, before);
}

bool
HasWayRound(const Definition *definition, int gate, int stage_no)
{
	return StagesReachedFrom(definition, 0, gate)[stage_no];
}

/* Whether success at every stage leads from the one to the other. */
bool
IsOnTheWay(const Definition *definition, Target from, int to)
{
	for (int steps = 0; IsStage(from) && from != to && steps < definition->stage_count; steps++)
		from = SuccessOf(&definition->stages[from])->target;
	return from == to;
}

const bool *
StagesAhead(const Definition *definition, int stage_no)
{
	Stage *stage = &definition->stages[stage_no];

	if (stage->ahead == NULL)
		stage->ahead = KeptWith(definition, StagesReachedFrom(definition, stage_no, NO_STAGE));
	return stage->ahead;
}
