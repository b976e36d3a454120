/* The rows that functions return. */
#include "api/rows.h"

#include "access/htup_details.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/tuplestore.h"
#include "utils/typcache.h"

#include "engine/advice.h"
#include "util/names.h"

#define MAX_CELLS 20

NullableDatum
TextCell(const char *text)
{
	return text != NULL ? VALUE(CStringGetTextDatum(text)) : NO_VALUE;
}

NullableDatum
PointerCell(const void *pointer)
{
	return (NullableDatum){PointerGetDatum(pointer), pointer == NULL};
}

NullableDatum
TimeCell(TimestampTz time)
{
	return (NullableDatum){TimestampTzGetDatum(time), time == NO_TIME};
}

NullableDatum
NamesCell(const List *names)
{
	return names != NIL ? VALUE(NamesToArray(names)) : NO_VALUE;
}

/* All rows are made before the first is returned, so a LIMIT never leaves a call half done. */
void
BeginRows(FunctionCallInfo fcinfo)
{
	ReturnSetInfo *set = (ReturnSetInfo *) fcinfo->resultinfo;

	if (set == NULL || !IsA(set, ReturnSetInfo) || (set->allowedModes & SFRM_Materialize) == 0)
		elog(ERROR, "a set-returning function was called where no set can be taken");

	MemoryContext caller = MemoryContextSwitchTo(set->econtext->ecxt_per_query_memory);

	get_call_result_type(fcinfo, NULL, &set->setDesc);
	set->returnMode = SFRM_Materialize;
	set->setResult =
		tuplestore_begin_heap((set->allowedModes & SFRM_Materialize_Random) != 0, false, work_mem);
	MemoryContextSwitchTo(caller);
}

Datum
EmitRow(FunctionCallInfo fcinfo, const NullableDatum *cells, int count)
{
	ReturnSetInfo *set = fcinfo->flinfo->fn_retset ? (ReturnSetInfo *) fcinfo->resultinfo : NULL;
	TupleDesc columns = set != NULL
							? set->setDesc
							: lookup_rowtype_tupdesc(get_func_rettype(fcinfo->flinfo->fn_oid), -1);
	Datum values[MAX_CELLS];
	bool nulls[MAX_CELLS];

	if (columns->natts != count)
		elog(ERROR, "the result type of a wfresume function has been altered");
	for (int i = 0; i < count; i++)
	{
		values[i] = cells[i].value;
		nulls[i] = cells[i].isnull;
	}
	if (set != NULL)
	{
		tuplestore_putvalues(set->setResult, columns, values, nulls);
		return 0;
	}

	Datum row = HeapTupleGetDatum(heap_form_tuple(columns, values, nulls));

	ReleaseTupleDesc(columns);
	return row;
}

#define POSITION_CELLS(item)                                                                       \
	TextCell((item)->workflow), TextCell((item)->ref), VALUE(Int32GetDatum((item)->run)),          \
		TextCell((item)->stage), TextCell(NameOf(StateOf(item))), TextCell((item)->outcome)

Datum
SkippedPosition(const Call *call, const WorkItem *item, const char *why)
{
	return EmitRow(call->fcinfo, CELLS(POSITION_CELLS(item), TextCell(why)));
}

Datum
Position(const Call *call, const WorkItem *item)
{
	return SkippedPosition(call, item, NULL);
}

Datum
Continuation(const Call *call, WorkItem *item, Disclosure disclosure)
{
	const MatrixRow *row = &Matrix[SituationOf(item)];
	bool presents = row->action == ACTION_PRESENT;

	return EmitRow(call->fcinfo,
				   CELLS(POSITION_CELLS(item), TextCell(row->name),
						 TextCell(ActionNames[row->action]), TextCell(PartyNames[OwnerOf(item)]),
						 TextCell(MessageFor(item)), TextCell(NextCallFor(item)),
						 TextCell(presents && disclosure.token ? TokenOf(item) : NULL),
						 NamesCell(presents ? StageOf(item)->decisions : NIL),
						 PointerCell(presents && disclosure.prompt ? PromptOf(item) : NULL),
						 TimeCell(item->deadline), TextCell(item->record_version),
						 PointerCell(Fetched(item->last_effect)), TextCell(item->tenant),
						 TextCell(disclosure.page_key)));
}

Datum
NotStarted(const Call *call, Address address)
{
	const MatrixRow *row = &Matrix[NOT_STARTED];

	return EmitRow(call->fcinfo,
				   CELLS(TextCell(address.workflow), TextCell(address.ref), NO_VALUE, NO_VALUE,
						 NO_VALUE, NO_VALUE, TextCell(row->name),
						 TextCell(ActionNames[row->action]), TextCell(PartyNames[row->owner]),
						 TextCell("There is no such item, and only wf_start creates one."),
						 NO_VALUE, NO_VALUE, NO_VALUE, NO_VALUE, NO_VALUE, NO_VALUE, NO_VALUE,
						 TextCell(address.tenant), NO_VALUE));
}
