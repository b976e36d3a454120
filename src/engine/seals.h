/* From when an item's record can no longer change. */
#pragma once

#include "engine/item.h"

extern void SealIfActedBefore(WorkItem *item, const Stage *stage);
extern void NoteActed(WorkItem *item);
extern void NoteChildsActs(WorkItem *parent, const WorkItem *child);
