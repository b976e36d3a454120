/* Stored definitions, and each backend's parsed copies of them. */
#include "store/definitions.h"

#include "access/xact.h"
#include "common/hashfn.h"
#include "utils/hsearch.h"

#include "store/store.h"
#include "util/cache.h"
#include "util/json.h"
#include "util/names.h"

typedef struct Version
{
	const char *workflow;
	int version;
	const Definition *definition;
} Version;

static Cache Parsed;

static uint32
HashVersion(const void *key, Size size)
{
	const Version *version = key;

	return hash_bytes((const unsigned char *) version->workflow, (int) strlen(version->workflow)) +
		   version->version;
}

static int
CompareVersions(const void *a, const void *b, Size size)
{
	const Version *left = a;
	const Version *right = b;

	return left->version != right->version || strcmp(left->workflow, right->workflow) != 0;
}

static void *
NewVersionTable(void)
{
	HASHCTL control = {.keysize = offsetof(Version, definition),
					   .entrysize = sizeof(Version),
					   .hash = HashVersion,
					   .match = CompareVersions,
					   .hcxt = CurrentMemoryContext};

	return hash_create("wfresume definitions", 16, &control,
					   HASH_ELEM | HASH_FUNCTION | HASH_COMPARE | HASH_CONTEXT);
}

static RowScan *
ScanVersions(TableId table, const char *workflow, int version)
{
	RowScan *scan = EqualText(BeginScan(table, PRIMARY_KEY, SCAN_LATEST | SCAN_BACKWARD), workflow);

	return version == LATEST_VERSION ? scan : Equal(scan, Int32GetDatum(version));
}

/* In a context of its own, which goes with the caller's unless the parse succeeds. */
static const Definition *
ParseRow(const DefinitionRow *row, MemoryContext cache)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "wfresume definition", ALLOCSET_DEFAULT_SIZES);
	DefinerRow definer = {0};

	if (JB_ROOT_COUNT(Fetched(row->functions)) > 0)
		FirstRow(ScanVersions(TABLE_DEFINERS, row->workflow, row->version), &definer);

	MemoryContext caller = MemoryContextSwitchTo(memory);
	Definition *definition =
		ParseDefinition(row->workflow, DatumGetJsonbPCopy(row->definition), NULL);

	definition->version = row->version;
	definition->functions = DatumGetJsonbPCopy(row->functions);
	definition->search_path = pstrdup(row->search_path);
	definition->definer = definer.role;
	MemoryContextSwitchTo(caller);
	MemoryContextSetParent(memory, cache);
	return definition;
}

/* What it returns lasts until the end of the transaction. */
const Definition *
FindDefinition(const char *workflow, int version)
{
	HTAB *versions = CachedContent(&Parsed, TableGeneration(TABLE_DEFINITIONS), NewVersionTable);
	Version *known = hash_search(versions, &(Version){workflow, version}, HASH_FIND, NULL);
	DefinitionRow row;

	if (known != NULL)
		return known->definition;
	if (!FirstRow(ScanVersions(TABLE_DEFINITIONS, workflow, version), &row))
		return NULL;
	known = hash_search(versions, &(Version){workflow, row.version}, HASH_FIND, NULL);

	const Definition *definition =
		known != NULL ? known->definition : ParseRow(&row, Parsed.memory);
	const int keys[] = {version, row.version};

	for (size_t i = 0; i < lengthof(keys); i++)
	{
		known = hash_search(versions, &(Version){definition->workflow, keys[i]}, HASH_ENTER, NULL);
		known->definition = definition;
	}
	return definition;
}

const Definition *
RequireDefinition(const char *workflow, int version)
{
	const Definition *definition = FindDefinition(workflow, version);

	if (definition != NULL)
		return definition;
	if (FindDefinition(workflow, LATEST_VERSION) != NULL)
		Refuse(PT404_NOT_FOUND, "no such version", "wf_workflows lists the versions.",
			   "Workflow \"%s\" has no version %d.", workflow, version);

	RowScan *scan = BeginScan(TABLE_DEFINITIONS, PRIMARY_KEY, SCAN_LATEST);
	List *names = NIL;

	for (DefinitionRow row; NextRow(scan, &row);)
		names = lappend(names, (char *) row.workflow);
	Refuse(PT404_NOT_FOUND, "no such workflow",
		   "Names are compared exactly. wf_workflows lists them, and wf_define adds one.",
		   "There is no workflow \"%s\"%s.", workflow,
		   names != NIL ? psprintf("; the nearest is \"%s\"", NearestName(names, workflow)) : "");
}

/* Definers take turns, so that each sees the version before its own. Items are not held up. */
void
LockDefinitions(void)
{
	TakeTurnAt(TABLE_DEFINITIONS);
	DiscardCache(&Parsed);
}

void
StoreDefinition(const Definition *definition)
{
	InsertRow(TABLE_DEFINITIONS,
			  &(DefinitionRow){.workflow = definition->workflow,
							   .version = definition->version,
							   .definition = JsonbPGetDatum(definition->source),
							   .functions = JsonbPGetDatum(definition->functions),
							   .search_path = definition->search_path,
							   .defined_by = GetUserNameFromId(GetUserId(), false),
							   .defined_at = Now()});
	if (OidIsValid(definition->definer))
		InsertRow(TABLE_DEFINERS, &(DefinerRow){.workflow = definition->workflow,
												.version = definition->version,
												.role = definition->definer});
	AnnounceChange(TABLE_DEFINITIONS);
	CommandCounterIncrement();
}
