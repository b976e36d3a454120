/* Finding the tables in the catalogs, and refusing any that is not what the library expects. */
#include "store/schema.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_am.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_type.h"
#include "commands/sequence.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"

#include "store/store.h"
#include "util/errors.h"

static const Oid ColumnTypes[] = {
	[COLUMN_BOOL] = BOOLOID,	   [COLUMN_INT2] = INT2OID,	   [COLUMN_INT4] = INT4OID,
	[COLUMN_INT8] = INT8OID,	   [COLUMN_ROLE] = REGROLEOID, [COLUMN_TIME] = TIMESTAMPTZOID,
	[COLUMN_UUID] = UUIDOID,	   [COLUMN_TEXT] = TEXTOID,	   [COLUMN_BYTES] = BYTEAOID,
	[COLUMN_NAMES] = TEXTARRAYOID, [COLUMN_JSONB] = JSONBOID,
};

Layout Layouts[TABLE_COUNT];

static Oid ItemSequence;

static void
ForgetLayouts(Datum argument, Oid relid)
{
	for (int table = 0; table < TABLE_COUNT; table++)
		if (!OidIsValid(relid) || Layouts[table].relid == relid)
			Layouts[table].generation++;
}

/* Changes when the table is altered or dropped, or AnnounceChange is called on it. */
uint64
TableGeneration(TableId table)
{
	static bool listening;

	if (!listening)
	{
		CacheRegisterRelcacheCallback(ForgetLayouts, 0);
		ForgetLayouts(0, InvalidOid);
		listening = true;
	}
	return Layouts[table].generation;
}

void
AnnounceChange(TableId table)
{
	CacheInvalidateRelcacheByRelid(Layouts[table].relid);
}

#define RefuseSchema(...)                                                                          \
	Refuse(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,                                               \
		   "the wfresume library does not match the objects in this database",                     \
		   "Undo changes made by hand, or run ALTER EXTENSION wfresume UPDATE.", __VA_ARGS__)

Installation
ReadInstallation(void)
{
	Relation extensions = table_open(ExtensionRelationId, AccessShareLock);
	ScanKeyData key;
	bool is_null;

	ScanKeyInit(&key, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ,
				CStringGetDatum("wfresume"));

	SysScanDesc scan = systable_beginscan(extensions, ExtensionNameIndexId, true, NULL, 1, &key);
	HeapTuple tuple = systable_getnext(scan);

	if (tuple == NULL)
		RefuseSchema("The extension is not installed.");

	Form_pg_extension extension = (Form_pg_extension) GETSTRUCT(tuple);
	Installation installation = {extension->extowner,
								 quote_identifier(get_namespace_name(extension->extnamespace))};
	const char *version = TextDatumGetCString(
		heap_getattr(tuple, Anum_pg_extension_extversion, RelationGetDescr(extensions), &is_null));

	if (strcmp(version, WFRESUME_VERSION) != 0)
		RefuseSchema("The library is version " WFRESUME_VERSION " and the extension %s.", version);
	systable_endscan(scan);
	table_close(extensions, AccessShareLock);
	return installation;
}

static Oid
FindRelation(const char *name)
{
	Oid relid = get_relname_relid(name, get_namespace_oid(PRIVATE_SCHEMA, true));

	if (!OidIsValid(relid))
		RefuseSchema("wfresume.%s is missing.", name);
	return relid;
}

/* REINDEX CONCURRENTLY can give the name to another index at any moment. */
static Oid
FindIndex(Relation relation, const char *name)
{
	for (Oid index = FindRelation(name), tried = InvalidOid; index != tried;
		 index = FindRelation(name))
	{
		if (list_member_oid(RelationGetIndexList(relation), index) && get_index_isvalid(index))
			return index;
		tried = index;
		AcceptInvalidationMessages();
	}
	RefuseSchema("wfresume.%s is not a valid index of %s.", name,
				 RelationGetRelationName(relation));
}

static void
FindColumns(const TableSpec *spec, Layout *layout)
{
	for (int i = 0; i < spec->column_count; i++)
	{
		const Column *column = &spec->columns[i];
		AttrNumber number = get_attnum(layout->relid, column->name);

		if (number <= 0 || get_atttype(layout->relid, number) != ColumnTypes[column->kind])
			RefuseSchema("Column %s of wfresume.%s is missing or has another type.", column->name,
						 spec->name);
		layout->places[i] = (int16) (number - 1);
	}
}

static bool
HasTriggerCalling(Relation relation, const char *function)
{
	for (int i = 0; relation->trigdesc != NULL && i < relation->trigdesc->numtriggers; i++)
		if (strcmp(get_func_name(relation->trigdesc->triggers[i].tgfoid), function) == 0)
			return true;
	return false;
}

static bool
IsAsInstalled(TableId table, Relation relation)
{
	const TableSpec *spec = &Tables[table];
	TupleDesc columns = RelationGetDescr(relation);

	if (relation->rd_rel->relam != HEAP_TABLE_AM_OID || relation->rd_rel->relchecks > 0 ||
		columns->natts != spec->column_count ||
		list_length(RelationGetIndexList(relation)) != IndexCount(table))
		return false;
	for (int i = 0; i < spec->column_count; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, Layouts[table].places[i]);

		if (column->attgenerated || (column->attnotnull && !spec->columns[i].required))
			return false;
	}
	for (int i = 0; relation->trigdesc != NULL && i < relation->trigdesc->numtriggers; i++)
	{
		const Trigger *trigger = &relation->trigdesc->triggers[i];

		if (TRIGGER_FOR_ROW(trigger->tgtype) &&
			strcmp(trigger->tgname, "~wf_check_transition") != 0)
			return false;
	}
	return true;
}

static Relation
ResolveTable(TableId table, LOCKMODE mode)
{
	const TableSpec *spec = &Tables[table];
	Layout *layout = &Layouts[table];

	layout->relid = FindRelation(spec->name);
	LockRelationOid(layout->relid, mode);

	uint64 generation = layout->generation;
	Relation relation = table_open(layout->relid, NoLock);

	/*
	 * Direct access would miss the rows of partitions, inheritors, foreign servers and shards.
	 * Citus gives this trigger to each table that it distributes.
	 */
	if (relation->rd_rel->relkind != RELKIND_RELATION || relation->rd_rel->relispartition ||
		find_inheritance_children(layout->relid, NoLock) != NIL || has_superclass(layout->relid) ||
		HasTriggerCalling(relation, "citus_truncate_trigger"))
		RefuseSchema(
			"wfresume.%s is foreign, partitioned, distributed or otherwise not a plain table. "
			"To spread items over servers, use wfresume_router.",
			spec->name);
	FindColumns(spec, layout);
	for (int i = 0; i < IndexCount(table); i++)
		layout->indexes[i] = FindIndex(relation, spec->indexes[i]);
	layout->is_as_installed = IsAsInstalled(table, relation);
	memset(layout->operators, 0, sizeof(layout->operators));
	if (table == TABLE_RUNS)
		ItemSequence = FindRelation("item_ids");
	layout->resolved_at = generation;
	return relation;
}

Relation
OpenTable(TableId table, LOCKMODE mode)
{
	Layout *layout = &Layouts[table];

	if (layout->resolved_at == TableGeneration(table))
	{
		/* Taking the lock reads pending invalidations. */
		LockRelationOid(layout->relid, mode);
		if (layout->resolved_at == layout->generation)
			return table_open(layout->relid, NoLock);
	}
	return ResolveTable(table, mode);
}

/* The runs table must be open. */
int64
NextItemId(void)
{
	return nextval_internal(ItemSequence, false);
}
