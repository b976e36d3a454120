/*
 * Firing a SQL stage's deferred triggers when it returns, and none of its caller's.
 *
 * Left until COMMIT, the stage's would run as the caller and could fail a whole sweep. SET
 * CONSTRAINTS ALL IMMEDIATE would run the caller's as the definer. PostgreSQL tells pending
 * triggers apart only by table, so a stage that writes a table with triggers of the caller's has to
 * wait for another time.
 */
#include "stages/sql.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/catalog.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "nodes/makefuncs.h"
#include "storage/lock.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat.h"
#include "util/cache.h"

typedef struct Deferrable
{
	Oid table;
	RangeVar *constraint;
	bool initially_deferred;
} Deferrable;

typedef struct Pending
{
	const Deferrable *trigger;
	int64 write_locks;
} Pending;

static Cache Deferrables;

static void *
LoadDeferrables(void)
{
	Relation triggers = table_open(TriggerRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(triggers, InvalidOid, false, NULL, 0, NULL);
	List *all = NIL;

	for (HeapTuple tuple; (tuple = systable_getnext(scan)) != NULL;)
	{
		Form_pg_trigger trigger = (Form_pg_trigger) GETSTRUCT(tuple);
		HeapTuple found = trigger->tgdeferrable
							  ? SearchSysCache1(CONSTROID, ObjectIdGetDatum(trigger->tgconstraint))
							  : NULL;

		if (found == NULL)
			continue;

		Form_pg_constraint constraint = (Form_pg_constraint) GETSTRUCT(found);
		Deferrable *deferrable = palloc(sizeof(Deferrable));

		*deferrable = (Deferrable){trigger->tgrelid,
								   makeRangeVar(get_namespace_name(constraint->connamespace),
												pstrdup(NameStr(constraint->conname)), -1),
								   trigger->tginitdeferred};
		all = lappend(all, deferrable);
		ReleaseSysCache(found);
	}
	systable_endscan(scan);
	table_close(triggers, AccessShareLock);
	return all;
}

static List *
PendingTriggers(void)
{
	List *all = CachedContent(&Deferrables, RelationGeneration(), LoadDeferrables);
	List *pending = NIL;
	ListCell *cell;

	foreach(cell, all)
		if (AfterTriggerPendingOnRel(((Deferrable *) lfirst(cell))->table))
			pending = lappend(pending, lfirst(cell));
	return pending;
}

/* Every statement that writes a table takes this lock once more, and keeps it. */
static int64
CountWriteLocks(Oid table)
{
	LOCKTAG tag;
	LOCALLOCK *lock;

	SET_LOCKTAG_RELATION(tag, MyDatabaseId, table);
	if (TryLock(&tag, RowExclusiveLock, &lock) == LOCKACQUIRE_NOT_AVAIL)
		return 0;

	int64 count = lock->nLocks;

	LockRelease(&tag, RowExclusiveLock, false);
	return count;
}

List *
NoteCallersTriggers(void)
{
	List *triggers = PendingTriggers();
	ListCell *cell;

	foreach(cell, triggers)
	{
		Pending *pending = palloc(sizeof(Pending));

		pending->trigger = lfirst(cell);
		pending->write_locks = CountWriteLocks(pending->trigger->table);
		lfirst(cell) = pending;
	}
	return triggers;
}

static bool
AreUntouched(const List *callers)
{
	ListCell *cell;

	foreach(cell, callers)
	{
		const Pending *pending = lfirst(cell);

		if (!AfterTriggerPendingOnRel(pending->trigger->table) ||
			CountWriteLocks(pending->trigger->table) != pending->write_locks)
			return false;
	}
	return true;
}

/* Leaves out those on the caller's tables. False if one shares its name with one of those. */
static bool
FindOwnTriggers(const List *callers, List **own)
{
	ListCell *cell;
	ListCell *other;

	*own = PendingTriggers();
	foreach(cell, *own)
	{
		const Deferrable *trigger = lfirst(cell);
		bool is_callers = false;
		bool is_shared = false;

		foreach(other, callers)
		{
			const Deferrable *theirs = ((Pending *) lfirst(other))->trigger;

			is_callers |= theirs->table == trigger->table;
			is_shared |= equal(theirs->constraint, trigger->constraint);
		}
		if (is_callers)
			*own = foreach_delete_current(*own, cell);
		else if (is_shared)
			return false;
	}
	return true;
}

/* They were deferred, or nothing would be pending; the others are touched only if need be. */
static void
Fire(const List *triggers, bool all)
{
	ConstraintsSetStmt statement = {.type = T_ConstraintsSetStmt};
	ListCell *cell;

	foreach(cell, triggers)
		if (all || ((Deferrable *) lfirst(cell))->initially_deferred)
			statement.constraints =
				lappend(statement.constraints, ((Deferrable *) lfirst(cell))->constraint);
	if (statement.constraints == NIL)
		return;
	AfterTriggerSetState(&statement);
	statement.deferred = true;
	AfterTriggerSetState(&statement);
}

/* Returns false if the stage's triggers and the caller's cannot be told apart. */
bool
FireOwnTriggers(const List *callers)
{
	List *own;

	/* A trigger may queue more. The stage's lease ends a chain that does not. */
	for (bool all = false; AreUntouched(callers) && FindOwnTriggers(callers, &own); all = !all)
	{
		CHECK_FOR_INTERRUPTS();
		if (own == NIL)
			return true;
		Fire(own, all);
	}
	return false;
}
