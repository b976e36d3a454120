/* Loading the library: its settings, and the clock that they can move. */
#include "wfresume.h"

#include "utils/guc.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "util/duration.h"

PG_MODULE_MAGIC;

char *TenantSetting;
bool NotifySetting;
int64 ClockOffset;

static char *ClockOffsetSetting;

PGDLLEXPORT void _PG_init(void);

TimestampTz
Now(void)
{
	return GetCurrentTimestamp() + ClockOffset;
}

static bool
CheckClockOffset(char **value, void **extra, GucSource source)
{
	int64 offset = 0;

	if (**value != '\0' && !ParseInterval(*value, &offset))
	{
		GUC_check_errdetail("The offset must be an interval of at most 1000 years.");
		return false;
	}
	*extra = GucExtraAlloc(sizeof(offset));
	if (*extra == NULL)
		return false;
	memcpy(*extra, &offset, sizeof(offset));
	return true;
}

static void
AssignClockOffset(const char *value, void *extra)
{
	memcpy(&ClockOffset, extra, sizeof(ClockOffset));
}

void
_PG_init(void)
{
	DefineCustomStringVariable("wfresume.tenant", "The tenant of calls that name none.", NULL,
							   &TenantSetting, "", PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomBoolVariable("wfresume.notify", "Announces new work and notices with NOTIFY.", NULL,
							 &NotifySetting, false, PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomStringVariable(
		"wfresume.clock_offset", "An interval added to the clock, for tests.", NULL,
		&ClockOffsetSetting, "", PGC_SUSET, 0, CheckClockOffset, AssignClockOffset, NULL);
	MarkGUCPrefixReserved("wfresume");
}
