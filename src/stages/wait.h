/* Waits: for a signal, for a length of time, or until an instant. */
#pragma once

#include "engine/item.h"

extern const char *OpenWait(WorkItem *item);
extern void FollowAmendedTime(WorkItem *item);
extern void RecordSignal(WorkItem *item, const char *name, const Jsonb *payload, const char *key);
extern bool UsePendingSignal(WorkItem *item);
extern void DropPendingSignals(WorkItem *item);
extern void DropSurplusSignals(WorkItem *item, int target);
