/* Reaching down from a parent to its live children. */
#pragma once

#include "engine/item.h"

typedef void (*ChildWork)(WorkItem *child, void *argument);

extern void ForEachLiveChild(WorkItem *parent, ChildWork work, void *argument);
extern void DisownChildren(WorkItem *parent);
extern void RefuseIfEffectOpen(WorkItem *item, Cause cause);
extern const WorkItem *PausedParentOf(const WorkItem *item);
extern List *LiveChildRefs(const WorkItem *parent, int limit);
