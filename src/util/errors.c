/* Raising the errors that users see, and catching those that an item should absorb. */
#include "util/errors.h"

#include "access/xact.h"
#include "lib/stringinfo.h"
#include "utils/resowner.h"

void
Refuse(int sqlstate, const char *message, const char *hint, const char *detail, ...)
{
	StringInfoData text;

	initStringInfo(&text);
	for (;;)
	{
		va_list arguments;

		va_start(arguments, detail);
		int needed = appendStringInfoVA(&text, detail, arguments);
		va_end(arguments);
		if (needed == 0)
			break;
		enlargeStringInfo(&text, needed);
	}
	ereport(ERROR, errcode(sqlstate), errmsg("%s", message), errdetail("%s", text.data),
			errhint("%s", hint));
}

/* Does the work in a subtransaction. If it raises, undoes it and returns the error. */
ErrorData *
CatchError(Work work, void *argument)
{
	MemoryContext memory = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(memory);
	PG_TRY();
	{
		work(argument);
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(memory);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(memory);
	CurrentResourceOwner = owner;
	return error;
}

/* Serialization failures, deadlocks and cancels are the caller's business, never an item's fault.
 */
void
RethrowUnlessAbsorbable(ErrorData *error)
{
	if (error != NULL && (error->sqlerrcode == ERRCODE_T_R_SERIALIZATION_FAILURE ||
						  error->sqlerrcode == ERRCODE_T_R_DEADLOCK_DETECTED ||
						  error->sqlerrcode == ERRCODE_QUERY_CANCELED))
		ReThrowError(error);
}

char *
DescribeError(const ErrorData *error)
{
	return psprintf("%s (%s)%s%s", error->message, unpack_sql_state(error->sqlerrcode),
					error->detail ? ": " : "", error->detail ? error->detail : "");
}
