/* The periodic jobs, and the outbox. */
#include "api/rows.h"

#include "executor/spi.h"
#include "utils/snapmgr.h"

#include "engine/advice.h"
#include "engine/sweeps.h"
#include "util/duration.h"
#include "util/scratch.h"

#define MAINTENANCE_BATCH 500

static Sweep
SweepFor(const Call *call, int limit, int64 older_than)
{
	return (Sweep){call->scope, call->rule->duties, limit, older_than,
				   PartOfStatementTimeout(SWEEP_SHARE)};
}

ENTRY_POINT(wf_tick)
{
	return Int32GetDatum(SweepOwed(SweepFor(call, RequiredCount(call, 0), 0)));
}

ENTRY_POINT(wf_expire)
{
	return Int32GetDatum(SweepDeadlines(SweepFor(call, RequiredCount(call, 0), 0)));
}

ENTRY_POINT(wf_alert_orphans)
{
	return Int32GetDatum(SweepOrphans(SweepFor(call, PG_INT32_MAX, RequiredDuration(call, 0, 0))));
}

ENTRY_POINT(wf_purge)
{
	return Int32GetDatum(
		SweepEnded(SweepFor(call, RequiredCount(call, 1), RequiredDuration(call, 0, 0))));
}

static void
EmitOrphan(WorkItem *item, void *fcinfo)
{
	EmitRow(fcinfo, CELLS(TextCell(item->tenant), TextCell(item->workflow), TextCell(item->ref),
						  TextCell(item->stage), TextCell(NameOf(StateOf(item))),
						  TimeCell(item->progress_at), TextCell(MessageFor(item)),
						  TextCell(NextCallFor(item)), TextCell(NameOf(SituationOf(item)))));
}

ENTRY_POINT(wf_orphans)
{
	BeginRows(call->fcinfo);
	ForEachOrphan(SweepFor(call, 0, RequiredDuration(call, 0, 0)), EmitOrphan, call->fcinfo);
	return 0;
}

static int (*const MaintenanceSweeps[])(Sweep) = {SweepDeadlines, SweepOwed, SweepOrphans};

typedef struct Maintenance
{
	TimestampTz began;
	size_t turn;
} Maintenance;

/* Returns whether the sweep whose turn it is may have more to do. */
static Datum
MaintainOneBatch(Call *call)
{
	const Maintenance *maintenance = call->fcinfo->flinfo->fn_extra;
	Sweep sweep = SweepFor(call, MAINTENANCE_BATCH, RequiredDuration(call, 1, 0));

	sweep.stop_at = Min(sweep.stop_at, maintenance->began + RequiredDuration(call, 0, 1));
	return BoolGetDatum(MaintenanceSweeps[maintenance->turn](sweep) == MAINTENANCE_BATCH &&
						GetCurrentTimestamp() < sweep.stop_at);
}

SQL_FUNCTION(wf_maintain);

/* Inside a transaction block it cannot commit, and does the same work without. */
Datum
wf_maintain(PG_FUNCTION_ARGS)
{
	bool commits = fcinfo->context != NULL && IsA(fcinfo->context, CallContext) &&
				   !((CallContext *) fcinfo->context)->atomic;
	Maintenance maintenance = {GetCurrentTimestamp()};
	bool is_done[lengthof(MaintenanceSweeps)] = {0};

	fcinfo->flinfo->fn_extra = &maintenance;
	SPI_connect_ext(commits ? SPI_OPT_NONATOMIC : 0);

	Scratch scratch = BeginScratch();

	for (size_t left = lengthof(is_done); left > 0;
		 maintenance.turn = (maintenance.turn + 1) % lengthof(is_done))
	{
		if (is_done[maintenance.turn])
			continue;
		PushActiveSnapshot(GetTransactionSnapshot());
		is_done[maintenance.turn] =
			!DatumGetBool(RunCall(RuleNamed("wf_maintain"), fcinfo, MaintainOneBatch));
		left -= is_done[maintenance.turn];
		PopActiveSnapshot();
		if (commits)
			SPI_commit();
		ResetScratch(scratch);
	}
	EndScratch(scratch);
	SPI_finish();
	fcinfo->flinfo->fn_extra = NULL;
	PG_RETURN_VOID();
}

ENTRY_POINT(wf_take_notices)
{
	int wanted = RequiredCount(call, 0);
	RowScan *scan = BeginScan(TABLE_NOTICES, PRIMARY_KEY, 0);

	BeginRows(call->fcinfo);
	WarnIfTenantNotHeld(call);

	Scratch scratch = BeginScratch();

	for (NoticeRow notice; wanted > 0 && NextRow(scan, &notice); ResetScratch(scratch))
	{
		if (!Covers(call, notice.tenant) ||
			LockRow(TABLE_NOTICES, &notice, LockTupleExclusive, false) != ROW_LOCKED)
			continue;
		DeleteRow(TABLE_NOTICES, &notice);
		EmitRow(call->fcinfo,
				CELLS(TextCell(notice.kind), TextCell(notice.tenant), TextCell(notice.workflow),
					  TextCell(notice.ref), TextCell(notice.stage), NamesCell(notice.recipients),
					  TextCell(notice.token), TimeCell(notice.at)));
		wanted--;
	}
	EndScratch(scratch);
	EndScan(scan);
	return 0;
}
