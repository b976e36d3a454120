/*
 * What a SQL stage could leave in the session for its caller to run with the caller's rights. A
 * security-restricted operation would forbid all of it, but forbids deferred constraints too.
 */
#include "stages/sql.h"

#include "catalog/pg_authid.h"
#include "executor/spi.h"

#include "util/names.h"
#include "util/role.h"

#define HARMLESS "<unnamed portal "

#define QUERY                                                                                                           \
	"SELECT ARRAY("                                                                                                     \
	" SELECT concat_ws(' ', CASE WHEN is_holdable THEN 'held' END, name, statement, extract(epoch FROM creation_time))" \
	" FROM pg_cursor()"                                                                                                 \
	" UNION ALL SELECT concat_ws(' ', 'prepared', name, statement)"                                                     \
	" FROM pg_prepared_statement() WHERE from_sql"                                                                      \
	" UNION ALL SELECT objid::text FROM pg_depend"                                                                      \
	" WHERE refclassid = 'pg_namespace'::regclass AND refobjid = pg_my_temp_schema())"

static int
CompareTexts(const ListCell *a, const ListCell *b)
{
	return strcmp(lfirst(a), lfirst(b));
}

/* A text for each cursor, prepared statement and temporary object, in order. */
List *
SessionObjects(void)
{
	static SPIPlanPtr plan;
	MemoryContext caller = CurrentMemoryContext;
	Impersonation saved =
		BecomeRole(BOOTSTRAP_SUPERUSERID, SAFE_SEARCH_PATH, SECURITY_RESTRICTED_OPERATION);

	SPI_connect();
	if (plan == NULL)
	{
		plan = SPI_prepare(QUERY, 0, NULL);
		SPI_keepplan(plan);
	}
	SPI_execute_plan(plan, NULL, NULL, false, 1);

	bool is_null;
	Datum array = SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1, &is_null);

	MemoryContextSwitchTo(caller);

	List *objects = ArrayToNames(array);

	list_sort(objects, CompareTexts);
	SPI_finish();
	RestoreRole(saved);
	return objects;
}

/* A new cursor with a generated name does not count: the caller will never read from it. */
bool
HasSessionChanged(const List *before)
{
	List *after = SessionObjects();
	int kept = 0;
	ListCell *cell;

	foreach(cell, after)
	{
		if (kept < list_length(before) && SameText(list_nth(before, kept), lfirst(cell)))
			kept++;
		else if (strncmp(lfirst(cell), HARMLESS, strlen(HARMLESS)) != 0)
			return true;
	}
	return kept != list_length(before);
}
