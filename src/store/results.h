/* The latest result of each stage, and the context that they are part of. */
#pragma once

#include "store/store.h"

extern Jsonb *ResultsOf(WorkItem *item);
extern Jsonb *ResultOf(WorkItem *item, const char *stage);
extern void SetResult(WorkItem *item, const char *stage, const Jsonb *result);
extern bool ResultFits(WorkItem *item, const char *stage, const Jsonb *result);
extern void RequireResultFits(WorkItem *item, const char *stage, const Jsonb *result);
extern void RefuseLargeContext(void) __attribute__((noreturn));
extern void DropResults(WorkItem *item);
extern Jsonb *ContextOf(WorkItem *item);
extern Jsonb *ContextWith(WorkItem *item, const Jsonb *results);
