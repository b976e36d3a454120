/* jsonpath, made unable to mistake a missing or null field for an answer. */
#include "util/path.h"

#include <math.h>

#include "utils/datum.h"

#include "util/errors.h"
#include "util/json.h"
#include "util/scratch.h"

#define MAX_EXPONENTS 10000

typedef struct Evaluation
{
	Path *path;
	const Jsonb *json;
	Jsonb *values;
} Evaluation;

static bool
StartsWithWord(const char *text, const char *word)
{
	size_t length = strlen(word);

	return pg_strncasecmp(text, word, length) == 0 && !isalnum((unsigned char) text[length]);
}

bool
LooksLikePath(const char *text)
{
	return *text == '$' ||
		   ((StartsWithWord(text, "lax") || StartsWithWord(text, "strict")) && strchr(text, '$'));
}

/* The first place from here on that is not inside double quotes. */
static const char *
SkipQuoted(const char *c)
{
	while (*c == '"')
	{
		for (c++; *c != '\0' && *c != '"'; c++)
			c += *c == '\\' && c[1] != '\0';
		c += *c == '"';
	}
	return c;
}

/* PostgreSQL prints 1e100000 with all its digits, so a short path could fill the memory. */
static void
RefuseHugeNumbers(const char *text)
{
	double digits = 0;

	for (const char *c = SkipQuoted(text); *c != '\0'; c = SkipQuoted(c + 1))
		if ((isdigit((unsigned char) *c) || *c == '.') && pg_ascii_tolower(c[1]) == 'e' &&
			(*c != '.' || (c > text && isdigit((unsigned char) c[-1]))))
			digits += fabs((double) strtol(c + 2, NULL, 10));
	if (digits > MAX_EXPONENTS)
		ereport(ERROR, errcode(PT422_INVALID),
				errmsg("its exponents add up to more than %d", MAX_EXPONENTS));
}

/* Reads the path as PostgreSQL prints it, where every key and variable is in double quotes. */
static void
NoteFeatures(Path *path)
{
	const char *text = DatumGetCString(DirectFunctionCall1(jsonpath_out, path->compiled));
	for (const char *c = SkipQuoted(text); *c != '\0'; c = SkipQuoted(c + 1))
	{
		if (strncmp(c, "$\"", 2) == 0)
			ereport(ERROR, errcode(PT422_INVALID), errmsg("there are no variables"));
		else if (*c == '?' || strncmp(c, ".**", 3) == 0)
			path->swallows_errors = true;
		else if (strncmp(c, "== null", 7) == 0 || strncmp(c, "null ==", 7) == 0)
			path->equals_null = true;
		else if (strncmp(c, ".*", 2) == 0 || strncmp(c, ".keyvalue", 9) == 0)
			path->has_wildcard = path->spans_members = true;
		else if (strncmp(c, "[*]", 3) == 0 || *c == ',' || strncmp(c, " to ", 4) == 0)
			path->has_wildcard = true;
	}
}

static void
Compile(void *argument)
{
	Path *path = argument;
	bool names_mode = path->is_lax || StartsWithWord(path->text, "strict");

	RefuseHugeNumbers(path->text);
	path->compiled = DirectFunctionCall1(
		jsonpath_in, CStringGetDatum(names_mode ? path->text : psprintf("strict %s", path->text)));
	NoteFeatures(path);
}

static bool
Succeeds(Work work, void *argument, char **problem)
{
	ErrorData *error = CatchError(work, argument);

	RethrowUnlessAbsorbable(error);
	*problem = error != NULL ? error->message : NULL;
	return error == NULL;
}

/* A path is strict unless it starts with "lax". */
Path *
CompilePath(const char *text, char **problem)
{
	Path *path = palloc0(sizeof(Path));

	path->text = text;
	path->is_lax = StartsWithWord(text, "lax");

	/* The server's parser leaves kilobytes behind, which a cached definition would keep. */
	Scratch scratch = BeginScratch();
	bool is_valid = Succeeds(Compile, path, problem);

	MemoryContextSwitchTo(scratch.outer);
	if (is_valid)
		path->compiled = datumCopy(path->compiled, false, -1);
	else
		*problem = pstrdup(*problem);
	EndScratch(scratch);
	return is_valid ? path : NULL;
}

static void
Evaluate(void *argument)
{
	Evaluation *evaluation = argument;

	evaluation->values = DatumGetJsonbP(DirectFunctionCall4(
		jsonb_path_query_array, JsonbPGetDatum(evaluation->json), evaluation->path->compiled,
		JsonbPGetDatum(EmptyObject()), BoolGetDatum(false)));
}

/* The array of what the path yields, or NULL and the problem. */
Jsonb *
QueryPath(const Path *path, const Jsonb *json, char **problem)
{
	Evaluation evaluation = {.path = (Path *) path, .json = json};

	return Succeeds(Evaluate, &evaluation, problem) ? evaluation.values : NULL;
}

/*
 * In jsonpath "null > 3" is plainly false. So a null field is removed, and a null element becomes
 * an empty object, which compares with nothing; so does a field, if the path must meet them all.
 * Returns whether there was any.
 */
static bool
RemoveNulls(JsonbValue *value, bool keeps_fields)
{
	int size = SizeOf(*value);
	bool changed = false;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (IsObject(*value))
	{
		Member *members = MembersOf(*value);
		int kept = 0;

		for (int i = 0; i < size; i++)
		{
			changed |=
				RemoveNulls(&members[i].value, keeps_fields) || members[i].value.type == jbvNull;
			if (members[i].value.type == jbvNull && keeps_fields)
				members[i].value = JsonValue(EmptyObject());
			if (members[i].value.type != jbvNull)
				members[kept++] = members[i];
		}
		if (changed)
			*value = JsonValue(ObjectOf(members, kept));
	}
	else if (IsArray(*value))
	{
		JsonbValue *elements = palloc(size * sizeof(JsonbValue));

		for (int i = 0; i < size; i++)
		{
			elements[i] = ElementOf(*value, i);
			changed |= RemoveNulls(&elements[i], keeps_fields) || elements[i].type == jbvNull;
			if (elements[i].type == jbvNull)
				elements[i] = JsonValue(EmptyObject());
		}
		if (changed)
			*value = JsonValue(ArrayOf(elements, size));
	}
	return changed;
}

Truth
JudgePath(const Path *path, const Jsonb *json, char **problem)
{
	JsonbValue subject = JsonValue(json);
	Jsonb *values = QueryPath(
		path, RemoveNulls(&subject, path->spans_members && !path->is_lax) ? JsonOf(subject) : json,
		problem);

	if (values == NULL)
		return TRUTH_UNKNOWN;
	if (JB_ROOT_COUNT(values) == 1 && ElementOf(JsonValue(values), 0).type == jbvBool)
		return ElementOf(JsonValue(values), 0).val.boolean ? TRUTH_TRUE : TRUTH_FALSE;
	/* "lax $.input.flag" says that the flag may be absent. */
	if (JB_ROOT_COUNT(values) == 0 && path->is_lax)
		return TRUTH_FALSE;
	*problem = "a field is missing, null or of another type";
	return TRUTH_UNKNOWN;
}
