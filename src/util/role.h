/* Running SQL as another role. */
#pragma once

#include "wfresume.h"

/* An aborted transaction or subtransaction restores all this by itself. */
typedef struct Impersonation
{
	Oid role;
	int security;
	int settings_level;
} Impersonation;

extern Impersonation BecomeRole(Oid role, const char *search_path, int security);
extern void SetForNow(const char *setting, const char *value);
extern void RestoreRole(Impersonation saved);
extern Datum QueryValue(const char *query, int count, Oid *types, Datum *arguments);

#define SAFE_SEARCH_PATH "pg_catalog, pg_temp"
