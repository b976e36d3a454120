/* SQL stages: tasks whose function the controller runs itself. */
#pragma once

#include "engine/item.h"

/* sql.c */
extern const char *CheckStageFunction(const char *name);
extern void BindStageFunctions(Definition *definition);
extern void RunSqlStage(WorkItem *item);

/* deferred.c */
extern List *NoteCallersTriggers(void);
extern bool FireOwnTriggers(const List *callers);

/* leftovers.c */
extern List *SessionObjects(void);
extern bool HasSessionChanged(const List *before);
