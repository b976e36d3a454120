/* Waits: for a signal, for a length of time, or until an instant. */
#include "stages/wait.h"

#include "access/detoast.h"
#include "utils/datetime.h"

#include "compat.h"
#include "engine/dead_tokens.h"
#include "engine/marks.h"
#include "engine/record.h"
#include "util/json.h"
#include "util/names.h"

typedef struct Instant
{
	const char *text;
	TimestampTz time;
} Instant;

/* Year first and with a zone, so that no setting of any session changes what it means. */
static bool
IsUnambiguous(const char *text)
{
	char buffer[MAXDATELEN + MAXDATEFIELDS];
	char *fields[MAXDATEFIELDS];
	int types[MAXDATEFIELDS];
	int count;

	if (strspn(text, "0123456789") != 4 ||
		ParseDateTime(text, buffer, sizeof(buffer), fields, types, MAXDATEFIELDS, &count) != 0 ||
		count < 3)
		return false;
	return types[count - 2] == DTK_TIME && strcmp(fields[count - 1], "am") != 0 &&
		   strcmp(fields[count - 1], "pm") != 0 && strcmp(fields[count - 1], "ad") != 0 &&
		   strcmp(fields[count - 1], "bc") != 0;
}

static void
ParseInstant(void *argument)
{
	Instant *instant = argument;

	instant->time =
		DatumGetTimestampTz(DirectFunctionCall3(timestamptz_in, CStringGetDatum(instant->text),
												ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
}

static const char *
SleepUntil(WorkItem *item, const Path *until)
{
	char *problem;
	JsonbValue found = JsonValue(QueryPath(until, ContextOf(item), &problem));
	JsonbValue value = SizeOf(found) == 1 ? ElementOf(found, 0) : JsonText(NULL);
	Instant instant = {value.type == jbvString ? Trim(TextOf(&value)) : NULL};

	if (instant.text != NULL && IsUnambiguous(instant.text))
	{
		ErrorData *error = CatchError(ParseInstant, &instant);

		RethrowUnlessAbsorbable(error);
		if (error == NULL)
		{
			item->deadline = instant.time;
			return NULL;
		}
		problem = error->message;
	}
	return psprintf(
		"%s does not give one timestamp with a zone, such as \"2030-01-31T09:00:00Z\"%s%s",
		until->text, problem != NULL ? ": " : "", problem != NULL ? problem : "");
}

/* Returns what keeps it from beginning, or NULL. */
const char *
OpenWait(WorkItem *item)
{
	const Stage *stage = StageOf(item);

	if (stage->until != NULL)
		return SleepUntil(item, stage->until);
	if (stage->signal == NULL)
		item->deadline = item->since + stage->delay;
	else if (stage->timeout != NEVER)
		item->deadline = item->since + stage->timeout;
	return NULL;
}

/* A wait that has not elapsed ends at the time that the record gives now. */
void
FollowAmendedTime(WorkItem *item)
{
	const Path *until = StateOf(item) == SLEEPING && !IsOverdue(item) ? StageOf(item)->until : NULL;
	const char *problem = until != NULL ? SleepUntil(item, until) : NULL;

	if (problem != NULL)
		Refuse(PT422_INVALID, "the item would no longer know how long to wait",
			   "Give another time, or call wf_force_resume first.", "%s.", problem);
}

static RowScan *
ScanPending(const WorkItem *item)
{
	return Equal(ScanOfItem(TABLE_SIGNALS, PRIMARY_KEY, item->id), BoolGetDatum(false));
}

/* Its key, if it has one, stays to turn repeats away. */
static void
Retire(WorkItem *item, SignalRow *signal)
{
	signal->used = true;
	signal->payload = 0;
	if (signal->key != NULL)
		UpdateRow(TABLE_SIGNALS, signal);
	else
		DeleteRow(TABLE_SIGNALS, signal);
	item->pending_signals--;
}

static void
Wake(WorkItem *item, const Jsonb *payload)
{
	RecordOutcome(item, CAUSE_SIGNAL, "signalled",
				  payload != NULL ? payload : JsonOf(JsonText(NULL)));
}

static bool
Awaits(const Stage *stage, const char *signal)
{
	return stage->signal != NULL && SameName(stage->signal, signal);
}

bool
UsePendingSignal(WorkItem *item)
{
	if (item->pending_signals == 0)
		return false;

	RowScan *scan = ScanPending(item);
	SignalRow signal;
	SignalRow oldest = {0};

	while (NextRow(scan, &signal))
		if (Awaits(StageOf(item), signal.signal) && (oldest.seq == 0 || signal.seq < oldest.seq))
			oldest = signal;
	EndScan(scan);
	if (oldest.seq == 0)
		return false;
	Wake(item, Fetched(oldest.payload));
	Retire(item, &oldest);
	return true;
}

/* Without a wait, all of them. */
static void
DropSignalsFor(WorkItem *item, const Stage *wait)
{
	if (item->pending_signals == 0)
		return;

	RowScan *scan = ScanPending(item);

	for (SignalRow signal; NextRow(scan, &signal);)
		if (wait == NULL || Awaits(wait, signal.signal))
			Retire(item, &signal);
	EndScan(scan);
}

void
DropPendingSignals(WorkItem *item)
{
	DropSignalsFor(item, NULL);
}

/* Whether its last visit had a signal, and the item has not been routed back before it since. */
static bool
IsSatisfied(WorkItem *item, const Stage *wait)
{
	return MarkOf(item, wait) != MARK_AHEAD && ResultOf(item, wait->name) != NULL;
}

/* Back to a stage before the wait, by the list or by the routes, or onto the way that leads there.
 */
static bool
IsRouteBackTo(const WorkItem *item, int target, int wait)
{
	return (target <= wait && wait < item->stage_no) ||
		   (target <= item->stage_no && StagesBefore(item->definition, wait)[target]) ||
		   IsOnTheWay(item->definition, target, wait);
}

/* A second signal for a visit that had one must not be taken for the next visit's. */
void
DropSurplusSignals(WorkItem *item, int target)
{
	const Definition *definition = item->definition;

	if (!definition->has_signals ||
		(target > item->stage_no && SameText(item->outcome, SuccessOf(StageOf(item))->name)))
		return;
	for (const Stage *wait = definition->stages;
		 wait < definition->stages + definition->stage_count; wait++)
		if (wait->signal != NULL && IsSatisfied(item, wait) &&
			IsRouteBackTo(item, target, wait->no))
		{
			DropSignalsFor(item, wait);
			SetMark(item, wait, MARK_AHEAD);
		}
}

/* Returns the name as the definition first spells it. */
static const char *
RequireDeclared(const Definition *definition, const char *name)
{
	List *declared = NIL;

	for (const Stage *stage = definition->stages;
		 stage < definition->stages + definition->stage_count; stage++)
	{
		if (Awaits(stage, name))
			return stage->signal;
		if (stage->signal != NULL)
			declared = lappend(declared, (char *) stage->signal);
	}
	Refuse(
		PT422_INVALID, "no stage waits for this signal", "Send a signal that a wait stage names.",
		"Version %d of \"%s\" waits for %s, not \"%s\".", definition->version, definition->workflow,
		declared != NIL ? JoinNames(DistinctNames(declared)) : "no signal", name);
}

static bool
IsRepeat(const WorkItem *item, const char *name, const char *key)
{
	SignalRow earlier;

	return key != NULL && (item->flags & WAS_SIGNALLED) &&
		   FirstRow(
			   EqualText(EqualText(ScanOfItem(TABLE_SIGNALS, SECOND_INDEX, item->id), name), key),
			   &earlier);
}

/* Signals that are kept count as part of the context, so that using one cannot overflow it. */
static void
RequireRoom(WorkItem *item, const Jsonb *payload)
{
	int64 bytes = item->context_bytes + (int64) (payload != NULL ? VARSIZE(payload) : 0);
	RowScan *scan = ScanPending(item);

	for (SignalRow kept; item->pending_signals > 0 && NextRow(scan, &kept);)
		bytes += kept.payload != 0 ? (int64) toast_raw_datum_size(kept.payload) : 0;
	EndScan(scan);
	if (payload != NULL && bytes > MAX_CONTEXT_BYTES)
		RefuseLargeContext();
	if (item->pending_signals >= MAX_LIST_LENGTH)
		Refuse(PT413_TOO_LARGE, "too many early signals", "Give repeated signals the same key.",
			   "An item keeps %d signals that it has not used yet.", MAX_LIST_LENGTH);
}

void
RecordSignal(WorkItem *item, const char *name, const Jsonb *payload, const char *key)
{
	name = RequireDeclared(item->definition, name);
	if (IsRepeat(item, name, key))
		return;
	RefuseIfCancelled(item);

	bool is_here = Awaits(StageOf(item), name) && StateOf(item) != STALLED;
	bool is_awaited = is_here && StateOf(item) == SLEEPING;

	if (is_here && (IsOverdue(item) || SameText(item->outcome, "expired")))
		RefuseLate(item, IsOverdue(item) ? item->deadline : item->progress_at);
	RequireTransition(item, CAUSE_SIGNAL);
	if (is_awaited && payload != NULL)
		RequireResultFits(item, item->stage, payload);
	if (!is_awaited)
		RequireRoom(item, payload);

	int seq = LOG_EVENT(item, payload, EVENT_SIGNALLED, SOURCE_SYSTEM,
						.outcome = is_awaited ? "signalled" : NULL, .actor = CurrentRoleName(),
						.note = name, .external_id = key);

	if (!is_awaited || key != NULL)
	{
		InsertRow(TABLE_SIGNALS,
				  &(SignalRow){.item = item->id,
							   .seq = seq,
							   .used = is_awaited,
							   .signal = name,
							   .key = key,
							   .payload = is_awaited ? 0 : PointerGetDatum(payload)});
		item->flags |= WAS_SIGNALLED;
	}
	if (is_awaited)
		Wake(item, payload);
	else
	{
		Stay(item, CAUSE_SIGNAL);
		item->pending_signals++;
	}
}
