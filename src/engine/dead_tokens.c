/* Saying why a genuine token no longer works, from the history that followed its issue. */
#include "engine/dead_tokens.h"

#include "util/duration.h"
#include "util/names.h"

#define ASK_AGAIN "wf_resume says where the item is now."

static char *
Account(const Entry *entry)
{
	return psprintf(
		"Stage \"%s\": %s%s%s%s%s%s%s at %s.", entry->stage, EventName(entry->event),
		entry->outcome != NULL ? " as \"" : "", entry->outcome != NULL ? entry->outcome : "",
		entry->outcome != NULL ? "\"" : "", entry->source == SOURCE_FORCED ? " (forced)" : "",
		entry->actor != NULL ? " by " : "", entry->actor != NULL ? entry->actor : "",
		FormatTime(entry->at));
}

void
RefuseRepeat(const Entry *entry)
{
	Refuse(PT409_CONFLICT,
		   entry->event == EVENT_DECIDED  ? "already decided"
		   : entry->event == EVENT_FAILED ? "this attempt has already failed"
										  : "already completed",
		   "That outcome stands. " ASK_AGAIN, "%s", Account(entry));
}

void
RefuseLate(const WorkItem *item, TimestampTz deadline)
{
	Refuse(PT410_GONE, "the deadline has passed",
		   "An operator can still record the outcome with wf_force_resume. " ASK_AGAIN,
		   "Item \"%s\" of \"%s\" was overdue at %s.", item->ref, item->workflow,
		   FormatTime(deadline));
}

/* The event that issued the token, and all since. */
List *
EntriesFromIssue(const WorkItem *item, const Token *token)
{
	List *entries = EntriesFrom(item, SeqOfTicket(token->ticket));
	const Entry *issue = entries != NIL ? linitial(entries) : NULL;

	if (issue == NULL || TicketOf(issue->seq, issue->at) != token->ticket)
		Refuse(PT410_GONE, "the token was issued by a transaction that did not commit",
			   "Commit before acting on a token. " ASK_AGAIN,
			   "The history of \"%s\" has no such lease or visit.", item->ref);
	return entries;
}

static bool
IsVoidingAmendment(const Entry *entry)
{
	return entry->event == EVENT_AMENDED && entry->outcome != NULL;
}

static bool
EndsVisit(const Entry *entry)
{
	return entry->event == EVENT_ENTERED || entry->event == EVENT_SKIPPED ||
		   entry->event == EVENT_STALLED || entry->event == EVENT_ENDED;
}

void
RequireOpenGate(const WorkItem *item, const Token *token)
{
	const Entry *decision = NULL;
	ListCell *cell;

	RefuseIfCancelled(item);
	if (item->ticket == token->ticket && StateOf(item) == WAITING)
	{
		if (IsOverdue(item))
			RefuseLate(item, item->deadline);
		return;
	}

	List *entries = EntriesFromIssue(item, token);

	for_each_from(cell, entries, 1)
	{
		const Entry *entry = lfirst(cell);

		if (entry->event == EVENT_EXPIRED)
			RefuseLate(item, entry->at);
		if (IsVoidingAmendment(entry))
			Refuse(
				PT412_CHANGED, "the record changed since it was shown",
				"Show the new record, with the token that wf_resume gives once the item has advanced.",
				"%s", Account(entry));
		if (EndsVisit(entry))
			break;
		if (entry->event == EVENT_DECIDED && decision == NULL)
			decision = entry;
	}
	if (decision != NULL)
		RefuseRepeat(decision);
	Refuse(PT409_CONFLICT, "this visit to the gate is over", ASK_AGAIN,
		   "Item \"%s\" was migrated, and the token was for the gate as it was before.", item->ref);
}

/* A task's lease outlives its lapse, but only a result can undo the failure of a last attempt. */
void
RequireLease(const WorkItem *item, const Token *token, Cause cause)
{
	const Entry *last = NULL;
	ListCell *cell;

	RefuseIfCancelled(item);
	if (item->ticket == token->ticket &&
		FindTransition(StateOf(item), cause, ~(StateSet) 0) != NULL)
		return;

	List *entries = EntriesFromIssue(item, token);

	for_each_from(cell, entries, 1)
	{
		const Entry *entry = lfirst(cell);

		/* The late result of another effect says nothing of this lease. */
		if ((entry->event == EVENT_COMPLETED || entry->event == EVENT_CONFIRMED) &&
			!SameText(entry->effect_key, ((Entry *) linitial(entries))->effect_key))
			continue;
		last = entry;
		if (last->source == SOURCE_WORKER && last->event != EVENT_CLAIMED &&
			last->event != EVENT_REQUESTED)
			RefuseRepeat(last);
		if (last->source == SOURCE_WORKER || last->source == SOURCE_FORCED ||
			last->event == EVENT_RECONCILED || IsVoidingAmendment(last) || EndsVisit(last))
			break;
	}
	Refuse(PT410_GONE, "the lease is void", "Stop working on this job, and claim another.", "%s",
		   last != NULL ? Account(last) : "The item has moved on.");
}
