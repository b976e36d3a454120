/* Opening an item, changing its state along the transitions, and saving it. */
#pragma once

#include "model/token.h"
#include "store/history.h"
#include "store/results.h"
#include "store/runs.h"

typedef enum LockOption
{
	LOCK_WAIT = 0,
	LOCK_SKIP = 1 << 0,
	LOCK_FAMILY = 1 << 1,	   /* also keeps everyone off its descendants */
	LOCK_WITH_PARENT = 1 << 2, /* so that ending it will not have to wait */
} LockOption;

/* item.c */
extern WorkItem *NewItem(RunRow *run, const Definition *definition);
extern WorkItem *ReadItem(int64 id);
extern WorkItem *ReadItemOf(RunRow *run);
extern WorkItem *Examine(WorkItem *item);
extern WorkItem *LockItem(WorkItem *item, int options);
extern void SaveItem(WorkItem *item);

/* transition.c */
extern void Transition(WorkItem *item, Cause cause, Situation to);
extern void RequireTransition(const WorkItem *item, Cause cause);
extern void RefuseState(const WorkItem *item, const char *wanted) __attribute__((noreturn));
extern void RefuseIfCancelled(const WorkItem *item);
extern void RefuseIfOnlyRecording(void);
extern Situation SituationOf(const WorkItem *item);
extern bool IsOverdue(const WorkItem *item);
extern int64 TimePaused(const WorkItem *item);
extern bool HasLapsed(const WorkItem *item);
extern bool WorkerRecovers(const WorkItem *item);
extern char *TokenOf(const WorkItem *item);
extern char *EffectKeyOf(const WorkItem *item);

#define StageOf(item) (&(item)->definition->stages[(item)->stage_no])
#define StateOf(item) ((Situation) (item)->state)
#define IssueTicket(item) ((item)->ticket = TicketOf((item)->seq, (item)->now))
#define IsPaused(item) ((item)->paused_at != NO_TIME)
#define IsBackingOff(item) ((item)->deadline != NO_TIME && (item)->now < (item)->deadline)
#define Stay(item, cause) Transition(item, cause, StateOf(item))

/* How much of an error or a note is kept in the item's row; history has it all. */
#define REASON_BYTES 1000
