/* Reading jsonb, and putting values together without taking them apart first. */
#include "util/json.h"

#include "lib/stringinfo.h"
#include "utils/numeric.h"

#include "compat.h"
#include "util/errors.h"

JsonbValue
JsonText(const char *text)
{
	if (text == NULL)
		return (JsonbValue){.type = jbvNull};
	return (JsonbValue){.type = jbvString, .val.string = {(int) strlen(text), (char *) text}};
}

JsonbValue
JsonValue(const Jsonb *json)
{
	JsonbValue value = {.type = jbvNull};

	if (json != NULL && JB_ROOT_IS_SCALAR(json))
		JsonbExtractScalar((JsonbContainer *) &json->root, &value);
	else if (json != NULL)
		JsonbToJsonbValue((Jsonb *) json, &value);
	return value;
}

JsonbValue
JsonNames(const List *names)
{
	JsonbValue *elements = palloc(list_length(names) * sizeof(JsonbValue));
	ListCell *cell;

	foreach(cell, names)
		elements[foreach_current_index(cell)] = JsonText(lfirst(cell));
	return JsonValue(ArrayOf(elements, list_length(names)));
}

JsonbValue
JsonBool(bool value)
{
	return (JsonbValue){.type = jbvBool, .val.boolean = value};
}

JsonbValue
JsonInt(int value)
{
	return (JsonbValue){.type = jbvNumeric, .val.numeric = int64_to_numeric(value)};
}

/* Copies a value to the end of the container's data, and returns its type as an entry. */
static JEntry
AppendValue(char *data, uint32 *used, const JsonbValue *value)
{
	const void *bytes = value->val.binary.data;
	uint32 length = value->val.binary.len;
	JEntry type = JENTRY_ISCONTAINER;

	if (value->type == jbvNull)
		return JENTRY_ISNULL;
	if (value->type == jbvBool)
		return value->val.boolean ? JENTRY_ISBOOL_TRUE : JENTRY_ISBOOL_FALSE;
	if (value->type == jbvString)
	{
		bytes = value->val.string.val;
		length = value->val.string.len;
		type = JENTRY_ISSTRING;
	}
	else if (value->type == jbvNumeric)
	{
		bytes = value->val.numeric;
		length = VARSIZE_ANY(bytes);
		type = JENTRY_ISNUMERIC;
	}
	while (type != JENTRY_ISSTRING && *used != INTALIGN(*used))
		data[(*used)++] = '\0';
	memcpy(data + *used, bytes, length);
	*used += length;
	return type;
}

static Size
RoomFor(const JsonbValue *value)
{
	Size entry_and_padding = 2 * sizeof(JEntry);

	if (value->type == jbvString)
		return entry_and_padding + value->val.string.len;
	if (value->type == jbvNumeric)
		return entry_and_padding + VARSIZE_ANY(value->val.numeric);
	return entry_and_padding + (value->type == jbvBinary ? value->val.binary.len : 0);
}

/*
 * Writes one container in jsonb's on-disk format, which pg_upgrade keeps stable. pushJsonbValue
 * would unpack and repack every nested value, where this copies its bytes.
 */
static Jsonb *
Assemble(uint32 header, const JsonbValue *children, int count)
{
	Size room = VARHDRSZ + sizeof(header);

	for (int i = 0; i < count; i++)
		room += RoomFor(&children[i]);
	if (room > JENTRY_OFFLENMASK)
		ereport(ERROR, errcode(PT413_TOO_LARGE), errmsg("a JSON value is too large"));

	Jsonb *json = palloc(room);
	char *data = (char *) &json->root.children[count];
	uint32 used = 0;

	json->root.header = header;
	for (int i = 0; i < count; i++)
	{
		uint32 start = used;
		JEntry type = AppendValue(data, &used, &children[i]);

		json->root.children[i] =
			type | (i % JB_OFFSET_STRIDE == 0 ? JENTRY_HAS_OFF | used : used - start);
	}
	SET_VARSIZE(json, data + used - (char *) json);
	return json;
}

static int
CompareKeys(const void *a, const void *b)
{
	const char *left = ((const Member *) a)->key;
	const char *right = ((const Member *) b)->key;
	int longer = (int) strlen(left) - (int) strlen(right);

	return longer != 0 ? longer : strcmp(left, right);
}

/* The keys must be distinct. Sorts the members in place. */
Jsonb *
ObjectOf(Member *members, int count)
{
	JsonbValue *children = palloc(sizeof(JsonbValue) * 2 * count);

	qsort(members, count, sizeof(Member), CompareKeys);
	for (int i = 0; i < count; i++)
	{
		children[i] = JsonText(members[i].key);
		children[count + i] = members[i].value;
	}
	return Assemble(JB_FOBJECT | count, children, 2 * count);
}

Jsonb *
EmptyObject(void)
{
	return Assemble(JB_FOBJECT, NULL, 0);
}

Jsonb *
ArrayOf(const JsonbValue *elements, int count)
{
	return Assemble(JB_FARRAY | count, elements, count);
}

Jsonb *
JsonOf(JsonbValue value)
{
	return JsonbValueToJsonb(&value);
}

Jsonb *
MergeObjects(const Jsonb *base, const Jsonb *changes)
{
	return DatumGetJsonbP(
		DirectFunctionCall2(jsonb_concat, JsonbPGetDatum(base), JsonbPGetDatum(changes)));
}

/* A NULL object is an empty one, and a NULL value removes the key. */
Jsonb *
WithMember(const Jsonb *object, const char *key, const Jsonb *value)
{
	int size = object != NULL ? (int) JB_ROOT_COUNT(object) : 0;
	Member *old = size > 0 ? MembersOf(JsonValue(object)) : NULL;
	Member *members = palloc((size + 1) * sizeof(Member));
	int count = 0;

	for (int i = 0; i < size; i++)
		if (strcmp(old[i].key, key) != 0)
			members[count++] = old[i];
	if (value != NULL)
		members[count++] = (Member){key, JsonValue(value)};
	return ObjectOf(members, count);
}

bool
IsObject(JsonbValue value)
{
	return value.type == jbvBinary && JsonContainerIsObject(value.val.binary.data);
}

bool
IsArray(JsonbValue value)
{
	return value.type == jbvBinary && JsonContainerIsArray(value.val.binary.data);
}

int
SizeOf(JsonbValue container)
{
	return container.type == jbvBinary ? (int) JsonContainerSize(container.val.binary.data) : 0;
}

Member *
MembersOf(JsonbValue object)
{
	Member *members = palloc0(SizeOf(object) * sizeof(Member));
	JsonbIterator *iterator = JsonbIteratorInit(object.val.binary.data);
	JsonbValue key;

	JsonbIteratorNext(&iterator, &key, true);
	for (int i = 0; JsonbIteratorNext(&iterator, &key, true) == WJB_KEY; i++)
	{
		members[i].key = TextOf(&key);
		JsonbIteratorNext(&iterator, &members[i].value, true);
	}
	return members;
}

JsonbValue
ElementOf(JsonbValue array, int index)
{
	return *getIthJsonbValueFromContainer(array.val.binary.data, index);
}

/* NULL if there is no such key, or no object. */
JsonbValue *
FieldOf(JsonbValue object, const char *key)
{
	if (!IsObject(object))
		return NULL;
	return getKeyJsonValueFromContainer(object.val.binary.data, key, (int) strlen(key), NULL);
}

/* NULL unless it is a string. */
char *
TextOf(const JsonbValue *value)
{
	if (value == NULL || value->type != jbvString)
		return NULL;
	return pnstrdup(value->val.string.val, value->val.string.len);
}

List *
NamesOf(const JsonbValue *array)
{
	List *names = NIL;

	for (int i = 0; array != NULL && i < SizeOf(*array); i++)
	{
		JsonbValue element = ElementOf(*array, i);

		names = lappend(names, TextOf(&element));
	}
	return names;
}

bool
SameJson(const Jsonb *a, const Jsonb *b)
{
	return compareJsonbContainers((JsonbContainer *) &a->root, (JsonbContainer *) &b->root) == 0;
}

static bool
ContainerNestsDeeperThan(const JsonbContainer *container, int limit)
{
	uint32 count = JsonContainerSize(container) * (JsonContainerIsObject(container) ? 2 : 1);
	const char *data = (const char *) &container->children[count];
	uint32 offset = 0;

	if (limit == 0)
		return true;
	for (uint32 i = 0; i < count; i++)
	{
		if (JBE_ISCONTAINER(container->children[i]) &&
			ContainerNestsDeeperThan((const JsonbContainer *) (data + INTALIGN(offset)), limit - 1))
			return true;
		JBE_ADVANCE_OFFSET(offset, container->children[i]);
	}
	return false;
}

/* The depth is limited because the server reads JSON by recursion. */
void
RequirePayloadFits(const Jsonb *json, const char *what)
{
	if (VARSIZE(json) > MAX_PAYLOAD_BYTES)
		RefuseLargePayload(what);
	if (ContainerNestsDeeperThan(&json->root, MAX_PAYLOAD_DEPTH))
		Refuse(PT413_TOO_LARGE, "a payload is nested too deeply",
			   "Flatten it. Nothing was recorded.", "There are more than %d levels in %s.",
			   MAX_PAYLOAD_DEPTH, what);
}

void
RefuseLargePayload(const char *what)
{
	Refuse(PT413_TOO_LARGE, "a payload is too large",
		   "Store large values elsewhere and pass a reference. Nothing was recorded.",
		   "There are more than %d bytes in %s.", MAX_PAYLOAD_BYTES, what);
}
