/* What applications and operators record. None of it can reach the controller. */
#include "api/rows.h"

#include "engine/advice.h"
#include "engine/family.h"
#include "engine/leases.h"
#include "engine/record.h"
#include "engine/watch.h"
#include "stages/wait.h"
#include "util/names.h"

static Datum
Saved(const Call *call, WorkItem *item)
{
	SaveItem(item);
	return Position(call, item);
}

ENTRY_POINT(wf_signal)
{
	const char *signal = RequiredName(call, 2);
	Jsonb *payload = OptionalPayload(call, 3);
	const char *key = OptionalName(call, 4);
	WorkItem *item = OpenAddressed(call, LOCK_WAIT);

	RecordSignal(item, signal, payload, key);
	return Saved(call, item);
}

/* Otherwise an approver could be shown one amount while the row holds another. */
static void
RequireAgreesWithRow(Call *call, const Jsonb *changes)
{
	Address address = AddressArgument(call, 0);
	const Watch *watch = changes != NULL && call->duties != 0 ? FindWatch(address.workflow) : NULL;

	if (watch == NULL)
		return;
	ReadAddressed(call, address);

	Jsonb *values = ReadWatchedRow(watch, address, LOCK_BEFORE_ITEM);

	if (values != NULL && !SameJson(MergeObjects(values, changes), MergeObjects(changes, values)))
		RefuseArgument(call, 2,
					   psprintf("differs from the watched columns of %s", watch->relation_name),
					   "UPDATE the row instead; that amends the item.");
}

ENTRY_POINT(wf_amend)
{
	Jsonb *changes = OptionalObject(call, 2);
	const char *record_version = OptionalName(call, 3);

	if (changes == NULL && record_version == NULL)
		RefuseArgument(call, 2, "must not be NULL when record_version is",
					   "Pass what changed, or the new version.");
	RequireAgreesWithRow(call, changes);

	WorkItem *item = OpenAddressed(call, LOCK_FAMILY);
	const char *actor = AuthorArgument(call, 4, item->definition);

	RequireTransition(item, CAUSE_AMEND);
	RecordAmendment(item, changes, record_version, actor);
	return Saved(call, item);
}

/* A destination that keeps the key as a UUID gives it back with dashes. */
static char *
WithoutDashes(const char *key)
{
	char *digits = palloc0(strlen(key) + 1);

	for (char *end = digits; *key != '\0'; key++)
		if (*key != '-')
			*end++ = *key;
	return digits;
}

ENTRY_POINT(wf_reconcile)
{
	const char *key = RequiredName(call, 2);
	bool applied = RequiredBool(call, 3);
	Completion found = {"confirmed", OptionalPayload(call, 5), OptionalName(call, 6), SOURCE_PERSON,
						ActorArgument(call, 7)};
	const char *note = RequiredNote(call, 4);
	WorkItem *item = OpenAddressed(call, LOCK_WAIT);

	if (StateOf(item) == REQUESTED && HasLapsed(item))
		RecordLapse(item, LEASE_LAPSED);
	RequireTransition(item, CAUSE_RECONCILE);
	if (!SameName(WithoutDashes(key), EffectKeyOf(item)))
		Refuse(PT409_CONFLICT, "that is not the effect in doubt",
			   "Check the key that wf_resume gives.",
			   "The uncertain effect of \"%s\" is %s, not \"%s\".", item->ref, EffectKeyOf(item),
			   key);
	if (!applied && (found.result != NULL || found.external_id != NULL))
		RefuseArgument(call, 3, "is false, yet there is a result or an external id",
					   "Only an effect that was applied has those.");
	LOG_EVENT(item, NULL, EVENT_RECONCILED, SOURCE_PERSON,
			  .outcome = applied ? "applied" : "not_applied", .actor = found.actor, .note = note,
			  .effect_key = EffectKeyOf(item));
	if (applied)
		RecordCompletion(item, CAUSE_RECONCILE, found);
	else
		RecordNotApplied(item);
	return Saved(call, item);
}

ENTRY_POINT(wf_force_resume)
{
	const char *stage = RequiredName(call, 2);
	const char *decision = RequiredName(call, 3);
	const char *note = RequiredNote(call, 4);
	Jsonb *response = OptionalPayload(call, 5);
	WorkItem *item = OpenAddressed(call, LOCK_FAMILY);

	RefuseIfCancelled(item);
	RefuseIfEffectOpen(item, CAUSE_FORCE);
	RequireTransition(item, CAUSE_FORCE);
	if (!SameName(stage, item->stage))
		Refuse(PT409_CONFLICT, "the item is at another stage", "Look at it again with wf_resume.",
			   "It is not at \"%s\". %s", stage, MessageFor(item));
	RecordForced(item, RequireOutcome(StageOf(item), decision, OutcomeNames(StageOf(item)))->name,
				 ActorArgument(call, 6), note, response);
	return Saved(call, item);
}

ENTRY_POINT(wf_pause)
{
	const char *note = RequiredNote(call, 2);
	WorkItem *item = OpenAddressed(call, LOCK_FAMILY);

	RequireTransition(item, CAUSE_PAUSE);
	if (IsPaused(item))
		Refuse(PT409_CONFLICT, "the item is already paused", "wf_unpause releases it.",
			   "%s paused it: %s", item->paused_by, item->pause_note);
	RecordPause(item, ActorArgument(call, 3), note);
	return Saved(call, item);
}

ENTRY_POINT(wf_unpause)
{
	const char *note = RequiredNote(call, 2);
	WorkItem *item = OpenAddressed(call, LOCK_FAMILY);

	RequireTransition(item, CAUSE_UNPAUSE);
	if (!IsPaused(item))
		RefuseState(item, "unpause");

	const WorkItem *parent = PausedParentOf(item);

	if (parent != NULL)
		Refuse(PT409_CONFLICT, "the item's parent is paused",
			   "Call wf_unpause on the parent first.", "Its parent is item \"%s\" of \"%s\".",
			   parent->ref, parent->workflow);
	RecordUnpause(item, ActorArgument(call, 3), note);
	return Saved(call, item);
}
