/* The rows that functions return. */
#pragma once

#include "api/call.h"
#include "util/json.h"

typedef struct Disclosure
{
	bool token;
	bool prompt;
	const char *page_key;
} Disclosure;

#define NO_VALUE ((NullableDatum){0, true})
#define VALUE(datum) ((NullableDatum){datum, false})
#define CELLS(...) (NullableDatum[]){__VA_ARGS__}, lengthof(((NullableDatum[]){__VA_ARGS__}))

extern NullableDatum TextCell(const char *text);
extern NullableDatum PointerCell(const void *pointer);
extern NullableDatum TimeCell(TimestampTz time);
extern NullableDatum NamesCell(const List *names);

extern void BeginRows(FunctionCallInfo fcinfo);
/* Adds a row if BeginRows was called, and otherwise returns it. */
extern Datum EmitRow(FunctionCallInfo fcinfo, const NullableDatum *cells, int count);

extern Datum Position(const Call *call, const WorkItem *item);
extern Datum SkippedPosition(const Call *call, const WorkItem *item, const char *why);
extern Datum Continuation(const Call *call, WorkItem *item, Disclosure disclosure);
extern Datum NotStarted(const Call *call, Address address);
