/* Telling the outside: the outbox, and NOTIFY for those who opt in. */
#pragma once

#include "engine/item.h"

extern void WriteNotice(const WorkItem *item, const char *kind, List *recipients);
extern void WriteGateNotice(const WorkItem *item, const char *kind, List *recipients);
extern void AnnounceWork(const WorkItem *item);
