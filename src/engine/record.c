/* Recording outcomes. Nothing here changes a stage, runs a SQL stage or requests an effect. */
#include "engine/record.h"

#include "compat.h"
#include "engine/family.h"
#include "engine/leases.h"
#include "engine/seals.h"
#include "stages/gate.h"
#include "util/json.h"
#include "util/names.h"

/* Voids the visit's token. A NULL result leaves the stage's result as it is. */
void
RecordOutcome(WorkItem *item, Cause cause, const char *outcome, const Jsonb *result)
{
	Transition(item, cause, DECIDED);
	item->outcome = outcome;
	item->ticket = 0;
	item->deadline = NO_TIME;
	item->progress_at = item->now;
	item->reason = NULL;
	item->flags &= ~CONTROLLER_ORDERS;
	if (result != NULL)
		SetResult(item, item->stage, result);
	DisownChildren(item);
}

void
RecordDeadline(WorkItem *item)
{
	const Stage *stage = StageOf(item);

	if (stage->type == STAGE_WAIT && stage->signal == NULL)
	{
		LOG_EVENT(item, NULL, EVENT_COMPLETED, SOURCE_TIMEOUT, .outcome = "elapsed");
		RecordOutcome(item, CAUSE_EXPIRE, "elapsed", JsonOf(JsonText(NULL)));
		return;
	}
	LOG_EVENT(item, NULL, EVENT_EXPIRED, SOURCE_TIMEOUT, .outcome = "expired");
	if (stage->type == STAGE_WAIT)
	{
		SetResult(item, item->stage, NULL);
		RecordOutcome(item, CAUSE_EXPIRE, "expired", NULL);
		return;
	}

	const Outcome *automatic =
		stage->on_timeout != NULL ? FindOutcome(stage, stage->on_timeout) : NULL;
	Vote vote = {.decision = automatic != NULL ? automatic->name : "expired",
				 .source = SOURCE_TIMEOUT};

	if (automatic != NULL)
		LOG_EVENT(item, NULL, EVENT_DECIDED, SOURCE_TIMEOUT, .outcome = vote.decision);
	CloseGate(item, CAUSE_EXPIRE, &vote);
}

void
RecordForced(WorkItem *item, const char *outcome, const char *actor, const char *note,
			 const Jsonb *response)
{
	/* A visit has one decision at most, so overruling one is another visit. */
	if (StateOf(item) == MANUAL_REVIEW && StageOf(item)->type == STAGE_GATE &&
		!SameText(item->outcome, "expired"))
		LOG_EVENT(item, NULL, EVENT_ENTERED, SOURCE_FORCED, .actor = actor);
	LOG_EVENT(item, response,
			  StageOf(item)->type == STAGE_GATE && strcmp(outcome, "expired") == 0 ? EVENT_EXPIRED
																				   : EVENT_DECIDED,
			  SOURCE_FORCED, .outcome = outcome, .actor = actor, .note = note);
	if (StageOf(item)->type == STAGE_GATE)
	{
		CloseGate(item, CAUSE_FORCE,
				  &(Vote){.decision = outcome,
						  .source = SOURCE_FORCED,
						  .voter = {actor},
						  .comment = note,
						  .response = response});
		return;
	}

	const Jsonb *result = response != NULL ? response : JsonOf(JsonText(NULL));

	if (response != NULL)
		RequireResultFits(item, item->stage, result);

	bool succeeds = strcmp(outcome, SuccessOf(StageOf(item))->name) == 0;

	/* The operator says that it was done, by hand. */
	if (succeeds && ActsOnRecord(StageOf(item)))
		NoteActed(item);
	if (succeeds && StageOf(item)->type == STAGE_EFFECT)
		item->flags |= HAS_CONFIRMED;
	if (succeeds && (item->flags & EFFECT_OPEN))
		RecordCompletion(item, CAUSE_FORCE,
						 (Completion){outcome, response, NULL, SOURCE_FORCED, actor, note});
	else
		RecordOutcome(item, CAUSE_FORCE, outcome, result);
}

static void
ClearPause(WorkItem *item)
{
	item->paused_at = NO_TIME;
	item->paused_by = item->pause_note = NULL;
	item->flags &= ~PAUSED_BY_PARENT;
}

/* Who and why wait in the row, for the controller to write with the ending. */
void
RecordCancel(WorkItem *item, const char *actor, const char *note)
{
	RecordOutcome(item, CAUSE_CANCEL, "cancelled", NULL);
	item->flags |= TO_CANCEL;
	item->worker = actor;
	item->reason = note;
	ClearPause(item);
}

static void
PauseChild(WorkItem *child, void *argument)
{
	const WorkItem *parent = argument;

	if (IsPaused(child) || (child->flags & TO_CANCEL))
		return;
	RecordPause(child, parent->paused_by, parent->pause_note);
	child->flags |= PAUSED_BY_PARENT;
}

void
SetPause(WorkItem *item, const char *actor, const char *note)
{
	item->paused_at = item->progress_at = item->now;
	item->paused_by = actor;
	item->pause_note = Clip(note, REASON_BYTES);
}

void
RecordPause(WorkItem *item, const char *actor, const char *note)
{
	Stay(item, CAUSE_PAUSE);
	LOG_EVENT(item, NULL, EVENT_PAUSED, SOURCE_PERSON, .actor = actor, .note = note);
	SetPause(item, actor, note);
	ForEachLiveChild(item, PauseChild, item);
}

typedef struct Order
{
	const char *actor;
	const char *note;
} Order;

/* A child that was paused in its own right stays so. */
static void
UnpauseChild(WorkItem *child, void *argument)
{
	const Order *order = argument;

	if (child->flags & PAUSED_BY_PARENT)
		RecordUnpause(child, order->actor, order->note);
}

static void
Postpone(TimestampTz *time, int64 micros)
{
	if (*time != NO_TIME)
		*time += micros;
}

void
RecordUnpause(WorkItem *item, const char *actor, const char *note)
{
	int64 stopped_for = TimePaused(item);

	Stay(item, CAUSE_UNPAUSE);
	LOG_EVENT(item, NULL, EVENT_UNPAUSED, SOURCE_PERSON, .actor = actor, .note = note);
	/* "until" names an instant, not a length of time. */
	if ((StateOf(item) == WAITING || StateOf(item) == SLEEPING) && StageOf(item)->until == NULL)
	{
		Postpone(&item->deadline, stopped_for);
		Postpone(&item->remind_at, stopped_for);
		Postpone(&item->escalate_from, stopped_for);
	}
	item->progress_at = item->now;
	ClearPause(item);
	ForEachLiveChild(item, UnpauseChild, &(Order){actor, Clip(note, REASON_BYTES)});
}
