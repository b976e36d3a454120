/* wf_claim: leasing due work, oldest first. */
#include "api/rows.h"

#include "engine/controller.h"
#include "engine/heads.h"
#include "engine/leases.h"
#include "store/definitions.h"
#include "util/names.h"
#include "util/scratch.h"

typedef struct Claim
{
	Call *call;
	const char *queue; /* folded */
	int64 queue_number;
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
	return item->lane == LaneOf(LANE_READY, claim->queue_number) ||
		   item->lane == LaneOf(LANE_OWED, claim->queue_number);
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
	bool takes_over = claim->takeover && SameText(StageOf(item)->folded_queue, claim->queue);

	if (HasLapsed(item))
		RecordLapse(item, LEASE_LAPSED);
	else if (takes_over && StateOf(item) == RUNNING)
		RecordLapse(item, "the lease was taken over");
	else if (takes_over && StateOf(item) == REQUESTED)
		RefuseState(item, "take over");
}

/* Whatever the item is owed first is done in the same write as the lease. */
static bool
TryLease(const Claim *claim, WorkItem *found)
{
	/* Locking the next version would mostly hold up the worker who has just leased it. */
	WorkItem *item =
		IsOnQueue(claim, found) && !IsBeingReplaced(found) ? LockItem(found, LOCK_SKIP) : NULL;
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

static void
ClaimOldest(const Claim *claim, int wanted, TimestampTz now, bool may_take_shortcut)
{
	Head ready;
	Head owed;

	OpenHead(&ready, LaneOf(LANE_READY, claim->queue_number), now, may_take_shortcut);
	OpenHead(&owed, LaneOf(LANE_OWED, claim->queue_number), now, may_take_shortcut);

	Scratch scratch = BeginScratch();

	for (; wanted > 0 && (PeekAt(&ready) != NULL || PeekAt(&owed) != NULL); ResetScratch(scratch))
	{
		Head *head =
			PeekAt(&owed) == NULL || (PeekAt(&ready) != NULL && ready.item.due < owed.item.due)
				? &ready
				: &owed;
		WorkItem *item = &head->item;

		PopHead(head);
		if (Covers(claim->call, item->tenant) &&
			(claim->workflow == NULL || strcmp(item->workflow, claim->workflow) == 0) &&
			TryLease(claim, item))
			wanted--;
	}
	EndScratch(scratch);
	CloseHead(&ready);
	CloseHead(&owed);
	/* A claim that comes back short has always looked everywhere. */
	if (wanted > 0 && (ready.took_shortcut || owed.took_shortcut))
		ClaimOldest(claim, wanted, now, false);
}

ENTRY_POINT(wf_claim)
{
	const char *queue = Fold(RequiredName(call, 0));
	Claim claim = {call,
				   queue,
				   QueueNumber(queue),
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
	ClaimOldest(&claim, wanted, Now(), true);
	return 0;
}
