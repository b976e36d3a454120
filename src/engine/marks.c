/* An item's marks: a letter for each stage, up to the last that has one. */
#include "engine/marks.h"

#include "engine/pins.h"

#define CountOf(marks) ((marks) != NULL ? (int) strlen(marks) : 0)

Mark
MarkOf(const WorkItem *item, const Stage *stage)
{
	bool is_kept = item->marks != NULL && stage->no < (int) strlen(item->marks);

	return is_kept ? (Mark) item->marks[stage->no] : MARK_NONE;
}

void
SetMark(WorkItem *item, const Stage *stage, Mark mark)
{
	if (MarkOf(item, stage) == mark)
		return;

	int count = Max(CountOf(item->marks), stage->no + 1);
	char *marks = memset(palloc(count + 1), MARK_NONE, count);

	if (item->marks != NULL)
		memcpy(marks, item->marks, CountOf(item->marks));
	marks[stage->no] = (char) mark;
	while (count > 0 && marks[count - 1] == MARK_NONE)
		count--;
	marks[count] = '\0';
	item->marks = count > 0 ? marks : NULL;
}

void
MarkWaitsAhead(WorkItem *item, int stage_no)
{
	const Definition *definition = item->definition;

	for (int no = 0; definition->has_signals && no < definition->stage_count; no++)
		if (definition->stages[no].signal != NULL && no != stage_no &&
			!StagesBefore(definition, stage_no)[no])
			SetMark(item, &definition->stages[no], MARK_AHEAD);
}

/* A gate that a migration puts behind the item was not gone round, and may have left no mark. */
static void
MarkGatesWaived(WorkItem *item, const Definition *from, int old_stage_no)
{
	const bool *before = StagesBefore(item->definition, item->stage_no);

	for (int no = 0; no < item->definition->stage_count; no++)
	{
		const Stage *gate = &item->definition->stages[no];

		if (!before[no] || gate->type != STAGE_GATE || DecisionAt(item, gate) != NULL)
			continue;

		const Stage *old = FindStage(from, gate->name);

		if (old == NULL || old->type != STAGE_GATE || !StagesBefore(from, old_stage_no)[old->no] ||
			!HasWayRound(from, old->no, old_stage_no))
			SetMark(item, gate, MARK_SKIPPED);
	}
}

/* For an item that has just been given another version, whose stages may have other numbers. */
void
CarryMarks(WorkItem *item, const Definition *from, int old_stage_no)
{
	const char *old = item->marks;
	int count = Min(CountOf(old), from->stage_count);

	item->marks = NULL;
	for (int no = 0; no < count; no++)
	{
		const Stage *same =
			old[no] != MARK_NONE ? FindStage(item->definition, from->stages[no].name) : NULL;

		if (same != NULL)
			SetMark(item, same, (Mark) old[no]);
	}
	MarkGatesWaived(item, from, old_stage_no);
}
