/* Intervals as microseconds, so that a day is 24 hours in every time zone. */
#include "util/duration.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "utils/datetime.h"
#include "utils/json.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

/* A month is 30 days and a year 365.25, as in EXTRACT(epoch). False past MAX_DURATION. */
bool
IntervalToMicros(const Interval *interval, int64 *micros)
{
	int years = interval->month / MONTHS_PER_YEAR;
	double days =
		years * DAYS_PER_YEAR + interval->month % MONTHS_PER_YEAR * DAYS_PER_MONTH + interval->day;

	if (fabs(days) * USECS_PER_DAY + fabs((double) interval->time) > (double) MAX_DURATION)
		return false;
	*micros = (int64) (days * USECS_PER_DAY) + interval->time;
	return true;
}

Datum
MicrosToInterval(int64 micros)
{
	Interval *interval = palloc0(sizeof(Interval));

	interval->day = (int32) (micros / USECS_PER_DAY);
	interval->time = micros % USECS_PER_DAY;
	return IntervalPGetDatum(interval);
}

/* Needs no transaction, since a setting may be read outside one: interval_in holds no resource. */
bool
ParseInterval(const char *text, int64 *micros)
{
	MemoryContext memory = CurrentMemoryContext;
	char *spelling = pstrdup(text);
	volatile bool valid = false;

	/* Only the ISO 8601 form minds letter case. */
	for (char *c = spelling; *c != '\0'; c++)
		*c = (char) pg_ascii_toupper(*c);
	PG_TRY();
	{
		Datum interval = DirectFunctionCall3(interval_in, CStringGetDatum(spelling),
											 ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));

		valid = IntervalToMicros(DatumGetIntervalP(interval), micros);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(memory);
		if (ERRCODE_TO_CATEGORY(geterrcode()) != ERRCODE_DATA_EXCEPTION)
			PG_RE_THROW();
		FlushErrorState();
	}
	PG_END_TRY();
	return valid;
}

/* PostgreSQL reads "5" and "1 day 5" as seconds and "1:30" as hours; the author may not have. */
bool
LacksUnit(const char *text)
{
	const char *end = text + strlen(text);
	const char *number = end;
	int colons = 0;

	while (number > text && strchr("0123456789.:", number[-1]) != NULL)
		colons += *--number == ':';
	return number < end && colons != 2;
}

/* For messages: whole seconds, in UTC, whatever the session's settings. */
char *
FormatTime(TimestampTz time)
{
	struct pg_tm parts;
	fsec_t fraction;
	char text[MAXDATELEN + 1];

	if (timestamp2tm(time, NULL, &parts, &fraction, NULL, NULL) != 0)
		elog(ERROR, "timestamp out of range");
	parts.tm_isdst = 0;
	EncodeDateTime(&parts, 0, true, 0, NULL, USE_ISO_DATES, text);
	return pstrdup(text);
}

/* For JSON: ISO 8601, in UTC. */
char *
FormatIsoTime(TimestampTz time)
{
	return JsonEncodeDateTime(NULL, TimestampTzGetDatum(time), TIMESTAMPTZOID, &(int){0});
}

/* When that share of the statement_timeout will have passed, by the real clock; or DT_NOEND. */
TimestampTz
PartOfStatementTimeout(double share)
{
	if (!get_timeout_active(STATEMENT_TIMEOUT))
		return DT_NOEND;

	TimestampTz start = get_timeout_start_time(STATEMENT_TIMEOUT);

	return start + (int64) (share * (double) (get_timeout_finish_time(STATEMENT_TIMEOUT) - start));
}
