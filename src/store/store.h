/*
 * Reading and writing rows through the table access method. This skips the planner, the executor's
 * start-up, privileges and statement triggers; indexes, constraints and row triggers all apply.
 */
#pragma once

#include "wfresume.h"

#include "access/stratnum.h"
#include "nodes/lockoptions.h"
#include "utils/timestamp.h"

#include "store/rows.h"
#include "util/errors.h"

/* schema.c */
typedef struct Installation
{
	Oid owner;
	const char *schema; /* quoted */
} Installation;

extern Installation ReadInstallation(void);
extern uint64 TableGeneration(TableId table);
extern void AnnounceChange(TableId table);
extern int64 NextItemId(void);

/* session.c: tables stay open for the length of a session, which is one call or one attempt. */
typedef enum SessionKind
{
	SESSION_READS = 0,
	SESSION_WRITES = 1 << 0,
	SESSION_RECORDS_ONLY = 1 << 1, /* neither it nor anything beneath it may move an item */
	SESSION_SWEEPS = 1 << 2,
} SessionKind;

extern void InSession(int kind, Work work, void *argument);
extern ErrorData *Attempt(Work work, void *argument);
extern bool OnlyRecording(void);
extern bool OnlyReading(void);
extern bool IsSweeping(void);
extern void TakeTurnAt(TableId table);
extern void DecodeRecord(TableId table, Datum record, void *row);
extern void RefreshSnapshot(void);
extern void HoldItem(WorkItem *item);
extern void ReleaseItem(WorkItem *item);
extern WorkItem *HeldItem(int64 id, bool *by_this_call);

/* scan.c: keys are given in the order of the index's columns. */
typedef struct RowScan RowScan;

typedef enum ScanOption
{
	SCAN_BACKWARD = 1 << 0,
	SCAN_LATEST = 1 << 1,	   /* whatever the isolation level: for what is cached */
	SCAN_UNCOMMITTED = 1 << 2, /* also rows that are being inserted */
} ScanOption;

extern RowScan *BeginScan(TableId table, IndexId index, int options);
extern RowScan *Equal(RowScan *scan, Datum value);
extern RowScan *Bound(RowScan *scan, StrategyNumber strategy, Datum value);
extern bool NextRow(RowScan *scan, void *row);
extern TransactionId PendingWriter(const RowScan *scan);
extern bool IsInSnapshot(const RowScan *scan);
extern void EndScan(RowScan *scan);
extern bool FirstRow(RowScan *scan, void *row);
extern List *AllRows(RowScan *scan);
extern bool FetchRowAt(TableId table, ItemPointerData tid, void *row);
extern RowScan *ScanOfItem(TableId table, IndexId index, int64 item);

#define EqualText(scan, text) Equal(scan, CStringGetTextDatum(text))

/* locks.c */
typedef enum LockResult
{
	ROW_LOCKED,
	ROW_BUSY,
	ROW_GONE,
	ROW_SUPERSEDED, /* by this transaction: read it again */
} LockResult;

extern LockResult LockRow(TableId table, void *row, LockTupleMode mode, bool wait);
extern bool IsBeingReplaced(const WorkItem *item);
extern void RefuseConcurrentChange(void) __attribute__((noreturn));

/* write.c */
extern void InsertRow(TableId table, void *row);
extern void UpdateRow(TableId table, void *row);
extern void DeleteRow(TableId table, void *row);
extern void DeleteRows(TableId table, RowScan *scan);
