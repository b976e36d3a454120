/* The keys of each type of stage, and their defaults. */
#include "model/reader.h"

#include "util/names.h"

#define OF(type) (1 << (type))
#define ANY_TYPE (OF(STAGE_TYPE_COUNT) - 1)
#define LEASED (OF(STAGE_TASK) | OF(STAGE_EFFECT))

typedef void (*KeyReader)(Spot spot, Stage *stage);

typedef struct Key
{
	const char *name;
	int types;
	KeyReader read; /* NULL for those read with the stage's name or routes */
} Key;

static List *
ReadApprovers(Spot spot)
{
	int length = ReadLength(spot, MAX_LIST_LENGTH);
	List *approvers = NIL;

	if (IsArray(spot.value) && SizeOf(spot.value) == 0)
		Fault(spot, "names nobody, so no quorum can be met");
	for (int i = 0; i < length; i++)
	{
		Spot entry = SpotAtIndex(spot, i);
		const char *text = ReadName(entry);
		Approver *approver = palloc0(sizeof(Approver));

		if (text == NULL)
			continue;
		if (LooksLikePath(text))
			approver->path = ReadPath(entry);
		else if ((approver->name = NormalApprover(text)) == NULL)
			Fault(entry, "names no group");
		approvers = lappend(approvers, approver);
	}
	return approvers;
}

static void
ReadEscalations(Spot spot, Stage *stage)
{
	int length = ReadLength(spot, MAX_LIST_LENGTH);

	for (int i = 0; i < length; i++)
	{
		Spot step = SpotAtIndex(spot, i);
		Escalation *escalation = palloc(sizeof(Escalation));
		int place = list_length(stage->escalations);

		if (!ReadObject(step))
			continue;
		CheckKeys(step, list_make2("after", "to"), "an escalation");
		if (!SpotAtKey(step, "after").present || !SpotAtKey(step, "to").present)
			Fault(step, "needs \"after\" and \"to\"");
		escalation->after = ReadDuration(SpotAtKey(step, "after"), 1, 1);
		escalation->to = ReadApprovers(SpotAtKey(step, "to"));
		while (place > 0 &&
			   ((Escalation *) list_nth(stage->escalations, place - 1))->after > escalation->after)
			place--;
		stage->escalations = list_insert_nth(stage->escalations, place, escalation);
	}
}

static void
ReadDecisions(Spot spot, Stage *stage)
{
	List *names = ReadNames(spot);
	List *usual = list_make2("approved", "rejected");
	ListCell *cell;

	if (IsArray(spot.value) && SizeOf(spot.value) == 0)
		Fault(spot, "at least one decision is required");
	foreach(cell, names)
		if (HasName(usual, lfirst(cell)))
			lfirst(cell) = Fold(lfirst(cell));
	if (HasName(names, "expired") || HasName(names, "amended"))
		Fault(spot, "\"expired\" and \"amended\" are not decisions that a person can make");
	if (names != NIL && SameName(linitial(names), "rejected"))
		Fault(spot, "the first decision lets the item through, so it cannot be \"rejected\"");
	stage->decisions = names != NIL ? names : usual;
}

static void
ReadFunction(Spot spot, Stage *stage)
{
	stage->function = ReadName(spot);
	if (stage->function == NULL || spot.parser->check_function == NULL)
		return;

	const char *problem = spot.parser->check_function(stage->function);

	if (problem != NULL)
		Fault(spot, "%s", problem);
}

#define READER(name, field, value)                                                                 \
	static void name(Spot spot, Stage *stage)                                                      \
	{                                                                                              \
		stage->field = (value);                                                                    \
	}

/* clang-format off */
READER(ReadTitle,           title,            ReadText(spot))
READER(ReadWhen,            when,             ReadPredicate(spot))
READER(ReadQueue,           queue,            ReadName(spot))
READER(ReadLease,           lease,            ReadDuration(spot, 1, 5 * USECS_PER_MINUTE))
READER(ReadAttempts,        attempts,         ReadCount(spot, 3))
READER(ReadBackoff,         backoff,          ReadDuration(spot, 0, 10 * USECS_PER_SEC))
READER(ReadRecovery,        recovery,         ReadChoice(spot, RecoveryNames, RECOVERY_COUNT, RECOVERY_MANUAL))
READER(ReadTimeout,         timeout,          IsWord(spot, "never") ? NEVER : ReadDuration(spot, 1, NEVER))
READER(ReadOnTimeout,       on_timeout,       ReadName(spot))
READER(ReadStageApprovers,  approvers,        ReadApprovers(spot))
READER(ReadQuorum,          quorum,           IsWord(spot, "all") ? QUORUM_ALL : ReadCount(spot, 1))
READER(ReadAllowSelf,       allow_self,       ReadBool(spot, false))
READER(ReadPin,             pin,              ReadBool(spot, true))
READER(ReadDistinctFrom,    distinct_from,    ReadNames(spot))
READER(ReadCommentRequired, comment_required, ReadNames(spot))
READER(ReadCheck,           check,            ReadPath(spot))
READER(ReadForm,            form,             spot.present ? JsonOf(spot.value) : NULL)
READER(ReadRemind,          remind,           ReadDuration(spot, 1, NEVER))
READER(ReadSignal,          signal,           ReadName(spot))
READER(ReadFor,             delay,            ReadDuration(spot, 0, 0))
READER(ReadUntil,           until,            ReadPath(spot))
READER(ReadWorkflow,        workflow,         ReadName(spot))
READER(ReadEach,            each,             ReadPath(spot))
READER(ReadTo,              to,               ReadName(spot))

static const Key Keys[] = {
	{"name",             ANY_TYPE,                        NULL},
	{"type",             ANY_TYPE,                        NULL},
	{"on",               ANY_TYPE & ~OF(STAGE_HANDOFF),   NULL},
	{"title",            ANY_TYPE,                        ReadTitle},
	{"when",             ANY_TYPE,                        ReadWhen},
	{"queue",            LEASED,                          ReadQueue},
	{"function",         OF(STAGE_TASK),                  ReadFunction},
	{"lease",            LEASED,                          ReadLease},
	{"attempts",         LEASED,                          ReadAttempts},
	{"backoff",          LEASED,                          ReadBackoff},
	{"recovery",         OF(STAGE_EFFECT),                ReadRecovery},
	{"timeout",          OF(STAGE_GATE) | OF(STAGE_WAIT), ReadTimeout},
	{"decisions",        OF(STAGE_GATE),                  ReadDecisions},
	{"on_timeout",       OF(STAGE_GATE),                  ReadOnTimeout},
	{"approvers",        OF(STAGE_GATE),                  ReadStageApprovers},
	{"quorum",           OF(STAGE_GATE),                  ReadQuorum},
	{"allow_self",       OF(STAGE_GATE),                  ReadAllowSelf},
	{"pin",              OF(STAGE_GATE),                  ReadPin},
	{"distinct_from",    OF(STAGE_GATE),                  ReadDistinctFrom},
	{"comment_required", OF(STAGE_GATE),                  ReadCommentRequired},
	{"check",            OF(STAGE_GATE),                  ReadCheck},
	{"form",             OF(STAGE_GATE),                  ReadForm},
	{"remind",           OF(STAGE_GATE),                  ReadRemind},
	{"escalate",         OF(STAGE_GATE),                  ReadEscalations},
	{"signal",           OF(STAGE_WAIT),                  ReadSignal},
	{"for",              OF(STAGE_WAIT),                  ReadFor},
	{"until",            OF(STAGE_WAIT),                  ReadUntil},
	{"workflow",         OF(STAGE_CHILDREN),              ReadWorkflow},
	{"each",             OF(STAGE_CHILDREN),              ReadEach},
	{"to",               OF(STAGE_HANDOFF),               ReadTo},
};

/* A stage that sets one key of a pair takes no default for the other. */
static const char *const Rivals[][2] = {
	{"queue", "function"}, {"signal", "for"}, {"signal", "until"}, {"for", "until"},
	{"timeout", "for"}, {"timeout", "until"},
};
/* clang-format on */

static List *
KeysOf(int types)
{
	List *names = NIL;

	for (const Key *key = Keys; key < Keys + lengthof(Keys); key++)
		if (key->types & types)
			names = lappend(names, (char *) key->name);
	return names;
}

/* The stage's own value for the key, or else the default. */
Spot
Setting(Spot stage, const char *key)
{
	Spot defaults = {stage.parser, "$.defaults", stage.parser->defaults, true, true};
	bool takes_default = FieldOf(stage.value, key) == NULL && FieldOf(defaults.value, key) != NULL;

	for (size_t i = 0; takes_default && i < lengthof(Rivals); i++)
		for (int side = 0; side < 2; side++)
			if (strcmp(Rivals[i][side], key) == 0 && SpotAtKey(stage, Rivals[i][1 - side]).present)
				takes_default = false;
	return SpotAtKey(takes_default ? defaults : stage, key);
}

/* A default must be sound even if no stage takes it. */
void
CheckDefaults(Spot defaults)
{
	Stage scratch = {0};

	CheckKeys(defaults, KeysOf(ANY_TYPE), "a stage");
	ReadObject(SpotAtKey(defaults, "on"));
	for (const Key *key = Keys; key < Keys + lengthof(Keys); key++)
		if (key->read != NULL)
			key->read(SpotAtKey(defaults, key->name), &scratch);
}

static void
Require(Spot stage, const char *key)
{
	if (!Setting(stage, key).present)
		Fault(Setting(stage, key), "is required%s",
			  strcmp(key, "timeout") == 0 ? "; it may be \"never\"" : "");
}

static void
CheckQuorum(Spot spot, const Stage *stage)
{
	List *actors = NIL;
	bool open_ended = stage->approvers == NIL;
	ListCell *cell;

	foreach(cell, stage->approvers)
	{
		const Approver *approver = lfirst(cell);

		if (approver->name == NULL || IsGroup(approver->name))
			open_ended = true;
		else
			actors = lappend(actors, (char *) approver->name);
	}

	int distinct = list_length(DistinctNames(actors));

	if (stage->quorum == QUORUM_ALL && stage->approvers == NIL)
		Fault(Setting(spot, "quorum"), "\"all\" needs \"approvers\"");
	else if (stage->quorum == QUORUM_ALL ? distinct < list_length(actors)
										 : !open_ended && distinct < stage->quorum)
		Fault(Setting(spot, "quorum"), "cannot be met by the %d distinct actors in \"approvers\"",
			  distinct);
	else if (stage->quorum > MAX_LIST_LENGTH)
		Fault(Setting(spot, "quorum"), "cannot be met: a gate takes at most %d votes",
			  MAX_LIST_LENGTH);
}

static void
CheckDecision(Spot spot, const Stage *stage, const char *name)
{
	if (!HasName(stage->decisions, name))
		Fault(spot, "\"%s\" is not one of the decisions %s", name, JoinNames(stage->decisions));
}

static void
CheckGate(Spot spot, Stage *stage)
{
	Spot on_timeout = Setting(spot, "on_timeout");
	ListCell *cell;

	Require(spot, "timeout");
	CheckQuorum(spot, stage);
	if (stage->on_timeout != NULL && !IsWord(Setting(spot, "timeout"), "never"))
		CheckDecision(on_timeout, stage, stage->on_timeout);
	else if (stage->on_timeout != NULL && !on_timeout.is_default)
		Fault(on_timeout, "can never apply, since the timeout is \"never\"");
	foreach(cell, stage->comment_required)
		if (!Setting(spot, "comment_required").is_default)
			CheckDecision(Setting(spot, "comment_required"), stage, lfirst(cell));
	foreach(cell, stage->distinct_from)
	{
		const Stage *other = FindStage(spot.parser->definition, lfirst(cell));

		if (other == NULL || other->type != STAGE_GATE)
			Fault(Setting(spot, "distinct_from"), "\"%s\" is not a gate", (char *) lfirst(cell));
		else if (other == stage && Setting(spot, "distinct_from").is_default)
			stage->distinct_from = foreach_delete_current(stage->distinct_from, cell);
		else
			lfirst(cell) = (char *) other->name;
	}
}

static void
CheckCombination(Spot spot, Stage *stage)
{
	if (stage->type == STAGE_GATE)
		CheckGate(spot, stage);
	else if (stage->type == STAGE_TASK && stage->queue != NULL && stage->function != NULL)
		Fault(spot, "has both \"queue\" and \"function\"");
	else if (stage->type == STAGE_CHILDREN)
	{
		Require(spot, "workflow");
		Require(spot, "each");
	}
	else if (stage->type == STAGE_WAIT)
	{
		if (Setting(spot, "signal").present + Setting(spot, "for").present +
				Setting(spot, "until").present !=
			1)
			Fault(spot, "needs exactly one of \"signal\", \"for\" and \"until\"");
		else if (Setting(spot, "signal").present)
			Require(spot, "timeout");
		else if (SpotAtKey(spot, "timeout").present)
			Fault(SpotAtKey(spot, "timeout"), "goes only with \"signal\"");
	}
}

void
ReadStageSettings(Spot spot, Stage *stage)
{
	bool is_typed = stage->type != STAGE_TYPE_COUNT;
	int types = is_typed ? OF(stage->type) : ANY_TYPE;
	Member settings[lengthof(Keys)];
	int count = 0;

	CheckKeys(spot, KeysOf(types),
			  is_typed ? psprintf("a stage of type %s", StageTypeNames[stage->type]) : "a stage");
	for (const Key *key = Keys; key < Keys + lengthof(Keys); key++)
	{
		if ((key->types & types) == 0)
			continue;

		Spot setting = Setting(spot, key->name);

		if (key->read != NULL)
			key->read(setting, stage);
		if (setting.present)
			settings[count++] = (Member){key->name, setting.value};
	}
	stage->settings = ObjectOf(settings, count);
	CheckCombination(spot, stage);
	if ((types & LEASED) && stage->queue == NULL && stage->function == NULL)
		stage->queue = Trim(spot.parser->definition->workflow);
	stage->folded_queue = stage->queue != NULL ? Fold(stage->queue) : "";
}
