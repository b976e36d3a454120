/* The columns and indexes that the library expects of each table. */
#include "store/schema.h"

#define COLUMN(name, kind)                                                                         \
	{                                                                                              \
#name, offsetof(ROW, name), COLUMN_##kind, true                                            \
	}
#define OPTIONAL(name, kind)                                                                       \
	{                                                                                              \
#name, offsetof(ROW, name), COLUMN_##kind, false                                           \
	}

/* clang-format off */
#define ROW DefinitionRow
static const Column DefinitionColumns[] = {
	COLUMN(workflow, TEXT), COLUMN(version, INT4), COLUMN(definition, JSONB), COLUMN(functions, JSONB),
	COLUMN(search_path, TEXT), COLUMN(defined_by, TEXT), COLUMN(defined_at, TIME),
};
#undef ROW

#define ROW DefinerRow
static const Column DefinerColumns[] = {COLUMN(workflow, TEXT), COLUMN(version, INT4), COLUMN(role, ROLE)};
#undef ROW

#define ROW GrantRow
static const Column GrantColumns[] = {COLUMN(role, ROLE), COLUMN(duty, TEXT), COLUMN(tenant, TEXT)};
#undef ROW

#define ROW RunRow
static const Column RunColumns[] = {
	COLUMN(item, INT8), COLUMN(started_at, TIME), COLUMN(run, INT4), COLUMN(ref, TEXT),
	COLUMN(workflow, TEXT), COLUMN(tenant, TEXT), COLUMN(input, JSONB), OPTIONAL(amended_input, JSONB),
};
#undef ROW

#define ROW WorkItem
static const Column ItemColumns[] = {
	COLUMN(due, TIME), COLUMN(since, TIME), COLUMN(progress_at, TIME), OPTIONAL(deadline, TIME),
	COLUMN(seq, INT4), OPTIONAL(ticket, INT8), OPTIONAL(attempt, INT4), COLUMN(context_bytes, INT4),
	COLUMN(flags, INT4), COLUMN(state, INT2), COLUMN(stage_no, INT2), OPTIONAL(pin, INT2),
	COLUMN(lane, INT8), COLUMN(stage, TEXT), OPTIONAL(outcome, TEXT), OPTIONAL(worker, TEXT),
	OPTIONAL(journal, TEXT), OPTIONAL(results, JSONB), OPTIONAL(reason, TEXT), OPTIONAL(checkpoint, JSONB),
	OPTIONAL(lease_micros, INT8), OPTIONAL(approvers, NAMES), OPTIONAL(deputies, NAMES),
	OPTIONAL(votes, JSONB), OPTIONAL(covoters, JSONB), OPTIONAL(quorum, INT4), OPTIONAL(escalations, INT4),
	OPTIONAL(escalate_from, TIME), OPTIONAL(remind_at, TIME), OPTIONAL(effect_no, INT4),
	OPTIONAL(last_effect, JSONB), OPTIONAL(pending_signals, INT4), OPTIONAL(open_children, INT4),
	OPTIONAL(paused_at, TIME), OPTIONAL(paused_by, TEXT), OPTIONAL(pause_note, TEXT),
	OPTIONAL(record_version, TEXT), OPTIONAL(amenders, NAMES), COLUMN(id, INT8), OPTIONAL(parent, INT8),
	OPTIONAL(child_no, INT4), OPTIONAL(run_place, INT8), OPTIONAL(marks, TEXT),
	COLUMN(run, INT4), COLUMN(version, INT4), COLUMN(secret, UUID), COLUMN(tenant, TEXT),
	COLUMN(workflow, TEXT), COLUMN(ref, TEXT), COLUMN(started_by, TEXT),
};
#undef ROW

#define ROW HistoryRow
static const Column HistoryColumns[] = {
	COLUMN(item, INT8), COLUMN(seq, INT4), COLUMN(entries, TEXT), OPTIONAL(payload, JSONB),
};
#undef ROW

#define ROW ResultRow
static const Column ResultColumns[] = {COLUMN(item, INT8), COLUMN(stage, TEXT), COLUMN(result, JSONB)};
#undef ROW

#define ROW SeatRow
static const Column SeatColumns[] = {
	COLUMN(deadline, TIME), COLUMN(item, INT8), COLUMN(tenant, TEXT), COLUMN(principal, BYTES),
};
#undef ROW

#define ROW SignalRow
static const Column SignalColumns[] = {
	COLUMN(item, INT8), COLUMN(seq, INT4), COLUMN(used, BOOL), COLUMN(signal, TEXT), OPTIONAL(key, TEXT),
	OPTIONAL(payload, JSONB),
};
#undef ROW

#define ROW ChildRow
static const Column ChildColumns[] = {
	COLUMN(parent, INT8), COLUMN(child_no, INT4), COLUMN(child, INT8), OPTIONAL(summary, JSONB),
};
#undef ROW

#define ROW NoticeRow
static const Column NoticeColumns[] = {
	COLUMN(at, TIME), COLUMN(item, INT8), COLUMN(seq, INT4), COLUMN(kind, TEXT), COLUMN(tenant, TEXT),
	COLUMN(workflow, TEXT), COLUMN(ref, TEXT), COLUMN(stage, TEXT), OPTIONAL(recipients, NAMES),
	OPTIONAL(token, TEXT),
};
#undef ROW

StaticAssertDecl(lengthof(ItemColumns) <= MAX_COLUMNS, "the widest table must fit a Layout");

#define TABLE(name, columns, row, second_index, instead) \
	{name, columns, lengthof(columns), sizeof(row), {name "_pkey", second_index}, instead}

const TableSpec Tables[] = {
	[TABLE_DEFINITIONS] = TABLE("definitions", DefinitionColumns, DefinitionRow, NULL,
								"wf_define to add a version, and wf_migrate to move items to it"),
	[TABLE_DEFINERS] = TABLE("definers", DefinerColumns, DefinerRow, NULL, "wf_define"),
	[TABLE_GRANTS] = TABLE("grants", GrantColumns, GrantRow, NULL, "wf_grant or wf_revoke"),
	[TABLE_RUNS] = TABLE("runs", RunColumns, RunRow, "runs_key", "wf_start, wf_import, wf_amend or wf_purge"),
	[TABLE_ITEMS] = TABLE("items", ItemColumns, WorkItem, "items_agenda",
						  "wf_start, wf_force_resume, wf_retry, wf_migrate, wf_cancel or wf_purge"),
	[TABLE_HISTORY] = TABLE("history", HistoryColumns, HistoryRow, NULL, "wf_purge to forget ended items"),
	[TABLE_RESULTS] = TABLE("results", ResultColumns, ResultRow, NULL, "wf_complete or wf_force_resume"),
	[TABLE_SEATS] = TABLE("seats", SeatColumns, SeatRow, NULL, "wf_reassign"),
	[TABLE_SIGNALS] = TABLE("signals", SignalColumns, SignalRow, "signals_key", "wf_signal"),
	[TABLE_CHILDREN] = TABLE("children", ChildColumns, ChildRow, NULL, "wf_cancel or wf_force_resume"),
	[TABLE_NOTICES] = TABLE("notices", NoticeColumns, NoticeRow, NULL, "wf_take_notices"),
};
/* clang-format on */
