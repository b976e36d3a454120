/* Which duties may use which function or view, and what kind of call it is. */
#pragma once

#include "engine/access.h"

typedef enum RuleFlag
{
	RECORDS = 1 << 0,		  /* writes, but moves no item */
	MOVES = 1 << 1,			  /* may run the controller or lease work */
	MAY_RECORD = 1 << 2,	  /* writes only if it must, so it works read-only otherwise */
	SWEEPS = 1 << 3,		  /* does nothing on a standby */
	TAKES_TENANT = 1 << 4,	  /* as its last argument */
	SKIPS_CONFLICTS = 1 << 5, /* skip_conflicts comes before that */
	SHARED = 1 << 6,		  /* affects every tenant, so takes the duty for '' or '*' */
	NO_TENANT = 1 << 7,		  /* concerns no tenant, or checks its own */
} RuleFlag;

typedef struct Rule
{
	const char *name;
	Duties duties;
	int flags;
} Rule;

extern const Rule Rules[];
extern const int RuleCount;

extern const Rule *RuleNamed(const char *name);
extern void RequireDuty(const Rule *rule, Scope scope);
extern void RefuseDuty(const Rule *rule, Scope scope, const char *tenant) __attribute__((noreturn));
