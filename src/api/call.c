/* The prologue that every SQL entry point goes through: duty, tenant, and finding the item. */
#include "api/call.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "tcop/utility.h"
#include "utils/inval.h"

#include "api/rows.h"
#include "store/definitions.h"
#include "util/names.h"

static void
RunBody(void *argument)
{
	Call *call = argument;

	call->result = call->body(call);
}

static void
RunBodySkippingConflicts(void *argument)
{
	Call *call = argument;
	ErrorData *error = Attempt(RunBody, call);

	if (error == NULL)
		return;
	if (error->sqlerrcode != PT409_CONFLICT && error->sqlerrcode != PT410_GONE)
		ReThrowError(error);

	WorkItem *item = ReadAddressed(call, AddressArgument(call, 0));

	ereport(WARNING, errcode(error->sqlerrcode),
			errmsg("%s skipped an item: %s", call->rule->name, error->message),
			errdetail("Item \"%s\" of \"%s\". %s", item->ref, item->workflow,
					  error->detail ? error->detail : ""));
	call->result = SkippedPosition(call, item, error->message);
}

Datum
RunCall(const Rule *rule, FunctionCallInfo fcinfo, Datum (*body)(Call *call))
{
	Call call = {.fcinfo = fcinfo, .rule = rule, .body = body};
	int flags = rule->flags;

	/* So that a long transaction, too, sees a revoked duty or a new version. */
	AcceptInvalidationMessages();

	const Caller *caller = CurrentCaller();

	call.scope = ScopeOf(caller, flags & TAKES_TENANT ? OptionalKey(&call, PG_NARGS() - 1) : NULL);
	RequireDuty(rule, call.scope);
	if (flags & MOVES)
		RefuseIfOnlyRecording();
	if ((flags & (RECORDS | MOVES)) && XactReadOnly && !((flags & SWEEPS) && RecoveryInProgress()))
		PreventCommandIfReadOnly(psprintf("%s()", rule->name));

	bool skips = (flags & SKIPS_CONFLICTS) && RequiredBool(&call, PG_NARGS() - 2);

	InSession((flags & (RECORDS | MOVES | MAY_RECORD) ? SESSION_WRITES : SESSION_READS) |
				  (flags & MOVES ? 0 : SESSION_RECORDS_ONLY) |
				  (flags & SWEEPS ? SESSION_SWEEPS : 0),
			  skips ? RunBodySkippingConflicts : RunBody, &call);
	return call.result;
}

/* False if the tenant is none of the caller's, who must then not learn what it holds. */
bool
EnterTenant(Call *call, const char *tenant)
{
	call->tenant = tenant;
	call->duties = DutiesIn(call->scope, tenant);
	if (call->duties != 0 && (call->duties & call->rule->duties) == 0)
		RefuseDuty(call->rule, call->scope, tenant);
	return call->duties != 0;
}

bool
Covers(const Call *call, const char *tenant)
{
	return (DutiesIn(call->scope, tenant) & call->rule->duties) != 0;
}

/* For calls that answer another's tenant with no rows. */
void
WarnIfTenantNotHeld(const Call *call)
{
	if (call->scope.tenant != NULL && !Covers(call, call->scope.tenant))
		ereport(WARNING, errcode(PT403_FORBIDDEN),
				errmsg("%s can find nothing in this tenant", call->rule->name),
				errdetail("Role \"%s\" has no such duty for \"%s\".", call->scope.caller->name,
						  call->scope.tenant));
}

/* The workflow is at this index, and the ref at the next. */
Address
AddressArgument(Call *call, int first)
{
	Address address = {TenantOf(call->scope), RequiredKey(call, first),
					   RequiredKey(call, first + 1)};

	if (!EnterTenant(call, address.tenant) && call->scope.tenant == NULL)
		RefuseDuty(call->rule, call->scope, address.tenant);
	return address;
}

Address
NewAddressArgument(Call *call)
{
	Address address = AddressArgument(call, 0);

	if (call->duties == 0)
		RefuseDuty(call->rule, call->scope, address.tenant);
	if (strcmp(address.tenant, ANY_TENANT) == 0)
		Refuse(PT422_INVALID, "invalid tenant", "Name one tenant.",
			   "\"*\" stands for any tenant, in grants only.");
	return address;
}

/* Not locked; NULL if there is none. */
WorkItem *
FindAddressed(Call *call, Address address)
{
	return call->duties != 0 ? ReadItemOf(FindRun(address)) : NULL;
}

static void __attribute__((noreturn)) RefuseAddress(Address address)
{
	RequireDefinition(address.workflow, LATEST_VERSION);
	Refuse(
		PT404_NOT_FOUND, "no such item",
		"Refs are compared exactly, letter case and spaces too. wf_items lists them; only wf_start creates one.",
		"Workflow \"%s\" has no item \"%s\"%s.", address.workflow, address.ref,
		*address.tenant != '\0' ? psprintf(" in tenant \"%s\"", address.tenant) : "");
}

WorkItem *
ReadAddressed(Call *call, Address address)
{
	WorkItem *item = FindAddressed(call, address);

	if (item == NULL)
		RefuseAddress(address);
	return item;
}

/* Locks the item that the first two arguments name. */
WorkItem *
OpenAddressed(Call *call, int options)
{
	Address address = AddressArgument(call, 0);
	WorkItem *item = LockItem(ReadAddressed(call, address), options);

	if (item == NULL)
		RefuseAddress(address);
	return item;
}

static void __attribute__((noreturn)) RefuseToken(bool is_lease)
{
	Refuse(PT404_NOT_FOUND, "no such token",
		   is_lease ? "Pass the whole lease_token that wf_claim returned."
					: "Pass the whole token that wf_resume, wf_inbox or a notice gave.",
		   "It is incomplete, of the wrong kind or another tenant's, or its item was purged.");
}

/* The token is the first argument. It is genuine, but may be dead. */
WorkItem *
ReadByToken(Call *call, bool is_lease, Token *token)
{
	const char *typed = Trim(TextDatumGetCString(RequiredArgument(call, 0)));
	WorkItem *item = ReadToken(typed, token) && (token->kind != TOKEN_GATE) == is_lease
						 ? ReadItem(token->item)
						 : NULL;

	if (item == NULL || !IsGenuine(token, &item->secret) || !EnterTenant(call, item->tenant))
		RefuseToken(is_lease);
	return item;
}

WorkItem *
OpenByToken(Call *call, bool is_lease, Token *token)
{
	WorkItem *item = LockItem(ReadByToken(call, is_lease, token), LOCK_WAIT);

	if (item == NULL)
		RefuseToken(is_lease);
	return item;
}
