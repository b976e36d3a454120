/* The prologue that every SQL entry point goes through, and reading its arguments. */
#pragma once

#include "wfresume.h"

#include "funcapi.h"

#include "api/duties.h"
#include "stages/gate.h"

typedef struct Call
{
	FunctionCallInfo fcinfo;
	const Rule *rule;
	Scope scope;
	const char *tenant; /* of the item, once that is known */
	Duties duties;		/* in that tenant */
	Datum (*body)(struct Call *call);
	Datum result;
} Call;

/* Defines a SQL-callable function, whose body follows and has a Call named "call". */
#define ENTRY_POINT(name)                                                                          \
	static Datum name##_body(Call *call);                                                          \
	SQL_FUNCTION(name);                                                                            \
	Datum name(PG_FUNCTION_ARGS)                                                                   \
	{                                                                                              \
		static const Rule *rule;                                                                   \
                                                                                                   \
		if (rule == NULL)                                                                          \
			rule = RuleNamed(#name);                                                               \
		return RunCall(rule, fcinfo, name##_body);                                                 \
	}                                                                                              \
	static Datum name##_body(Call *call)

/* call.c */
extern Datum RunCall(const Rule *rule, FunctionCallInfo fcinfo, Datum (*body)(Call *call));
extern bool EnterTenant(Call *call, const char *tenant);
extern bool Covers(const Call *call, const char *tenant);
extern void WarnIfTenantNotHeld(const Call *call);
extern Address AddressArgument(Call *call, int first);
extern Address NewAddressArgument(Call *call);
extern WorkItem *FindAddressed(Call *call, Address address);
extern WorkItem *ReadAddressed(Call *call, Address address);
extern WorkItem *OpenAddressed(Call *call, int options);
extern WorkItem *ReadByToken(Call *call, bool is_lease, Token *token);
extern WorkItem *OpenByToken(Call *call, bool is_lease, Token *token);

/* actors.c */
extern const char *ActorArgument(const Call *call, int index);
extern const char *AuthorArgument(const Call *call, int index, const Definition *definition);
extern Person SelfOf(const Call *call);
extern Person PersonArgument(const Call *call, int index, Duties trusted);

/* arguments.c: "Optional" gives NULL for NULL, and for blank text that is not a key. */
extern Datum RequiredArgument(const Call *call, int index);
extern const char *OptionalKey(const Call *call, int index);
extern const char *RequiredKey(const Call *call, int index);
extern const char *OptionalName(const Call *call, int index);
extern const char *RequiredName(const Call *call, int index);
extern const char *OptionalNote(const Call *call, int index);
extern const char *RequiredNote(const Call *call, int index);
extern List *OptionalNames(const Call *call, int index);
extern Jsonb *OptionalPayload(const Call *call, int index);
extern Jsonb *OptionalObject(const Call *call, int index);
extern Jsonb *RequiredObject(const Call *call, int index);
extern int RequiredCount(const Call *call, int index);
extern int64 RequiredDuration(const Call *call, int index, int64 least);
extern void RefuseArgument(const Call *call, int index, const char *fault, const char *hint)
	__attribute__((noreturn));

#define IsGiven(call, index) (!(call)->fcinfo->args[index].isnull)
#define RequiredBool(call, index) DatumGetBool(RequiredArgument(call, index))
