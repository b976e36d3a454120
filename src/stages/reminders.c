/* Reminders and escalations at an open gate. */
#include "stages/gate.h"

#include "engine/notices.h"
#include "util/json.h"
#include "util/names.h"

void
ScheduleReminder(WorkItem *item, TimestampTz from)
{
	item->remind_at = StageOf(item)->remind != NEVER ? from + StageOf(item)->remind : NO_TIME;
}

static TimestampTz
EscalationTime(const WorkItem *item, int step)
{
	const List *steps = StageOf(item)->escalations;

	if (item->escalate_from == NO_TIME || step >= list_length(steps))
		return DT_NOEND;
	return item->escalate_from + ((const Escalation *) list_nth(steps, step))->after;
}

static List *
EscalatedTo(WorkItem *item, int step, const char **problem)
{
	return ResolveApprovers(
		item, ((const Escalation *) list_nth(StageOf(item)->escalations, step))->to, problem);
}

/* DT_NOEND if there is none. */
TimestampTz
NextNudge(const WorkItem *item)
{
	return Min(item->remind_at != NO_TIME ? item->remind_at : DT_NOEND,
			   EscalationTime(item, item->escalations));
}

/* By the clock, so that a late sweep keeps nobody from deciding. */
List *
DeputiesOf(WorkItem *item)
{
	TimestampTz now = IsPaused(item) ? item->paused_at : item->now;
	List *deputies = item->deputies;
	const char *problem;

	for (int step = item->escalations; EscalationTime(item, step) <= now; step++)
		deputies = DistinctNames(list_concat_copy(deputies, EscalatedTo(item, step, &problem)));
	return deputies;
}

static void
Escalate(WorkItem *item)
{
	const char *problem = NULL;
	List *deputies = DistinctNames(EscalatedTo(item, item->escalations++, &problem));

	Stay(item, CAUSE_ESCALATE);
	item->deputies = DistinctNames(list_concat_copy(item->deputies, deputies));
	LOG_EVENT(item, JSON_OBJECT({"to", JsonNames(deputies)}), EVENT_ESCALATED, SOURCE_TIMEOUT,
			  .note = problem);
	WriteGateNotice(item, "escalation", deputies);
}

/* However late the sweep, there is one reminder, and the next counts from it. */
static void
Remind(WorkItem *item)
{
	List *everyone = DistinctNames(list_concat_copy(item->approvers, item->deputies));
	List *voters = VotersOf(item);
	ListCell *cell;

	foreach(cell, everyone)
		if (HasName(voters, lfirst(cell)))
			everyone = foreach_delete_current(everyone, cell);
	Stay(item, CAUSE_REMIND);
	LOG_EVENT(item, NULL, EVENT_REMINDED, SOURCE_TIMEOUT);
	WriteGateNotice(item, "reminder", everyone);
	ScheduleReminder(item, item->now);
}

void
NudgeApprovers(WorkItem *item)
{
	if (item->remind_at != NO_TIME && item->remind_at <= item->now)
		Remind(item);
	while (EscalationTime(item, item->escalations) <= item->now)
		Escalate(item);
}
