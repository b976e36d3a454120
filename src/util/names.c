/* Names as people type them, and lists of names. */
#include "util/names.h"

#include <locale.h>
#include <wctype.h>

#include "catalog/pg_type.h"
#include "common/string.h"
#include "common/unicode_norm.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "utils/array.h"
#include "utils/varlena.h"

#include "util/scratch.h"

/* The length of the space that text starts with, or 0. Pasted text brings the Unicode ones. */
static int
SpaceLength(const char *text)
{
	if (!IS_HIGHBIT_SET(*text))
		return *text == ' ' || (*text >= '\t' && *text <= '\r');
	if (GetDatabaseEncoding() != PG_UTF8)
		return GetDatabaseEncoding() == PG_LATIN1 && (unsigned char) *text == 0xA0;

	pg_wchar code = utf8_to_unicode((const unsigned char *) text);
	bool is_space = code == 0x85 || code == 0xA0 || code == 0xAD ||
					(code >= 0x2000 && code <= 0x200B) || code == 0x200E || code == 0x200F ||
					(code >= 0x2028 && code <= 0x202F) || code == 0x205F || code == 0x2060 ||
					(code >= 0x2066 && code <= 0x2069) || code == 0x3000 || code == 0xFEFF;

	return is_space ? pg_utf_mblen((const unsigned char *) text) : 0;
}

char *
Trim(const char *text)
{
	while (SpaceLength(text) > 0)
		text += SpaceLength(text);

	const char *end = text + strlen(text);

	/* In a server's encoding, no byte of a longer character is ASCII. */
	if (end > text && !IS_HIGHBIT_SET(end[-1]) && SpaceLength(end - 1) == 0)
		return pnstrdup(text, end - text);
	end = text;
	for (const char *next = text; *next != '\0';)
	{
		bool is_space = SpaceLength(next) > 0;

		next += IS_HIGHBIT_SET(*next) ? pg_encoding_mblen_bounded(GetDatabaseEncoding(), next) : 1;
		if (!is_space)
			end = next;
	}
	return pnstrdup(text, end - text);
}

/* The database's own locale will not do: "C" folds no accent, and Turkish folds "I" differently. */
static char *
FoldUnicode(const char *name)
{
	static locale_t unicode;
	const char *utf8 = pg_server_to_any(name, (int) strlen(name), PG_UTF8);
	int bytes = (int) strlen(utf8);
	pg_wchar *codes = palloc((bytes + 1) * sizeof(pg_wchar));

	if (unicode == NULL)
		unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	if (unicode == NULL)
		elog(ERROR, "could not load the locale C.UTF-8: %m");
	pg_encoding_mb2wchar_with_len(PG_UTF8, utf8, codes, bytes);

	pg_wchar *normal = unicode_normalize(UNICODE_NFC, codes);
	int length = 0;

	for (; normal[length] != 0; length++)
		normal[length] = towlower_l(towupper_l(normal[length], unicode), unicode);

	char *folded = palloc((Size) length * MAX_MULTIBYTE_CHAR_LEN + 1);

	pg_encoding_wchar2mb_with_len(PG_UTF8, normal, folded, length);
	if (utf8 != name)
		pfree((char *) utf8);
	pfree(codes);
	pfree(normal);
	return folded;
}

/* The form in which trimmed names are compared. It is UTF-8 in every database: never show it. */
char *
Fold(const char *name)
{
	if (!pg_is_ascii(name))
		return FoldUnicode(name);

	char *folded = pstrdup(name);

	for (char *c = folded; *c != '\0'; c++)
		if (*c >= 'A' && *c <= 'Z')
			*c += 'a' - 'A';
	return folded;
}

bool
SameName(const char *a, const char *b)
{
	for (int i = 0; a[i] == b[i] || !IS_HIGHBIT_SET(a[i] | b[i]); i++)
	{
		/* An accent that follows may yet combine with the letter, but never makes two letters
		 * equal. */
		if (pg_ascii_tolower(a[i]) != pg_ascii_tolower(b[i]))
			return false;
		if (a[i] == '\0')
			return true;
	}

	/* Freed, because checking a list for duplicates compares every pair. */
	char *left = Fold(a);
	char *right = Fold(b);
	bool is_same = strcmp(left, right) == 0;

	pfree(left);
	pfree(right);
	return is_same;
}

bool
SameText(const char *a, const char *b)
{
	return a == NULL || b == NULL ? a == b : strcmp(a, b) == 0;
}

static bool
HasMatch(const List *list, const char *wanted, bool (*same)(const char *, const char *))
{
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	foreach(cell, list)
		if (same(lfirst(cell), wanted))
			return true;
	return false;
}

bool
HasName(const List *names, const char *name)
{
	return HasMatch(names, name, SameName);
}

bool
HasText(const List *texts, const char *text)
{
	return HasMatch(texts, text, SameText);
}

List *
FoldAll(const List *names)
{
	List *folded = NIL;
	ListCell *cell;

	foreach(cell, names)
		folded = lappend(folded, Fold(lfirst(cell)));
	return folded;
}

List *
DistinctNames(const List *names)
{
	List *distinct = NIL;
	List *seen = NIL;
	ListCell *cell;

	foreach(cell, names)
	{
		char *folded = Fold(lfirst(cell));

		if (HasText(seen, folded))
			continue;
		seen = lappend(seen, folded);
		distinct = lappend(distinct, lfirst(cell));
	}
	return distinct;
}

const char *
NearestName(const List *names, const char *typed)
{
	const char *nearest = NULL;
	int least = PG_INT32_MAX;
	char *clipped = Clip(typed, 64);
	ListCell *cell;

	for (char *c = clipped; *c != '\0'; c++)
		*c = (char) pg_ascii_tolower(*c);

	Scratch scratch = BeginScratch();

	foreach(cell, names)
	{
		const char *name = lfirst(cell);
		int distance = varstr_levenshtein_less_equal(clipped, (int) strlen(clipped), name,
													 (int) strlen(name), 1, 1, 1, 64, true);

		ResetScratch(scratch);
		if (distance < least)
		{
			least = distance;
			nearest = name;
		}
	}
	EndScratch(scratch);
	return nearest;
}

/* For messages, so a long list is cut short. */
char *
JoinNames(const List *names)
{
	StringInfoData text;
	ListCell *cell;

	initStringInfo(&text);
	foreach(cell, names)
	{
		int index = foreach_current_index(cell);

		if (index == 12)
		{
			appendStringInfo(&text, " and %d more", list_length(names) - index);
			break;
		}
		appendStringInfo(&text, "%s\"%s\"", index > 0 ? ", " : "", (char *) lfirst(cell));
	}
	return text.data;
}

char *
Clip(const char *text, int bytes)
{
	int length = (int) strlen(text);

	if (length <= bytes)
		return pstrdup(text);
	return psprintf("%s...", pnstrdup(text, pg_mbcliplen(text, length, bytes)));
}

bool
IsGroup(const char *approver)
{
	return pg_strncasecmp(approver, GROUP_PREFIX, strlen(GROUP_PREFIX)) == 0;
}

/* Returns NULL if the entry names nobody. */
char *
NormalApprover(const char *typed)
{
	char *name = Trim(typed);
	bool is_group = IsGroup(name);

	if (is_group)
		name = Trim(name + strlen(GROUP_PREFIX));
	if (*name == '\0')
		return NULL;
	return is_group ? psprintf(GROUP_PREFIX "%s", name) : name;
}

Datum
NamesToArray(const List *names)
{
	Datum *elements = palloc(list_length(names) * sizeof(Datum));
	ListCell *cell;

	foreach(cell, names)
		elements[foreach_current_index(cell)] = CStringGetTextDatum(lfirst(cell));
	return PointerGetDatum(
		construct_array(elements, list_length(names), TEXTOID, -1, false, TYPALIGN_INT));
}

/* NULL elements are left out. */
List *
ArrayToNames(Datum array)
{
	ArrayIterator iterator = array_create_iterator(DatumGetArrayTypeP(array), 0, NULL);
	List *names = NIL;
	Datum element;
	bool is_null;

	while (array_iterate(iterator, &element, &is_null))
		if (!is_null)
			names = lappend(names, TextDatumGetCString(element));
	return names;
}
