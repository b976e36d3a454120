/* Which gate an amendment takes an item back to. */
#pragma once

#include "engine/item.h"

extern void PinAtGate(WorkItem *item, const Stage *stage);
extern void UnpinForRework(WorkItem *item, Target target);
extern void PinBefore(WorkItem *item, const Stage *stage);
extern void KeepPin(WorkItem *item, const Stage *gate, bool was_pinned);
extern Target PinIfBypassed(WorkItem *item, int from, Target target);
extern bool HasPinnedGateAhead(const WorkItem *item);
extern const char *DecisionAt(WorkItem *item, const Stage *gate);
extern bool IsApprovedAt(WorkItem *item, const Stage *stage);

#define IsPinned(item) ((item)->pin != 0 && ((item)->flags & OFF_THE_WAY) == 0)
#define PinnedGate(item) ((item)->pin - 1)
