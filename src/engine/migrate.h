/* Moving a live item to another version of its workflow. */
#pragma once

#include "engine/item.h"

typedef enum Verdict
{
	VERDICT_KEPT,	  /* stays as it is: token, lease and votes */
	VERDICT_REOPENED, /* its gate or wait has changed */
	VERDICT_ENTERED,
} Verdict;

typedef struct Migration
{
	const Definition *to;
	const Stage *stage;
	Verdict verdict;
} Migration;

extern const char *const VerdictNames[];

extern Migration PlanMigration(WorkItem *item, const Definition *to, const char *stage_name);
extern void Migrate(WorkItem *item, Migration plan, const char *actor, const char *note);
