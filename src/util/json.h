/* Reading jsonb, and putting values together without taking them apart first. */
#pragma once

#include "wfresume.h"

typedef struct Member
{
	const char *key;
	JsonbValue value;
} Member;

#define JSON_OBJECT(...) ObjectOf((Member[]){__VA_ARGS__}, lengthof(((Member[]){__VA_ARGS__})))

/* Each gives JSON null for a NULL pointer. */
extern JsonbValue JsonText(const char *text);
extern JsonbValue JsonValue(const Jsonb *json);
extern JsonbValue JsonNames(const List *names);
extern JsonbValue JsonBool(bool value);
extern JsonbValue JsonInt(int value);

extern Jsonb *ObjectOf(Member *members, int count);
extern Jsonb *EmptyObject(void);
extern Jsonb *ArrayOf(const JsonbValue *elements, int count);
extern Jsonb *JsonOf(JsonbValue value);
extern Jsonb *MergeObjects(const Jsonb *base, const Jsonb *changes);
extern Jsonb *WithMember(const Jsonb *object, const char *key, const Jsonb *value);

extern bool IsObject(JsonbValue value);
extern bool IsArray(JsonbValue value);
extern int SizeOf(JsonbValue container);
extern Member *MembersOf(JsonbValue object);
extern JsonbValue ElementOf(JsonbValue array, int index);
extern JsonbValue *FieldOf(JsonbValue object, const char *key);
extern char *TextOf(const JsonbValue *value);
extern List *NamesOf(const JsonbValue *array);
extern bool SameJson(const Jsonb *a, const Jsonb *b);
extern void RequirePayloadFits(const Jsonb *json, const char *what);
extern void RefuseLargePayload(const char *what) __attribute__((noreturn));

/* A stored jsonb column, which is 0 when NULL and is fetched only when read. */
static inline Jsonb *
Fetched(Datum stored)
{
	return stored == 0 ? NULL : DatumGetJsonbP(stored);
}
