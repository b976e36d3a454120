/* Children stages: one child item for each element, joined when all have ended. */
#include "stages/children.h"

#include "compat.h"
#include "engine/controller.h"
#include "engine/family.h"
#include "engine/record.h"
#include "engine/pins.h"
#include "engine/seals.h"
#include "engine/watch.h"
#include "store/definitions.h"
#include "util/json.h"
#include "util/names.h"
#include "util/scratch.h"

typedef struct Brood
{
	WorkItem *parent;
	JsonbValue elements;
} Brood;

static RowScan *
ScanLinks(int64 parent)
{
	return ScanOfItem(TABLE_CHILDREN, PRIMARY_KEY, parent);
}

static bool
FindLink(int64 parent, int child_no, ChildRow *link)
{
	return FirstRow(Equal(ScanLinks(parent), Int32GetDatum(child_no)), link);
}

static bool
Succeeded(const ChildRow *link)
{
	const char *state = TextOf(FieldOf(JsonValue(Fetched(link->summary)), "state"));

	return SameText(state, NameOf(COMPLETED)) || SameText(state, NameOf(HANDED_OFF));
}

/* On a retry, a child that succeeded for the same element is not run again. */
static bool
KeepsEarlierChild(const WorkItem *parent, int child_no, const Jsonb *input)
{
	ChildRow link;
	RunRow run;

	if ((parent->flags & HAS_CHILDREN) == 0 || !FindLink(parent->id, child_no, &link))
		return false;
	if (Succeeded(&link) && (!FirstRow(ScanOfItem(TABLE_RUNS, PRIMARY_KEY, link.child), &run) ||
							 SameJson(Fetched(run.input), input)))
		return true;
	DeleteRow(TABLE_CHILDREN, &link);
	return false;
}

static void
StartChild(WorkItem *parent, const Definition *definition, int child_no, Jsonb *input)
{
	const char *ref = psprintf("%s" CHILD_MARKER "%s.%s.%d", parent->ref, parent->workflow,
							   parent->stage, child_no);
	Start start = {{parent->tenant, definition->workflow, ref},
				   definition,
				   input,
				   parent->started_by,
				   .again = true};
	bool is_new;

	RequirePayloadFits(input, "the input of a child");
	if (strlen(ref) > MAX_NAME_BYTES)
		ereport(ERROR, errcode(PT413_TOO_LARGE),
				errmsg("a child's ref would pass %d bytes", MAX_NAME_BYTES));

	WorkItem *child = FindOrCreateItem(&start, &is_new);

	if (!is_new)
		ereport(ERROR, errcode(PT409_CONFLICT),
				errmsg("another live item has the ref \"%s\"", ref));
	child->parent = parent->id;
	child->child_no = child_no;
	child->amenders = parent->amenders;
	if (IsPinned(parent) || (parent->flags & APPROVED_ABOVE))
		child->flags |= APPROVED_ABOVE;
	/* Only a migration enters a stage during a pause. */
	if (IsPaused(parent))
	{
		SetPause(child, parent->paused_by, parent->pause_note);
		child->flags |= PAUSED_BY_PARENT;
	}
	InsertRow(TABLE_CHILDREN,
			  &(ChildRow){.parent = parent->id, .child_no = child_no, .child = child->id});
	parent->open_children++;
	BeginRun(child);
}

/* Needs no lock: an UPDATE of the row waits for the parent, and then finds the children. */
static void
RequireRowUnchanged(WorkItem *parent)
{
	const Watch *watch = WatchToConfirm(parent);
	Jsonb *values = watch != NULL ? ReadWatchedRow(watch, AddressOf(parent), "") : NULL;

	if (watch != NULL && (values == NULL || WouldAmend(parent, values)))
		ereport(ERROR, errcode(PT412_CHANGED),
				errmsg("the watched row is missing, or is not what was approved"),
				errdetail("wf_amend with the row's values asks for approval again."));
}

static void
StartBrood(void *argument)
{
	const Brood *brood = argument;
	WorkItem *parent = brood->parent;
	const Definition *definition = RequireDefinition(StageOf(parent)->workflow, LATEST_VERSION);
	int count = SizeOf(brood->elements);

	RequireRowUnchanged(parent);

	Scratch scratch = BeginScratch();

	for (int i = 0; i < count; i++, ResetScratch(scratch))
	{
		Jsonb *input = JsonOf(ElementOf(brood->elements, i));

		if (!KeepsEarlierChild(parent, i + 1, input))
			StartChild(parent, definition, i + 1, input);
	}
	EndScratch(scratch);
	DeleteRows(TABLE_CHILDREN,
			   Bound(ScanLinks(parent->id), BTGreaterStrategyNumber, Int32GetDatum(count)));
}

static int
GenerationOf(const WorkItem *item)
{
	int generation = 0;
	bool by_this_call;

	for (int64 id = item->parent; id != 0; generation++)
	{
		const WorkItem *ancestor = HeldItem(id, &by_this_call);

		if (ancestor == NULL)
			ancestor = ReadItem(id);
		id = ancestor != NULL ? ancestor->parent : 0;
	}
	return generation;
}

/* Returns what kept them from starting, or NULL. Either all start or none. */
const char *
StartChildren(WorkItem *parent)
{
	const Path *each = StageOf(parent)->each;
	char *problem;
	Brood brood = {parent, JsonValue(QueryPath(each, ContextOf(parent), &problem))};
	int32 flags = parent->flags;

	if (problem != NULL)
		return psprintf("%s gives no elements: %s", each->text, problem);
	/* A path to one value is a path to the array; one with a wildcard or a filter, to its elements.
	 */
	if (!each->has_wildcard && !each->swallows_errors && SizeOf(brood.elements) == 1 &&
		(!each->is_lax || IsArray(ElementOf(brood.elements, 0)) ||
		 ElementOf(brood.elements, 0).type == jbvNull))
		brood.elements = ElementOf(brood.elements, 0);
	if (!IsArray(brood.elements))
		return psprintf("%s is not an array", each->text);
	if (SizeOf(brood.elements) > MAX_CHILDREN)
		return psprintf("%s gives more than %d children (PT413)", each->text, MAX_CHILDREN);
	if (SizeOf(brood.elements) > 0 && GenerationOf(parent) >= MAX_GENERATIONS)
		return psprintf("children would be more than %d levels deep (PT413)", MAX_GENERATIONS);

	ErrorData *error = Attempt(StartBrood, &brood);

	RethrowUnlessAbsorbable(error);
	if (error != NULL)
	{
		parent->flags = flags;
		parent->open_children = 0;
		return psprintf("its children could not be started: %s", DescribeError(error));
	}
	parent->flags |= HAS_CHILDREN;
	return NULL;
}

/* Returns whether the parent now has an outcome. */
bool
JoinChildren(WorkItem *parent)
{
	if (parent->open_children > 0)
		return false;

	RowScan *scan = ScanLinks(parent->id);
	JsonbValue *summaries = palloc(MAX_CHILDREN * sizeof(JsonbValue));
	int count = 0;
	int failures = 0;
	int64 bytes = 0;

	for (ChildRow link; bytes <= MAX_CONTEXT_BYTES && count < MAX_CHILDREN && NextRow(scan, &link);)
	{
		summaries[count] = JsonValue(Fetched(link.summary));
		bytes += link.summary != 0 ? summaries[count].val.binary.len : 0;
		failures += !Succeeded(&link);
		count++;
	}
	EndScan(scan);

	Jsonb *result = ArrayOf(summaries, count);
	const char *outcome = failures == 0 ? "done" : "failed";

	pfree(summaries);
	if (!ResultFits(parent, parent->stage, result))
	{
		Stall(parent, CAUSE_JOIN, "the results of its children do not fit its context (PT413)");
		return false;
	}
	LOG_EVENT(parent, result, failures == 0 ? EVENT_COMPLETED : EVENT_FAILED, .outcome = outcome);
	RecordOutcome(parent, CAUSE_JOIN, outcome, result);
	if (failures > 0)
		parent->reason = psprintf("%d of %d children did not complete", failures, count);
	return true;
}

static void
EndDisowned(WorkItem *child, void *unused)
{
	Advance(child);
}

/* Once the parent has an outcome that they did not give it. */
void
EndLiveChildren(WorkItem *parent)
{
	if (parent->open_children == 0)
		return;
	DisownChildren(parent);
	ForEachLiveChild(parent, EndDisowned, NULL);

	RowScan *scan = ScanLinks(parent->id);

	for (ChildRow link; NextRow(scan, &link);)
		if (link.summary == 0)
			DeleteRow(TABLE_CHILDREN, &link);
	EndScan(scan);
	parent->open_children = 0;
}

void
ForgetChildren(WorkItem *parent)
{
	if (parent->flags & HAS_CHILDREN)
		DeleteRows(TABLE_CHILDREN, ScanLinks(parent->id));
	parent->flags &= ~(HAS_CHILDREN | RETRY_WOULD_REPEAT);
}

void
SummariseForParent(WorkItem *child)
{
	if (child->parent != 0 && (child->flags & DISOWNED) == 0)
		child->summary = JSON_OBJECT(
			{"ref", JsonText(child->ref)}, {"state", JsonText(NameOf(StateOf(child)))},
			{"outcome", JsonText(child->outcome)}, {"results", JsonValue(ResultsOf(child))});
}

/* Updates the parent's row, so that two children ending at once cannot both miss the other. */
void
ReportToParent(WorkItem *child)
{
	if (child->summary == NULL)
		return;

	bool by_this_call;
	WorkItem *parent = HeldItem(child->parent, &by_this_call);
	bool is_starting_children = parent != NULL && by_this_call;
	ChildRow link;

	if (!is_starting_children)
		parent = LockItem(ReadItem(child->parent), LOCK_WAIT);
	if (parent == NULL || !FindLink(parent->id, child->child_no, &link))
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED), errmsg("a child has lost its parent"));
	link.summary = JsonbPGetDatum(child->summary);
	UpdateRow(TABLE_CHILDREN, &link);
	parent->open_children--;
	NoteChildsActs(parent, child);
	if (is_starting_children)
		return;
	Stay(parent, CAUSE_JOIN);
	parent->progress_at = parent->now;
	AdvanceAndSave(parent);
}
