/* Telling the outside: the outbox, and NOTIFY for those who opt in. */
#pragma once

#include "engine/item.h"

extern void WriteNotice(WorkItem *item, const char *kind, List *recipients);
extern void WriteGateNotice(WorkItem *item, const char *kind, List *recipients);
extern void AnnounceWork(const WorkItem *item);
