/* Moving a live item to another version of its workflow. */
#include "engine/migrate.h"

#include "engine/controller.h"
#include "engine/marks.h"
#include "engine/pins.h"
#include "engine/route.h"
#include "engine/seals.h"
#include "stages/gate.h"
#include "util/json.h"
#include "util/names.h"

#define NAME_THE_STAGE "Name the stage that the item should be at."

const char *const VerdictNames[] = {"kept", "reopened", "entered"};

/* What a vote, a token or a sleep depends on. Titles, routes, timeouts and reminders are not. */
static const char *const VisitKeys[] = {
	"approvers",		"quorum", "decisions", "allow_self", "distinct_from",
	"comment_required", "check",  "form",	   "pin",		 "escalate",
	"signal",			"for",	  "until"};

static bool
SameSetting(const Stage *a, const Stage *b, const char *key)
{
	JsonbValue *left = FieldOf(JsonValue(a->settings), key);
	JsonbValue *right = FieldOf(JsonValue(b->settings), key);

	return left == NULL || right == NULL ? left == right : SameJson(JsonOf(*left), JsonOf(*right));
}

/* Whether the new version, too, would have let this item get from the gate to its stage. */
static bool
HasPassed(WorkItem *item, const Migration *plan, const Stage *gate)
{
	const Stage *old = FindStage(item->definition, gate->name);
	char *problem;

	if (old == NULL || old->type != STAGE_GATE)
		return false;

	const char *decision = DecisionAt(item, old);
	const Outcome *outcome = decision != NULL ? FindOutcome(gate, decision) : NULL;

	if (decision != NULL)
		return outcome != NULL && IsStage(outcome->target) &&
			   StagesReachedFrom(plan->to, outcome->target, gate->no)[plan->stage->no];
	if (!StagesBefore(item->definition, item->stage_no)[old->no])
		return false;
	if (JudgeWhen(item, gate, NULL, &problem) == TRUTH_FALSE)
		return true;
	if (HasWayRound(item->definition, old->no, item->stage_no) && MarkOf(item, old) != MARK_SKIPPED)
		return HasWayRound(plan->to, gate->no, plan->stage->no);
	/* It was skipped past the gate, or imported behind it. */
	return SameSetting(old, gate, "when");
}

static void
RefuseSkippedGates(WorkItem *item, const Migration *plan)
{
	const bool *before = StagesBefore(plan->to, plan->stage->no);

	for (int no = 0; no < plan->to->stage_count; no++)
	{
		const Stage *gate = &plan->to->stages[no];

		if (before[no] && gate->type == STAGE_GATE && !HasPassed(item, plan, gate))
			Refuse(
				PT409_CONFLICT, "the migration would pass a gate that nobody has decided",
				item->flags & HAS_CONFIRMED
					? "Name the item's own stage to pass the gate knowingly. Naming the gate repeats the effects after it."
					: "Name that gate as the stage, or name the item's own stage to pass it knowingly.",
				"Version %d has the gate \"%s\" before \"%s\".", plan->to->version, gate->name,
				plan->stage->name);
	}
}

/* An effect that has moved from behind the item to ahead would be repeated; the other way, left
 * out. */
static void
RefuseReorderedActs(const WorkItem *item, const Migration *plan)
{
	const Definition *from = item->definition;
	const bool *was_before = StagesBefore(from, item->stage_no);
	const bool *was_ahead = StagesAhead(from, item->stage_no);
	const bool *is_before = StagesBefore(plan->to, plan->stage->no);
	const bool *is_ahead = StagesAhead(plan->to, plan->stage->no);

	for (const Stage *old = from->stages; old < from->stages + from->stage_count; old++)
	{
		const Stage *new =
			MayAct(old) && old->no != item->stage_no ? FindStage(plan->to, old->name) : NULL;

		if (new != NULL && was_before[old->no] != is_before[new->no] &&
			(was_before[old->no] ? is_ahead[new->no] : was_ahead[old->no]) &&
			!(IsOnTheWay(from, item->stage_no, old->no) &&
			  IsOnTheWay(plan->to, plan->stage->no, new->no)))
			Refuse(PT409_CONFLICT, "the migration would repeat or leave out a stage that acts",
				   NAME_THE_STAGE, "Version %d has \"%s\" on the other side of \"%s\".",
				   plan->to->version, new->name, plan->stage->name);
	}
}

static Verdict
VerdictInPlace(const WorkItem *item, const Stage *to)
{
	if (StateOf(item) == STALLED)
		return VERDICT_ENTERED;
	if (StateOf(item) == RUNNING && to->function != NULL)
		return VERDICT_ENTERED;
	if (StateOf(item) != WAITING && StateOf(item) != SLEEPING)
		return VERDICT_KEPT;
	for (size_t i = 0; i < lengthof(VisitKeys); i++)
		if (!SameSetting(StageOf(item), to, VisitKeys[i]))
			return VERDICT_REOPENED;
	return VERDICT_KEPT;
}

/* Changes nothing; raises if the item cannot be moved. */
Migration
PlanMigration(WorkItem *item, const Definition *to, const char *stage_name)
{
	Migration plan = {to, stage_name != NULL ? RequireStage(to, stage_name)
											 : FindStage(to, item->stage)};
	bool is_same = plan.stage != NULL && SameName(plan.stage->name, item->stage) &&
				   plan.stage->type == StageOf(item)->type;
	bool has_lost_outcome = is_same && StateOf(item) == DECIDED &&
							(item->flags & CONTROLLER_ORDERS) == 0 &&
							FindOutcome(plan.stage, item->outcome) == NULL;

	RequireTransition(item, CAUSE_MIGRATE);
	if (stage_name == NULL && !is_same)
		Refuse(PT409_CONFLICT, "the item's stage is not in that version", NAME_THE_STAGE,
			   "Version %d has no stage \"%s\" of type %s.", to->version, item->stage,
			   StageTypeNames[StageOf(item)->type]);
	if (stage_name == NULL && has_lost_outcome)
		Refuse(PT409_CONFLICT, "the item's outcome is not in that version",
			   "Call wf_advance first, or name a stage.",
			   "In version %d, \"%s\" has no outcome \"%s\".", to->version, item->stage,
			   item->outcome);
	if (stage_name == NULL)
	{
		RefuseSkippedGates(item, &plan);
		RefuseReorderedActs(item, &plan);
	}
	plan.verdict =
		is_same && !has_lost_outcome ? VerdictInPlace(item, plan.stage) : VERDICT_ENTERED;
	return plan;
}

/* Whether every stage that could act before the old gate is still before the item's gate. */
static bool
KeepsActsBeforePin(const WorkItem *item, const Definition *from, const Stage *old_pin)
{
	const bool *was_before = StagesBefore(from, old_pin->no);
	const bool *is_before = StagesBefore(item->definition, PinnedGate(item));

	for (const Stage *old = from->stages; old < from->stages + from->stage_count; old++)
	{
		const Stage *new =
			was_before[old->no] && MayAct(old) ? FindStage(item->definition, old->name) : NULL;

		if (new != NULL && !is_before[new->no])
			return false;
	}
	return true;
}

/* An item in a stage that is off the way, such as rework, keeps the gate it had, or its lack of
 * one. */
static void
Repin(WorkItem *item, const Definition *from, const Migration *plan)
{
	const Stage *old_pin = item->pin != 0 ? &from->stages[PinnedGate(item)] : NULL;
	const Stage *same = old_pin != NULL ? FindStage(plan->to, old_pin->name) : NULL;
	bool was_pinned = IsPinned(item);
	bool stays = SameName(plan->stage->name, item->stage);

	item->pin = 0;
	if ((item->flags & OFF_THE_WAY) == 0 || !stays)
		PinBefore(item, plan->stage);
	if (same != NULL && stays)
		KeepPin(item, same, was_pinned && plan->verdict == VERDICT_KEPT);
	PinAtGate(item, plan->stage);
	if (!IsPinned(item) || (item->flags & HAS_ACTED) == 0 ||
		(was_pinned && same != NULL && same->no == PinnedGate(item) &&
		 KeepsActsBeforePin(item, from, old_pin)))
		return;
	/* What it has done now lies past a gate. */
	SealIfActedBefore(item, plan->stage);
	if (plan->verdict == VERDICT_KEPT && MayAct(plan->stage) &&
		(StateOf(item) != READY || (item->flags & EFFECT_OPEN)))
		NoteActed(item);
}

/* Paths and distinct_from find a result by the exact name of its stage. */
static void
RespellResults(WorkItem *item)
{
	Jsonb *results = ResultsOf(item);
	Member *members = MembersOf(JsonValue(results));

	for (const Member *old = members; old < members + JB_ROOT_COUNT(results); old++)
	{
		const Stage *stage = FindStage(item->definition, old->key);

		if (stage == NULL || strcmp(stage->name, old->key) == 0)
			continue;

		JsonbValue *covoters = FieldOf(JsonValue(Fetched(item->covoters)), old->key);

		SetResult(item, old->key, NULL);
		SetResult(item, stage->name, JsonOf(old->value));
		if (covoters != NULL)
			item->covoters =
				JsonbPGetDatum(WithMember(WithMember(Fetched(item->covoters), old->key, NULL),
										  stage->name, JsonOf(*covoters)));
	}
}

/* Another gate gets its own time, or one with on_timeout could be decided before anyone saw it. */
static TimestampTz
DeadlineToKeep(const WorkItem *item, const Migration *plan)
{
	bool is_renamed = FindStage(plan->to, item->stage) == NULL &&
					  FindStage(item->definition, plan->stage->name) == NULL;
	bool is_same = plan->stage->type == StageOf(item)->type &&
				   (is_renamed || SameName(plan->stage->name, item->stage));

	if (!is_same || plan->stage->until != NULL || item->deadline == NO_TIME ||
		(StateOf(item) != WAITING && StateOf(item) != SLEEPING))
		return NO_TIME;
	return item->deadline + TimePaused(item);
}

void
Migrate(WorkItem *item, Migration plan, const char *actor, const char *note)
{
	const Definition *from = item->definition;
	const Stage *old_stage = StageOf(item);
	TimestampTz deadline = DeadlineToKeep(item, &plan);

	if (plan.to->version == item->version && plan.verdict == VERDICT_KEPT)
		return;
	LOG_EVENT(item,
			  JSON_OBJECT({"from_version", JsonInt(item->version)},
						  {"to_version", JsonInt(plan.to->version)}),
			  EVENT_MIGRATED, SOURCE_PERSON, .outcome = VerdictNames[plan.verdict], .actor = actor,
			  .note = note);
	item->definition = plan.to;
	item->version = plan.to->version;
	item->stage_no = (int16) plan.stage->no;
	Repin(item, from, &plan);
	RespellResults(item);
	CarryMarks(item, from, old_stage->no);
	MarkWaitsAhead(item, item->stage_no);
	if (plan.verdict == VERDICT_KEPT)
	{
		Stay(item, CAUSE_MIGRATE);
		item->stage = plan.stage->name;
		if (StateOf(item) == WAITING && (plan.stage->remind == NEVER || item->remind_at == NO_TIME))
			ScheduleReminder(item, item->now);
		return;
	}
	/* Entering the stage it is stalled at is a retry, which goes on with the same work. */
	item->flags &= ~CONTROLLER_ORDERS;
	if (StateOf(item) == STALLED && plan.stage->type == old_stage->type)
		item->flags |= TO_RETRY;
	Enter(item, plan.stage->no,
		  (Arrival){CAUSE_MIGRATE, .unconditional = plan.verdict == VERDICT_REOPENED,
					.deadline = &deadline});
	Advance(item);
}
