/* Which duties may use which function or view. An admin has every duty. */
#include "api/duties.h"

#include "util/names.h"

#define APP DUTY_APP
#define APPROVER DUTY_APPROVER
#define WORKER DUTY_WORKER
#define OPERATOR DUTY_OPERATOR
#define ADMIN DUTY_ADMIN
#define OBSERVERS (READERS | DUTY_MONITOR)
#define BULK (TAKES_TENANT | SKIPS_CONFLICTS)

/* clang-format off */
const Rule Rules[] = {
	{"wf_define",            ADMIN,                       RECORDS | SHARED},
	{"wf_start",             APP,                         MOVES | TAKES_TENANT},
	{"wf_resume",            APP | APPROVER | OPERATOR,   MAY_RECORD | TAKES_TENANT},
	{"wf_status",            OBSERVERS,                   TAKES_TENANT},
	{"wf_peek",              APP | APPROVER,              TAKES_TENANT},
	{"wf_decide",            APP | APPROVER,              RECORDS | TAKES_TENANT},
	{"wf_inbox",             APP | APPROVER,              TAKES_TENANT},
	{"wf_reassign",          APP | APPROVER | OPERATOR,   RECORDS | TAKES_TENANT},
	{"wf_claim",             WORKER,                      MOVES | TAKES_TENANT},
	{"wf_heartbeat",         WORKER,                      RECORDS | TAKES_TENANT},
	{"wf_complete",          WORKER,                      MOVES | TAKES_TENANT},
	{"wf_fail",              WORKER,                      MOVES | TAKES_TENANT},
	{"wf_advance",           APP | WORKER | OPERATOR,     MOVES | TAKES_TENANT},
	{"wf_signal",            APP,                         RECORDS | TAKES_TENANT},
	{"wf_amend",             APP,                         RECORDS | TAKES_TENANT},
	{"wf_take_notices",      APP,                         RECORDS | TAKES_TENANT},
	{"wf_reconcile",         OPERATOR,                    RECORDS | BULK},
	{"wf_force_resume",      OPERATOR,                    RECORDS | BULK},
	{"wf_retry",             OPERATOR,                    MOVES | BULK},
	{"wf_cancel",            APP | OPERATOR,              MOVES | BULK},
	{"wf_pause",             OPERATOR,                    RECORDS | BULK},
	{"wf_unpause",           OPERATOR,                    RECORDS | BULK},
	{"wf_migrate",           ADMIN,                       MOVES | BULK},
	{"wf_migration_preview", ADMIN,                       0},
	{"wf_import",            ADMIN,                       MOVES | TAKES_TENANT},
	{"wf_tick",              WORKER,                      MOVES | SWEEPS},
	{"wf_expire",            ADMIN,                       MOVES | SWEEPS},
	{"wf_alert_orphans",     ADMIN,                       RECORDS | SWEEPS},
	{"wf_purge",             ADMIN,                       RECORDS | SWEEPS},
	{"wf_maintain",          ADMIN,                       MOVES | SWEEPS},
	{"wf_orphans",           OBSERVERS,                   0},
	{"wf_schedule",          ADMIN,                       RECORDS | SHARED},
	{"wf_unschedule",        ADMIN,                       RECORDS | SHARED},
	{"wf_watch",             ADMIN,                       RECORDS | SHARED},
	{"wf_unwatch",           ADMIN,                       RECORDS | SHARED},
	{"wf_grant",             ADMIN,                       RECORDS | NO_TENANT},
	{"wf_revoke",            ADMIN,                       RECORDS | NO_TENANT},
	{"wf_audit",             OBSERVERS,                   NO_TENANT},
	{"wf_health",            OBSERVERS,                   0},
	{"wf_check",             OBSERVERS,                   0},
	{"wf_diagram",           OBSERVERS,                   TAKES_TENANT},
	{"wf_stats",             OBSERVERS,                   0},
	{"wf_items",             OBSERVERS,                   0},
	{"wf_history",           OBSERVERS,                   0},
	{"wf_effects",           OBSERVERS,                   0},
	{"wf_grants",            OBSERVERS,                   0},
	{"wf_workflows",         OBSERVERS,                   NO_TENANT},
	{"wf_stages",            OBSERVERS,                   NO_TENANT},
	{"wf_watches",           OBSERVERS,                   NO_TENANT},
	{"wf_matrix",            OBSERVERS,                   NO_TENANT},
	{"wf_transitions",       OBSERVERS,                   NO_TENANT},
};
/* clang-format on */

const int RuleCount = lengthof(Rules);

const Rule *
RuleNamed(const char *name)
{
	for (const Rule *rule = Rules; rule < Rules + RuleCount; rule++)
		if (strcmp(rule->name, name) == 0)
			return rule;
	elog(ERROR, "%s has no rule of duties", name);
}

void
RefuseDuty(const Rule *rule, Scope scope, const char *tenant)
{
	List *names = NIL;

	for (int i = 0; i < DUTY_COUNT; i++)
		if ((rule->duties | DUTY_ADMIN) & (1 << i))
			names = lappend(names, (char *) DutyNames[i]);
	Refuse(
		PT403_FORBIDDEN, psprintf("permission denied for %s", rule->name),
		"An admin hands duties out with wf_grant. A role with several tenants names one with the argument "
		"\"tenant\" or the setting wfresume.tenant.",
		"Role \"%s\" holds none of the duties %s%s.", scope.caller->name, JoinNames(names),
		tenant != NULL ? psprintf(" for tenant \"%s\"", tenant) : "");
}

/* That the caller may use it in some tenant; each item's tenant is checked when it is found. */
void
RequireDuty(const Rule *rule, Scope scope)
{
	const Caller *caller = scope.caller;
	Duties without_naming =
		caller->in_named_tenants | (caller->everywhere & ~(DUTY_APP | DUTY_APPROVER));

	if (caller->everywhere == ALL_DUTIES)
		return;
	if ((caller->anywhere & rule->duties) == 0)
		RefuseDuty(rule, scope, NULL);
	if ((rule->flags & SHARED) && (DutiesIn((Scope){caller}, "") & rule->duties) == 0)
		RefuseDuty(rule, scope, ANY_TENANT);
	if ((rule->flags & NO_TENANT) == 0 && scope.tenant == NULL &&
		(without_naming & rule->duties) == 0)
		Refuse(PT403_FORBIDDEN, "a tenant must be named",
			   "Pass the argument \"tenant\", or SET LOCAL wfresume.tenant.",
			   "Role \"%s\" may use %s for any tenant, one at a time.", caller->name, rule->name);
}
