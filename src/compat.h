/* The differences between PostgreSQL 14 and 18. */
#pragma once

#include "wfresume.h"

#include "catalog/pg_proc.h"
#include "utils/acl.h"
#include "utils/guc.h"

#if PG_VERSION_NUM < 150000
#define MarkGUCPrefixReserved EmitWarningsOnPlaceholders
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#define UpdateHeapTuple(table, tid, tuple)                                                         \
	simple_heap_update(table, tid, tuple, &(TU_UpdateIndexes){0})
#define GucExtraAlloc(size) guc_malloc(LOG, size)
#define ParseQualifiedName(string) stringToQualifiedNameList(string, NULL)
#define MayExecute(function, role)                                                                 \
	(object_aclcheck(ProcedureRelationId, function, role, ACL_EXECUTE) == ACLCHECK_OK)
#else
#define UpdateHeapTuple simple_heap_update
#define GucExtraAlloc(size) malloc(size)
#define ParseQualifiedName(string) stringToQualifiedNameList(string)
#define MayExecute(function, role) (pg_proc_aclcheck(function, role, ACL_EXECUTE) == ACLCHECK_OK)
#endif

#if PG_VERSION_NUM >= 180000
#define TryLock(tag, mode, local) LockAcquireExtended(tag, mode, false, true, true, local, false)
#define BeginIndexScan(table, index, snapshot, keys)                                               \
	index_beginscan(table, index, snapshot, NULL, keys, 0)
#else
#define TryLock(tag, mode, local) LockAcquireExtended(tag, mode, false, true, true, local)
#define BeginIndexScan(table, index, snapshot, keys)                                               \
	index_beginscan(table, index, snapshot, keys, 0)
#endif
