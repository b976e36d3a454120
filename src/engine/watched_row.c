/* Reading a watched row, as its table's owner. */
#include "engine/watch.h"

#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "utils/lsyscache.h"

#include "util/json.h"
#include "util/role.h"

/* Keys and values must read the same in every session, and no policy may hide the row. */
static Impersonation
BecomeOwner(const Watch *watch)
{
	Impersonation saved = BecomeRole(watch->owner, SAFE_SEARCH_PATH,
									 SECURITY_NOFORCE_RLS | SECURITY_RESTRICTED_OPERATION);

	SetForNow("TimeZone", "UTC");
	SetForNow("DateStyle", "ISO, YMD");
	SetForNow("IntervalStyle", "postgres");
	SetForNow("extra_float_digits", "1");
	SetForNow("bytea_output", "hex");
	return saved;
}

static const char *
Spell(Datum value, bool is_null, Oid type)
{
	Oid output;
	bool is_varlena;

	if (is_null)
		return "";
	if (getBaseType(type) == BPCHAROID)
		return TextDatumGetCString(DirectFunctionCall1(rtrim1, value));
	getTypeOutputInfo(type, &output, &is_varlena);
	return OidOutputFunctionCall(output, value);
}

/* The tenant is NULL if the watch has no column for it: the row is then every tenant's. */
Address
AddressOfRow(const Watch *watch, const Trigger *marker, TupleTableSlot *row)
{
	Impersonation saved = BecomeOwner(watch);
	Address address = {.workflow = watch->workflow};
	bool is_null;
	Datum value = slot_getattr(row, marker->tgattr[0], &is_null);

	address.ref = Spell(value, is_null, watch->key_type);
	if (watch->tenant_column != NULL)
	{
		value = slot_getattr(row, marker->tgattr[1], &is_null);
		address.tenant = Spell(value, is_null, watch->tenant_type);
	}
	RestoreRole(saved);
	return address;
}

typedef struct Keys
{
	int count;
	const char *texts[2];
	Oid types[2];
	Datum values[2];
} Keys;

static void
ParseKeys(void *argument)
{
	Keys *keys = argument;

	for (int i = 0; i < keys->count; i++)
	{
		Oid input;
		Oid parameter;

		getTypeInputInfo(keys->types[i], &input, &parameter);
		keys->values[i] = OidInputFunctionCall(input, (char *) keys->texts[i], parameter, -1);
	}
}

static bool
IsSpelled(HeapTuple row, int column, Oid type, const char *text)
{
	bool is_null;
	Datum value = SPI_getbinval(row, SPI_tuptable->tupdesc, column, &is_null);

	return strcmp(Spell(value, is_null, type), text) == 0;
}

/* An equal key in another spelling ("007") does not count: the trigger would not find its item. */
static Jsonb *
SelectRow(const Watch *watch, Address address, Keys *keys, const char *locking)
{
	const char *query =
		psprintf("%s %s %s", watch->select, keys->count == 2 ? watch->and_tenant : "", locking);
	Datum values = 0;
	bool is_null;

	SPI_connect();
	SPI_execute_with_args(query, keys->count, keys->types, keys->values, NULL, false, 0);
	for (uint64 i = 0; i < SPI_processed; i++)
	{
		HeapTuple row = SPI_tuptable->vals[i];

		if (!IsSpelled(row, 2, watch->key_type, address.ref) ||
			(watch->tenant_column != NULL &&
			 !IsSpelled(row, 3, watch->tenant_type, address.tenant)))
			continue;
		if (values != 0)
			Refuse(PT409_CONFLICT, "the watched table has several rows for this item",
				   "Make the key unique, or give wf_watch the tenant column.",
				   "%s has more than one row with the key \"%s\".", watch->relation_name,
				   address.ref);
		values =
			SPI_datumTransfer(SPI_getbinval(row, SPI_tuptable->tupdesc, 1, &is_null), false, -1);
	}
	SPI_finish();
	return Fetched(values);
}

/* The watched values as an object, or NULL if no row is found. */
Jsonb *
ReadWatchedRow(const Watch *watch, Address address, const char *locking)
{
	if (watch->select == NULL)
		RefuseLostColumns(watch->workflow, watch->relation_name);

	Keys keys = {watch->tenant_column != NULL && *address.tenant != '\0' ? 2 : 1,
				 {address.ref, address.tenant},
				 {watch->key_type, watch->tenant_type}};
	Impersonation saved = BecomeOwner(watch);
	ErrorData *error = CatchError(ParseKeys, &keys);

	RethrowUnlessAbsorbable(error);

	Jsonb *values = error == NULL ? SelectRow(watch, address, &keys, locking) : NULL;

	RestoreRole(saved);
	if (values != NULL)
		RequirePayloadFits(values, "the watched columns");
	return values;
}
