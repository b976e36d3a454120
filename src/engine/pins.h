/* Which gate an amendment takes an item back to, and from when its record can no longer change. */
#pragma once

#include "engine/item.h"

extern void PinAtGate(WorkItem *item, const Stage *stage);
extern void UnpinForRework(WorkItem *item, Target target);
extern void PinBefore(WorkItem *item, const Stage *stage);
extern Target PinIfBypassed(WorkItem *item, int from, Target target);
extern bool HasPinnedGateAhead(const WorkItem *item);
extern const char *DecisionAt(WorkItem *item, const Stage *gate);
extern bool IsApprovedAt(WorkItem *item, const Stage *stage);
extern void SealIfActedBefore(WorkItem *item, const Stage *stage);
extern void NoteActed(WorkItem *item);
extern void NoteChildsActs(WorkItem *parent, const WorkItem *child);

#define PinnedGate(item) ((item)->pin - 1)
