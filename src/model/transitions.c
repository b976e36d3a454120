/* Every change of state that an item can make. Only the controller's rows may change its stage. */
#include "model/states.h"

#define PARKED (IN(STALLED) | IN(MANUAL_REVIEW))
#define ENTERED (IN(READY) | IN(WAITING) | IN(SLEEPING) | PARKED | ENDINGS)
#define UNDECIDED (IN(READY) | IN(RUNNING) | IN(WAITING) | IN(SLEEPING) | PARKED)
#define SETTLED (UNDECIDED | IN(DECIDED))
#define LIVE (SETTLED | IN(REQUESTED) | IN(UNCERTAIN))
#define SAME 0

/* clang-format off */
const TransitionRow Transitions[] = {
	{IN(NOT_STARTED) | ENDINGS,    CAUSE_START,     ENTERED,                     BY_CONTROLLER, "A run begins."},
	{IN(DECIDED),                  CAUSE_ADVANCE,   ENTERED,                     BY_CONTROLLER, "The outcome's route is followed."},
	{IN(READY),                    CAUSE_CLAIM,     IN(RUNNING) | IN(REQUESTED), BY_WORKER,     "A task or an effect is leased."},
	{IN(RUNNING) | IN(REQUESTED),  CAUSE_COMPLETE,  IN(DECIDED),                 BY_WORKER,     "The attempt succeeded."},
	{IN(WAITING),                  CAUSE_DECIDE,    IN(DECIDED),                 BY_APPROVER,   "A vote settles the gate."},
	{IN(WAITING) | IN(SLEEPING),   CAUSE_EXPIRE,    IN(DECIDED),                 BY_CLOCK,      "The deadline or the timer passed."},
	{IN(NOT_STARTED),              CAUSE_IMPORT,    ENTERED | IN(UNCERTAIN),     BY_CONTROLLER, "Work under way elsewhere is adopted."},
	{IN(READY),                    CAUSE_RUN,       IN(DECIDED) | IN(READY),     BY_CONTROLLER, "A SQL stage ran, or failed an attempt."},
	{IN(READY),                    CAUSE_STALL,     IN(STALLED),                 BY_CONTROLLER, "The watched row could not be read again."},
	{IN(SLEEPING),                 CAUSE_JOIN,      IN(DECIDED) | IN(SLEEPING) | IN(STALLED),
	                                                                             BY_CONTROLLER, "A child ended."},
	{SETTLED,                      CAUSE_MIGRATE,   SAME,                        BY_CONTROLLER, "The item changes version where it stands."},
	{SETTLED,                      CAUSE_MIGRATE,   ENTERED,                     BY_CONTROLLER, "The item enters a stage of another version."},
	{IN(UNCERTAIN),                CAUSE_CLAIM,     IN(REQUESTED),               BY_WORKER,     "The effect is looked up or retried."},
	{IN(RUNNING) | IN(REQUESTED),  CAUSE_HEARTBEAT, SAME,                        BY_WORKER,     "The lease is extended."},
	{IN(READY),                    CAUSE_HEARTBEAT, IN(RUNNING),                 BY_WORKER,     "The worker of a lapsed lease is back."},
	{IN(UNCERTAIN),                CAUSE_HEARTBEAT, IN(REQUESTED),               BY_WORKER,     "The worker of a lapsed lease is back."},
	{IN(READY) | IN(UNCERTAIN) | IN(DECIDED) | PARKED,
	                               CAUSE_COMPLETE,  IN(DECIDED),                 BY_WORKER,     "An attempt that was given up on succeeded."},
	{IN(RUNNING) | IN(REQUESTED),  CAUSE_FAIL,      IN(READY) | IN(DECIDED),     BY_WORKER,     "The attempt failed, and did nothing."},
	{IN(REQUESTED),                CAUSE_FAIL,      IN(UNCERTAIN),               BY_WORKER,     "The attempt failed, and may have been applied."},
	{IN(RUNNING),                  CAUSE_LAPSE,     IN(READY) | IN(DECIDED),     BY_CLOCK,      "The lease on a task lapsed."},
	{IN(REQUESTED),                CAUSE_LAPSE,     IN(UNCERTAIN),               BY_CLOCK,      "The lease on an effect lapsed."},
	{IN(UNCERTAIN),                CAUSE_RECONCILE, IN(DECIDED) | IN(READY),     BY_ADMIN,      "Someone found out whether the effect happened."},
	{IN(WAITING),                  CAUSE_VOTE,      SAME,                        BY_APPROVER,   "A vote falls short of the quorum."},
	{IN(WAITING),                  CAUSE_REASSIGN,  SAME,                        BY_APPROVER,   "The visit gets other approvers."},
	{IN(WAITING),                  CAUSE_REMIND,    SAME,                        BY_CLOCK,      "The approvers are reminded."},
	{IN(WAITING),                  CAUSE_ESCALATE,  SAME,                        BY_CLOCK,      "More people may decide."},
	{IN(SLEEPING),                 CAUSE_SIGNAL,    IN(DECIDED),                 BY_APP,        "The awaited signal is there."},
	{LIVE,                         CAUSE_SIGNAL,    SAME,                        BY_APP,        "An early signal is kept."},
	{UNDECIDED,                    CAUSE_AMEND,     IN(DECIDED),                 BY_APP,        "The record changed at or past a pinned gate."},
	{LIVE,                         CAUSE_AMEND,     SAME,                        BY_APP,        "The record changed."},
	{UNDECIDED,                    CAUSE_FORCE,     IN(DECIDED),                 BY_ADMIN,      "An operator records the outcome."},
	{SETTLED,                      CAUSE_CANCEL,    IN(DECIDED),                 BY_APP,        "The item is to end as cancelled."},
	{PARKED,                       CAUSE_RETRY,     IN(DECIDED),                 BY_ADMIN,      "The stage is to be entered again."},
	{IN(READY),                    CAUSE_RETRY,     SAME,                        BY_ADMIN,      "The backoff is dropped."},
	{LIVE,                         CAUSE_PAUSE,     SAME,                        BY_ADMIN,      "The item is held."},
	{LIVE,                         CAUSE_UNPAUSE,   SAME,                        BY_ADMIN,      "The item is released."},
	{ENDINGS,                      CAUSE_PURGE,     IN(NOT_STARTED),             BY_ADMIN,      "The item is forgotten."},
};
/* clang-format on */

const int TransitionCount = lengthof(Transitions);

const char *const CauseNames[] = {
	[CAUSE_START] = "start",		 [CAUSE_IMPORT] = "import",
	[CAUSE_ADVANCE] = "advance",	 [CAUSE_RUN] = "run",
	[CAUSE_STALL] = "stall",		 [CAUSE_JOIN] = "join",
	[CAUSE_MIGRATE] = "migrate",	 [CAUSE_CLAIM] = "claim",
	[CAUSE_HEARTBEAT] = "heartbeat", [CAUSE_COMPLETE] = "complete",
	[CAUSE_FAIL] = "fail",			 [CAUSE_LAPSE] = "lapse",
	[CAUSE_RECONCILE] = "reconcile", [CAUSE_VOTE] = "vote",
	[CAUSE_DECIDE] = "decide",		 [CAUSE_REASSIGN] = "reassign",
	[CAUSE_REMIND] = "remind",		 [CAUSE_ESCALATE] = "escalate",
	[CAUSE_EXPIRE] = "expire",		 [CAUSE_SIGNAL] = "signal",
	[CAUSE_AMEND] = "amend",		 [CAUSE_FORCE] = "force",
	[CAUSE_CANCEL] = "cancel",		 [CAUSE_RETRY] = "retry",
	[CAUSE_PAUSE] = "pause",		 [CAUSE_UNPAUSE] = "unpause",
	[CAUSE_PURGE] = "purge",
};

StateSet
TargetsOf(const TransitionRow *row, Situation from)
{
	if ((row->from & IN(from)) == 0)
		return 0;
	return row->to == SAME ? IN(from) : row->to;
}

/* A row that leads to any of the given states, or NULL. */
const TransitionRow *
FindTransition(Situation from, Cause cause, StateSet to)
{
	for (const TransitionRow *row = Transitions; row < Transitions + TransitionCount; row++)
		if (row->cause == cause && (TargetsOf(row, from) & to) != 0)
			return row;
	return NULL;
}
