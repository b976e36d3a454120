/* The one index that says what is owed to whom, and when: (lane, due). */
#include "engine/agenda.h"

#include "common/string.h"
#include "mb/pg_wchar.h"

#include "engine/route.h"
#include "stages/gate.h"

/*
 * FNV-1a, since PostgreSQL's own hashes differ between machines and a dump must not. The empty name
 * is 0. Two names may share a number, so whoever leases or shows an item still compares the name.
 */
int64
QueueNumber(const char *folded)
{
	uint64 hash = UINT64CONST(0xcbf29ce484222325);

	for (const char *c = folded; *c != '\0'; c++)
		hash = (hash ^ (unsigned char) *c) * UINT64CONST(0x100000001b3);
	return *folded != '\0' ? (int64) (hash & LAST_LANE_NUMBER) : 0;
}

/* Of its UTF-8, like a queue's, because a restore may change the encoding. */
int64
TenantNumber(const char *tenant)
{
	return QueueNumber(pg_is_ascii(tenant) || GetDatabaseEncoding() == PG_SQL_ASCII
						   ? tenant
						   : pg_server_to_any(tenant, (int) strlen(tenant), PG_UTF8));
}

/* The Julian day, so that looking for old orphans can pass over the lanes of recent days. */
int64
DayNumber(TimestampTz time)
{
	return Max(time - MIN_TIMESTAMP, 0) / USECS_PER_DAY;
}

static void
Plan(WorkItem *item, LaneKind kind, int64 number, TimestampTz due)
{
	item->lane = LaneOf(kind, number);
	item->due = due;
}

static void
PlanGate(WorkItem *item)
{
	TimestampTz nudge = NextNudge(item);

	if (IsPlainGate(item))
		Plan(item, LANE_GATES, TenantNumber(item->tenant), item->deadline);
	else if (item->deadline != NO_TIME)
		Plan(item, LANE_TIMERS, 0, Min(item->deadline, nudge));
	else if (nudge != DT_NOEND)
		Plan(item, LANE_REMINDERS,
			 item->flags & ALERTED ? ALERTED_NUMBER : DayNumber(item->progress_at), nudge);
}

void
PlanAgenda(WorkItem *item)
{
	const Stage *stage = StageOf(item);
	Situation state = StateOf(item);
	TimestampTz ready_at = item->deadline != NO_TIME ? item->deadline : item->progress_at;

	Plan(item, IsEnding(state) ? LANE_ENDED : LANE_IDLE, item->flags & ALERTED ? ALERTED_NUMBER : 0,
		 item->since);
	/* A lapsed effect needs its notice whether or not the item is paused. */
	if (IsPaused(item) && state != REQUESTED)
		return;
	if (state == READY || (state == UNCERTAIN && WorkerRecovers(item)))
		Plan(item, stage->function != NULL ? LANE_OWED : LANE_READY,
			 QueueNumber(stage->folded_queue), ready_at);
	else if (state == RUNNING || state == REQUESTED)
		Plan(item, LANE_OWED, QueueNumber(stage->folded_queue), item->deadline);
	else if (state == DECIDED)
	{
		item->next_work = ForeseeWork(item);
		Plan(item, LANE_OWED,
			 item->next_work != NULL ? QueueNumber(item->next_work->folded_queue) : 0, ready_at);
	}
	else if (state == WAITING)
		PlanGate(item);
	else if (state == SLEEPING && item->deadline != NO_TIME)
		Plan(item, LANE_TIMERS, 0, item->deadline);
	else if (state == SLEEPING && stage->type == STAGE_CHILDREN && item->open_children == 0)
		Plan(item, LANE_OWED, 0, ready_at);
}

RowScan *
ScanLane(int64 lane)
{
	return Equal(BeginScan(TABLE_ITEMS, SECOND_INDEX, 0), Int64GetDatum(lane));
}

RowScan *
ScanLiveItems(int options)
{
	return Bound(BeginScan(TABLE_ITEMS, SECOND_INDEX, options), BTLessStrategyNumber,
				 Int64GetDatum(LaneOf(LANE_ENDED, 0)));
}

AgendaCursor
OpenAgenda(LaneKind kind, TimestampTz due_by)
{
	return (AgendaCursor){.kind = kind,
						  .due_by = due_by,
						  .last_number =
							  kind == LANE_TIMERS || kind == LANE_ENDED ? 0 : LAST_LANE_NUMBER,
						  .memory = CurrentMemoryContext};
}

/* One descent of the index finds the next lane, however many items the last one has. 0 if none. */
static int64
NextLane(const AgendaCursor *cursor)
{
	int64 last = LaneOf(cursor->kind, cursor->last_number);
	WorkItem first;

	if (cursor->lane == 0)
		return LaneOf(cursor->kind, 0);
	if (cursor->lane == last)
		return 0;

	RowScan *scan = BeginScan(TABLE_ITEMS, SECOND_INDEX, 0);

	Bound(scan, BTGreaterStrategyNumber, Int64GetDatum(cursor->lane));
	Bound(scan, BTLessEqualStrategyNumber, Int64GetDatum(last));
	return FirstRow(scan, &first) ? first.lane : 0;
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
		if (cursor->lane != 0)
			cursor->scan = Bound(ScanLane(cursor->lane), BTLessEqualStrategyNumber,
								 TimestampTzGetDatum(cursor->due_by));
		MemoryContextSwitchTo(caller);
		if (cursor->lane == 0)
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
