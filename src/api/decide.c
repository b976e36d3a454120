/* What approvers record: wf_decide and wf_reassign. Neither can reach the controller. */
#include "api/rows.h"

#include "engine/dead_tokens.h"
#include "util/names.h"

static Person
VoterArgument(const Call *call, int index)
{
	if (!IsGiven(call, index) && (call->duties & DUTY_APPROVER) == 0)
		RefuseArgument(call, index, "is required of an application",
					   "Name the person who decides.");
	return PersonArgument(call, index, DUTY_APP);
}

ENTRY_POINT(wf_decide)
{
	const char *decision = RequiredName(call, 1);
	Vote vote = {.source = SOURCE_PERSON,
				 .comment = OptionalNote(call, 4),
				 .response = OptionalPayload(call, 5)};
	const char *shown_version = OptionalName(call, 6);
	Token token;
	WorkItem *item = OpenByToken(call, false, &token);

	vote.voter = VoterArgument(call, 2);
	RequireOpenGate(item, &token);
	RequireStanding(item, vote.voter);
	if (shown_version != NULL && !SameText(shown_version, item->record_version))
		Refuse(PT412_CHANGED, "the record changed since it was shown",
			   "Show the record again, and decide on that.",
			   "The decision is on version \"%s\", and the item has %s.", shown_version,
			   item->record_version != NULL ? psprintf("\"%s\"", item->record_version)
											: "no version");
	vote.decision = RequireOutcome(StageOf(item), decision, StageOf(item)->decisions)->name;
	CastVote(item, &vote);
	SaveItem(item);
	return Position(call, item);
}

static List *
ApproversArgument(const Call *call, int index)
{
	List *approvers = OptionalNames(call, index);
	ListCell *cell;

	RequiredArgument(call, index);
	if (approvers == NIL)
		RefuseArgument(call, index, "names nobody", "Name at least one actor or group.");
	foreach(cell, approvers)
		if (LooksLikePath(lfirst(cell)) || (lfirst(cell) = NormalApprover(lfirst(cell))) == NULL)
			RefuseArgument(call, index, "has a jsonpath or a group without a name",
						   "Name actors, or 'group:name'.");
	return DistinctNames(approvers);
}

ENTRY_POINT(wf_reassign)
{
	List *approvers = ApproversArgument(call, 1);
	const char *note = RequiredNote(call, 2);
	Token token;
	WorkItem *item = OpenByToken(call, false, &token);
	bool is_operator = (call->duties & DUTY_OPERATOR) != 0;
	Person person = is_operator ? (Person){ActorArgument(call, 3)} : VoterArgument(call, 3);

	RequireOpenGate(item, &token);
	if (!is_operator)
	{
		RequireStanding(item, person);
		RequireOthersKept(item, person, approvers);
	}
	Reassign(item, approvers, person.name, note);
	SaveItem(item);
	return Position(call, item);
}
