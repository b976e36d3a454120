/* The rows of the private tables, as C structs. A jsonb column is a Datum, fetched only if read. */
#pragma once

#include "wfresume.h"

#include "access/htup.h"
#include "storage/itemptr.h"
#include "utils/uuid.h"

#include "model/definition.h"
#include "model/journal.h"

typedef enum TableId
{
	TABLE_DEFINITIONS,
	TABLE_DEFINERS,
	TABLE_GRANTS,
	TABLE_RUNS,
	TABLE_ITEMS,
	TABLE_HISTORY,
	TABLE_RESULTS,
	TABLE_SEATS,
	TABLE_SIGNALS,
	TABLE_CHILDREN,
	TABLE_NOTICES,
	TABLE_COUNT
} TableId;

typedef enum IndexId
{
	PRIMARY_KEY,
	SECOND_INDEX,
	INDEX_COUNT
} IndexId;

/* Every row struct starts with this. */
typedef struct Row
{
	ItemPointerData tid;
	HeapTuple tuple; /* as it was read */
	Datum *values;	 /* of that tuple */
} Row;

typedef struct DefinitionRow
{
	Row row;
	const char *workflow;
	int32 version;
	Datum definition;
	Datum functions;
	const char *search_path;
	const char *defined_by;
	TimestampTz defined_at;
} DefinitionRow;

typedef struct DefinerRow
{
	Row row;
	const char *workflow;
	int32 version;
	Oid role;
} DefinerRow;

typedef struct GrantRow
{
	Row row;
	Oid role;
	const char *duty;
	const char *tenant;
} GrantRow;

typedef struct RunRow
{
	Row row;
	int64 item;
	TimestampTz started_at;
	int32 run;
	const char *ref;
	const char *workflow;
	const char *tenant;
	Datum input;
	Datum amended_input;
} RunRow;

/* The bits are a storage format. */
typedef enum ItemFlag
{
	TO_CANCEL = 1 << 0,		  /* decided: the controller is to end it */
	TO_AMEND = 1 << 1,		  /* decided: to take it back to its pin */
	TO_RETRY = 1 << 2,		  /* decided: to enter its stage again */
	SEALED = 1 << 3,		  /* an effect or a SQL stage has acted on the approved record */
	HAS_ACTED = 1 << 4,		  /* an effect or a SQL stage has acted at all */
	RESULTS_SPILLED = 1 << 5, /* some results are in the results table */
	ALERTED = 1 << 6,		  /* this visit has had its orphan notice */
	LOOKING_UP = 1 << 7,	  /* the lease is for a lookup */
	PAUSED_BY_PARENT = 1 << 8,
	DISOWNED = 1 << 9,			  /* its parent no longer waits for it */
	WAS_SIGNALLED = 1 << 10,	  /* it has rows in the signals table */
	EFFECT_OPEN = 1 << 11,		  /* effect_no belongs to this stage, and is not confirmed */
	IN_DOUBT = 1 << 12,			  /* an earlier attempt at the effect may have been applied */
	HAS_CHILDREN = 1 << 13,		  /* it has rows in the children table */
	APPROVAL_VOIDED = 1 << 14,	  /* amended in rework: it must not get round the gate */
	APPROVED_ABOVE = 1 << 15,	  /* its input is part of what an ancestor's gate approved */
	OFF_THE_WAY = 1 << 16,		  /* no pin holds, though it can have come by a pinned gate */
	HAS_CONFIRMED = 1 << 17,	  /* an effect of it or of a descendant was confirmed */
	RETRY_WOULD_REPEAT = 1 << 18, /* a child that did not succeed had confirmed an effect */
} ItemFlag;

#define CONTROLLER_ORDERS (TO_CANCEL | TO_AMEND | TO_RETRY)

typedef struct WorkItem
{
	Row row;
	TimestampTz due;
	TimestampTz since;
	TimestampTz progress_at;
	TimestampTz deadline; /* of the gate, wait, lease or backoff */
	int32 seq;			  /* of the last event */
	int64 ticket;		  /* of the live token, or 0 */
	int32 attempt;
	int32 context_bytes;
	int32 flags;
	int16 state;
	int16 stage_no;
	int16 pin; /* 1 + the number of the gate that an amendment goes back to, or 0 */
	int64 lane;
	const char *stage;
	const char *outcome;
	const char *worker;
	const char *journal;
	Datum results;
	const char *reason;
	Datum checkpoint;
	int64 lease_micros; /* if the claim chose its own */
	List *approvers;
	List *deputies; /* those escalated to */
	Datum votes;
	Datum covoters; /* by gate: who voted before the vote that decided it */
	int32 quorum;
	int32 escalations;
	TimestampTz escalate_from;
	TimestampTz remind_at;
	int32 effect_no;
	Datum last_effect;
	int32 pending_signals;
	int32 open_children;
	TimestampTz paused_at;
	const char *paused_by;
	const char *pause_note;
	const char *record_version;
	List *amenders;
	const char *marks;
	int64 id;
	int64 parent;
	int32 child_no;
	int32 run;
	int32 version;
	pg_uuid_t secret;
	int64 run_place;
	const char *tenant;
	const char *workflow;
	const char *ref;
	const char *started_by;

	/* The rest is not stored. */
	const Definition *definition;
	RunRow *run_row;
	TimestampTz now; /* read once the item was locked */
	Situation stored_state;
	Situation traced_state; /* where the transitions made since then lead */
	bool is_changed;
	bool moved_by_controller;
	int steps;				/* that the controller has taken in this call */
	Jsonb *summary;			/* for the parent, of an item that has just ended */
	const Stage *next_work; /* of a decided item: where a worker will next be needed */
	List *seats;
	TimestampTz seats_deadline;
	const char *db_role;
	Entry last_entry; /* of the open page, once it has been read */
	List *closed_pages;
} WorkItem;

typedef struct HistoryRow
{
	Row row;
	int64 item;
	int32 seq;
	const char *entries;
	Datum payload;
} HistoryRow;

typedef struct ResultRow
{
	Row row;
	int64 item;
	const char *stage;
	Datum result;
} ResultRow;

typedef struct SeatRow
{
	Row row;
	TimestampTz deadline;
	int64 item;
	const char *tenant;
	const char *principal;
} SeatRow;

typedef struct SignalRow
{
	Row row;
	int64 item;
	int32 seq;
	bool used;
	const char *signal;
	const char *key;
	Datum payload;
} SignalRow;

typedef struct ChildRow
{
	Row row;
	int64 parent;
	int32 child_no;
	int64 child;
	Datum summary;
} ChildRow;

typedef struct NoticeRow
{
	Row row;
	TimestampTz at;
	int64 item;
	int32 seq;
	const char *kind;
	const char *tenant;
	const char *workflow;
	const char *ref;
	const char *stage;
	List *recipients;
	const char *token;
} NoticeRow;
