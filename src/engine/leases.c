/* Attempts at tasks and effects: leasing them, and recording how they end. */
#include "engine/leases.h"

#include "common/hashfn.h"

#include "engine/dead_tokens.h"
#include "engine/notices.h"
#include "engine/record.h"
#include "engine/seals.h"
#include "util/duration.h"
#include "util/json.h"
#include "util/names.h"

#define IsEffect(item) (StageOf(item)->type == STAGE_EFFECT)

static void
OpenEffect(WorkItem *item)
{
	if ((item->flags & EFFECT_OPEN) == 0)
		item->effect_no = item->seq + 1;
	item->flags |= EFFECT_OPEN;
	NoteActed(item);
}

static void
RunLease(WorkItem *item, Cause cause)
{
	Transition(item, cause, IsEffect(item) ? REQUESTED : RUNNING);
	item->progress_at = item->now;
	item->deadline =
		item->now + (item->lease_micros != 0 ? item->lease_micros : StageOf(item)->lease);
}

/* A length of 0 is the stage's own. */
void
GrantLease(WorkItem *item, const char *worker, int64 length)
{
	bool is_lookup = StateOf(item) == UNCERTAIN && StageOf(item)->recovery == RECOVERY_LOOKUP;

	item->flags = is_lookup ? item->flags | LOOKING_UP : item->flags & ~LOOKING_UP;
	if (StateOf(item) == UNCERTAIN && !is_lookup)
		item->flags |= IN_DOUBT;
	item->lease_micros = length;
	item->worker = worker;
	item->attempt++;
	RunLease(item, CAUSE_CLAIM);
	if (IsEffect(item))
		OpenEffect(item);
	LOG_EVENT(item, NULL, IsEffect(item) ? EVENT_REQUESTED : EVENT_CLAIMED, SOURCE_WORKER,
			  .actor = worker, .note = is_lookup ? "lookup" : NULL,
			  .effect_key = EffectKeyOf(item));
	IssueTicket(item);
}

/* Also brings back a lease that lapsed, if nobody has claimed the item since. */
void
ExtendLease(WorkItem *item, const Jsonb *checkpoint)
{
	RunLease(item, CAUSE_HEARTBEAT);
	if (checkpoint != NULL &&
		(item->checkpoint == 0 || !SameJson(Fetched(item->checkpoint), checkpoint)))
	{
		item->checkpoint = PointerGetDatum(checkpoint);
		item->attempt = 0;
	}
}

/* Doubles with each attempt. Up to a fifth is taken off, so that items which failed together part.
 */
static TimestampTz
BackoffEnd(const WorkItem *item)
{
	int64 delay = Min(StageOf(item)->backoff, MAX_BACKOFF);

	for (int attempt = 1; attempt < item->attempt && delay > 0 && delay < MAX_BACKOFF; attempt++)
		delay = Min(2 * delay, MAX_BACKOFF);
	if (delay == 0)
		return NO_TIME;
	return item->now + delay -
		   delay / 5 * (murmurhash32((uint32) (item->now + item->id)) % 1024) / 1024;
}

static void
BecomeUncertain(WorkItem *item, Cause cause, const char *why)
{
	Transition(item, cause, UNCERTAIN);
	LOG_EVENT(item, NULL, EVENT_UNCERTAIN, .note = Clip(why, REASON_BYTES),
			  .effect_key = EffectKeyOf(item));
	item->reason = Clip(why, REASON_BYTES);
	item->deadline = NO_TIME;
	WriteNotice(item, "uncertain", NIL);
}

/* What was done elsewhere did not use our key, so retrying would not be deduplicated. */
void
AdoptEffect(WorkItem *item)
{
	OpenEffect(item);
	item->reason = "it was imported at this effect";
	if (StageOf(item)->recovery == RECOVERY_RETRY)
		item->attempt = StageOf(item)->attempts;
	LOG_EVENT(item, NULL, EVENT_UNCERTAIN, .note = item->reason, .effect_key = EffectKeyOf(item));
	WriteNotice(item, "uncertain", NIL);
}

static void
GiveUp(WorkItem *item, Cause cause, const char *error)
{
	const char *reason = Clip(error, REASON_BYTES);

	RecordOutcome(item, cause, "failed", JSON_OBJECT({"error", JsonText(reason)}));
	item->reason = reason;
}

/* The one rule for a lease that is over, whoever finds it so. The token still works. */
void
RecordLapse(WorkItem *item, const char *why)
{
	int64 ticket = item->ticket;
	bool is_last = !IsEffect(item) && item->attempt >= StageOf(item)->attempts;

	LOG_EVENT(item, NULL, EVENT_LAPSED, SOURCE_TIMEOUT, .outcome = is_last ? "failed" : NULL,
			  .actor = item->worker, .note = why);
	if (IsEffect(item))
		BecomeUncertain(item, CAUSE_LAPSE, why);
	else if (is_last)
		GiveUp(item, CAUSE_LAPSE, psprintf("%s on the last of %d attempts", why, item->attempt));
	else
	{
		Transition(item, CAUSE_LAPSE, READY);
		item->deadline = NO_TIME;
	}
	item->ticket = ticket;
}

void
RecordFailure(WorkItem *item, Cause cause, Failure failure)
{
	const Stage *stage = StageOf(item);
	bool found_absent = (item->flags & LOOKING_UP) && failure.not_applied;

	/* The lookup did its job, so it is not counted, and the effect gets its turn. */
	if (found_absent)
		item->attempt = Max(Min(item->attempt, stage->attempts) - 1, 0);

	bool is_last = !failure.retry || item->attempt >= stage->attempts;
	/* That this attempt did nothing says nothing of an earlier one. */
	bool is_unknown = IsEffect(item) && (!failure.not_applied || (item->flags & IN_DOUBT));

	LOG_EVENT(item,
			  failure.detail != NULL ? JSON_OBJECT({"detail", JsonText(failure.detail)}) : NULL,
			  EVENT_FAILED, cause == CAUSE_RUN ? SOURCE_SYSTEM : SOURCE_WORKER,
			  .outcome = is_last && !is_unknown ? "failed" : NULL, .actor = item->worker,
			  .note = failure.error, .effect_key = EffectKeyOf(item));
	item->ticket = 0;
	if (is_last && !is_unknown)
	{
		GiveUp(item, cause, failure.error);
		return;
	}
	if (is_unknown)
		BecomeUncertain(item, cause, failure.error);
	else
		Transition(item, cause, READY);
	if (is_last)
		item->attempt = stage->attempts;
	item->reason = Clip(failure.error, REASON_BYTES);
	item->progress_at = item->now;
	/* A lookup waits too: a call that timed out may still be on its way. */
	item->deadline =
		found_absent || (is_unknown && !WorkerRecovers(item)) ? NO_TIME : BackoffEnd(item);
}

void
RecordNotApplied(WorkItem *item)
{
	Transition(item, CAUSE_RECONCILE, READY);
	item->flags &= ~IN_DOUBT;
	item->ticket = item->attempt = 0;
	item->deadline = NO_TIME;
	item->reason = NULL;
	item->progress_at = item->now;
}

static void
LogSuccess(WorkItem *item, Event event, const char *stage, const char *effect_key,
		   const Completion *completion)
{
	LOG_EVENT(item, completion->result, event, completion->source, .outcome = completion->outcome,
			  .actor = completion->actor, .note = completion->note, .effect_key = effect_key,
			  .external_id = completion->external_id, .stage = stage);
	if (event != EVENT_CONFIRMED)
		return;
	item->flags |= HAS_CONFIRMED;
	item->last_effect =
		JsonbPGetDatum(JSON_OBJECT({"stage", JsonText(stage)}, {"effect_key", JsonText(effect_key)},
								   {"external_id", JsonText(completion->external_id)},
								   {"at", JsonText(FormatIsoTime(item->now))}));
}

void
RecordCompletion(WorkItem *item, Cause cause, Completion completion)
{
	const Jsonb *result = completion.result != NULL ? completion.result : JsonOf(JsonText(NULL));

	if (completion.result != NULL)
		RequireResultFits(item, item->stage, result);
	LogSuccess(item, IsEffect(item) ? EVENT_CONFIRMED : EVENT_COMPLETED, item->stage,
			   EffectKeyOf(item), &completion);
	item->flags &= ~(EFFECT_OPEN | IN_DOUBT);
	RecordOutcome(item, cause, completion.outcome, result);
}

/* The effect happened, whatever has become of the item, so the fact is never turned away. */
void
RecordLateCompletion(WorkItem *item, const Token *token, Completion completion)
{
	List *entries = EntriesFromIssue(item, token);
	const Entry *request = linitial(entries);
	bool was_superseded = false;
	bool was_confirmed = false;
	bool is_duplicate = false;
	ListCell *cell;

	for_each_from(cell, entries, 1)
	{
		const Entry *entry = lfirst(cell);

		was_superseded |= entry->event == EVENT_REQUESTED;
		if (entry->event != EVENT_CONFIRMED || !SameText(entry->effect_key, request->effect_key))
			continue;
		if (!was_superseded && !was_confirmed && entry->source == SOURCE_WORKER &&
			entry->note == NULL)
			RefuseRepeat(entry);
		was_confirmed = true;
		is_duplicate = entry->external_id != NULL && completion.external_id != NULL &&
					   !SameText(entry->external_id, completion.external_id);
	}
	completion.actor = request->actor;
	completion.note = "late";
	if (SameText(EffectKeyOf(item), request->effect_key) &&
		(item->flags & (TO_CANCEL | TO_AMEND)) == 0)
	{
		RecordCompletion(item, CAUSE_COMPLETE, completion);
		return;
	}
	LogSuccess(item, was_confirmed ? EVENT_COMPLETED : EVENT_CONFIRMED, request->stage,
			   request->effect_key, &completion);
	/* The item went on as if it had not happened, or it happened twice: a person should hear. */
	if (!was_confirmed || is_duplicate)
		WriteNotice(item, "uncertain", NIL);
}
