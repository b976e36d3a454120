/* What the rules need to know of an item's past at each stage, so that none reads its history. */
#pragma once

#include "engine/item.h"

/* The letters are a storage format. */
typedef enum Mark
{
	MARK_NONE = '-',
	MARK_SKIPPED = 's', /* a gate, when the item last came to it, or one put behind it */
	MARK_AHEAD = 'a',	/* a wait for a signal, which the item has since been put before */
} Mark;

extern Mark MarkOf(const WorkItem *item, const Stage *stage);
extern void SetMark(WorkItem *item, const Stage *stage, Mark mark);
extern void MarkWaitsAhead(WorkItem *item, int stage_no);
extern void CarryMarks(WorkItem *item, const Definition *from, int old_stage_no);
