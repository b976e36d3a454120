/* Reaching from a parent to its live children, and back. */
#include "engine/family.h"

#include "engine/record.h"
#include "engine/seals.h"
#include "util/scratch.h"

/* The parent must be locked with LOCK_FAMILY, unless its children are disowned. */
void
ForEachLiveChild(WorkItem *parent, ChildWork work, void *argument)
{
	if (parent->open_children == 0)
		return;

	RowScan *scan = ScanOfItem(TABLE_CHILDREN, PRIMARY_KEY, parent->id);
	Scratch scratch = BeginScratch();

	for (ChildRow link; NextRow(scan, &link); ResetScratch(scratch))
	{
		WorkItem *child = link.summary == 0 ? ReadItem(link.child) : NULL;

		if (!OnlyReading())
			child = LockItem(child, LOCK_FAMILY);
		if (child == NULL)
			continue;
		if (!IsEnding(child->state))
			work(child, argument);
		SaveItem(child);
	}
	EndScratch(scratch);
	EndScan(scan);
}

static void
Disown(WorkItem *child, void *parent)
{
	if (child->flags & DISOWNED)
		return;
	RecordCancel(child, NULL,
				 psprintf("its parent \"%s\" no longer waits for it", ((WorkItem *) parent)->ref));
	child->flags |= DISOWNED;
	NoteChildsActs(parent, child);
}

/* Only records that they are to end, which keeps workers and approvers off them. */
void
DisownChildren(WorkItem *parent)
{
	ForEachLiveChild(parent, Disown, parent);
}

static void
RefuseOpenEffect(WorkItem *item, void *cause)
{
	if (StateOf(item) == REQUESTED || StateOf(item) == UNCERTAIN)
		Refuse(
			PT409_CONFLICT,
			psprintf("cannot %s an item while an effect is unsettled",
					 CauseNames[*(Cause *) cause]),
			"Wait for its worker, or settle it with wf_reconcile; wf_pause stops further attempts.",
			"Effect %s of \"%s\", at stage \"%s\", may have happened.", EffectKeyOf(item),
			item->ref, item->stage);
	ForEachLiveChild(item, RefuseOpenEffect, cause);
}

void
RefuseIfEffectOpen(WorkItem *item, Cause cause)
{
	RefuseOpenEffect(item, &cause);
}

/* NULL unless it has a parent, and that is paused. */
const WorkItem *
PausedParentOf(const WorkItem *item)
{
	const WorkItem *parent = item->parent != 0 ? ReadItem(item->parent) : NULL;

	return parent != NULL && IsPaused(parent) ? parent : NULL;
}

List *
LiveChildRefs(const WorkItem *parent, int limit)
{
	RowScan *scan = ScanOfItem(TABLE_CHILDREN, PRIMARY_KEY, parent->id);
	List *refs = NIL;
	RunRow run;

	for (ChildRow link; list_length(refs) < limit && NextRow(scan, &link);)
		if (link.summary == 0 && FirstRow(ScanOfItem(TABLE_RUNS, PRIMARY_KEY, link.child), &run))
			refs = lappend(refs, (char *) run.ref);
	EndScan(scan);
	return refs;
}
