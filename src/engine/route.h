/* Where a decided item goes next. Nothing here changes its stage. */
#pragma once

#include "engine/item.h"

extern Target RouteOf(const WorkItem *item);
extern Truth JudgeWhen(WorkItem *item, const Stage *stage, const Jsonb *results, char **problem);
extern const Stage *ForeseeWork(WorkItem *item);
