/* A version of a workflow, checked and with its defaults and routes filled in. */
#pragma once

#include "model/states.h"
#include "util/path.h"

#define NEVER (-1)
#define QUORUM_ALL 0
#define NO_STAGE (-1)

typedef enum StageType
{
	STAGE_TASK,
	STAGE_GATE,
	STAGE_EFFECT,
	STAGE_WAIT,
	STAGE_CHILDREN,
	STAGE_HANDOFF,
	STAGE_TYPE_COUNT
} StageType;

typedef enum Recovery
{
	RECOVERY_MANUAL,
	RECOVERY_LOOKUP,
	RECOVERY_RETRY,
	RECOVERY_COUNT
} Recovery;

/* Where a route leads: a stage's number or, if negative, an ending or manual review. */
typedef int Target;

#define TargetState(state) (-(Target) (state))
#define IsStage(target) ((target) >= 0)
#define StateOfTarget(target) ((Situation) (-(target)))

typedef struct Outcome
{
	const char *name;
	Target target;
} Outcome;

typedef struct Approver
{
	const char *name;
	const Path *path; /* instead of a name */
} Approver;

typedef struct Escalation
{
	int64 after;
	List *to;
} Escalation;

typedef struct Stage
{
	int no;
	StageType type;
	const char *name;
	const char *title;
	const Path *when;
	List *outcomes; /* the first is success, and the route of a skipped stage */
	Jsonb *settings;

	/* tasks and effects */
	const char *queue;
	const char *folded_queue;
	const char *function;
	int64 lease;
	int attempts;
	int64 backoff;
	Recovery recovery;

	/* gates and waits */
	int64 timeout;

	/* gates */
	List *decisions;
	const char *on_timeout;
	List *approvers;
	int quorum;
	bool allow_self;
	bool pin;
	List *distinct_from;
	List *comment_required;
	const Path *check;
	Jsonb *form;
	int64 remind;
	List *escalations;

	/* waits */
	const char *signal;
	int64 delay;
	const Path *until;

	/* children */
	const char *workflow;
	const Path *each;

	/* handoffs */
	const char *to;

	/* What StagesBefore and StagesAhead have worked out. */
	const bool *before;
	const bool *ahead;
} Stage;

typedef struct Definition
{
	const char *workflow;
	int version;
	Jsonb *source;
	Stage *stages;
	int stage_count;
	int on_amend;
	bool notice_gate_opened;
	bool notice_ended;
	bool bars_self_approval;
	bool has_signals;

	/* What wf_define bound the SQL stages to. */
	Jsonb *functions;
	const char *search_path;
	Oid definer;
} Definition;

extern const char *const StageTypeNames[];
extern const char *const RecoveryNames[];

/* parse.c */
typedef const char *(*FunctionCheck)(const char *function);

extern Definition *ParseDefinition(const char *workflow, Jsonb *source, FunctionCheck check);

/* definition.c */
extern const Stage *FindStage(const Definition *definition, const char *name);
extern const Stage *RequireStage(const Definition *definition, const char *name);
extern List *StageNames(const Definition *definition);
extern const Outcome *FindOutcome(const Stage *stage, const char *name);
extern const Outcome *RequireOutcome(const Stage *stage, const char *name, const List *allowed);
extern List *OutcomeNames(const Stage *stage);
extern const char *TargetName(const Definition *definition, Target target);
extern bool *StagesReachedFrom(const Definition *definition, int start, int barrier);
extern bool *StagesLeadingTo(const Definition *definition, bool (*is_goal)(Target, int), int goal);
extern const bool *StagesBefore(const Definition *definition, int stage_no);
extern const bool *StagesAhead(const Definition *definition, int stage_no);
extern bool HasWayRound(const Definition *definition, int gate, int stage_no);
extern bool IsOnTheWay(const Definition *definition, Target from, int to);

#define SuccessOf(stage) ((const Outcome *) linitial((stage)->outcomes))
#define IsPinnedGate(stage) ((stage)->type == STAGE_GATE && (stage)->pin)
#define ActsOnRecord(stage) ((stage)->type == STAGE_EFFECT || (stage)->function != NULL)
#define MayAct(stage) (ActsOnRecord(stage) || (stage)->type == STAGE_CHILDREN)
