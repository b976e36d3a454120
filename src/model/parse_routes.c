/* The outcomes of each type of stage, where they lead, and whether the whole makes sense. */
#include "model/reader.h"

#include "util/names.h"

#define UNROUTED TargetState(SITUATION_COUNT)

static const Situation NamedTargets[] = {COMPLETED, REJECTED, EXPIRED, CANCELLED, MANUAL_REVIEW};

static Target
NextAfter(const Definition *definition, const Stage *stage)
{
	return stage->no + 1 < definition->stage_count ? stage->no + 1 : TargetState(COMPLETED);
}

static Outcome *
AddOutcome(Stage *stage, const char *name, Target target)
{
	Outcome *outcome = palloc(sizeof(Outcome));

	*outcome = (Outcome){name, target};
	stage->outcomes = lappend(stage->outcomes, outcome);
	return outcome;
}

static void
AddDecisions(Stage *stage, Target next)
{
	ListCell *cell;

	foreach(cell, stage->decisions)
	{
		const char *name = lfirst(cell);
		/* Only the first decision waits for the quorum, so no other may pass a quorum by default.
		 */
		bool passes = foreach_current_index(cell) == 0 ||
					  (strcmp(name, "approved") == 0 && stage->quorum == 1);

		AddOutcome(stage, name,
				   passes						   ? next
				   : strcmp(name, "rejected") == 0 ? TargetState(REJECTED)
												   : UNROUTED);
	}
}

static void
AddDefaultOutcomes(Stage *stage, Target next)
{
	switch (stage->type)
	{
		case STAGE_TASK:
		case STAGE_CHILDREN:
		case STAGE_EFFECT:
			AddOutcome(stage, stage->type == STAGE_EFFECT ? "confirmed" : "done", next);
			AddOutcome(stage, "failed", TargetState(MANUAL_REVIEW));
			break;
		case STAGE_GATE:
			AddDecisions(stage, next);
			AddOutcome(stage, "expired", TargetState(MANUAL_REVIEW));
			break;
		case STAGE_WAIT:
			AddOutcome(stage, stage->signal != NULL ? "signalled" : "elapsed", next);
			if (stage->signal != NULL)
				AddOutcome(stage, "expired", TargetState(MANUAL_REVIEW));
			break;
		case STAGE_HANDOFF:
			if (stage->when != NULL)
				AddOutcome(stage, "skipped", next);
			AddOutcome(stage, "handed_off", TargetState(HANDED_OFF));
			break;
		case STAGE_TYPE_COUNT:
			/* Its fault is reported already; this keeps it from causing more. */
			AddOutcome(stage, "", next);
			AddOutcome(stage, "", TargetState(COMPLETED));
			break;
	}
}

const Stage *
ReadStageName(Spot spot)
{
	const Definition *definition = spot.parser->definition;
	const char *name = ReadName(spot);
	const Stage *stage = name != NULL ? FindStage(definition, name) : NULL;

	if (name != NULL && stage == NULL && list_length(spot.parser->faults) < MAX_LIST_LENGTH)
	{
		List *known = StageNames(definition);

		for (size_t i = 0; *name == '@' && i < lengthof(NamedTargets); i++)
			known = lappend(known, (char *) TargetName(definition, TargetState(NamedTargets[i])));
		Fault(spot, "\"%s\" leads nowhere; the nearest is \"%s\"", name,
			  NearestName(lappend(known, "@next"), name));
	}
	return stage;
}

static Target
ReadTarget(Spot spot, const Stage *from)
{
	const Definition *definition = spot.parser->definition;

	for (size_t i = 0; i < lengthof(NamedTargets); i++)
		if (IsWord(spot, TargetName(definition, TargetState(NamedTargets[i]))))
			return TargetState(NamedTargets[i]);
	spot.present = true;

	const Stage *stage = IsWord(spot, "@next") ? NULL : ReadStageName(spot);

	return stage != NULL ? stage->no : NextAfter(definition, from);
}

static void
ReadOn(Spot on, Stage *stage)
{
	Member *members = MembersOf(on.value);
	List *seen = NIL;

	if (SizeOf(on.value) > MAX_LIST_LENGTH)
	{
		on.parser->too_large = true;
		Fault(on, "has more than %d outcomes", MAX_LIST_LENGTH);
		return;
	}
	for (int i = 0; i < SizeOf(on.value); i++)
	{
		Spot route = SpotAtKey(on, members[i].key);
		const char *name = ReadName((Spot){on.parser, route.path, JsonText(members[i].key), true});
		Outcome *outcome = name != NULL ? (Outcome *) FindOutcome(stage, name) : NULL;

		if (name == NULL)
			continue;
		if (HasName(seen, name))
			Fault(route, "\"%s\" is a duplicate", name);
		seen = lappend(seen, (char *) name);
		if (outcome == NULL && stage->type == STAGE_TASK && !SameName(name, "amended"))
			outcome = AddOutcome(stage, name, UNROUTED);
		if (outcome != NULL)
			outcome->target = ReadTarget(route, stage);
		else if (!on.is_default)
			Fault(route, "is not one of the outcomes %s", JoinNames(OutcomeNames(stage)));
	}
}

void
ReadRoutes(Spot spot, Stage *stage)
{
	Target next = NextAfter(spot.parser->definition, stage);
	Spot on = Setting(spot, "on");
	ListCell *cell;

	AddDefaultOutcomes(stage, next);
	if (stage->type != STAGE_HANDOFF && stage->type != STAGE_TYPE_COUNT && ReadObject(on))
		ReadOn(on, stage);
	foreach(cell, stage->outcomes)
	{
		Outcome *outcome = lfirst(cell);

		if (outcome->target != UNROUTED)
			continue;
		Fault(SpotAtKey(SpotAtKey(spot, "on"), outcome->name), "the decision \"%s\" has no route",
			  outcome->name);
		outcome->target = next;
	}
}

static bool
IsAnEnding(Target target, int unused)
{
	return !IsStage(target) && IsEnding(StateOfTarget(target));
}

void
CheckFlow(Spot stages)
{
	const Definition *definition = stages.parser->definition;
	bool *reached = StagesReachedFrom(definition, 0, NO_STAGE);
	bool *reached_on_amend = StagesReachedFrom(definition, Max(definition->on_amend, 0), NO_STAGE);
	bool *ends = StagesLeadingTo(definition, IsAnEnding, 0);

	for (int no = 0; no < definition->stage_count; no++)
	{
		const char *name = definition->stages[no].name ? definition->stages[no].name : "";

		if (!reached[no] && !reached_on_amend[no])
			Fault(SpotAtIndex(stages, no), "stage \"%s\" is unreachable", name);
		if (!ends[no])
			Fault(SpotAtIndex(stages, no), "no ending can be reached from stage \"%s\"", name);
	}
}
