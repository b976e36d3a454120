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

/* An approver who sets a role that they are a member of is still the same person. A pool's login is
 * not. */
Person
SelfOf(const Call *call)
{
	const Caller *self = call->scope.caller;

	if (self->role != GetSessionUserId() && (call->duties & DUTY_APP) == 0)
	{
		const Caller *login = CallerOf(GetSessionUserId());

		if ((login->anywhere & (DUTY_APPROVER | DUTY_ADMIN)) == DUTY_APPROVER)
			self = login;
	}
	return (Person){self->name, self->groups};
}

/* The actor is at this index and the groups at the next. Only a trusted duty may name others. */
Person
PersonArgument(const Call *call, int index, Duties trusted)
{
	Person self = SelfOf(call);
	Person person = {IsGiven(call, index) ? ActorArgument(call, index) : self.name,
					 OptionalNames(call, index + 1)};
	bool is_self = SameName(person.name, self.name);
	ListCell *cell;

	if (call->duties & trusted)
	{
		if (is_self && !IsGiven(call, index + 1) && (call->duties & DUTY_APPROVER))
			person.groups = self.groups;
		return person;
	}
	foreach(cell, person.groups)
		is_self &= HasName(self.groups, lfirst(cell));
	if (!is_self)
		Refuse(PT403_FORBIDDEN, "an approver acts only as itself",
			   "Leave \"actor\" and \"groups\" out.",
			   "The actor is the role \"%s\", and its groups are its role memberships.", self.name);
	return self;
}
