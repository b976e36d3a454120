/* The situations an item can be in, and the moves between them. */
#pragma once

#include "wfresume.h"

/* The numbers of the stored ones are a storage format. */
typedef enum Situation
{
	NOT_STARTED = 0,
	READY = 1,
	RUNNING = 2,
	WAITING = 3,
	DECIDED = 4,
	REQUESTED = 5,
	UNCERTAIN = 6,
	SLEEPING = 7,
	STALLED = 8,
	MANUAL_REVIEW = 9,
	COMPLETED = 10,
	HANDED_OFF = 11,
	REJECTED = 12,
	EXPIRED = 13,
	CANCELLED = 14,
	/* Never stored: a state read against the clock or the pause. */
	ABANDONED,
	OVERDUE,
	PAUSED,
	SITUATION_COUNT
} Situation;

typedef enum Action
{
	ACTION_REFUSE,
	ACTION_DELEGATE,
	ACTION_WAIT,
	ACTION_PRESENT,
	ACTION_DEFER,
	ACTION_RECONCILE,
	ACTION_ESCALATE,
	ACTION_REPORT,
} Action;

typedef enum Party
{
	BY_NONE,
	BY_CONTROLLER,
	BY_WORKER,
	BY_APPROVER,
	BY_ADMIN,
	BY_APP,
	BY_CLOCK,
} Party;

typedef struct MatrixRow
{
	Situation situation;
	const char *name;
	Action action;
	Party owner;
	const char *meaning;
} MatrixRow;

typedef enum Cause
{
	CAUSE_START,
	CAUSE_IMPORT,
	CAUSE_ADVANCE,
	CAUSE_RUN,
	CAUSE_STALL,
	CAUSE_JOIN,
	CAUSE_MIGRATE,
	CAUSE_CLAIM,
	CAUSE_HEARTBEAT,
	CAUSE_COMPLETE,
	CAUSE_FAIL,
	CAUSE_LAPSE,
	CAUSE_RECONCILE,
	CAUSE_VOTE,
	CAUSE_DECIDE,
	CAUSE_REASSIGN,
	CAUSE_REMIND,
	CAUSE_ESCALATE,
	CAUSE_EXPIRE,
	CAUSE_SIGNAL,
	CAUSE_AMEND,
	CAUSE_FORCE,
	CAUSE_CANCEL,
	CAUSE_RETRY,
	CAUSE_PAUSE,
	CAUSE_UNPAUSE,
	CAUSE_PURGE,
} Cause;

typedef uint32 StateSet;

#define IN(state) ((StateSet) 1 << (state))
#define ENDINGS (IN(COMPLETED) | IN(HANDED_OFF) | IN(REJECTED) | IN(EXPIRED) | IN(CANCELLED))
#define IsEnding(state) ((IN(state) & ENDINGS) != 0)

typedef struct TransitionRow
{
	StateSet from;
	Cause cause;
	StateSet to; /* empty if the state stays as it is */
	Party authority;
	const char *meaning;
} TransitionRow;

extern const MatrixRow Matrix[];
extern const char *const ActionNames[];
extern const char *const PartyNames[];
extern const TransitionRow Transitions[];
extern const int TransitionCount;
extern const char *const CauseNames[];

extern StateSet TargetsOf(const TransitionRow *row, Situation from);
extern const TransitionRow *FindTransition(Situation from, Cause cause, StateSet to);

#define NameOf(situation) (Matrix[situation].name)
