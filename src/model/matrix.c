/* The resume matrix: for every situation, what picking the item up does and who moves next. */
#include "model/states.h"

/* clang-format off */
const MatrixRow Matrix[] = {
	{NOT_STARTED,   "not_started",   ACTION_REFUSE,    BY_NONE,       "There is no such item."},
	{READY,         "ready",         ACTION_DELEGATE,  BY_WORKER,     "Automated work that no worker has; the controller owns it at a SQL stage."},
	{RUNNING,       "running",       ACTION_WAIT,      BY_WORKER,     "A worker holds a live lease."},
	{WAITING,       "waiting",       ACTION_PRESENT,   BY_APPROVER,   "A gate is open."},
	{DECIDED,       "decided",       ACTION_DEFER,     BY_CONTROLLER, "An outcome is recorded, and the item has not moved on yet."},
	{REQUESTED,     "requested",     ACTION_WAIT,      BY_WORKER,     "A worker is carrying out an effect."},
	{UNCERTAIN,     "uncertain",     ACTION_RECONCILE, BY_ADMIN,      "An effect may have happened; a worker owns it while its recovery is automatic."},
	{SLEEPING,      "sleeping",      ACTION_WAIT,      BY_CONTROLLER, "A signal, a timer or children are awaited."},
	{STALLED,       "stalled",       ACTION_ESCALATE,  BY_ADMIN,      "The last outcome is kept, but the next stage could not begin."},
	{MANUAL_REVIEW, "manual_review", ACTION_ESCALATE,  BY_ADMIN,      "An outcome was routed to @review."},
	{COMPLETED,     "completed",     ACTION_REPORT,    BY_NONE,       "The item ended as completed."},
	{HANDED_OFF,    "handed_off",    ACTION_REPORT,    BY_NONE,       "The item ended at a handoff."},
	{REJECTED,      "rejected",      ACTION_REPORT,    BY_NONE,       "The item ended as rejected."},
	{EXPIRED,       "expired",       ACTION_REPORT,    BY_NONE,       "The item ended as expired."},
	{CANCELLED,     "cancelled",     ACTION_REPORT,    BY_NONE,       "The item ended as cancelled."},
	{ABANDONED,     "abandoned",     ACTION_DELEGATE,  BY_WORKER,     "The lease on a task has lapsed."},
	{OVERDUE,       "overdue",       ACTION_DEFER,     BY_CONTROLLER, "The deadline of a gate or a wait has passed."},
	{PAUSED,        "paused",        ACTION_ESCALATE,  BY_ADMIN,      "An operator is holding the item."},
};
/* clang-format on */

StaticAssertDecl(lengthof(Matrix) == SITUATION_COUNT, "every situation needs a row in the matrix");

const char *const ActionNames[] = {
	[ACTION_REFUSE] = "refuse",		[ACTION_DELEGATE] = "delegate",
	[ACTION_WAIT] = "wait",			[ACTION_PRESENT] = "present",
	[ACTION_DEFER] = "defer",		[ACTION_RECONCILE] = "reconcile",
	[ACTION_ESCALATE] = "escalate", [ACTION_REPORT] = "report",
};

const char *const PartyNames[] = {
	[BY_NONE] = "none",			[BY_CONTROLLER] = "controller", [BY_WORKER] = "worker",
	[BY_APPROVER] = "approver", [BY_ADMIN] = "admin",			[BY_APP] = "app",
	[BY_CLOCK] = "clock",
};
