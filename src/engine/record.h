/* Recording outcomes. Nothing here changes a stage, runs a SQL stage or requests an effect. */
#pragma once

#include "engine/item.h"

extern void RecordOutcome(WorkItem *item, Cause cause, const char *outcome, const Jsonb *result);
extern void RecordDeadline(WorkItem *item);
extern void RecordForced(WorkItem *item, const char *outcome, const char *actor, const char *note,
						 const Jsonb *response);
extern void RecordCancel(WorkItem *item, const char *actor, const char *note);
extern void RecordPause(WorkItem *item, const char *actor, const char *note);
extern void SetPause(WorkItem *item, const char *actor, const char *note);
extern void RecordUnpause(WorkItem *item, const char *actor, const char *note);
extern bool RecordAmendment(WorkItem *item, Jsonb *changes, const char *record_version,
							const char *actor);
extern bool WouldAmend(WorkItem *item, const Jsonb *changes);
extern void RefuseIfSealed(const WorkItem *item);
