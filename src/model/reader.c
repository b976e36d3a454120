/* Reading the values of a definition, and collecting its faults. */
#include "model/reader.h"

#include "lib/stringinfo.h"
#include "utils/json.h"
#include "utils/numeric.h"

#include "util/duration.h"
#include "util/names.h"

#define MAX_FAULT_BYTES 2048

void
Fault(Spot spot, const char *format, ...)
{
	char text[MAX_FAULT_BYTES];
	va_list arguments;

	if (list_length(spot.parser->faults) >= MAX_LIST_LENGTH)
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	/* A faulty default is met once for each stage. */
	char *fault = psprintf("%s: %s", spot.path, Clip(text, MAX_FAULT_BYTES - 8));

	if (!HasText(spot.parser->faults, fault))
		spot.parser->faults = lappend(spot.parser->faults, fault);
}

static void
TooLarge(Spot spot, int limit, const char *unit)
{
	spot.parser->too_large = true;
	Fault(spot, "has more than %d %s", limit, unit);
}

/* JSON null is absent, which lets a stage opt out of a default. */
Spot
SpotAtKey(Spot object, const char *key)
{
	JsonbValue *value = FieldOf(object.value, key);
	StringInfoData path;

	initStringInfo(&path);
	appendStringInfo(&path, "%s.", object.path);
	if (*key != '\0' &&
		key[strspn(key, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_")] == '\0')
		appendStringInfoString(&path, Clip(key, MAX_NAME_BYTES));
	else
		escape_json(&path, Clip(key, MAX_NAME_BYTES));
	object.path = pstrdup(path.data);
	pfree(path.data);
	object.value = value != NULL ? *value : JsonText(NULL);
	object.present = object.value.type != jbvNull;
	return object;
}

Spot
SpotAtIndex(Spot array, int index)
{
	array.path = psprintf("%s[%d]", array.path, index);
	array.value = ElementOf(array.value, index);
	array.present = true;
	return array;
}

void
CheckKeys(Spot object, const List *known, const char *owner)
{
	Member *members = MembersOf(object.value);

	for (int i = 0; i < SizeOf(object.value); i++)
		if (list_length(object.parser->faults) < MAX_LIST_LENGTH && !HasText(known, members[i].key))
			Fault(SpotAtKey(object, members[i].key), "unknown key for %s; the nearest is \"%s\"",
				  owner, NearestName(known, members[i].key));
}

static bool
Expect(Spot spot, bool is_right, const char *expected)
{
	if (spot.present && !is_right)
		Fault(spot, "must be %s", expected);
	return spot.present && is_right;
}

bool
ReadObject(Spot spot)
{
	return Expect(spot, IsObject(spot.value), "an object");
}

int
ReadLength(Spot spot, int limit)
{
	if (!Expect(spot, IsArray(spot.value), "an array"))
		return 0;
	if (SizeOf(spot.value) <= limit)
		return SizeOf(spot.value);
	TooLarge(spot, limit, "elements");
	return 0;
}

const char *
ReadText(Spot spot)
{
	if (!Expect(spot, spot.value.type == jbvString, "a string"))
		return NULL;

	const char *text = Trim(TextOf(&spot.value));

	return Expect(spot, *text != '\0', "more than spaces") ? text : NULL;
}

const char *
ReadName(Spot spot)
{
	const char *name = ReadText(spot);

	if (name == NULL || strlen(name) <= MAX_NAME_BYTES)
		return name;
	TooLarge(spot, MAX_NAME_BYTES, "bytes");
	return NULL;
}

List *
ReadNames(Spot spot)
{
	int length = ReadLength(spot, MAX_LIST_LENGTH);
	List *names = NIL;

	for (int i = 0; i < length; i++)
	{
		const char *name = ReadName(SpotAtIndex(spot, i));

		if (name != NULL && HasName(names, name))
			Fault(SpotAtIndex(spot, i), "\"%s\" is a duplicate", name);
		else if (name != NULL)
			names = lappend(names, (char *) name);
	}
	return names;
}

int
ReadChoice(Spot spot, const char *const *choices, int count, int fallback)
{
	const char *name = ReadName(spot);
	List *names = NIL;

	for (int i = 0; name != NULL && i < count; i++)
	{
		if (SameName(name, choices[i]))
			return i;
		names = lappend(names, (char *) choices[i]);
	}
	if (name != NULL)
		Fault(spot, "\"%s\" is not one of %s", name, JoinNames(names));
	return fallback;
}

bool
ReadBool(Spot spot, bool fallback)
{
	return Expect(spot, spot.value.type == jbvBool, "true or false") ? spot.value.val.boolean
																	 : fallback;
}

int
ReadCount(Spot spot, int fallback)
{
	double number = 0;

	if (spot.value.type == jbvNumeric)
		number = DatumGetFloat8(DirectFunctionCall1(numeric_float8_no_overflow,
													NumericGetDatum(spot.value.val.numeric)));
	if (!Expect(spot, number >= 1 && number <= 1000000 && number == (int) number,
				"a whole number from 1 to 1000000"))
		return fallback;
	return (int) number;
}

int64
ReadDuration(Spot spot, int64 least, int64 fallback)
{
	if (!Expect(spot, spot.value.type == jbvString, "an interval with a unit, such as \"2 days\""))
		return fallback;

	const char *text = ReadName(spot);
	int64 micros;

	if (text == NULL)
		return fallback;
	if (!ParseInterval(text, &micros))
		Fault(spot, "\"%s\" is not an interval of at most 1000 years, such as \"2 days\"", text);
	else if (LacksUnit(text))
		Fault(spot, "\"%s\" has a number without a unit; write it like \"90 minutes\"", text);
	else if (Expect(spot, micros >= least, least > 0 ? "longer than zero" : "zero or longer"))
		return micros;
	return fallback;
}

const Path *
ReadPath(Spot spot)
{
	const char *text = ReadText(spot);
	char *problem = NULL;
	const Path *path = text != NULL ? CompilePath(text, &problem) : NULL;

	if (problem != NULL)
		Fault(spot, "is not a valid jsonpath: %s", problem);
	return path;
}

const Path *
ReadPredicate(Spot spot)
{
	const Path *path = ReadPath(spot);

	if (path != NULL && path->swallows_errors && !path->is_lax)
		Fault(spot,
			  "a filter or \".**\" takes a missing field for a no; if that is meant, start the "
			  "path with \"lax\"");
	if (path != NULL && path->equals_null)
		Fault(spot, "null counts as missing, so \"== null\" is never true; write lax !exists(...)");
	return path;
}

bool
IsWord(Spot spot, const char *word)
{
	return spot.value.type == jbvString && SameName(Trim(TextOf(&spot.value)), word);
}
