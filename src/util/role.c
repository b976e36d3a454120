/* Running SQL as another role. */
#include "util/role.h"

#include "executor/spi.h"
#include "utils/guc.h"

Impersonation
BecomeRole(Oid role, const char *search_path, int security)
{
	Impersonation saved;

	GetUserIdAndSecContext(&saved.role, &saved.security);
	SetUserIdAndSecContext(role, saved.security | SECURITY_LOCAL_USERID_CHANGE | security);
	saved.settings_level = NewGUCNestLevel();
	SetForNow("search_path", search_path);
	return saved;
}

/* Lasts until RestoreRole. */
void
SetForNow(const char *setting, const char *value)
{
	set_config_option(setting, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

/* Undoes every SET made in between as well, so that none is left for the caller to run under. */
void
RestoreRole(Impersonation saved)
{
	AtEOXact_GUC(false, saved.settings_level);
	SetUserIdAndSecContext(saved.role, saved.security);
}

/* The first column of the first row; 0 if there is none or it is NULL. */
Datum
QueryValue(const char *query, int count, Oid *types, Datum *arguments)
{
	Datum value = 0;

	SPI_connect();
	if (SPI_execute_with_args(query, count, types, arguments, NULL, false, 1) < 0)
		elog(ERROR, "could not run \"%s\"", query);
	if (SPI_processed > 0)
	{
		Form_pg_attribute column = TupleDescAttr(SPI_tuptable->tupdesc, 0);
		bool is_null;

		value = SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1, &is_null);
		value = is_null ? 0 : SPI_datumTransfer(value, column->attbyval, column->attlen);
	}
	SPI_finish();
	return value;
}
