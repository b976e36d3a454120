/* From when an item's record can no longer change. */
#include "engine/seals.h"

#include "engine/pins.h"

/* From here on the record cannot change, if it was approved. */
void
NoteActed(WorkItem *item)
{
	item->flags |= HAS_ACTED | (IsPinned(item) ? SEALED : 0);
}

/* What a child did counts as its parent's doing. */
void
NoteChildsActs(WorkItem *parent, const WorkItem *child)
{
	if (child->flags & HAS_ACTED)
		NoteActed(parent);
	parent->flags |= child->flags & HAS_CONFIRMED;
	if ((child->flags & HAS_CONFIRMED) && StateOf(child) != COMPLETED &&
		StateOf(child) != HANDED_OFF)
		parent->flags |= RETRY_WOULD_REPEAT;
}

/* For an item put at a stage: what lies between the approval and that stage has been done. */
void
SealIfActedBefore(WorkItem *item, const Stage *stage)
{
	if (!IsPinned(item))
		return;

	const bool *before = StagesBefore(item->definition, stage->no);
	const bool *before_pin = StagesBefore(item->definition, PinnedGate(item));

	for (int no = 0; no < item->definition->stage_count; no++)
		if (before[no] && !before_pin[no] && MayAct(&item->definition->stages[no]))
			NoteActed(item);
}
