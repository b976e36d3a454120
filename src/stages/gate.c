/* Gates: opening one, taking votes, and closing it. */
#include "stages/gate.h"

#include "engine/notices.h"
#include "engine/record.h"
#include "util/json.h"
#include "util/names.h"

/* Open to anyone, with a deadline and no other timer. */
bool
IsPlainGate(const WorkItem *item)
{
	return item->approvers == NIL && item->deadline != NO_TIME && item->remind_at == NO_TIME &&
		   item->escalate_from == NO_TIME;
}

/* Returns what keeps it from opening, or NULL. */
const char *
OpenGate(WorkItem *item)
{
	const Stage *stage = StageOf(item);
	const char *problem = NULL;
	List *approvers = ResolveApprovers(item, stage->approvers, &problem);
	List *distinct = DistinctNames(approvers);

	if (stage->approvers != NIL &&
		(approvers == NIL || (problem != NULL && stage->quorum == QUORUM_ALL)))
		return problem;
	item->quorum = stage->quorum == QUORUM_ALL ? list_length(approvers)
				   : stage->quorum > 1		   ? stage->quorum
											   : 0;
	item->approvers = stage->quorum == QUORUM_ALL ? approvers : distinct;
	if (stage->escalations == NIL && !CanMeetQuorum(item, item->approvers))
		return psprintf("the quorum of %d cannot be met by the approvers %s", item->quorum,
						JoinNames(approvers));
	IssueTicket(item);
	if (stage->timeout != NEVER)
		item->deadline = item->since + stage->timeout;
	if (stage->escalations != NIL)
		item->escalate_from = item->since;
	ScheduleReminder(item, item->since);
	if (item->definition->notice_gate_opened)
		WriteGateNotice(item, "gate_opened", distinct);
	return NULL;
}

static Jsonb *
ResultOfVote(const Vote *vote)
{
	Member members[] = {{"actor", JsonText(vote->voter.name)},
						{"comment", JsonText(vote->comment)},
						{"decision", JsonText(vote->decision)},
						{"response", JsonValue(vote->response)},
						{vote->source == SOURCE_FORCED ? "forced" : "timeout", JsonBool(true)}};

	return ObjectOf(members, lengthof(members) - (vote->source == SOURCE_PERSON));
}

void
CloseGate(WorkItem *item, Cause cause, const Vote *vote)
{
	Jsonb *result = ResultOfVote(vote);
	List *voters = VotersOf(item);

	/* A bare decision is small, and must get through even when the context is full. */
	if (vote->response != NULL || (vote->comment != NULL && strlen(vote->comment) > REASON_BYTES))
		RequireResultFits(item, item->stage, result);
	if (voters != NIL || item->covoters != 0)
		item->covoters =
			JsonbPGetDatum(WithMember(Fetched(item->covoters), item->stage,
									  voters != NIL ? JsonOf(JsonNames(voters)) : NULL));
	RecordOutcome(item, cause, vote->decision, result);
}

static void
CheckVote(const Stage *stage, const Vote *vote)
{
	char *problem;

	if (vote->comment == NULL && HasName(stage->comment_required, vote->decision))
		Refuse(PT422_INVALID, "this decision needs a comment",
			   "Give the reason in the argument \"comment\".",
			   "Gate \"%s\" requires a comment with \"%s\".", stage->name, vote->decision);
	/* Turning an item down needs no response; any other decision may let the next stage rely on it.
	 */
	if (stage->check == NULL || (vote->response == NULL && strcmp(vote->decision, "rejected") == 0))
		return;

	Truth truth =
		JudgePath(stage->check, vote->response != NULL ? vote->response : EmptyObject(), &problem);

	if (truth != TRUTH_TRUE)
		Refuse(PT422_INVALID, "the response does not pass the gate's check",
			   "Correct the response and decide again; the token is still good.",
			   "The check %s is %s.", stage->check->text,
			   truth == TRUTH_FALSE ? "false" : psprintf("not true: %s", problem));
}

void
CastVote(WorkItem *item, const Vote *vote)
{
	const Stage *stage = StageOf(item);

	CheckVote(stage, vote);

	bool settles =
		strcmp(vote->decision, SuccessOf(stage)->name) != 0 || IsQuorumMet(item, vote->voter);

	LOG_EVENT(item, vote->response, settles ? EVENT_DECIDED : EVENT_VOTED, SOURCE_PERSON,
			  .outcome = vote->decision, .actor = vote->voter.name, .note = vote->comment);
	if (settles)
	{
		CloseGate(item, CAUSE_DECIDE, vote);
		return;
	}
	Stay(item, CAUSE_VOTE);
	AddVoter(item, vote->voter);
	item->progress_at = item->now;
}

/* Votes stand, and so does the number needed: passing a gate on cannot make it easier. */
void
Reassign(WorkItem *item, List *approvers, const char *actor, const char *note)
{
	Stay(item, CAUSE_REASSIGN);
	item->approvers = approvers;
	if (!CanBeApproved(item))
		Refuse(PT422_INVALID, "the quorum could no longer be met",
			   "Name enough people who have not voted and are not barred from this gate.",
			   "The gate needs %d distinct actors and has %d votes.", Max(item->quorum, 1),
			   list_length(VotersOf(item)));
	LOG_EVENT(item, JSON_OBJECT({"approvers", JsonNames(approvers)}), EVENT_REASSIGNED,
			  SOURCE_PERSON, .actor = actor, .note = note);
	item->progress_at = item->now;
	if (item->definition->notice_gate_opened)
		WriteGateNotice(item, "gate_opened", approvers);
}

Jsonb *
PromptOf(WorkItem *item)
{
	const Stage *stage = StageOf(item);

	/* In the order of jsonb, which saves sorting. */
	return JSON_OBJECT(
		{"form", JsonValue(stage->form)}, {"input", JsonValue(InputOf(item))},
		{"title", JsonText(stage->title != NULL ? stage->title : stage->name)},
		{"votes", JsonNames(VotersOf(item))}, {"quorum", JsonInt(Max(item->quorum, 1))},
		{"results", JsonValue(ResultsOf(item))},
		{"approvers", JsonNames(list_concat_copy(item->approvers, DeputiesOf(item)))},
		{"started_by", JsonText(item->started_by)},
		{"comment_required", JsonNames(stage->comment_required)});
}
