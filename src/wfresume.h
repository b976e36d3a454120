/* What every file needs: the SQLSTATEs, the limits, the settings and the clock. */
#pragma once

/* Only entry points are exported, so no name of ours can meet one of the server's. */
#define PGDLLEXPORT __attribute__((visibility("default")))

#include "postgres.h"

#include "datatype/timestamp.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "nodes/pg_list.h"
#include "utils/builtins.h"
#include "utils/jsonb.h"
#include "utils/memutils.h"

#define SQL_FUNCTION(name)                                                                         \
	extern PGDLLEXPORT Datum name(PG_FUNCTION_ARGS);                                               \
	PG_FUNCTION_INFO_V1(name)

#define PT403_FORBIDDEN MAKE_SQLSTATE('P', 'T', '4', '0', '3')
#define PT404_NOT_FOUND MAKE_SQLSTATE('P', 'T', '4', '0', '4')
#define PT409_CONFLICT MAKE_SQLSTATE('P', 'T', '4', '0', '9')
#define PT410_GONE MAKE_SQLSTATE('P', 'T', '4', '1', '0')
#define PT412_CHANGED MAKE_SQLSTATE('P', 'T', '4', '1', '2')
#define PT413_TOO_LARGE MAKE_SQLSTATE('P', 'T', '4', '1', '3')
#define PT422_INVALID MAKE_SQLSTATE('P', 'T', '4', '2', '2')

enum
{
	MAX_PAYLOAD_BYTES = 1024 * 1024,
	MAX_PAYLOAD_DEPTH = 1000,
	MAX_CONTEXT_BYTES = 8 * 1024 * 1024,
	MAX_NAME_BYTES = 512,
	MAX_LIST_LENGTH = 1000,
	MAX_STAGES = 1000,
	MAX_STEPS = 1000,
	MAX_CHILDREN = 10000,
	MAX_GENERATIONS = 8,
};

#define MAX_BACKOFF USECS_PER_HOUR

/* Of a statement_timeout: a sweep stops there, and keeps what it has done. */
#define SWEEP_SHARE 0.8

/* Stored as NULL. Zero would not do: it is the first instant of the year 2000. */
#define NO_TIME DT_NOBEGIN

#define PRIVATE_SCHEMA "wfresume"

extern char *TenantSetting;
extern bool NotifySetting;
extern int64 ClockOffset;

extern TimestampTz Now(void);
