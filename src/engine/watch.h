/* The user's own rows that workflows watch. */
#pragma once

#include "wfresume.h"

#include "executor/tuptable.h"
#include "utils/rel.h"

#include "store/runs.h"

typedef struct Watch
{
	const char *workflow;
	Oid relation;
	bool is_described; /* the rest is filled in */
	const char *relation_name;
	Oid owner;
	const char *key_column;
	Oid key_type;
	const char *tenant_column; /* or NULL */
	Oid tenant_type;
	List *columns;
	const char *select; /* the query, up to and with the key's condition; NULL without a marker */
	const char *and_tenant;
} Watch;

/* The arguments of the marker trigger, whose column list is the key, the tenant and the rest. */
enum
{
	MARKER_WORKFLOW,
	MARKER_HAS_TENANT,
	MARKER_INPUT_KEYS,
};

/* Exclusive: two who shared the row would deadlock if the one with the item went on to update it.
 */
#define LOCK_BEFORE_ITEM "FOR NO KEY UPDATE OF t"

/* watch.c */
extern List *AllWatches(void);
extern const Watch *FindWatch(const char *workflow);
extern const Watch *WatchToConfirm(const WorkItem *item);
extern const Trigger *RequireMarker(Relation relation, const char *workflow);
extern void RefuseLostColumns(const char *workflow, const char *table) __attribute__((noreturn));

/* watched_row.c */
extern Address AddressOfRow(const Watch *watch, const Trigger *marker, TupleTableSlot *row);
extern Jsonb *ReadWatchedRow(const Watch *watch, Address address, const char *locking);
