/* Children stages: one child item for each element, joined when all have ended. */
#pragma once

#include "engine/item.h"

extern const char *StartChildren(WorkItem *parent);
extern bool JoinChildren(WorkItem *parent);
extern void EndLiveChildren(WorkItem *parent);
extern void ForgetChildren(WorkItem *parent);
extern void SummariseForParent(WorkItem *child);
extern void ReportToParent(WorkItem *child);
