/* SQL stages: tasks whose function the controller runs itself, as the role that defined them. */
#include "stages/sql.h"

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "commands/prepare.h"
#include "parser/parse_func.h"
#include "storage/latch.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
#include "utils/timeout.h"

#include "compat.h"
#include "engine/leases.h"
#include "engine/seals.h"
#include "util/duration.h"
#include "util/json.h"
#include "util/names.h"
#include "util/role.h"

typedef struct Run
{
	WorkItem *item;
	Jsonb *context;
	TimestampTz limit; /* by the real clock */
	bool is_cut_short; /* the limit is that of the sweep, not of the lease */
	bool timed_out;
	Jsonb *result;
	const char *outcome;
	const char *detail;
	bool must_wait;
	bool checks_session; /* because the caller has rights that the definer lacks */
	List *objects;		 /* of the session before the run */
} Run;

static volatile sig_atomic_t LeaseRanOut;
static TimestampTz EarliestLimit = DT_NOEND;

/* Accepts "name", "schema.name" and either with "(jsonb)". */
static Oid
FindFunction(const char *name)
{
	Oid argument = JSONBOID;
	bool has_arguments = name[strlen(name) - 1] == ')';
	Oid function =
		has_arguments ? DatumGetObjectId(DirectFunctionCall1(regprocedurein, CStringGetDatum(name)))
					  : LookupFuncName(ParseQualifiedName(name), 1, &argument, false);
	Oid *arguments;
	int count;

	if (get_func_signature(function, &arguments, &count) != JSONBOID || count != 1 ||
		arguments[0] != JSONBOID || get_func_retset(function) ||
		get_func_prokind(function) != PROKIND_FUNCTION)
		ereport(ERROR, errcode(ERRCODE_INVALID_FUNCTION_DEFINITION),
				errmsg("function %s must take one jsonb and return one jsonb", name));
	if (!MayExecute(function, GetUserId()))
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FUNCTION, name);
	return function;
}

static void
TryFunction(void *name)
{
	if (isAnyTempNamespace(get_func_namespace(FindFunction(name))))
		ereport(ERROR, errmsg("a temporary function does not outlast its session"));
}

/* What is wrong with it, or NULL. */
const char *
CheckStageFunction(const char *name)
{
	ErrorData *error = CatchError(TryFunction, (char *) name);

	RethrowUnlessAbsorbable(error);
	return error != NULL ? error->message : NULL;
}

static char *
PresentSearchPath(void)
{
	List *schemas = fetch_search_path(false);
	StringInfoData path;
	ListCell *cell;

	initStringInfo(&path);
	foreach(cell, schemas)
		if (!isAnyTempNamespace(lfirst_oid(cell)))
			appendStringInfo(&path, "%s, ", quote_identifier(get_namespace_name(lfirst_oid(cell))));
	appendStringInfoString(&path, "pg_temp");
	return path.data;
}

/* Fixes what the names mean, so that no caller's search_path can choose code for the definer to
 * run. */
void
BindStageFunctions(Definition *definition)
{
	Member *bound = palloc(definition->stage_count * sizeof(Member));
	int count = 0;

	for (const Stage *stage = definition->stages;
		 stage < definition->stages + definition->stage_count; stage++)
	{
		if (stage->function == NULL)
			continue;

		Oid function = FindFunction(stage->function);

		bound[count++] = (Member){stage->name, JsonText(quote_qualified_identifier(
												   get_namespace_name(get_func_namespace(function)),
												   get_func_name(function)))};
	}
	definition->functions = ObjectOf(bound, count);
	definition->definer = count > 0 ? GetUserId() : InvalidOid;
	definition->search_path = count > 0 ? PresentSearchPath() : "";
}

static void
CancelStage(void)
{
	LeaseRanOut = true;
	InterruptPending = QueryCancelPending = true;
	SetLatch(MyLatch);
}

/* One timer serves stages within stages, set for whichever must end first. */
static void
SetLimit(TimestampTz limit)
{
	static TimeoutId timer = MAX_TIMEOUTS;

	if (timer == MAX_TIMEOUTS)
		timer = RegisterTimeout(USER_TIMEOUT, CancelStage);
	disable_timeout(timer, false);
	if (LeaseRanOut)
		QueryCancelPending = LeaseRanOut = false;
	EarliestLimit = limit;
	if (limit != DT_NOEND)
		enable_timeout_at(timer, limit);
}

static Jsonb *
Invoke(const char *name, Jsonb *context)
{
	LOCAL_FCINFO(call, 1);
	FmgrInfo function;

	fmgr_info(FindFunction(name), &function);
	InitFunctionCallInfoData(*call, &function, 1, InvalidOid, NULL, NULL);
	call->args[0] = (NullableDatum){JsonbPGetDatum(context), false};

	Datum result = FunctionCallInvoke(call);

	return call->isnull ? NULL : DatumGetJsonbP(result);
}

/* Only where "on" adds outcomes does a result choose one; elsewhere its "outcome" is plain data. */
static const char *
OutcomeOf(const Stage *stage, const Jsonb *result)
{
	JsonbValue *named =
		list_length(stage->outcomes) > 2 ? FieldOf(JsonValue(result), "outcome") : NULL;

	if (named == NULL || named->type == jbvNull)
		return SuccessOf(stage)->name;

	const char *name = named->type == jbvString ? Trim(TextOf(named))
												: JsonbToCString(NULL, &JsonOf(*named)->root, 0);

	return RequireOutcome(stage, Clip(name, MAX_NAME_BYTES), OutcomeNames(stage))->name;
}

static void
CallAsDefiner(void *argument)
{
	Run *run = argument;
	const Definition *definition = run->item->definition;

	if (!SearchSysCacheExists1(AUTHOID, ObjectIdGetDatum(definition->definer)))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("the role that defined this version is gone"),
				errdetail("Call wf_define again and migrate the item."));

	if (!has_privs_of_role(definition->definer, GetUserId()))
	{
		run->objects = SessionObjects();
		run->checks_session = true;
	}

	List *callers_triggers = NoteCallersTriggers();
	Impersonation saved = BecomeRole(definition->definer, definition->search_path, 0);

	if (strcmp(TenantSetting, run->item->tenant) != 0)
		SetForNow("wfresume.tenant", run->item->tenant);
	PushActiveSnapshot(GetTransactionSnapshot());
	run->result =
		Invoke(TextOf(FieldOf(JsonValue(definition->functions), run->item->stage)), run->context);
	run->must_wait = !FireOwnTriggers(callers_triggers);
	PopActiveSnapshot();
	RestoreRole(saved);
	if (run->must_wait)
		ereport(ERROR, errmsg("the stage shares a table with deferred triggers of its caller"));
	if (run->checks_session && HasSessionChanged(run->objects))
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg(
				"the stage left a temporary object, cursor or prepared statement in the session"));
	if (GetCurrentTimestamp() >= run->limit)
		ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED), errmsg("the stage ran past its lease"));
	run->outcome = OutcomeOf(StageOf(run->item), run->result);
	if (run->result != NULL)
	{
		RequirePayloadFits(run->result, "the result");
		RequireResultFits(run->item, run->item->stage, run->result);
	}
}

/* Returns the error that undid the run, or NULL. */
static const char *
TryRun(Run *run)
{
	TimestampTz outer_limit = EarliestLimit;

	SetLimit(Min(outer_limit, run->limit));

	ErrorData *error = Attempt(CallAsDefiner, run);

	SetLimit(outer_limit);
	/* Prepared statements are the one thing that a rollback leaves. */
	if (error != NULL && run->checks_session && HasSessionChanged(run->objects))
		DropAllPreparedStatements();
	run->timed_out = error != NULL && error->sqlerrcode == ERRCODE_QUERY_CANCELED &&
					 GetCurrentTimestamp() >= run->limit;
	if (run->timed_out)
		return run->is_cut_short ? "the stage ran past the statement_timeout of a sweep"
								 : "the stage ran past its lease";
	RethrowUnlessAbsorbable(error);
	if (error == NULL)
		return NULL;
	run->detail = error->detail != NULL ? Clip(error->detail, MAX_PAYLOAD_BYTES / 2) : NULL;
	error->detail = NULL;
	return Clip(DescribeError(error), MAX_PAYLOAD_BYTES / 2);
}

/* Leaves the item decided, or ready for another attempt. */
void
RunSqlStage(WorkItem *item)
{
	TimestampTz began = GetCurrentTimestamp();
	TimestampTz lease_end = began + StageOf(item)->lease;
	/* A cancel would undo the whole sweep, and leave this item first in line for the next. */
	TimestampTz sweep_end = IsSweeping() ? PartOfStatementTimeout(SWEEP_SHARE) : DT_NOEND;
	Run run = {item, ContextOf(item), Min(lease_end, sweep_end), sweep_end < lease_end};
	const char *error = TryRun(&run);

	/* It had too little of the time for that to count as an attempt. */
	if (run.timed_out && run.is_cut_short && began > PartOfStatementTimeout(SWEEP_SHARE / 4))
		return;

	if (run.must_wait)
	{
		ereport(NOTICE, errmsg("a SQL stage was left ready for the controller's next turn"),
				errdetail(
					"Stage \"%s\" writes a table on which this transaction has deferred triggers.",
					item->stage),
				errhint("Call wf_advance after COMMIT, or leave it to wf_tick."));
		return;
	}
	item->now = Now();
	item->attempt++;
	if (error != NULL)
	{
		RecordFailure(item, CAUSE_RUN, (Failure){error, .retry = true, .detail = run.detail});
		return;
	}
	NoteActed(item);
	RecordCompletion(item, CAUSE_RUN,
					 (Completion){run.outcome, run.result, .source = SOURCE_SYSTEM});
}
