/* The index of open gates by who may decide them. */
#pragma once

#include "engine/item.h"

#define ANYONE ""

extern void NoteSeats(WorkItem *item);
extern void SyncSeats(WorkItem *item);
extern RowScan *ScanSeats(const char *principal, const char *tenant);
