/* What wf_resume says: who has the next move, in a sentence and as SQL. */
#pragma once

#include "engine/item.h"

extern Party OwnerOf(const WorkItem *item);
extern char *MessageFor(const WorkItem *item);
extern const char *ReasonFor(const WorkItem *item);
extern char *NextCallFor(const WorkItem *item);
