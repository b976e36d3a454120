/* What wf_resume says: who has the next move, in a sentence and as SQL. */
#include "engine/advice.h"

#include "engine/access.h"
#include "engine/family.h"
#include "stages/gate.h"
#include "util/duration.h"
#include "util/names.h"

#define CHILDREN_NAMED 5

Party
OwnerOf(const WorkItem *item)
{
	Situation situation = SituationOf(item);

	if (situation == READY && StageOf(item)->function != NULL)
		return BY_CONTROLLER;
	/* Nothing is claimed during a pause. */
	if (situation == UNCERTAIN && WorkerRecovers(item) && !IsPaused(item))
		return BY_WORKER;
	return Matrix[situation].owner;
}

static const char *
Until(const WorkItem *item)
{
	return item->deadline != NO_TIME ? psprintf(" until %s", FormatTime(item->deadline)) : "";
}

static char *
DescribeReady(const WorkItem *item)
{
	const Stage *stage = StageOf(item);
	const char *mover = stage->function != NULL
							? "the controller (wf_advance)"
							: psprintf("a worker on queue \"%s\"", stage->queue);

	if (!IsBackingOff(item))
		return psprintf("is ready for %s", mover);
	return psprintf("is backing off%s after a failed attempt (%s), and is then ready for %s",
					Until(item), item->reason != NULL ? item->reason : "no error given", mover);
}

static char *
DescribeGate(const WorkItem *item)
{
	if (item->approvers == NIL)
		return psprintf("is waiting for a decision%s", Until(item));
	return psprintf("is waiting for a decision by %s%s%s",
					JoinNames(list_concat_copy(item->approvers, item->deputies)), Until(item),
					CanBeApproved(unconstify(WorkItem *, item))
						? ""
						: ", but too few of its approvers may vote, so it needs wf_reassign");
}

static char *
DescribeSleep(const WorkItem *item)
{
	const Stage *stage = StageOf(item);

	if (stage->signal != NULL)
		return psprintf("is waiting for the signal \"%s\"%s", stage->signal, Until(item));
	if (stage->type == STAGE_WAIT)
		return psprintf("is sleeping on a timer%s", Until(item));
	if (item->open_children == 0)
		return "has no children left to wait for, and wf_advance will join them";
	return psprintf("is waiting for %d of its children in \"%s\": %s%s", item->open_children,
					stage->workflow, JoinNames(LiveChildRefs(item, CHILDREN_NAMED)),
					item->open_children > CHILDREN_NAMED ? " and more" : "");
}

static char *
DescribeDoubt(const WorkItem *item)
{
	const char *remedy = OwnerOf(item) != BY_WORKER ? "find out, and say so with wf_reconcile"
						 : StageOf(item)->recovery == RECOVERY_LOOKUP
							 ? "a worker will look it up"
							 : "a worker will retry it with the same key";

	return psprintf("may or may not have had its effect %s (%s); %s", EffectKeyOf(item),
					StateOf(item) == REQUESTED ? "the lease lapsed" : item->reason, remedy);
}

static char *
DescribeEnding(const WorkItem *item)
{
	const char *to = StateOf(item) == HANDED_OFF ? StageOf(item)->to : NULL;

	return psprintf("was the last: the item ended as %s at %s%s%s%s", NameOf(StateOf(item)),
					FormatTime(item->since), to != NULL ? psprintf(", to \"%s\"", to) : "",
					item->worker != NULL ? psprintf(", by %s", item->worker) : "",
					item->reason != NULL ? psprintf(" (%s)", item->reason) : "");
}

/* No default, so that a new situation does not compile until it has its sentence. */
static char *
Describe(const WorkItem *item)
{
	switch (SituationOf(item))
	{
		case READY:
			return DescribeReady(item);
		case RUNNING:
			return psprintf(
				"is leased to worker \"%s\"%s; if that worker is dead, wf_claim with takeover "
				"takes it at once",
				item->worker, Until(item));
		case ABANDONED:
			return psprintf(
				"was abandoned by worker \"%s\", whose lease ran%s; wf_claim takes it over",
				item->worker, Until(item));
		case WAITING:
			return DescribeGate(item);
		case OVERDUE:
			return psprintf("is past its deadline of %s; wf_advance acts on that",
							FormatTime(item->deadline));
		case DECIDED:
			return psprintf("has the outcome \"%s\"; wf_advance moves the item on", item->outcome);
		case REQUESTED:
			return psprintf("has its effect %s with worker \"%s\"%s", EffectKeyOf(item),
							item->worker, Until(item));
		case UNCERTAIN:
			return DescribeDoubt(item);
		case SLEEPING:
			return DescribeSleep(item);
		case STALLED:
			return psprintf("is stalled, because %s; fix the cause and call wf_retry",
							item->reason);
		case MANUAL_REVIEW:
			return psprintf("needs an operator, because %s; call wf_force_resume or wf_retry",
							item->reason);
		case PAUSED:
			return psprintf("was paused by %s at %s (%s); wf_unpause releases it", item->paused_by,
							FormatTime(item->paused_at), item->pause_note);
		case COMPLETED:
		case HANDED_OFF:
		case REJECTED:
		case EXPIRED:
		case CANCELLED:
			return DescribeEnding(item);
		case NOT_STARTED:
		case SITUATION_COUNT:
			break;
	}
	return "has not begun";
}

char *
MessageFor(const WorkItem *item)
{
	return psprintf("Stage \"%s\" %s.", item->stage, Describe(item));
}

const char *
ReasonFor(const WorkItem *item)
{
	return SituationOf(item) == PAUSED ? item->pause_note : item->reason;
}

static const char *
TenantArgument(const WorkItem *item)
{
	return *item->tenant != '\0' ? psprintf(", tenant => %s", quote_literal_cstr(item->tenant))
								 : "";
}

/* The arguments go before and after the item's address. */
static char *
CallOn(const WorkItem *item, const char *function, const char *before, const char *after)
{
	bool by_name = *before != '\0';

	return psprintf("%s.%s(%s%s%s, %s%s%s%s)", CurrentCaller()->installation.schema, function,
					before, by_name ? "workflow => " : "", quote_literal_cstr(item->workflow),
					by_name ? "ref => " : "", quote_literal_cstr(item->ref), after,
					TenantArgument(item));
}

static char *
ClaimCall(const WorkItem *item, const char *after)
{
	return CallOn(item, "wf_claim",
				  psprintf("%s, current_user, ", quote_literal_cstr(StageOf(item)->queue)), after);
}

/* A child cannot be released while its parent is paused. */
static const WorkItem *
OutermostPaused(const WorkItem *item)
{
	const WorkItem *parent = PausedParentOf(item);

	return parent != NULL ? OutermostPaused(parent) : item;
}

/* Where a person must choose, the placeholder is a value that the call refuses. */
static char *
NextFunction(const WorkItem *item)
{
	Situation situation = SituationOf(item);
	Party owner = OwnerOf(item);

	if (situation == REQUESTED || IsEnding(situation))
		return NULL;
	if (situation == SLEEPING && (StageOf(item)->type == STAGE_WAIT || item->open_children > 0))
		return NULL;
	if (owner == BY_WORKER)
		return ClaimCall(item, situation == RUNNING ? ", takeover => true" : "");
	if (owner == BY_CONTROLLER)
		return CallOn(item, "wf_advance", "", "");
	if (situation == WAITING)
		return psprintf(CanBeApproved(unconstify(WorkItem *, item))
							? "%s.wf_decide((%s).token, '<decision>', '<actor>'%s)"
							: "%s.wf_reassign((%s).token, '<approvers>', '<why>'%s)",
						CurrentCaller()->installation.schema, CallOn(item, "wf_resume", "", ""),
						TenantArgument(item));
	if (situation == UNCERTAIN)
		return CallOn(item, "wf_reconcile", "",
					  psprintf(", '%s', applied => NULL /* true or false */, note => '<why>'",
							   EffectKeyOf(item)));
	if (situation == MANUAL_REVIEW)
		return CallOn(item, "wf_force_resume", "",
					  psprintf(", %s, '<outcome>', '<why>'", quote_literal_cstr(item->stage)));
	return situation == PAUSED ? CallOn(OutermostPaused(item), "wf_unpause", "", ", 'released'")
							   : CallOn(item, "wf_retry", "", ", 'retried'");
}

char *
NextCallFor(const WorkItem *item)
{
	const char *function = NextFunction(item);

	return function != NULL ? psprintf("SELECT * FROM %s", function) : NULL;
}
