/* wf_inbox: a merge of the person's seats and the plain gates, each of them in order already. */
#include "api/rows.h"

#include "engine/agenda.h"
#include "engine/seats.h"
#include "util/names.h"
#include "util/scratch.h"

typedef struct Place
{
	TimestampTz deadline;
	int64 item;
} Place;

typedef struct Stream
{
	RowScan *scan;
	bool is_agenda;
	Place head;
} Stream;

static bool
Precedes(Place a, Place b)
{
	return a.deadline < b.deadline || (a.deadline == b.deadline && a.item < b.item);
}

static bool
Pull(Stream *stream)
{
	WorkItem item;
	SeatRow seat;

	if (!NextRow(stream->scan, stream->is_agenda ? (void *) &item : &seat))
	{
		EndScan(stream->scan);
		stream->scan = NULL;
		return false;
	}
	stream->head =
		stream->is_agenda ? (Place){item.due, item.id} : (Place){seat.deadline, seat.item};
	return true;
}

/* A NULL principal is the agenda. Two scans start right after the place: its ties, and the rest. */
static List *
AddStreams(List *streams, const char *principal, const char *tenant, Place after)
{
	for (int ties = after.item != PG_INT64_MAX; ties >= 0; ties--)
	{
		Stream *stream = palloc(sizeof(Stream));
		RowScan *scan = principal != NULL ? ScanSeats(principal, tenant)
										  : ScanLane(LaneOf(LANE_GATES, TenantNumber(tenant)));
		Datum deadline = TimestampTzGetDatum(after.deadline);

		stream->is_agenda = principal == NULL;
		stream->scan =
			ties ? Bound(Equal(scan, deadline), BTGreaterStrategyNumber, Int64GetDatum(after.item))
				 : Bound(scan, BTGreaterStrategyNumber, deadline);
		if (Pull(stream))
			streams = lappend(streams, stream);
	}
	return streams;
}

static Stream *
EarliestOf(const List *streams)
{
	Stream *earliest = NULL;
	ListCell *cell;

	foreach(cell, streams)
	{
		Stream *stream = lfirst(cell);

		if (stream->scan != NULL && (earliest == NULL || Precedes(stream->head, earliest->head)))
			earliest = stream;
	}
	return earliest;
}

/* Overdue gates are before every page. */
static Place
PageArgument(const Call *call, int index)
{
	const char *key = OptionalName(call, index);
	Place now = {Now(), PG_INT64_MAX};
	Place after = now;
	char *end = "";

	if (key != NULL)
	{
		after.deadline = strtoll(key, &end, 10);
		after.item = *end == '.' ? strtoll(end + 1, &end, 10) : 0;
	}
	if (after.item <= 0 || *end != '\0')
		RefuseArgument(call, index, "is not a page key",
					   "Pass the page_key of the last row of the page before.");
	return Precedes(after, now) ? now : after;
}

static bool
Show(const Call *call, Person person, Place place)
{
	bool by_this_call;
	WorkItem *item = HeldItem(place.item, &by_this_call) == NULL ? ReadItem(place.item) : NULL;

	if (item == NULL || strcmp(item->tenant, call->tenant) != 0 || SituationOf(item) != WAITING ||
		StandingOf(item, person) != MAY_DECIDE)
		return false;
	Continuation(call, item,
				 (Disclosure){true, true,
							  psprintf(INT64_FORMAT "." INT64_FORMAT, place.deadline, place.item)});
	return true;
}

ENTRY_POINT(wf_inbox)
{
	int wanted = RequiredCount(call, 2);
	Place last = PageArgument(call, 3);
	const char *tenant = TenantOf(call->scope);

	BeginRows(call->fcinfo);
	if (!EnterTenant(call, tenant))
	{
		if (call->scope.tenant == NULL)
			RefuseDuty(call->rule, call->scope, tenant);
		WarnIfTenantNotHeld(call);
		return 0;
	}

	Person person = PersonArgument(call, 0, DUTY_APP);
	List *principals = lappend(lappend(PrincipalsOf(person), ANYONE), NULL);
	List *streams = NIL;
	ListCell *cell;

	foreach(cell, principals)
		streams = AddStreams(streams, lfirst(cell), tenant, last);

	Scratch scratch = BeginScratch();

	for (Stream *stream; wanted > 0 && (stream = EarliestOf(streams)) != NULL;
		 ResetScratch(scratch))
	{
		/* Someone in two of its groups meets a gate twice in a row. */
		if (Precedes(last, stream->head) && Show(call, person, stream->head))
			wanted--;
		last = stream->head;
		Pull(stream);
	}
	EndScratch(scratch);
	foreach(cell, streams)
		if (((Stream *) lfirst(cell))->scan != NULL)
			EndScan(((Stream *) lfirst(cell))->scan);
	return 0;
}
