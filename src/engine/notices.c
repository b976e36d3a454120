/* Telling the outside: the outbox, and NOTIFY for those who opt in. */
#include "engine/notices.h"

#include "commands/async.h"

#include "engine/agenda.h"

#define CHANNEL "wfresume"

static void
Write(const WorkItem *item, const char *kind, List *recipients, const char *token)
{
	InsertRow(TABLE_NOTICES, &(NoticeRow){.at = item->now,
										  .item = item->id,
										  .seq = item->seq,
										  .kind = kind,
										  .tenant = item->tenant,
										  .workflow = item->workflow,
										  .ref = item->ref,
										  .stage = item->stage,
										  .recipients = recipients,
										  .token = token});
	if (NotifySetting)
		Async_Notify(CHANNEL, "notice");
}

void
WriteNotice(const WorkItem *item, const char *kind, List *recipients)
{
	Write(item, kind, recipients, NULL);
}

/* With the token of the open gate. */
void
WriteGateNotice(const WorkItem *item, const char *kind, List *recipients)
{
	Write(item, kind, recipients, TokenOf(item));
}

/* Anyone may LISTEN, so the payload names only the queue. */
void
AnnounceWork(const WorkItem *item)
{
	const Stage *work = LaneKindOf(item) == LANE_READY ? StageOf(item) : item->next_work;

	if (NotifySetting && work != NULL && item->due <= item->now &&
		(LaneKindOf(item) == LANE_READY || StateOf(item) == DECIDED))
		Async_Notify(CHANNEL, psprintf("work:%s", work->queue));
}
