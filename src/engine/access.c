/* Who is calling, and which duties they hold in which tenants. */
#include "engine/access.h"

#include "access/htup_details.h"
#include "catalog/pg_auth_members.h"
#include "common/hashfn.h"
#include "utils/acl.h"
#include "utils/catcache.h"
#include "utils/guc.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/syscache.h"

#include "util/cache.h"

const char *const DutyNames[] = {"app", "approver", "worker", "operator", "admin", "monitor"};

typedef struct TenantDuties
{
	char tenant[MAX_NAME_BYTES + 1];
	Duties duties;
} TenantDuties;

static Cache Callers;
static uint64 RoleChanges;

static void
CountRoleChange(Datum argument, int cache, uint32 hash)
{
	RoleChanges++;
}

static uint64
AccessGeneration(void)
{
	if (RoleChanges == 0)
	{
		CacheRegisterSyscacheCallback(AUTHOID, CountRoleChange, 0);
		CacheRegisterSyscacheCallback(AUTHMEMROLEMEM, CountRoleChange, 0);
		CacheRegisterSyscacheCallback(NAMESPACEOID, CountRoleChange, 0);
		RoleChanges = 1;
	}
	return RoleChanges + TableGeneration(TABLE_GRANTS);
}

/* The role and those it is a member of. A superuser is a member of none by that alone. */
static List *
RolesOf(Oid role)
{
	List *roles = list_make1_oid(role);

	for (int i = 0; i < list_length(roles); i++)
	{
		CatCList *members =
			SearchSysCacheList1(AUTHMEMMEMROLE, ObjectIdGetDatum(list_nth_oid(roles, i)));

		for (int j = 0; j < members->n_members; j++)
			roles = list_append_unique_oid(
				roles, ((Form_pg_auth_members) GETSTRUCT(&members->members[j]->tuple))->roleid);
		ReleaseSysCacheList(members);
	}
	return roles;
}

static void
AddGrant(Caller *caller, const GrantRow *grant)
{
	Duties duties = 0;
	bool is_known;

	for (int i = 0; i < DUTY_COUNT; i++)
		if (strcmp(grant->duty, DutyNames[i]) == 0)
			duties = (1 << i) == DUTY_ADMIN ? ALL_DUTIES : 1 << i;
	caller->anywhere |= duties;
	if (strcmp(grant->tenant, ANY_TENANT) == 0)
	{
		caller->everywhere |= duties;
		return;
	}

	TenantDuties *entry = hash_search(caller->tenants, grant->tenant, HASH_ENTER, &is_known);

	caller->in_named_tenants |= duties;
	entry->duties = is_known ? entry->duties | duties : duties;
	caller->only_tenant = hash_get_num_entries(caller->tenants) == 1 ? entry->tenant : NULL;
}

static void
LoadCaller(void *argument)
{
	Caller *caller = argument;
	HASHCTL control = {.keysize = MAX_NAME_BYTES + 1,
					   .entrysize = sizeof(TenantDuties),
					   .hcxt = CurrentMemoryContext};
	List *roles = RolesOf(caller->role);
	ListCell *cell;

	caller->installation = ReadInstallation();
	caller->name = GetUserNameFromId(caller->role, false);
	caller->tenants =
		hash_create("wfresume tenants", 8, &control, HASH_ELEM | HASH_STRINGS | HASH_CONTEXT);
	foreach(cell, roles)
	{
		RowScan *scan = Equal(BeginScan(TABLE_GRANTS, PRIMARY_KEY, SCAN_LATEST),
							  ObjectIdGetDatum(lfirst_oid(cell)));

		for (GrantRow grant;
			 has_privs_of_role(caller->role, lfirst_oid(cell)) && NextRow(scan, &grant);)
			AddGrant(caller, &grant);
		EndScan(scan);
		if (lfirst_oid(cell) != caller->role)
			caller->groups = lappend(caller->groups, GetUserNameFromId(lfirst_oid(cell), false));
	}
	if (has_privs_of_role(caller->role, caller->installation.owner))
		caller->anywhere = caller->everywhere = ALL_DUTIES;
	if (caller->everywhere != 0)
		caller->only_tenant = NULL;
}

static void *
NoCallers(void)
{
	return palloc0(sizeof(List *));
}

/* What it returns lasts until the end of the transaction. */
const Caller *
CallerOf(Oid role)
{
	List **callers = CachedContent(&Callers, AccessGeneration(), NoCallers);
	ListCell *cell;

	foreach(cell, *callers)
		if (((Caller *) lfirst(cell))->role == role)
			return lfirst(cell);

	MemoryContext outer = MemoryContextSwitchTo(Callers.memory);
	Caller *caller = palloc0(sizeof(Caller));

	caller->role = role;
	InSession(SESSION_READS, LoadCaller, caller);
	*callers = lappend(*callers, caller);
	MemoryContextSwitchTo(outer);
	return caller;
}

const Caller *
CurrentCaller(void)
{
	return CallerOf(GetUserId());
}

Scope
ScopeOf(const Caller *caller, const char *tenant_argument)
{
	const char *tenant = tenant_argument != NULL || *TenantSetting == '\0' ? tenant_argument
																		   : pstrdup(TenantSetting);

	if (tenant != NULL && strlen(tenant) > MAX_NAME_BYTES)
		Refuse(PT413_TOO_LARGE, "a name is too long", "Use a shorter tenant.",
			   "A tenant may have %d bytes.", MAX_NAME_BYTES);
	return (Scope){caller, tenant};
}

/* A pool that serves every tenant and forgets to name one must get none, not all. */
Duties
DutiesIn(Scope scope, const char *tenant)
{
	const Caller *caller = scope.caller;

	if (scope.tenant != NULL && strcmp(scope.tenant, tenant) != 0)
		return 0;
	if (caller->everywhere == ALL_DUTIES)
		return ALL_DUTIES;

	const TenantDuties *entry = hash_search(caller->tenants, tenant, HASH_FIND, NULL);
	Duties everywhere = scope.tenant != NULL ? caller->everywhere
											 : caller->everywhere & ~(DUTY_APP | DUTY_APPROVER);

	return everywhere | (entry != NULL ? entry->duties : 0);
}

/* The tenant of a call that addresses one item. */
const char *
TenantOf(Scope scope)
{
	if (scope.tenant != NULL)
		return scope.tenant;
	return scope.caller->only_tenant != NULL ? scope.caller->only_tenant : "";
}

static bool
IsPerson(const Caller *role, const char *tenant)
{
	return (role->anywhere & DUTY_APPROVER) &&
		   (DutiesIn((Scope){role, tenant}, tenant) & DUTY_ADMIN) == 0;
}

/*
 * An approver who sets a role that they are a member of is still the same person. A pool's login is
 * not. A router says who logged in there; anyone can say that, so it is believed only of a login
 * that could become that person anyway.
 */
const Caller *
SelfIn(const Caller *caller, const char *tenant)
{
	const Caller *login = CallerOf(GetSessionUserId());
	const Caller *self = IsPerson(login, tenant) ? login : caller;
	const char *routed = GetConfigOption("wfresume_router.login", true, false);

	if (routed == NULL || *routed == '\0' || !IsPerson(caller, tenant))
		return self;

	Oid origin = get_role_oid(routed, true);
	const Caller *meant =
		OidIsValid(origin) && IsPerson(CallerOf(origin), tenant) ? CallerOf(origin) : caller;

	if (meant->role != self->role &&
		(IsPerson(login, tenant) || !is_member_of_role(login->role, meant->role)))
		Refuse(PT403_FORBIDDEN, "an approver acts only as itself",
			   "On the router, RESET ROLE. A login that several approvers share through their user "
			   "mappings must be NOINHERIT.",
			   "The router's caller is \"%s\", but it reached this shard as \"%s\".", meant->name,
			   login->name);
	return meant;
}
