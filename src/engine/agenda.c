/* The one index that says what is owed to whom, and when: (lane, due). */
#include "engine/agenda.h"

#include "engine/route.h"
#include "stages/gate.h"
#include "util/names.h"

char *
LaneOf(Lane letter, const char *name)
{
	size_t length = strlen(name);
	char *lane = palloc(length + 2);

	lane[0] = (char) letter;
	memcpy(lane + 1, name, length + 1);
	return lane;
}

/* Sorts by time, so that looking for old orphans can pass over the lanes of recent days. */
char *
DayName(TimestampTz time)
{
	return psprintf("%07d", (int) ((time - MIN_TIMESTAMP) / USECS_PER_DAY));
}

static void
Plan(WorkItem *item, Lane letter, const char *name, TimestampTz due)
{
	item->lane = LaneOf(letter, name);
	item->due = due;
}

static void
PlanGate(WorkItem *item)
{
	TimestampTz nudge = NextNudge(item);

	if (IsPlainGate(item))
		Plan(item, LANE_GATES, item->tenant, item->deadline);
	else if (item->deadline != NO_TIME)
		Plan(item, LANE_TIMERS, "", Min(item->deadline, nudge));
	else if (nudge != DT_NOEND)
		Plan(item, LANE_REMINDERS,
			 item->flags & ALERTED ? ALERTED_NAME : DayName(item->progress_at), nudge);
}

void
PlanAgenda(WorkItem *item)
{
	const Stage *stage = StageOf(item);
	Situation state = StateOf(item);
	TimestampTz ready_at = item->deadline != NO_TIME ? item->deadline : item->progress_at;

	Plan(item, IsEnding(state) ? LANE_ENDED : LANE_IDLE, item->flags & ALERTED ? ALERTED_NAME : "",
		 item->since);
	/* A lapsed effect needs its notice whether or not the item is paused. */
	if (IsPaused(item) && state != REQUESTED)
		return;
	if (state == READY || (state == UNCERTAIN && WorkerRecovers(item)))
		Plan(item, stage->function != NULL ? LANE_OWED : LANE_READY, stage->folded_queue, ready_at);
	else if (state == RUNNING || state == REQUESTED)
		Plan(item, LANE_OWED, stage->folded_queue, item->deadline);
	else if (state == DECIDED)
	{
		item->next_work = ForeseeWork(item);
		Plan(item, LANE_OWED, item->next_work != NULL ? item->next_work->folded_queue : "",
			 ready_at);
	}
	else if (state == WAITING)
		PlanGate(item);
	else if (state == SLEEPING && item->deadline != NO_TIME)
		Plan(item, LANE_TIMERS, "", item->deadline);
	else if (state == SLEEPING && stage->type == STAGE_CHILDREN && item->open_children == 0)
		Plan(item, LANE_OWED, "", ready_at);
}

RowScan *
ScanLane(const char *lane)
{
	return EqualText(BeginScan(TABLE_ITEMS, SECOND_INDEX, 0), lane);
}

RowScan *
ScanLiveItems(int options)
{
	return Bound(BeginScan(TABLE_ITEMS, SECOND_INDEX, options), BTLessStrategyNumber,
				 CStringGetTextDatum(LaneOf(LANE_ENDED, "")));
}

AgendaCursor
OpenAgenda(Lane letter, TimestampTz due_by)
{
	return (AgendaCursor){.letter = letter, .due_by = due_by, .memory = CurrentMemoryContext};
}

/* One descent of the index finds the next name, however many items the last one has. */
static const char *
NextLane(const AgendaCursor *cursor)
{
	Lane letter = cursor->letter;
	WorkItem first;

	if (cursor->lane == NULL)
		return LaneOf(letter, "");
	if (letter == LANE_TIMERS || letter == LANE_ENDED || SameText(cursor->last_name, ""))
		return NULL;

	RowScan *scan = BeginScan(TABLE_ITEMS, SECOND_INDEX, 0);

	Bound(scan, BTGreaterStrategyNumber, CStringGetTextDatum(cursor->lane));
	if (cursor->last_name != NULL)
		Bound(scan, BTLessEqualStrategyNumber,
			  CStringGetTextDatum(LaneOf(letter, cursor->last_name)));
	else
		Bound(scan, BTLessStrategyNumber, CStringGetTextDatum(LaneOf(letter + 1, "")));
	return FirstRow(scan, &first) ? first.lane : NULL;
}

/* The row is neither locked nor examined. After NULL the cursor must not be used again. */
WorkItem *
NextOnAgenda(AgendaCursor *cursor)
{
	WorkItem *item = palloc(sizeof(WorkItem));

	while (cursor->scan == NULL || !NextRow(cursor->scan, item))
	{
		MemoryContext caller = MemoryContextSwitchTo(cursor->memory);

		CloseAgenda(cursor);
		cursor->lane = NextLane(cursor);
		if (cursor->lane != NULL)
			cursor->scan = Bound(ScanLane(cursor->lane), BTLessEqualStrategyNumber,
								 TimestampTzGetDatum(cursor->due_by));
		MemoryContextSwitchTo(caller);
		if (cursor->lane == NULL)
			return NULL;
	}
	return item;
}

void
CloseAgenda(AgendaCursor *cursor)
{
	if (cursor->scan != NULL)
		EndScan(cursor->scan);
	cursor->scan = NULL;
}
