/* What a worker says of its lease: wf_heartbeat, wf_complete and wf_fail. */
#include "api/rows.h"

#include "engine/controller.h"
#include "engine/dead_tokens.h"
#include "engine/leases.h"
#include "util/names.h"

ENTRY_POINT(wf_heartbeat)
{
	Jsonb *checkpoint = OptionalPayload(call, 1);
	Token token;
	WorkItem *item = OpenByToken(call, true, &token);

	RequireLease(item, &token, CAUSE_HEARTBEAT);
	ExtendLease(item, checkpoint);
	SaveItem(item);
	return TimestampTzGetDatum(item->deadline);
}

ENTRY_POINT(wf_complete)
{
	Completion completion = {OptionalName(call, 2), OptionalPayload(call, 1), OptionalName(call, 3),
							 SOURCE_WORKER};
	Token token;
	WorkItem *item = OpenByToken(call, true, &token);
	const Stage *stage = StageOf(item);

	if (token.kind == TOKEN_EFFECT)
	{
		if (completion.outcome != NULL && !SameName(completion.outcome, "confirmed"))
			RefuseArgument(call, 2, "can only be \"confirmed\" for an effect",
						   "Report a failure with wf_fail.");
		completion.outcome = "confirmed";
	}
	if (token.kind == TOKEN_EFFECT && item->ticket != token.ticket)
		RecordLateCompletion(item, &token, completion);
	else
	{
		RequireLease(item, &token, CAUSE_COMPLETE);
		completion.actor = item->worker;
		completion.outcome =
			completion.outcome != NULL
				? RequireOutcome(stage, completion.outcome, OutcomeNames(stage))->name
				: SuccessOf(stage)->name;
		RecordCompletion(item, CAUSE_COMPLETE, completion);
	}
	AdvanceAndSave(item);
	return Position(call, item);
}

ENTRY_POINT(wf_fail)
{
	/* Many exceptions have no message, and a worker's handler must not fail on that. */
	const char *error = OptionalNote(call, 1);

	RequiredArgument(call, 1);

	Failure failure = {error != NULL ? error : "no error given", RequiredBool(call, 2),
					   IsGiven(call, 3) && !RequiredBool(call, 3)};
	Token token;
	WorkItem *item = OpenByToken(call, true, &token);

	/* A lease that lapsed is taken up again first, so that one rule ends every attempt. */
	RequireLease(item, &token, CAUSE_HEARTBEAT);
	ExtendLease(item, NULL);
	RecordFailure(item, CAUSE_FAIL, failure);
	AdvanceAndSave(item);
	return Position(call, item);
}
