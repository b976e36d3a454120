/*
 * What a SQL stage could leave in the session for its caller to run with the caller's rights. A
 * security-restricted operation would forbid all of it, but forbids deferred constraints too.
 */
#include "stages/sql.h"

#include "catalog/pg_authid.h"
#include "executor/spi.h"

#include "util/role.h"

#define QUERY                                                                                              \
	"SELECT concat_ws(' ',"                                                                                \
	" (SELECT array_agg(concat_ws(' ', name, statement, extract(epoch FROM creation_time)) ORDER BY name)" \
	"  FROM pg_cursor() WHERE is_holdable OR name NOT LIKE '<unnamed portal %' ),"                         \
	" (SELECT array_agg(name || ' ' || statement ORDER BY name)"                                           \
	"  FROM pg_prepared_statement() WHERE from_sql),"                                                      \
	" (SELECT array_agg(objid ORDER BY objid) FROM pg_depend"                                              \
	"  WHERE refclassid = 'pg_namespace'::regclass AND refobjid = pg_my_temp_schema()))"

/* A text that changes when a named cursor, a prepared statement or a temporary object is added. */
char *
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

	char *objects =
		MemoryContextStrdup(caller, SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1));

	SPI_finish();
	RestoreRole(saved);
	return objects;
}
