/*
 * The latest result of each stage, and the context that they are part of.
 *
 * Results ride in the item's row until they grow long, and then move to the results table, so that
 * recording one never rewrites many. Each is in one place or the other.
 */
#include "store/results.h"

#include "compat.h"
#include "store/runs.h"
#include "util/json.h"

#define INLINE_RESULT_BYTES 768

Jsonb *
ResultsOf(WorkItem *item)
{
	Jsonb *recent = item->results != 0 ? Fetched(item->results) : EmptyObject();

	if ((item->flags & RESULTS_SPILLED) == 0)
		return recent;

	List *rows = AllRows(ScanOfItem(TABLE_RESULTS, PRIMARY_KEY, item->id));
	int count = (int) JB_ROOT_COUNT(recent);
	Member *members =
		repalloc(MembersOf(JsonValue(recent)), (count + list_length(rows)) * sizeof(Member));
	ListCell *cell;

	foreach(cell, rows)
	{
		const ResultRow *row = lfirst(cell);

		members[count++] = (Member){row->stage, JsonValue(Fetched(row->result))};
	}
	return ObjectOf(members, count);
}

static bool
FindSpilled(const WorkItem *item, const char *stage, ResultRow *row)
{
	return (item->flags & RESULTS_SPILLED) != 0 &&
		   FirstRow(EqualText(ScanOfItem(TABLE_RESULTS, PRIMARY_KEY, item->id), stage), row);
}

Jsonb *
ResultOf(WorkItem *item, const char *stage)
{
	JsonbValue *recent = FieldOf(JsonValue(Fetched(item->results)), stage);
	ResultRow row;

	if (recent != NULL)
		return JsonOf(*recent);
	return FindSpilled(item, stage, &row) ? Fetched(row.result) : NULL;
}

static int
BytesOf(const char *stage, const Jsonb *result)
{
	return result != NULL ? (int) (strlen(stage) + VARSIZE(result)) : 0;
}

bool
ResultFits(WorkItem *item, const char *stage, const Jsonb *result)
{
	int64 with_both = (int64) item->context_bytes + BytesOf(stage, result);

	return with_both <= MAX_CONTEXT_BYTES ||
		   with_both - BytesOf(stage, ResultOf(item, stage)) <= MAX_CONTEXT_BYTES;
}

void
RefuseLargeContext(void)
{
	Refuse(PT413_TOO_LARGE, "the item's context would be too large",
		   "Store large values elsewhere and pass a reference. Nothing was recorded.",
		   "An item's input and results may take %d bytes together.", MAX_CONTEXT_BYTES);
}

void
RequireResultFits(WorkItem *item, const char *stage, const Jsonb *result)
{
	if (!ResultFits(item, stage, result))
		RefuseLargeContext();
}

static void
Spill(WorkItem *item, const Jsonb *results)
{
	Member *members = MembersOf(JsonValue(results));

	for (uint32 i = 0; i < JB_ROOT_COUNT(results); i++)
		InsertRow(TABLE_RESULTS, &(ResultRow){.item = item->id,
											  .stage = members[i].key,
											  .result = JsonbPGetDatum(JsonOf(members[i].value))});
	item->flags |= RESULTS_SPILLED;
	item->results = 0;
}

/* A NULL result removes the stage's. The limit is the caller's to check: an expiry has none. */
void
SetResult(WorkItem *item, const char *stage, const Jsonb *result)
{
	Jsonb *old = ResultOf(item, stage);
	ResultRow row;

	if (old == NULL && result == NULL)
		return;
	if (old != NULL && FindSpilled(item, stage, &row))
		DeleteRow(TABLE_RESULTS, &row);
	item->context_bytes += BytesOf(stage, result) - BytesOf(stage, old);

	Jsonb *results = WithMember(Fetched(item->results), stage, result);

	item->results = JsonbPGetDatum(results);
	if (VARSIZE(results) > INLINE_RESULT_BYTES)
		Spill(item, results);
}

/* For an ended item, whose history holds every result. */
void
DropResults(WorkItem *item)
{
	if (item->flags & RESULTS_SPILLED)
		DeleteRows(TABLE_RESULTS, ScanOfItem(TABLE_RESULTS, PRIMARY_KEY, item->id));
	item->flags &= ~RESULTS_SPILLED;
	item->results = 0;
}

Jsonb *
ContextOf(WorkItem *item)
{
	return ContextWith(item, ResultsOf(item));
}

Jsonb *
ContextWith(WorkItem *item, const Jsonb *results)
{
	return JSON_OBJECT({"ref", JsonText(item->ref)}, {"started_by", JsonText(item->started_by)},
					   {"input", JsonValue(InputOf(item))}, {"results", JsonValue(results)});
}
