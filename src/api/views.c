/* What the views read from C: the const tables, the journal, and an item against the clock. */
#include "api/rows.h"

#include "engine/advice.h"
#include "engine/agenda.h"
#include "engine/watch.h"
#include "store/definitions.h"
#include "util/duration.h"
#include "util/names.h"

SQL_FUNCTION(wf_clock);
SQL_FUNCTION(wf_state_name);
SQL_FUNCTION(wf_lane_number);
SQL_FUNCTION(wf_describe);
SQL_FUNCTION(wf_read_journal);
SQL_FUNCTION(wf_list_matrix);
SQL_FUNCTION(wf_list_transitions);
SQL_FUNCTION(wf_list_duty_rules);
SQL_FUNCTION(wf_list_stages);
SQL_FUNCTION(wf_list_watches);

Datum
wf_clock(PG_FUNCTION_ARGS)
{
	PG_RETURN_TIMESTAMPTZ(Now());
}

Datum
wf_state_name(PG_FUNCTION_ARGS)
{
	int16 state = PG_GETARG_INT16(0);

	if (state <= NOT_STARTED || state > CANCELLED)
		PG_RETURN_NULL();
	return CStringGetTextDatum(NameOf(state));
}

Datum
wf_lane_number(PG_FUNCTION_ARGS)
{
	const char *name = TextDatumGetCString(PG_GETARG_DATUM(0));

	PG_RETURN_INT64(PG_GETARG_BOOL(1) ? QueueNumber(Fold(name)) : TenantNumber(name));
}

typedef struct Description
{
	Datum row;
	const char *aspect;
	const char *text;
} Description;

static void
DescribeRow(void *argument)
{
	Description *description = argument;
	WorkItem item;

	DecodeRecord(TABLE_ITEMS, description->row, &item);
	Examine(&item);
	if (strcmp(description->aspect, "situation") == 0)
		description->text = NameOf(SituationOf(&item));
	else if (strcmp(description->aspect, "owner") == 0)
		description->text = PartyNames[OwnerOf(&item)];
	else if (strcmp(description->aspect, "reason") == 0)
		description->text = ReasonFor(&item);
	else if (strcmp(description->aspect, "next_call") == 0)
		description->text = NextCallFor(&item);
	else
		elog(ERROR, "an item has no aspect \"%s\"", description->aspect);
}

Datum
wf_describe(PG_FUNCTION_ARGS)
{
	Description description = {PG_GETARG_DATUM(0), TextDatumGetCString(PG_GETARG_DATUM(1))};

	InSession(SESSION_READS, DescribeRow, &description);
	if (description.text == NULL)
		PG_RETURN_NULL();
	return CStringGetTextDatum(description.text);
}

Datum
wf_read_journal(PG_FUNCTION_ARGS)
{
	List *entries = ReadPage(TextDatumGetCString(PG_GETARG_DATUM(0)), PG_GETARG_INT32(1));
	ListCell *cell;

	BeginRows(fcinfo);
	foreach(cell, entries)
	{
		const Entry *entry = lfirst(cell);

		EmitRow(fcinfo,
				CELLS(VALUE(Int32GetDatum(entry->seq)), TimeCell(entry->at),
					  TextCell(EventName(entry->event)), TextCell(entry->stage),
					  TextCell(entry->outcome), TextCell(entry->actor), TextCell(entry->db_role),
					  TextCell(SourceName(entry->source)), TextCell(entry->note),
					  TextCell(entry->record_version), TextCell(entry->effect_key),
					  TextCell(entry->external_id), VALUE(BoolGetDatum(entry->has_payload)),
					  TextCell(entry->inline_payload)));
	}
	return 0;
}

Datum
wf_list_matrix(PG_FUNCTION_ARGS)
{
	BeginRows(fcinfo);
	for (const MatrixRow *row = Matrix; row < Matrix + SITUATION_COUNT; row++)
		EmitRow(fcinfo, CELLS(TextCell(NameOf(row->situation)), TextCell(ActionNames[row->action]),
							  TextCell(PartyNames[row->owner]), TextCell(row->meaning)));
	return 0;
}

/* Where two rows allow the same move, the first is the one in force. */
Datum
wf_list_transitions(PG_FUNCTION_ARGS)
{
	BeginRows(fcinfo);
	for (const TransitionRow *row = Transitions; row < Transitions + TransitionCount; row++)
		for (Situation from = NOT_STARTED; from <= CANCELLED; from++)
			for (Situation to = NOT_STARTED; to <= CANCELLED; to++)
				if (FindTransition(from, row->cause, IN(to)) == row)
					EmitRow(fcinfo,
							CELLS(TextCell(NameOf(from)), TextCell(NameOf(to)),
								  TextCell(CauseNames[row->cause]),
								  TextCell(PartyNames[row->authority]), TextCell(row->meaning)));
	return 0;
}

Datum
wf_list_duty_rules(PG_FUNCTION_ARGS)
{
	BeginRows(fcinfo);
	for (const Rule *rule = Rules; rule < Rules + RuleCount; rule++)
		for (int i = 0; i < DUTY_COUNT; i++)
			if ((rule->duties | DUTY_ADMIN) & (1 << i))
				EmitRow(fcinfo, CELLS(TextCell(rule->name), TextCell(DutyNames[i])));
	return 0;
}

static void
EmitStage(FunctionCallInfo fcinfo, const Definition *definition, const Stage *stage)
{
	bool has_timeout =
		(stage->type == STAGE_GATE || stage->signal != NULL) && stage->timeout != NEVER;
	List *outcomes = NIL;
	List *routes = NIL;
	ListCell *cell;

	foreach(cell, stage->outcomes)
	{
		const Outcome *outcome = lfirst(cell);

		outcomes = lappend(outcomes, (char *) outcome->name);
		routes = lappend(routes, (char *) TargetName(definition, outcome->target));
	}
	EmitRow(fcinfo,
			CELLS(VALUE(Int32GetDatum(stage->no + 1)), TextCell(stage->name),
				  TextCell(StageTypeNames[stage->type]), TextCell(stage->title),
				  TextCell(stage->queue),
				  TextCell(TextOf(FieldOf(JsonValue(definition->functions), stage->name))),
				  TextCell(stage->type == STAGE_EFFECT ? RecoveryNames[stage->recovery] : NULL),
				  NamesCell(outcomes), NamesCell(routes),
				  has_timeout ? VALUE(MicrosToInterval(stage->timeout)) : NO_VALUE,
				  PointerCell(stage->settings)));
}

static void
EmitStages(void *argument)
{
	FunctionCallInfo fcinfo = argument;
	const Definition *definition =
		RequireDefinition(TextDatumGetCString(PG_GETARG_DATUM(0)), PG_GETARG_INT32(1));

	for (int no = 0; no < definition->stage_count; no++)
		EmitStage(fcinfo, definition, &definition->stages[no]);
}

Datum
wf_list_stages(PG_FUNCTION_ARGS)
{
	BeginRows(fcinfo);
	InSession(SESSION_READS, EmitStages, fcinfo);
	return 0;
}

Datum
wf_list_watches(PG_FUNCTION_ARGS)
{
	List *watches = AllWatches();
	ListCell *cell;

	BeginRows(fcinfo);
	foreach(cell, watches)
	{
		const Watch *watch = lfirst(cell);

		EmitRow(fcinfo, CELLS(TextCell(watch->workflow), VALUE(ObjectIdGetDatum(watch->relation)),
							  TextCell(watch->key_column), NamesCell(watch->columns),
							  TextCell(watch->tenant_column)));
	}
	return 0;
}
