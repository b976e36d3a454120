/* Doing what is due, item by item, so that no bad or locked item holds up the others. */
#include "engine/sweeps.h"

#include "access/xlog.h"

#include "engine/agenda.h"
#include "engine/controller.h"
#include "engine/leases.h"
#include "engine/notices.h"
#include "stages/gate.h"
#include "util/scratch.h"

/* Items share a subtransaction, since each costs a transaction id; a failure parts them again. */
#define BATCH_SIZE 256

typedef struct Pass
{
	Sweep sweep;
	bool (*wants)(const Sweep *sweep, WorkItem *unlocked);
	bool (*step)(const Sweep *sweep, WorkItem *locked); /* saves or releases it */
	int done;
} Pass;

typedef struct Batch
{
	const Pass *pass;
	WorkItem **items;
	int count;
	bool reread;
	int done;
} Batch;

static bool
IsOutOfTime(const Sweep *sweep)
{
	return sweep->stop_at != DT_NOEND && GetCurrentTimestamp() >= sweep->stop_at;
}

static void
RunBatch(void *argument)
{
	Batch *batch = argument;
	Scratch scratch = BeginScratch();

	batch->done = 0;
	for (int i = 0; i < batch->count; i++, ResetScratch(scratch))
	{
		WorkItem *copy = palloc(sizeof(WorkItem));

		*copy = *batch->items[i];

		WorkItem *item =
			LockItem(batch->reread ? ReadItem(copy->id) : copy, LOCK_SKIP | LOCK_WITH_PARENT);

		if (item != NULL && batch->pass->step(&batch->pass->sweep, item))
			batch->done++;
		if (batch->done > 0 && IsOutOfTime(&batch->pass->sweep))
			break;
	}
	EndScratch(scratch);
}

static int
SweepBatch(Batch batch)
{
	ErrorData *error = Attempt(RunBatch, &batch);
	int done = 0;

	RethrowUnlessAbsorbable(error);
	if (error == NULL)
		return batch.done;
	if (batch.count == 1)
		ereport(WARNING, errcode(error->sqlerrcode),
				errmsg("the sweep passed over an item that failed"),
				errdetail("Item \"%s\" of \"%s\": %s", batch.items[0]->ref,
						  batch.items[0]->workflow, DescribeError(error)),
				errhint("The item is unchanged, and the next sweep will try it again."));
	for (int i = 0; batch.count > 1 && i < batch.count; i++)
		done += SweepBatch((Batch){batch.pass, &batch.items[i], 1, .reread = true});
	return done;
}

static bool
InScope(const Sweep *sweep, const WorkItem *item)
{
	return (DutiesIn(sweep->scope, item->tenant) & sweep->duties) != 0;
}

static void
SweepLanes(Pass *pass, AgendaCursor cursor)
{
	if (RecoveryInProgress())
		return;

	Scratch scratch = BeginScratch();

	for (bool more = true; more && pass->done < pass->sweep.limit; ResetScratch(scratch))
	{
		WorkItem *items[BATCH_SIZE];
		int wanted = Min(BATCH_SIZE, pass->sweep.limit - pass->done);
		int count = 0;

		for (int seen = 0; more && count < wanted && seen < BATCH_SIZE; seen++)
		{
			WorkItem *item = NextOnAgenda(&cursor);

			more = item != NULL;
			if (more && InScope(&pass->sweep, item) &&
				(pass->wants == NULL || pass->wants(&pass->sweep, item)))
				items[count++] = item;
		}
		if (count > 0)
			pass->done += SweepBatch((Batch){pass, items, count});
		if (pass->done > 0 && IsOutOfTime(&pass->sweep))
			break;
	}
	EndScratch(scratch);
	CloseAgenda(&cursor);
}

static bool
MoveOwed(const Sweep *sweep, WorkItem *item)
{
	if (HasLapsed(item))
		RecordLapse(item, LEASE_LAPSED);
	AdvanceAndSave(item);
	return item->is_changed;
}

int
SweepOwed(Sweep sweep)
{
	Pass pass = {sweep, .step = MoveOwed};

	SweepLanes(&pass, OpenAgenda(LANE_OWED, Now()));
	return pass.done;
}

static bool
MeetDeadline(const Sweep *sweep, WorkItem *item)
{
	if (IsOverdue(item))
		Advance(item);
	else if (StateOf(item) == WAITING && !IsPaused(item))
		NudgeApprovers(item);
	SaveMoved(item);
	return item->is_changed;
}

int
SweepDeadlines(Sweep sweep)
{
	Pass pass = {sweep, .step = MeetDeadline};
	TimestampTz now = Now();

	SweepLanes(&pass, OpenAgenda(LANE_GATES, now));
	SweepLanes(&pass, OpenAgenda(LANE_TIMERS, now));
	SweepLanes(&pass, OpenAgenda(LANE_REMINDERS, now));
	return pass.done;
}

static bool
IsOrphan(const Sweep *sweep, WorkItem *item)
{
	TimestampTz now = Now();
	bool is_timed = LaneKindOf(item) == LANE_GATES || LaneKindOf(item) == LANE_TIMERS;
	bool is_pending =
		(LaneKindOf(item) == LANE_OWED || LaneKindOf(item) == LANE_READY) && item->due > now;

	return !IsEnding(item->state) && !is_timed && !is_pending &&
		   item->progress_at <= now - sweep->older_than;
}

static const LaneKind OrphanLanes[] = {LANE_IDLE, LANE_READY, LANE_OWED, LANE_REMINDERS};

/* Goes only as far as an orphan can be, so that younger and alerted items are not even read. */
static AgendaCursor
OpenOrphans(const Sweep *sweep, LaneKind kind, bool with_alerted)
{
	TimestampTz now = Now();
	TimestampTz cutoff = now - sweep->older_than;
	AgendaCursor cursor = OpenAgenda(kind, now);

	if (kind == LANE_READY)
		cursor.due_by = Min(now, cutoff + MAX_BACKOFF);
	else if (kind != LANE_OWED)
	{
		cursor.due_by = kind == LANE_IDLE ? cutoff : DT_NOEND;
		if (!with_alerted)
			cursor.last_number = kind == LANE_IDLE ? 0 : DayNumber(cutoff);
	}
	return cursor;
}

void
ForEachOrphan(Sweep sweep, OrphanWork work, void *argument)
{
	for (size_t i = 0; i < lengthof(OrphanLanes); i++)
	{
		AgendaCursor cursor = OpenOrphans(&sweep, OrphanLanes[i], true);
		Scratch scratch = BeginScratch();

		for (WorkItem *item; (item = NextOnAgenda(&cursor)) != NULL; ResetScratch(scratch))
			if (InScope(&sweep, item) && IsOrphan(&sweep, item))
				work(Examine(item), argument);
		EndScratch(scratch);
	}
}

static bool
NeedsAlert(const Sweep *sweep, WorkItem *item)
{
	return (item->flags & ALERTED) == 0 && IsOrphan(sweep, item);
}

static bool
Alert(const Sweep *sweep, WorkItem *item)
{
	if (NeedsAlert(sweep, item))
	{
		item->flags |= ALERTED;
		LOG_EVENT(item, NULL, EVENT_ALERTED, .note = NameOf(SituationOf(item)));
		WriteNotice(item, "orphan", StateOf(item) == WAITING ? item->approvers : NIL);
	}
	SaveItem(item);
	return item->is_changed;
}

int
SweepOrphans(Sweep sweep)
{
	Pass pass = {sweep, NeedsAlert, Alert};

	for (size_t i = 0; i < lengthof(OrphanLanes); i++)
		SweepLanes(&pass, OpenOrphans(&sweep, OrphanLanes[i], false));
	return pass.done;
}

/* Notices stay until they are taken. */
static bool
Forget(const Sweep *sweep, WorkItem *item)
{
	Transition(item, CAUSE_PURGE, NOT_STARTED);
	DeleteRows(TABLE_HISTORY, ScanOfItem(TABLE_HISTORY, PRIMARY_KEY, item->id));
	if (item->flags & WAS_SIGNALLED)
		DeleteRows(TABLE_SIGNALS, ScanOfItem(TABLE_SIGNALS, PRIMARY_KEY, item->id));
	DeleteRow(TABLE_RUNS, RunOf(item));
	DeleteRow(TABLE_ITEMS, item);
	ReleaseItem(item);
	return true;
}

int
SweepEnded(Sweep sweep)
{
	Pass pass = {sweep, .step = Forget};

	SweepLanes(&pass, OpenAgenda(LANE_ENDED, Now() - sweep.older_than));
	return pass.done;
}
