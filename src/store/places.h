/* Finding an item by its id. */
#pragma once

#include "store/store.h"

extern WorkItem *FetchItem(int64 id);
extern void NotePlace(const WorkItem *item);
