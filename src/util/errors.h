/* Raising the errors that users see, and catching those that an item should absorb. */
#pragma once

#include "wfresume.h"

typedef void (*Work)(void *argument);

/* The message is constant; whatever came from a caller goes into the detail. */
extern void Refuse(int sqlstate, const char *message, const char *hint, const char *detail, ...)
	pg_attribute_printf(4, 5) __attribute__((noreturn, cold));

extern ErrorData *CatchError(Work work, void *argument);
extern void RethrowUnlessAbsorbable(ErrorData *error);
extern char *DescribeError(const ErrorData *error);
