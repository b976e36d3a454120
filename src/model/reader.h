/* Reading the values of a definition, and collecting its faults. Private to the parser. */
#pragma once

#include "model/definition.h"
#include "util/json.h"

typedef struct Parser
{
	Definition *definition;
	JsonbValue defaults;
	FunctionCheck check_function;
	List *faults;
	bool too_large;
} Parser;

/* A value, with the JSON path at which to report its faults. */
typedef struct Spot
{
	Parser *parser;
	const char *path;
	JsonbValue value;
	bool present;
	bool is_default;
} Spot;

extern void Fault(Spot spot, const char *format, ...) pg_attribute_printf(2, 3);
extern Spot SpotAtKey(Spot object, const char *key);
extern Spot SpotAtIndex(Spot array, int index);
extern void CheckKeys(Spot object, const List *known, const char *owner);

/* Each returns its fallback, NULL or NIL for a value that is absent or faulty. */
extern bool ReadObject(Spot spot);
extern int ReadLength(Spot spot, int limit);
extern const char *ReadText(Spot spot);
extern const char *ReadName(Spot spot);
extern List *ReadNames(Spot spot);
extern int ReadChoice(Spot spot, const char *const *choices, int count, int fallback);
extern bool ReadBool(Spot spot, bool fallback);
extern int ReadCount(Spot spot, int fallback);
extern int64 ReadDuration(Spot spot, int64 least, int64 fallback);
extern const Path *ReadPath(Spot spot);
extern const Path *ReadPredicate(Spot spot);
extern bool IsWord(Spot spot, const char *word);

/* parse_stage.c */
extern Spot Setting(Spot stage, const char *key);
extern void ReadStageSettings(Spot spot, Stage *stage);
extern void CheckDefaults(Spot defaults);

/* parse_routes.c */
extern void ReadRoutes(Spot spot, Stage *stage);
extern const Stage *ReadStageName(Spot spot);
extern void CheckFlow(Spot stages);
