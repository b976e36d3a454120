/* The controller: the only code that changes an item's stage. */
#include "engine/controller.h"

#include "engine/marks.h"
#include "engine/notices.h"
#include "engine/record.h"
#include "engine/pins.h"
#include "engine/route.h"
#include "engine/watch.h"
#include "stages/children.h"
#include "stages/gate.h"
#include "stages/sql.h"
#include "stages/wait.h"
#include "util/names.h"

static void
ForgetVisit(WorkItem *item)
{
	item->since = item->progress_at = item->now;
	item->deadline = item->remind_at = item->escalate_from = NO_TIME;
	item->ticket = item->attempt = item->quorum = item->escalations = 0;
	item->lease_micros = 0;
	item->worker = item->reason = NULL;
	item->approvers = item->deputies = NIL;
	item->votes = 0;
	item->flags &= ~(CONTROLLER_ORDERS | ALERTED | LOOKING_UP);
}

static void
BeginVisit(WorkItem *item, const Stage *stage, const Arrival *arrival)
{
	/* A retry goes on with the same work: its checkpoint, and its children that succeeded. */
	if ((item->flags & TO_RETRY) == 0 || strcmp(stage->name, item->stage) != 0)
	{
		item->checkpoint = 0;
		ForgetChildren(item);
	}
	if (stage->type != STAGE_EFFECT || !SameName(stage->name, item->stage))
		item->flags &= ~EFFECT_OPEN;
	ForgetVisit(item);
	if (arrival->since != NULL)
		item->since = item->progress_at = *arrival->since;
	item->stage_no = (int16) stage->no;
	item->stage = stage->name;
}

void
Stall(WorkItem *item, Cause cause, const char *problem)
{
	Transition(item, cause, STALLED);
	LOG_EVENT(item, NULL, EVENT_STALLED, .note = problem);
	item->reason = Clip(problem, REASON_BYTES);
	item->deadline = NO_TIME;
	item->ticket = 0;
	item->progress_at = item->now;
	WriteNotice(item, "stalled", NIL);
}

/* The ticket stays: a worker whose lease lapsed may yet bring the result. */
static void
SendToReview(WorkItem *item, Cause cause)
{
	Transition(item, cause, MANUAL_REVIEW);
	item->reason =
		psprintf("the outcome \"%s\" leads to manual review%s%s",
				 item->outcome != NULL ? item->outcome : "skipped",
				 item->reason != NULL ? ": " : "", item->reason != NULL ? item->reason : "");
	item->since = item->progress_at = item->now;
	item->flags &= ~(CONTROLLER_ORDERS | ALERTED);
	WriteNotice(item, "manual_review", NIL);
}

static void
End(WorkItem *item, Cause cause, Situation ending)
{
	const char *actor = item->flags & TO_CANCEL ? item->worker : NULL;
	const char *note = item->flags & TO_CANCEL ? item->reason : NULL;

	ForgetChildren(item);
	DropPendingSignals(item);
	Transition(item, cause, ending);
	ForgetVisit(item);
	LOG_EVENT(item, NULL, EVENT_ENDED, actor != NULL ? SOURCE_PERSON : SOURCE_SYSTEM,
			  .outcome = NameOf(ending), .actor = actor, .note = note);
	item->worker = actor;
	item->reason = note != NULL ? Clip(note, REASON_BYTES) : NULL;
	item->checkpoint = item->covoters = 0;
	item->paused_at = NO_TIME;
	item->paused_by = item->pause_note = item->marks = NULL;
	item->pin = 0;
	item->flags &= ~(EFFECT_OPEN | PAUSED_BY_PARENT);
	SummariseForParent(item);
	DropResults(item);
	if (item->definition->notice_ended)
		WriteNotice(item, "ended", list_make1((char *) item->started_by));
}

/* Returns what keeps the stage from beginning, or NULL. */
static const char *
OpenStage(WorkItem *item, const Stage *stage, const Arrival *arrival, Situation *state)
{
	LOG_EVENT(item, NULL, EVENT_ENTERED);

	switch (stage->type)
	{
		case STAGE_GATE:
			*state = WAITING;
			return OpenGate(item);
		case STAGE_WAIT:
			*state = SLEEPING;
			return OpenWait(item);
		case STAGE_CHILDREN:
			*state = SLEEPING;
			return StartChildren(item);
		case STAGE_HANDOFF:
			*state = HANDED_OFF;
			return NULL;
		default:
			*state =
				stage->type == STAGE_EFFECT && arrival->cause == CAUSE_IMPORT ? UNCERTAIN : READY;
			return NULL;
	}
}

static void
Visit(WorkItem *item, const Stage *stage, const Arrival *arrival, const char *problem)
{
	Situation state = STALLED;

	BeginVisit(item, stage, arrival);
	if (problem == NULL || stage->type == STAGE_GATE)
		SetMark(item, stage, MARK_NONE);
	if (problem == NULL)
		problem = OpenStage(item, stage, arrival, &state);
	if (problem != NULL)
	{
		Stall(item, arrival->cause, problem);
		return;
	}
	item->outcome = NULL;
	if (arrival->deadline != NULL && *arrival->deadline != NO_TIME && item->deadline != NO_TIME)
		item->deadline = *arrival->deadline;
	if (IsEnding(state))
		End(item, arrival->cause, state);
	else
		Transition(item, arrival->cause, state);
}

/* Goes to the target, past every stage whose condition is false. */
void
Enter(WorkItem *item, Target target, Arrival arrival)
{
	RefuseIfOnlyRecording();
	EndLiveChildren(item);
	while (IsStage(target))
	{
		const Stage *stage = &item->definition->stages[target];
		char *problem = NULL;
		Truth truth = TRUTH_TRUE;

		CHECK_FOR_INTERRUPTS();
		PinAtGate(item, stage);
		if (++item->steps > MAX_STEPS)
			problem = psprintf("a loop took %d steps without waiting for anyone", MAX_STEPS);
		else if (!arrival.unconditional)
			truth = JudgeWhen(item, stage, NULL, &problem);
		if (truth != TRUTH_FALSE)
		{
			Visit(item, stage, &arrival, problem);
			return;
		}
		LOG_EVENT(item, NULL, EVENT_SKIPPED, .stage = stage->name);
		SetResult(item, stage->name, NULL);
		if (stage->type == STAGE_GATE)
			SetMark(item, stage, MARK_SKIPPED);
		arrival.deadline = NULL;
		target = PinIfBypassed(item, stage->no, SuccessOf(stage)->target);
	}
	/* The stage that it was at belongs to the old version. */
	if (arrival.cause == CAUSE_MIGRATE)
		BeginVisit(item, StageOf(item), &arrival);
	if (StateOfTarget(target) == MANUAL_REVIEW)
		SendToReview(item, arrival.cause);
	else
		End(item, arrival.cause, StateOfTarget(target));
}

static void
FollowOutcome(WorkItem *item)
{
	Target target = RouteOf(item);

	if (IsStage(target) && (item->flags & TO_RETRY) == 0)
		DropSurplusSignals(item, target);
	UnpinForRework(item, target);
	Enter(item, PinIfBypassed(item, item->stage_no, target), (Arrival){CAUSE_ADVANCE});
}

typedef struct Rereading
{
	const Watch *watch;
	Address address;
	Jsonb *values;
	bool exists;
} Rereading;

/* Waiting could deadlock with an UPDATE that holds the row and wants the item. */
static void
Reread(void *argument)
{
	Rereading *reading = argument;

	reading->values =
		ReadWatchedRow(reading->watch, reading->address, LOCK_BEFORE_ITEM " SKIP LOCKED");
	reading->exists =
		reading->values != NULL || ReadWatchedRow(reading->watch, reading->address, "") != NULL;
}

/*
 * Locks the watched row and reads it again, before the first act on an approval. A SQL stage may
 * update the row, so it always needs the lock. Returns false if the item may not act now: it was
 * amended or stalled, or someone is changing the row.
 */
bool
ConfirmRecord(WorkItem *item)
{
	const Watch *to_confirm = WatchToConfirm(item);
	Rereading reading = {to_confirm == NULL && StageOf(item)->function != NULL
							 ? FindWatch(item->workflow)
							 : to_confirm,
						 AddressOf(item)};

	if (reading.watch == NULL)
		return true;

	ErrorData *error = Attempt(Reread, &reading);

	RethrowUnlessAbsorbable(error);
	if (to_confirm == NULL)
		return error != NULL || reading.values != NULL || !reading.exists;
	if (error != NULL || !reading.exists)
		Stall(item, CAUSE_STALL,
			  psprintf("the watched row could not be read: %s",
					   error != NULL ? DescribeError(error) : "it is missing"));
	return error == NULL && reading.values != NULL &&
		   !RecordAmendment(item, reading.values, NULL, CurrentRoleName());
}

static bool
TakeStep(WorkItem *item)
{
	if (IsPaused(item))
		return false;
	if (IsOverdue(item))
		RecordDeadline(item);
	else if (StateOf(item) == DECIDED)
		FollowOutcome(item);
	else if (StateOf(item) == SLEEPING)
		return StageOf(item)->type == STAGE_WAIT ? UsePendingSignal(item) : JoinChildren(item);
	else if (StateOf(item) != READY || StageOf(item)->function == NULL || IsBackingOff(item))
		return false;
	else
	{
		if (ConfirmRecord(item))
			RunSqlStage(item);
		return StateOf(item) == DECIDED;
	}
	return true;
}

/* Moves the item until it needs someone else. */
void
Advance(WorkItem *item)
{
	RefuseIfOnlyRecording();
	while (TakeStep(item))
		;
}

/* For an item that the controller may have ended. */
void
SaveMoved(WorkItem *item)
{
	SaveItem(item);
	ReportToParent(item);
}

void
AdvanceAndSave(WorkItem *item)
{
	Advance(item);
	SaveMoved(item);
}
