/* How the row structs map to the tables that the install script made. Private to the store. */
#pragma once

#include "wfresume.h"

#include "access/stratnum.h"
#include "executor/tuptable.h"
#include "storage/lockdefs.h"
#include "utils/rel.h"

#include "store/rows.h"

#define MAX_COLUMNS 56
#define MAX_KEYS 4

typedef enum ColumnKind
{
	COLUMN_BOOL,
	COLUMN_INT2,
	COLUMN_INT4,
	COLUMN_INT8,
	COLUMN_ROLE,
	COLUMN_TIME,
	COLUMN_UUID,
	COLUMN_TEXT,
	COLUMN_BYTES,
	COLUMN_NAMES,
	COLUMN_JSONB,
} ColumnKind;

typedef struct Column
{
	const char *name;
	uint16 offset;
	uint8 kind;
	bool required; /* otherwise 0, NULL, NIL or NO_TIME stands for NULL */
} Column;

typedef struct TableSpec
{
	const char *name;
	const Column *columns;
	int column_count;
	size_t row_size;
	const char *indexes[INDEX_COUNT];
	const char *instead; /* what to call instead of writing by hand */
} TableSpec;

/* What the catalogs say of a table; good for as long as it is locked. */
typedef struct Layout
{
	uint64 generation;
	uint64 resolved_at;
	Oid relid;
	bool is_as_installed; /* nobody has added a column, constraint, index or row trigger */
	int16 places[MAX_COLUMNS];
	Oid indexes[INDEX_COUNT];
	FmgrInfo operators[INDEX_COUNT][MAX_KEYS][BTMaxStrategyNumber];
} Layout;

extern const TableSpec Tables[];
extern Layout Layouts[];

#define IndexCount(table) (Tables[table].indexes[SECOND_INDEX] != NULL ? 2 : 1)

/* schema.c */
extern Relation OpenTable(TableId table, LOCKMODE mode);

/* codec.c */
extern void DecodeRow(TableId table, TupleDesc columns, HeapTuple tuple, Row *row);
extern void EncodeRow(TableId table, const Row *row, Datum *values, bool *nulls);
