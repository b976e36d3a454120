/* Between tuples and row structs. */
#include "store/schema.h"

#include "access/htup_details.h"
#include "utils/timestamp.h"

#include "util/errors.h"
#include "util/names.h"

#define FIELD(type) (*(type *) field)

static void
DecodeField(ColumnKind kind, Datum value, void *field)
{
	switch (kind)
	{
		case COLUMN_BOOL:
			FIELD(bool) = DatumGetBool(value);
			break;
		case COLUMN_INT2:
			FIELD(int16) = DatumGetInt16(value);
			break;
		case COLUMN_INT4:
		case COLUMN_ROLE:
			FIELD(int32) = DatumGetInt32(value);
			break;
		case COLUMN_INT8:
		case COLUMN_TIME:
			FIELD(int64) = DatumGetInt64(value);
			break;
		case COLUMN_UUID:
			FIELD(pg_uuid_t) = *DatumGetUUIDP(value);
			break;
		case COLUMN_TEXT:
		case COLUMN_BYTES:
			FIELD(char *) = TextDatumGetCString(value);
			break;
		case COLUMN_NAMES:
			FIELD(List *) = ArrayToNames(value);
			break;
		case COLUMN_JSONB:
			FIELD(Datum) = value;
			break;
	}
}

/* The row points into the tuple from now on. */
void
DecodeRow(TableId table, TupleDesc columns, HeapTuple tuple, Row *row)
{
	const TableSpec *spec = &Tables[table];
	const int16 *places = Layouts[table].places;
	Datum *values = palloc(columns->natts * (sizeof(Datum) + sizeof(bool)));
	bool *nulls = (bool *) (values + columns->natts);

	heap_deform_tuple(tuple, columns, values, nulls);
	memset(row, 0, spec->row_size);
	row->tid = tuple->t_self;
	row->tuple = tuple;
	row->values = values;
	for (int i = 0; i < spec->column_count; i++)
	{
		const Column *column = &spec->columns[i];
		void *field = (char *) row + column->offset;

		if (!nulls[places[i]])
			DecodeField(column->kind, values[places[i]], field);
		else if (column->required)
			Refuse(ERRCODE_DATA_CORRUPTED, "a row of a wfresume table is damaged",
				   "Restore it from a backup.", "Column %s of wfresume.%s is NULL.", column->name,
				   spec->name);
		else if (column->kind == COLUMN_TIME)
			FIELD(TimestampTz) = NO_TIME;
	}
}

/* Returns whether there is a value. */
static bool
EncodeField(const Column *column, const void *field, Datum *value)
{
	switch ((ColumnKind) column->kind)
	{
		case COLUMN_BOOL:
			*value = BoolGetDatum(FIELD(bool));
			return true;
		case COLUMN_INT2:
			*value = Int16GetDatum(FIELD(int16));
			return column->required || FIELD(int16) != 0;
		case COLUMN_INT4:
		case COLUMN_ROLE:
			*value = Int32GetDatum(FIELD(int32));
			return column->required || FIELD(int32) != 0;
		case COLUMN_INT8:
			*value = Int64GetDatum(FIELD(int64));
			return column->required || FIELD(int64) != 0;
		case COLUMN_TIME:
			*value = TimestampTzGetDatum(FIELD(TimestampTz));
			return FIELD(TimestampTz) != NO_TIME;
		case COLUMN_UUID:
			*value = PointerGetDatum(field);
			return true;
		case COLUMN_TEXT:
		case COLUMN_BYTES:
			*value = FIELD(char *) != NULL ? CStringGetTextDatum(FIELD(char *)) : 0;
			break;
		case COLUMN_NAMES:
			*value = FIELD(List *) != NIL ? NamesToArray(FIELD(List *)) : 0;
			break;
		case COLUMN_JSONB:
			*value = FIELD(Datum);
			break;
	}
	return *value != 0;
}

/* Columns that the library does not know are left as they are. */
void
EncodeRow(TableId table, const Row *row, Datum *values, bool *nulls)
{
	const TableSpec *spec = &Tables[table];
	const int16 *places = Layouts[table].places;

	for (int i = 0; i < spec->column_count; i++)
	{
		const Column *column = &spec->columns[i];

		nulls[places[i]] =
			!EncodeField(column, (const char *) row + column->offset, &values[places[i]]);
		if (nulls[places[i]] && column->required)
			elog(ERROR, "column %s of wfresume.%s has no value", column->name, spec->name);
	}
}
