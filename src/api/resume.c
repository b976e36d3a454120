/* Picking an item up: wf_resume, wf_status and wf_peek. None can reach the controller. */
#include "api/rows.h"

#include "engine/dead_tokens.h"
#include "engine/leases.h"
#include "store/definitions.h"

static Disclosure
DisclosureTo(const Call *call, WorkItem *item, Person person, bool is_named)
{
	/* An operator needs the token of a gate that is going nowhere, to reassign it. */
	bool is_trusted =
		!is_named &&
		((call->duties & DUTY_APP) ||
		 ((call->duties & DUTY_OPERATOR) && StateOf(item) == WAITING && !CanBeApproved(item)));
	bool is_person = is_named || (call->duties & DUTY_APPROVER);
	bool may_decide = StateOf(item) == WAITING &&
					  (is_trusted || (is_person && StandingOf(item, person) == MAY_DECIDE));

	return (Disclosure){.token = may_decide, .prompt = may_decide || (call->duties & READERS)};
}

ENTRY_POINT(wf_resume)
{
	WorkItem *item = ReadAddressed(call, AddressArgument(call, 0));
	Person person = PersonArgument(call, 2, DUTY_APP | DUTY_OPERATOR);

	if (SituationOf(item) == ABANDONED)
	{
		item = OpenAddressed(call, LOCK_WAIT);
		if (SituationOf(item) == ABANDONED)
			RecordLapse(item, LEASE_LAPSED);
		SaveItem(item);
	}
	return Continuation(call, item, DisclosureTo(call, item, person, IsGiven(call, 2)));
}

ENTRY_POINT(wf_status)
{
	Address address = AddressArgument(call, 0);
	WorkItem *item = FindAddressed(call, address);

	if (item != NULL)
		return Continuation(call, item, (Disclosure){.prompt = (call->duties & READERS) != 0});
	RequireDefinition(address.workflow, LATEST_VERSION);
	return NotStarted(call, address);
}

ENTRY_POINT(wf_peek)
{
	Token token;
	WorkItem *item = ReadByToken(call, false, &token);

	RequireOpenGate(item, &token);
	return Continuation(call, item, DisclosureTo(call, item, SelfOf(call), false));
}
