/* Whom a call acts for. */
#include "api/call.h"

#include "store/definitions.h"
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

/* Children are started in the name of whoever started their parent. */
static bool
BarsSelfApproval(const Definition *definition)
{
	List *family = list_make1((Definition *) definition);

	for (int i = 0; i < list_length(family); i++)
	{
		definition = list_nth(family, i);
		if (definition->bars_self_approval)
			return true;
		for (int no = 0; no < definition->stage_count; no++)
		{
			const char *workflow = definition->stages[no].workflow;
			const Definition *child =
				workflow != NULL ? FindDefinition(workflow, LATEST_VERSION) : NULL;

			if (child != NULL)
				family = list_append_unique_ptr(family, (Definition *) child);
		}
	}
	return false;
}

/* Were the application's own role recorded, the person behind it could approve their own item. */
const char *
AuthorArgument(const Call *call, int index, const Definition *definition)
{
	if (!IsGiven(call, index) && (call->duties & DUTY_ADMIN) == 0 && BarsSelfApproval(definition))
		RefuseArgument(call, index,
					   "is required, because a gate of this workflow bars self-approval",
					   "Name the person on whose behalf the application acts.");
	return ActorArgument(call, index);
}

Person
SelfOf(const Call *call)
{
	const Caller *self =
		call->duties & DUTY_APP ? call->scope.caller : SelfIn(call->scope.caller, call->tenant);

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
