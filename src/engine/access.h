/* Who is calling, and which duties they hold in which tenants. */
#pragma once

#include "store/store.h"

#define ANY_TENANT "*"

typedef enum Duty
{
	DUTY_APP = 1 << 0,
	DUTY_APPROVER = 1 << 1,
	DUTY_WORKER = 1 << 2,
	DUTY_OPERATOR = 1 << 3,
	DUTY_ADMIN = 1 << 4,
	DUTY_MONITOR = 1 << 5,
} Duty;

#define DUTY_COUNT 6
#define ALL_DUTIES ((1 << DUTY_COUNT) - 1)
#define READERS (DUTY_APP | DUTY_OPERATOR | DUTY_ADMIN)

typedef int Duties;

typedef struct Caller
{
	Oid role;
	const char *name;
	Installation installation;
	Duties everywhere; /* granted for '*' */
	Duties in_named_tenants;
	Duties anywhere;
	struct HTAB *tenants;
	const char *only_tenant;
	List *groups;
} Caller;

/* What one call may touch. */
typedef struct Scope
{
	const Caller *caller;
	const char *tenant; /* named by an argument or the setting, or NULL */
} Scope;

extern const char *const DutyNames[];

extern const Caller *CallerOf(Oid role);
extern const Caller *CurrentCaller(void);
extern Scope ScopeOf(const Caller *caller, const char *tenant_argument);
extern Duties DutiesIn(Scope scope, const char *tenant);
extern const char *TenantOf(Scope scope);
extern const Caller *SelfIn(const Caller *caller, const char *tenant);
