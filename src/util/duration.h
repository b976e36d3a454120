/* Intervals as microseconds, so that a day is 24 hours in every time zone. */
#pragma once

#include "wfresume.h"

#define MAX_DURATION (INT64CONST(365250) * USECS_PER_DAY)

extern bool IntervalToMicros(const Interval *interval, int64 *micros);
extern Datum MicrosToInterval(int64 micros);
extern bool ParseInterval(const char *text, int64 *micros);
extern bool LacksUnit(const char *text);
extern char *FormatTime(TimestampTz time);
extern char *FormatIsoTime(TimestampTz time);
extern TimestampTz PartOfStatementTimeout(double share);
