/* Reading arguments, and refusing those that are missing, blank or past a limit. */
#include "api/call.h"

#include "access/detoast.h"
#include "utils/array.h"
#include "utils/syscache.h"

#include "compat.h"
#include "util/duration.h"
#include "util/json.h"
#include "util/names.h"

#define ValueOf(call, index) ((call)->fcinfo->args[index].value)

static char *
Label(const Call *call, int index)
{
	HeapTuple function =
		SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(call->fcinfo->flinfo->fn_oid));
	Oid *types;
	char **names;
	char *modes;

	get_func_arg_info(function, &types, &names, &modes);
	return psprintf("argument \"%s\" of %s", names[index], call->rule->name);
}

void
RefuseArgument(const Call *call, int index, const char *fault, const char *hint)
{
	Refuse(PT422_INVALID, psprintf("invalid %s", Label(call, index)), hint, "It %s.", fault);
}

Datum
RequiredArgument(const Call *call, int index)
{
	if (!IsGiven(call, index))
		RefuseArgument(
			call, index, "must not be NULL",
			index == 0 && strstr(Label(call, index), "token") != NULL
				? "wf_resume gives a token only at an open gate, and wf_claim only with a job."
				: "Pass a value.");
	return ValueOf(call, index);
}

/* The size is known without fetching or decompressing the value. */
static bool
IsLargerThan(Datum value, Size bytes)
{
	return toast_raw_datum_size(value) - VARHDRSZ > bytes;
}

static const char *
LimitedText(const Call *call, int index, Datum value, int bytes)
{
	if (IsLargerThan(value, bytes))
		Refuse(PT413_TOO_LARGE, psprintf("%s is too long", Label(call, index)),
			   "Shorten it. Nothing was recorded.", "It may have %d bytes.", bytes);
	return TextDatumGetCString(value);
}

static const char *
UnlessBlank(const char *text)
{
	text = text != NULL ? Trim(text) : "";
	return *text != '\0' ? text : NULL;
}

static const char *
Required(const Call *call, int index, const char *text)
{
	RequiredArgument(call, index);
	if (text == NULL)
		RefuseArgument(call, index, "must not be blank", "Pass some text.");
	return text;
}

/* A key is compared exactly, so it is taken as it is. */
const char *
OptionalKey(const Call *call, int index)
{
	return IsGiven(call, index) ? LimitedText(call, index, ValueOf(call, index), MAX_NAME_BYTES)
								: NULL;
}

const char *
RequiredKey(const Call *call, int index)
{
	const char *key = OptionalKey(call, index);

	Required(call, index, UnlessBlank(key));
	return key;
}

const char *
OptionalName(const Call *call, int index)
{
	return UnlessBlank(OptionalKey(call, index));
}

const char *
RequiredName(const Call *call, int index)
{
	return Required(call, index, OptionalName(call, index));
}

const char *
OptionalNote(const Call *call, int index)
{
	const char *note = IsGiven(call, index)
						   ? LimitedText(call, index, ValueOf(call, index), MAX_PAYLOAD_BYTES)
						   : NULL;

	return UnlessBlank(note) != NULL ? note : NULL;
}

const char *
RequiredNote(const Call *call, int index)
{
	return Required(call, index, OptionalNote(call, index));
}

/* NULL and blank elements are left out. */
List *
OptionalNames(const Call *call, int index)
{
	if (!IsGiven(call, index))
		return NIL;

	ArrayType *array = DatumGetArrayTypeP(ValueOf(call, index));
	ArrayIterator iterator = array_create_iterator(array, 0, NULL);
	List *names = NIL;
	Datum element;
	bool is_null;

	if (ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)) > MAX_LIST_LENGTH)
		Refuse(PT413_TOO_LARGE, psprintf("%s is too long", Label(call, index)), "Pass fewer names.",
			   "It may have %d elements.", MAX_LIST_LENGTH);
	while (array_iterate(iterator, &element, &is_null))
	{
		const char *name =
			is_null ? NULL : UnlessBlank(LimitedText(call, index, element, MAX_NAME_BYTES));

		if (name != NULL)
			names = lappend(names, (char *) name);
	}
	return names;
}

Jsonb *
OptionalPayload(const Call *call, int index)
{
	if (!IsGiven(call, index))
		return NULL;
	if (IsLargerThan(ValueOf(call, index), MAX_PAYLOAD_BYTES - VARHDRSZ))
		RefuseLargePayload(Label(call, index));

	Jsonb *payload = DatumGetJsonbP(ValueOf(call, index));

	RequirePayloadFits(payload, "an argument");
	return payload;
}

Jsonb *
OptionalObject(const Call *call, int index)
{
	Jsonb *object = OptionalPayload(call, index);

	if (object != NULL && !JB_ROOT_IS_OBJECT(object))
		RefuseArgument(call, index, "must be a JSON object",
					   "Pass an object such as {\"amount\": 5}, and do not encode it twice.");
	return object;
}

Jsonb *
RequiredObject(const Call *call, int index)
{
	RequiredArgument(call, index);
	return OptionalObject(call, index);
}

int
RequiredCount(const Call *call, int index)
{
	int count = DatumGetInt32(RequiredArgument(call, index));

	if (count < 1)
		RefuseArgument(call, index, "must be at least 1", "Pass a positive number.");
	return count;
}

int64
RequiredDuration(const Call *call, int index, int64 least)
{
	int64 micros;

	if (!IntervalToMicros(DatumGetIntervalP(RequiredArgument(call, index)), &micros) ||
		micros < least)
		RefuseArgument(call, index,
					   least > 0 ? "must be longer than zero and at most 1000 years"
								 : "must be from zero to 1000 years",
					   "Pass an interval such as '5 minutes'.");
	return micros;
}
