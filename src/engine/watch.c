/* Finding the watches among the triggers. */
#include "engine/watch.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_trigger.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "compat.h"
#include "engine/pins.h"
#include "util/cache.h"

static Cache Watches;
static Oid MarkerFunction;

static bool
HasTenant(const Trigger *marker)
{
	return marker->tgargs[MARKER_HAS_TENANT][0] == 't';
}

/* With the type's own equality, so that its index serves, whatever schema it lives in. */
static char *
Condition(const char *column, Oid type, const char *parameter)
{
	StringInfoData text;

	initStringInfo(&text);
	generate_operator_clause(&text, psprintf("t.%s", quote_identifier(column)), type,
							 lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr, parameter, type);
	return text.data;
}

static const Trigger *
MarkerOn(Relation relation, const char *workflow)
{
	for (int i = 0; relation->trigdesc != NULL && i < relation->trigdesc->numtriggers; i++)
	{
		const Trigger *trigger = &relation->trigdesc->triggers[i];

		if (trigger->tgfoid == MarkerFunction && trigger->tgnattr > 0 &&
			trigger->tgnargs == MARKER_INPUT_KEYS + trigger->tgnattr &&
			strcmp(trigger->tgargs[MARKER_WORKFLOW], workflow) == 0)
			return trigger;
	}
	return NULL;
}

static void
DescribeColumns(Watch *watch, Relation relation, const Trigger *marker)
{
	StringInfoData values;

	initStringInfo(&values);
	for (int i = 0; i < marker->tgnattr; i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(relation), marker->tgattr[i] - 1);
		char *name = pstrdup(NameStr(column->attname));
		const char *input_key = marker->tgargs[MARKER_INPUT_KEYS + i];

		if (i == 0)
		{
			watch->key_column = name;
			watch->key_type = column->atttypid;
		}
		else if (i == 1 && HasTenant(marker))
		{
			watch->tenant_column = name;
			watch->tenant_type = column->atttypid;
			watch->and_tenant = psprintf("AND %s", Condition(name, column->atttypid, "$2"));
		}
		if (*input_key == '\0')
			continue;
		appendStringInfo(&values, "%st.%s AS %s", watch->columns != NIL ? ", " : "",
						 quote_identifier(name), quote_identifier(input_key));
		watch->columns = lappend(watch->columns, name);
	}
	watch->select = psprintf(
		"SELECT to_jsonb(w.*), t.%s, t.%s FROM %s t, LATERAL (SELECT %s) w WHERE %s",
		quote_identifier(watch->key_column),
		quote_identifier(HasTenant(marker) ? watch->tenant_column : watch->key_column),
		watch->relation_name, values.data, Condition(watch->key_column, watch->key_type, "$1"));
}

/* Only on demand, so that a lock on one watched table holds up no other workflow. */
static const Watch *
Describe(Watch *watch)
{
	if (watch == NULL || watch->is_described)
		return watch;

	Relation relation = try_table_open(watch->relation, AccessShareLock);

	if (relation == NULL)
		return NULL;

	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(watch));
	const Trigger *marker = MarkerOn(relation, watch->workflow);
	Watch described = {.workflow = watch->workflow,
					   .relation = watch->relation,
					   .is_described = true,
					   .owner = relation->rd_rel->relowner};

	described.relation_name = quote_qualified_identifier(
		get_namespace_name(RelationGetNamespace(relation)), RelationGetRelationName(relation));
	if (marker != NULL)
		DescribeColumns(&described, relation, marker);
	*watch = described;
	MemoryContextSwitchTo(caller);
	table_close(relation, AccessShareLock);
	return watch;
}

static Watch *
WatchNamed(const List *watches, const char *workflow)
{
	ListCell *cell;

	foreach(cell, watches)
		if (strcmp(((Watch *) lfirst(cell))->workflow, workflow) == 0)
			return lfirst(cell);
	return NULL;
}

/* Adds the watch that this trigger belongs to, unless it is a partition's copy of another. */
static List *
AddWatch(List *watches, Oid trigger_id)
{
	Relation triggers = table_open(TriggerRelationId, AccessShareLock);
	ScanKeyData key;

	ScanKeyInit(&key, Anum_pg_trigger_oid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(trigger_id));

	SysScanDesc scan = systable_beginscan(triggers, TriggerOidIndexId, true, NULL, 1, &key);
	HeapTuple tuple = systable_getnext(scan);
	Form_pg_trigger trigger = tuple != NULL ? (Form_pg_trigger) GETSTRUCT(tuple) : NULL;

	if (trigger != NULL && !OidIsValid(trigger->tgparentid) && trigger->tgnargs > 0)
	{
		bool is_null;
		Datum arguments =
			heap_getattr(tuple, Anum_pg_trigger_tgargs, RelationGetDescr(triggers), &is_null);
		Watch *watch = palloc0(sizeof(Watch));

		watch->workflow = pstrdup(VARDATA_ANY(DatumGetByteaPP(arguments)));
		watch->relation = trigger->tgrelid;
		if (WatchNamed(watches, watch->workflow) == NULL)
			watches = lappend(watches, watch);
	}
	systable_endscan(scan);
	table_close(triggers, AccessShareLock);
	return watches;
}

static List *
AddWatchesCalling(List *watches, Oid function)
{
	Relation dependencies = table_open(DependRelationId, AccessShareLock);
	ScanKeyData keys[2];

	ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(ProcedureRelationId));
	ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(function));

	SysScanDesc scan =
		systable_beginscan(dependencies, DependReferenceIndexId, true, NULL, 2, keys);

	for (HeapTuple tuple; (tuple = systable_getnext(scan)) != NULL;)
		if (((Form_pg_depend) GETSTRUCT(tuple))->classid == TriggerRelationId)
			watches = AddWatch(watches, ((Form_pg_depend) GETSTRUCT(tuple))->objid);
	systable_endscan(scan);
	table_close(dependencies, AccessShareLock);
	return watches;
}

static Oid
TriggerFunction(const char *name)
{
	return GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
						   PointerGetDatum(buildoidvector(NULL, 0)),
						   ObjectIdGetDatum(get_namespace_oid(PRIVATE_SCHEMA, false)));
}

/* Any of its triggers will do: one whose marker went with a dropped column must still be found. */
static void *
LoadWatches(void)
{
	MarkerFunction = TriggerFunction("watch_marker");
	return AddWatchesCalling(AddWatchesCalling(NIL, MarkerFunction),
							 TriggerFunction("watch_changes"));
}

static List *
KnownWatches(void)
{
	return CachedContent(&Watches, RelationGeneration(), LoadWatches);
}

List *
AllWatches(void)
{
	List *known = KnownWatches();
	List *watches = NIL;
	ListCell *cell;

	foreach(cell, known)
		if (Describe(lfirst(cell)) != NULL)
			watches = lappend(watches, lfirst(cell));
	return watches;
}

/* Looks again once the table is locked, since whoever held it may have altered it. */
const Watch *
FindWatch(const char *workflow)
{
	const Watch *watch = WatchNamed(KnownWatches(), workflow);

	if (watch == NULL)
		return NULL;
	LockRelationOid(watch->relation, AccessShareLock);
	return Describe(WatchNamed(KnownWatches(), workflow));
}

void
RefuseLostColumns(const char *workflow, const char *table)
{
	Refuse(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "a watch has lost its columns",
		   "Call wf_watch again, or wf_unwatch.", "A trigger that \"%s\" needs on %s was dropped.",
		   workflow, table);
}

const Trigger *
RequireMarker(Relation relation, const char *workflow)
{
	const Trigger *marker = KnownWatches() != NIL ? MarkerOn(relation, workflow) : NULL;

	if (marker == NULL)
		RefuseLostColumns(workflow, RelationGetRelationName(relation));
	return marker;
}

/* The watch, if the item is about to act on an approval for the first time. */
const Watch *
WatchToConfirm(const WorkItem *item)
{
	return IsPinned(item) && (item->flags & SEALED) == 0 ? FindWatch(item->workflow) : NULL;
}
