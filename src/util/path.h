/* jsonpath, made unable to mistake a missing or null field for an answer. */
#pragma once

#include "wfresume.h"

typedef struct Path
{
	const char *text;
	Datum compiled;
	bool is_lax;
	bool swallows_errors; /* has a filter or ".**" */
	bool has_wildcard;
	bool spans_members; /* has ".*" or ".keyvalue()" */
	bool equals_null;
} Path;

typedef enum Truth
{
	TRUTH_UNKNOWN,
	TRUTH_FALSE,
	TRUTH_TRUE,
} Truth;

extern bool LooksLikePath(const char *text);
extern Path *CompilePath(const char *text, char **problem);
extern Truth JudgePath(const Path *path, const Jsonb *json, char **problem);
extern Jsonb *QueryPath(const Path *path, const Jsonb *json, char **problem);
