/* Whom a call acts for. */
#include "api/call.h"

#include "util/names.h"

const char *
ActorArgument(const Call *call, int index)
{
	const char *actor = OptionalName(call, index);

	if (actor == NULL && IsGiven(call, index))
		RefuseArgument(call, index, "is blank",
					   "Name the person, or pass NULL for the current role.");
	return actor != NULL ? actor : call->scope.caller->name;
}

/* Were the application's own role recorded, the person behind it could approve their own item. */
const char *
AuthorArgument(const Call *call, int index, const Definition *definition)
{
	if (!IsGiven(call, index) && definition->bars_self_approval && (call->duties & DUTY_ADMIN) == 0)
		RefuseArgument(call, index,
					   "is required, because a gate of this workflow bars self-approval",
					   "Name the person on whose behalf the application acts.");
	return ActorArgument(call, index);
}

/* The actor is at this index and the groups at the next. Only a trusted duty may name others. */
Person
PersonArgument(const Call *call, int index, Duties trusted)
{
	const Caller *caller = call->scope.caller;
	Person person = {ActorArgument(call, index), OptionalNames(call, index + 1)};
	bool is_self = SameName(person.name, caller->name);
	ListCell *cell;

	if (call->duties & trusted)
	{
		if (is_self && !IsGiven(call, index + 1) && (call->duties & DUTY_APPROVER))
			person.groups = caller->groups;
		return person;
	}
	foreach(cell, person.groups)
		is_self &= HasName(caller->groups, lfirst(cell));
	if (!is_self)
		Refuse(PT403_FORBIDDEN, "an approver acts only as itself",
			   "Leave \"actor\" and \"groups\" out.",
			   "The actor is the role \"%s\", and its groups are its role memberships.",
			   caller->name);
	return (Person){caller->name, caller->groups};
}
