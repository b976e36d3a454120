/* wf_claim: leasing due work, oldest first. */
#include "api/rows.h"

#include "engine/agenda.h"
#include "engine/controller.h"
#include "engine/leases.h"
#include "store/definitions.h"
#include "util/names.h"
#include "util/scratch.h"

typedef struct Claim
{
	Call *call;
	const char *queue; /* folded */
	const char *worker;
	int64 lease;
	const char *workflow;
	bool takeover;
} Claim;

static void
EmitJob(const Call *call, WorkItem *item)
{
	EmitRow(call->fcinfo,
			CELLS(TextCell(TokenOf(item)), TextCell(item->tenant), TextCell(item->workflow),
				  TextCell(item->ref), TextCell(item->stage),
				  TextCell(item->flags & LOOKING_UP ? "lookup" : "run"),
				  VALUE(Int32GetDatum(item->attempt)), PointerCell(InputOf(item)),
				  PointerCell(ResultsOf(item)), PointerCell(Fetched(item->checkpoint)),
				  TextCell(EffectKeyOf(item)), TimeCell(item->deadline)));
}

static bool
IsOnQueue(const Claim *claim, const WorkItem *item)
{
	return (item->lane[0] == LANE_READY || item->lane[0] == LANE_OWED) &&
		   strcmp(item->lane + 1, claim->queue) == 0;
}

static bool
IsClaimable(const Claim *claim, const WorkItem *item)
{
	return (StateOf(item) == READY || (StateOf(item) == UNCERTAIN && WorkerRecovers(item))) &&
		   !IsPaused(item) && !IsBackingOff(item) &&
		   strcmp(StageOf(item)->folded_queue, claim->queue) == 0;
}

static void
Reclaim(const Claim *claim, WorkItem *item)
{
	if (HasLapsed(item))
		RecordLapse(item, LEASE_LAPSED);
	else if (claim->takeover && StateOf(item) == RUNNING)
		RecordLapse(item, "the lease was taken over");
	else if (claim->takeover && StateOf(item) == REQUESTED)
		RefuseState(item, "take over");
}

/* Whatever the item is owed first is done in the same write as the lease. */
static bool
TryLease(const Claim *claim, WorkItem *found)
{
	WorkItem *item = IsOnQueue(claim, found) ? LockItem(found, LOCK_SKIP) : NULL;
	bool is_leased = false;

	if (item == NULL)
		return false;
	if (IsOnQueue(claim, item))
	{
		Reclaim(claim, item);
		Advance(item);
		is_leased = IsClaimable(claim, item) &&
					(StageOf(item)->type != STAGE_EFFECT || ConfirmRecord(item));
	}
	if (is_leased)
	{
		GrantLease(item, claim->worker, claim->lease);
		EmitJob(claim->call, item);
	}
	else if (item->is_changed)
		Advance(item);
	SaveMoved(item);
	return is_leased;
}

typedef struct Head
{
	RowScan *scan;
	WorkItem item;
	bool is_read;
	bool is_empty;
	MemoryContext memory;
} Head;

static WorkItem *
Peek(Head *head)
{
	if (!head->is_read && !head->is_empty)
	{
		MemoryContext caller = MemoryContextSwitchTo(head->memory);

		MemoryContextReset(head->memory);
		head->is_empty = !NextRow(head->scan, &head->item);
		head->is_read = true;
		MemoryContextSwitchTo(caller);
	}
	return head->is_empty ? NULL : &head->item;
}

static void
OpenHead(Head *head, Lane letter, const Claim *claim, TimestampTz now)
{
	head->scan = Bound(ScanLane(LaneOf(letter, claim->queue)), BTLessEqualStrategyNumber,
					   TimestampTzGetDatum(now));
	head->is_read = head->is_empty = false;
	head->memory =
		AllocSetContextCreate(CurrentMemoryContext, "wfresume claim", ALLOCSET_DEFAULT_SIZES);
}

static void
CloseHead(Head *head)
{
	EndScan(head->scan);
	MemoryContextDelete(head->memory);
}

static void
ClaimOldest(const Claim *claim, int wanted)
{
	TimestampTz now = Now();
	Head ready;
	Head owed;

	OpenHead(&ready, LANE_READY, claim, now);
	OpenHead(&owed, LANE_OWED, claim, now);

	Scratch scratch = BeginScratch();

	for (; wanted > 0 && (Peek(&ready) != NULL || Peek(&owed) != NULL); ResetScratch(scratch))
	{
		Head *head = Peek(&owed) == NULL || (Peek(&ready) != NULL && ready.item.due < owed.item.due)
						 ? &ready
						 : &owed;
		WorkItem *item = &head->item;

		head->is_read = false;
		if (Covers(claim->call, item->tenant) &&
			(claim->workflow == NULL || strcmp(item->workflow, claim->workflow) == 0) &&
			TryLease(claim, item))
			wanted--;
	}
	EndScratch(scratch);
	CloseHead(&ready);
	CloseHead(&owed);
}

ENTRY_POINT(wf_claim)
{
	Claim claim = {call,
				   Fold(RequiredName(call, 0)),
				   RequiredName(call, 1),
				   IsGiven(call, 3) ? RequiredDuration(call, 3, 1) : 0,
				   OptionalKey(call, 4),
				   RequiredBool(call, 6)};
	int wanted = RequiredCount(call, 2);

	if (claim.takeover && !IsGiven(call, 5))
		RefuseArgument(call, 6, "takes one named task", "Pass workflow and ref too.");
	BeginRows(call->fcinfo);
	if (IsGiven(call, 5))
	{
		TryLease(&claim, ReadAddressed(call, AddressArgument(call, 4)));
		return 0;
	}
	if (claim.workflow != NULL)
		RequireDefinition(claim.workflow, LATEST_VERSION);
	WarnIfTenantNotHeld(call);
	ClaimOldest(&claim, wanted);
	return 0;
}
