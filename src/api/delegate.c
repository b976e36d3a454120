/* The duty check for what is written in SQL: views, and functions delegated to PL/pgSQL. */
#include "api/call.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_proc.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

SQL_FUNCTION(wf_delegate);
SQL_FUNCTION(wf_caller);
SQL_FUNCTION(wf_require_duty);
SQL_FUNCTION(wf_in_scope);
SQL_FUNCTION(wf_sees_payloads);

/* The delegated call under way, whose body may run as the extension's owner. */
static const Call *Delegating;

static Scope
PresentScope(void)
{
	return Delegating != NULL ? Delegating->scope : ScopeOf(CurrentCaller(), NULL);
}

static Oid
PrivateTwinOf(Oid function)
{
	Form_pg_proc public =
		(Form_pg_proc) GETSTRUCT(SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function)));
	const char *name = NameStr(public->proname) + strlen("wf_");
	Oid twin = GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
							   PointerGetDatum(&public->proargtypes),
							   ObjectIdGetDatum(get_namespace_oid(PRIVATE_SCHEMA, false)));

	if (!OidIsValid(twin))
		elog(ERROR, "function wfresume.%s is missing", name);
	return twin;
}

static Datum
CallPrivateTwin(Call *call)
{
	FmgrInfo *public = call->fcinfo->flinfo;
	const Call *outer = Delegating;
	FmgrInfo twin;
	Datum result;

	fmgr_info(PrivateTwinOf(public->fn_oid), &twin);
	call->fcinfo->flinfo = &twin;
	Delegating = call;
	PG_TRY();
	{
		result = FunctionCallInvoke(call->fcinfo);
	}
	PG_FINALLY();
	{
		Delegating = outer;
		call->fcinfo->flinfo = public;
	}
	PG_END_TRY();
	return result;
}

Datum
wf_delegate(PG_FUNCTION_ARGS)
{
	return RunCall(RuleNamed(get_func_name(fcinfo->flinfo->fn_oid)), fcinfo, CallPrivateTwin);
}

Datum
wf_caller(PG_FUNCTION_ARGS)
{
	PG_RETURN_OID(PresentScope().caller->role);
}

static const Rule *
RuleArgument(FunctionCallInfo fcinfo)
{
	const char *name = TextDatumGetCString(PG_GETARG_DATUM(0));
	const Rule *last = fcinfo->flinfo->fn_extra;

	if (last == NULL || strcmp(last->name, name) != 0)
		fcinfo->flinfo->fn_extra = (void *) RuleNamed(name);
	return fcinfo->flinfo->fn_extra;
}

Datum
wf_require_duty(PG_FUNCTION_ARGS)
{
	AcceptInvalidationMessages();
	RequireDuty(RuleArgument(fcinfo), PresentScope());
	PG_RETURN_BOOL(true);
}

Datum
wf_in_scope(PG_FUNCTION_ARGS)
{
	Duties duties = DutiesIn(PresentScope(), TextDatumGetCString(PG_GETARG_DATUM(1)));

	PG_RETURN_BOOL((duties & RuleArgument(fcinfo)->duties) != 0);
}

Datum
wf_sees_payloads(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL((DutiesIn(PresentScope(), TextDatumGetCString(PG_GETARG_DATUM(0))) & READERS) !=
				   0);
}

SQL_FUNCTION(wf_call_tenant);

Datum
wf_call_tenant(PG_FUNCTION_ARGS)
{
	return CStringGetTextDatum(TenantOf(PresentScope()));
}
