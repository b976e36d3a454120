/* Defining workflows and handing out duties. */
#include "api/call.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "utils/acl.h"
#include "utils/syscache.h"

#include "stages/sql.h"
#include "store/definitions.h"
#include "util/json.h"
#include "util/names.h"
#include "util/role.h"

/* The same text makes a new version if its functions have moved or its definer is gone. */
static bool
IsUnchanged(const Definition *current, const Definition *next)
{
	return SameJson(current->source, next->source) &&
		   SameJson(current->functions, next->functions) &&
		   (!OidIsValid(next->definer) ||
			SearchSysCacheExists1(AUTHOID, ObjectIdGetDatum(current->definer)));
}

ENTRY_POINT(wf_define)
{
	const char *workflow = RequiredKey(call, 0);

	RequiredArgument(call, 1);

	Definition *definition =
		ParseDefinition(workflow, OptionalPayload(call, 1), CheckStageFunction);

	BindStageFunctions(definition);
	LockDefinitions();

	const Definition *current = FindDefinition(workflow, LATEST_VERSION);

	if (current != NULL && IsUnchanged(current, definition))
		return Int32GetDatum(current->version);
	definition->version = current != NULL ? current->version + 1 : 1;
	StoreDefinition(definition);
	return Int32GetDatum(definition->version);
}

static GrantRow
GrantArguments(const Call *call)
{
	const char *role = NameStr(*DatumGetName(RequiredArgument(call, 0)));
	const char *duty = RequiredName(call, 1);
	GrantRow grant = {.role = get_role_oid(role, true), .tenant = OptionalKey(call, 2)};
	const Caller *caller = call->scope.caller;

	RequiredArgument(call, 2);
	for (int i = 0; i < DUTY_COUNT; i++)
		if (SameName(duty, DutyNames[i]))
			grant.duty = DutyNames[i];
	if (grant.duty == NULL)
		RefuseArgument(call, 1, psprintf("is \"%s\", which is no duty", duty),
					   "The duties are app, approver, worker, operator, admin and monitor.");
	if (!OidIsValid(grant.role))
		RefuseArgument(call, 0, psprintf("is \"%s\", which is no role", role),
					   "Spell it as pg_roles does. Nothing can be granted to PUBLIC.");
	if ((DutiesIn((Scope){caller}, grant.tenant) & DUTY_ADMIN) == 0)
		RefuseDuty(call->rule, call->scope, grant.tenant);
	return grant;
}

static Datum
SetGrant(const Call *call, bool holds)
{
	GrantRow grant = GrantArguments(call);
	GrantRow stored;

	TakeTurnAt(TABLE_GRANTS);

	RowScan *scan =
		Equal(BeginScan(TABLE_GRANTS, PRIMARY_KEY, SCAN_LATEST), ObjectIdGetDatum(grant.role));
	bool held = FirstRow(EqualText(EqualText(scan, grant.duty), grant.tenant), &stored);

	if (holds && !held)
		InsertRow(TABLE_GRANTS, &grant);
	else if (held && !holds)
		DeleteRow(TABLE_GRANTS, &stored);
	AnnounceChange(TABLE_GRANTS);

	Impersonation saved = BecomeRole(call->scope.caller->installation.owner, SAFE_SEARCH_PATH, 0);

	QueryValue("SELECT wfresume.align_privileges($1)", 1, (Oid[]){OIDOID},
			   (Datum[]){ObjectIdGetDatum(grant.role)});
	RestoreRole(saved);
	CommandCounterIncrement();
	return BoolGetDatum(held != holds);
}

ENTRY_POINT(wf_grant)
{
	return SetGrant(call, true);
}

ENTRY_POINT(wf_revoke)
{
	return SetGrant(call, false);
}
