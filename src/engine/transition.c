/* The one function that changes an item's state, and reading that state against the clock. */
#include "engine/item.h"

#include "engine/advice.h"

void
RefuseIfOnlyRecording(void)
{
	if (OnlyRecording())
		Refuse(
			PT403_FORBIDDEN, "only the controller may start or move an item",
			"Leave it to wf_advance, wf_claim or wf_tick, once the outer call has returned.",
			"This was called beneath a function that only records, such as wf_resume or wf_decide.");
}

void
RefuseIfCancelled(const WorkItem *item)
{
	if (StateOf(item) == CANCELLED || (item->flags & TO_CANCEL))
		Refuse(PT410_GONE, "the item was cancelled",
			   "wf_start(..., again => true) begins another run.", "%s", MessageFor(item));
}

void
RefuseState(const WorkItem *item, const char *wanted)
{
	RefuseIfCancelled(item);
	Refuse(PT409_CONFLICT,
		   psprintf("cannot %s an item that is %s", wanted, NameOf(SituationOf(item))),
		   "wf_resume says what the item needs.", "%s", MessageFor(item));
}

void
RequireTransition(const WorkItem *item, Cause cause)
{
	if (cause != CAUSE_PURGE)
		RefuseIfCancelled(item);
	if (FindTransition(StateOf(item), cause, ~(StateSet) 0) == NULL)
		RefuseState(item, CauseNames[cause]);
}

void
Transition(WorkItem *item, Cause cause, Situation to)
{
	const TransitionRow *row = FindTransition(item->traced_state, cause, IN(to));

	if (row == NULL)
		RefuseState(item, CauseNames[cause]);
	if (row->authority == BY_CONTROLLER || cause == CAUSE_CLAIM)
		RefuseIfOnlyRecording();
	item->moved_by_controller |= row->authority == BY_CONTROLLER;
	item->traced_state = to;
	item->state = (int16) to;
	item->is_changed = true;
}

/* A pause stops deadlines. */
bool
IsOverdue(const WorkItem *item)
{
	return (StateOf(item) == WAITING || StateOf(item) == SLEEPING) && item->deadline != NO_TIME &&
		   (IsPaused(item) ? item->paused_at : item->now) >= item->deadline;
}

/* For how long the present pause has stopped the clock of this visit. */
int64
TimePaused(const WorkItem *item)
{
	return IsPaused(item) ? Max(item->now - Max(item->paused_at, item->since), 0) : 0;
}

/* A pause does not stop leases. */
bool
HasLapsed(const WorkItem *item)
{
	return (StateOf(item) == RUNNING || StateOf(item) == REQUESTED) && item->now >= item->deadline;
}

Situation
SituationOf(const WorkItem *item)
{
	Situation state = StateOf(item);

	if (IsEnding(state) || state == UNCERTAIN)
		return state;
	if (state == REQUESTED && HasLapsed(item))
		return UNCERTAIN;
	if (IsPaused(item))
		return PAUSED;
	if (HasLapsed(item))
		return ABANDONED;
	return IsOverdue(item) ? OVERDUE : state;
}

/* Whether a claim, rather than a person, settles this effect when it is uncertain. */
bool
WorkerRecovers(const WorkItem *item)
{
	return StageOf(item)->recovery != RECOVERY_MANUAL && item->attempt < StageOf(item)->attempts;
}

char *
TokenOf(const WorkItem *item)
{
	StageType type = StageOf(item)->type;
	TokenKind kind = type == STAGE_GATE		? TOKEN_GATE
					 : type == STAGE_EFFECT ? TOKEN_EFFECT
											: TOKEN_TASK;

	return WriteToken(&(Token){kind, BucketOf(item->ref), item->id, item->ticket}, &item->secret);
}

/* NULL unless an effect of this stage has been requested and not confirmed. */
char *
EffectKeyOf(const WorkItem *item)
{
	return item->flags & EFFECT_OPEN ? DeriveEffectKey(item->effect_no, &item->secret) : NULL;
}
