/* Who may decide a gate, and when enough of them have. */
#include "stages/gate.h"

#include "util/json.h"
#include "util/names.h"

/* A path may give names, numbers that stand for people, or arrays of either. */
static List *
AddFound(List *approvers, JsonbValue found, int depth)
{
	for (int i = 0; IsArray(found) && depth < 2 && i < SizeOf(found) &&
					list_length(approvers) <= MAX_LIST_LENGTH;
		 i++)
		approvers = AddFound(approvers, ElementOf(found, i), depth + 1);

	const char *text =
		found.type == jbvNumeric ? JsonbToCString(NULL, &JsonOf(found)->root, 0) : TextOf(&found);
	char *name = text != NULL && strlen(text) <= MAX_NAME_BYTES ? NormalApprover(text) : NULL;

	return name != NULL ? lappend(approvers, name) : approvers;
}

/* Sets the problem if an entry resolves to nobody. */
List *
ResolveApprovers(WorkItem *item, const List *entries, const char **problem)
{
	List *approvers = NIL;
	Jsonb *context = NULL;
	ListCell *cell;

	foreach(cell, entries)
	{
		const Approver *entry = lfirst(cell);
		int before = list_length(approvers);
		char *error = NULL;

		if (entry->path == NULL)
		{
			approvers = lappend(approvers, (char *) entry->name);
			continue;
		}
		if (context == NULL)
			context = ContextOf(item);
		approvers = AddFound(approvers, JsonValue(QueryPath(entry->path, context, &error)), 0);
		if (list_length(approvers) == before)
			*problem = psprintf("the approver %s resolves to nobody%s%s", entry->path->text,
								error != NULL ? ": " : "", error != NULL ? error : "");
	}
	if (list_length(approvers) <= MAX_LIST_LENGTH)
		return approvers;
	*problem = psprintf("there are more than %d approvers", MAX_LIST_LENGTH);
	return NIL;
}

/* The entries that this person meets, folded. An actor called "group:x" is not that group. */
List *
PrincipalsOf(Person person)
{
	List *principals = IsGroup(person.name) ? NIL : list_make1(Fold(person.name));
	ListCell *cell;

	foreach(cell, person.groups)
		principals = lappend(principals, Fold(psprintf(GROUP_PREFIX "%s", (char *) lfirst(cell))));
	return principals;
}

static bool
MeetsAny(const List *principals, const List *entries)
{
	ListCell *cell;

	foreach(cell, entries)
		if (HasText(principals, Fold(lfirst(cell))))
			return true;
	return false;
}

static Person
VoterAt(JsonbValue votes, int index)
{
	JsonbValue vote = ElementOf(votes, index);

	return (Person){TextOf(FieldOf(vote, "actor")), NamesOf(FieldOf(vote, "groups"))};
}

List *
VotersOf(const WorkItem *item)
{
	JsonbValue votes = JsonValue(Fetched(item->votes));
	List *names = NIL;

	for (int i = 0; i < SizeOf(votes); i++)
		names = lappend(names, TextOf(FieldOf(ElementOf(votes, i), "actor")));
	return names;
}

void
AddVoter(WorkItem *item, Person person)
{
	JsonbValue old = JsonValue(Fetched(item->votes));
	int count = SizeOf(old);
	JsonbValue *votes = palloc((count + 1) * sizeof(JsonbValue));
	/* Only "all" asks later which entries a voter meets. */
	List *groups = StageOf(item)->quorum == QUORUM_ALL ? person.groups : NIL;

	if (count >= MAX_LIST_LENGTH)
		Refuse(PT413_TOO_LARGE, "the gate has too many votes",
			   "An operator can settle it with wf_force_resume.",
			   "A visit to a gate takes %d votes.", MAX_LIST_LENGTH);
	for (int i = 0; i < count; i++)
		votes[i] = ElementOf(old, i);
	votes[count] =
		JsonValue(JSON_OBJECT({"actor", JsonText(person.name)}, {"groups", JsonNames(groups)}));
	item->votes = JsonbPGetDatum(ArrayOf(votes, count + 1));
}

static bool
DecidedAt(WorkItem *item, const char *gate, const char *actor)
{
	Jsonb *result = ResultOf(item, gate);
	const char *decider = TextOf(FieldOf(JsonValue(result), "actor"));

	return result != NULL &&
		   ((decider != NULL && SameName(Trim(decider), actor)) ||
			HasName(NamesOf(FieldOf(JsonValue(Fetched(item->covoters)), gate)), actor));
}

/* What bars this actor, approver or not. */
static Standing
ConflictOf(WorkItem *item, const char *actor)
{
	const Stage *stage = StageOf(item);
	ListCell *cell;

	if (HasName(VotersOf(item), actor))
		return ALREADY_VOTED;
	if (!stage->allow_self && (SameName(actor, item->started_by) || HasName(item->amenders, actor)))
		return OWN_ITEM;
	foreach(cell, stage->distinct_from)
		if (DecidedAt(item, lfirst(cell), actor))
			return DECIDED_OTHER_GATE;
	return MAY_DECIDE;
}

Standing
StandingOf(WorkItem *item, Person person)
{
	Standing conflict = ConflictOf(item, person.name);

	if (conflict == MAY_DECIDE && item->approvers != NIL &&
		!MeetsAny(PrincipalsOf(person), list_concat_copy(item->approvers, DeputiesOf(item))))
		return NOT_AN_APPROVER;
	return conflict;
}

void
RequireStanding(WorkItem *item, Person person)
{
	switch (StandingOf(item, person))
	{
		case MAY_DECIDE:
			return;
		case NOT_AN_APPROVER:
			Refuse(PT403_FORBIDDEN, "not an approver of this gate",
				   "Pass the actor's groups, or have an approver or operator call wf_reassign.",
				   "\"%s\" is not among the approvers of \"%s\".", person.name, item->stage);
		case OWN_ITEM:
			Refuse(PT403_FORBIDDEN, "nobody may decide their own item",
				   "Have someone else decide, or give the gate \"allow_self\".",
				   "\"%s\" started or amended this item.", person.name);
		case DECIDED_OTHER_GATE:
			Refuse(PT403_FORBIDDEN, "this gate needs another person", "Have someone else decide.",
				   "\"%s\" decided one of %s.", person.name,
				   JoinNames(StageOf(item)->distinct_from));
		case ALREADY_VOTED:
			Refuse(PT409_CONFLICT, "already voted",
				   "The vote stands, and the gate waits for others.",
				   "\"%s\" has voted \"%s\" on this visit to \"%s\".", person.name,
				   SuccessOf(StageOf(item))->name, item->stage);
	}
}

typedef struct Matching
{
	List *entries;	  /* folded */
	List *principals; /* a list for each voter; NIL for a deputy, who may stand in for anyone */
	int *entry_of;	  /* by voter, or -1 */
	bool *tried;
} Matching;

/* Finds a voter for the entry, moving others to entries that they meet too: an augmenting path. */
static bool
FillEntry(Matching *matching, int entry)
{
	check_stack_depth();
	for (int voter = 0; voter < list_length(matching->principals); voter++)
	{
		const List *principals = list_nth(matching->principals, voter);

		if (matching->tried[voter] ||
			(principals != NIL && !HasText(principals, list_nth(matching->entries, entry))))
			continue;
		matching->tried[voter] = true;
		if (matching->entry_of[voter] < 0 || FillEntry(matching, matching->entry_of[voter]))
		{
			matching->entry_of[voter] = entry;
			return true;
		}
	}
	return false;
}

/* Where each entry needs its own vote, an approver passes on only those that they could fill. */
void
RequireOthersKept(WorkItem *item, Person person, const List *approvers)
{
	JsonbValue votes = JsonValue(Fetched(item->votes));
	List *principals = PrincipalsOf(person);
	ListCell *cell;

	if (StageOf(item)->quorum != QUORUM_ALL || MeetsAny(principals, DeputiesOf(item)))
		return;
	for (int i = 0; i < SizeOf(votes); i++)
		principals = list_concat(principals, PrincipalsOf(VoterAt(votes, i)));
	foreach(cell, item->approvers)
		if (!HasText(principals, Fold(lfirst(cell))) && !HasName(approvers, lfirst(cell)))
			Refuse(PT403_FORBIDDEN, "an approver cannot pass on the vote of another",
				   "Keep that entry in the list, or have an operator call wf_reassign.",
				   "Gate \"%s\" still needs a vote by \"%s\".", item->stage, (char *) lfirst(cell));
}

static bool
IsEveryEntryFilled(WorkItem *item, JsonbValue votes, Person last)
{
	int count = SizeOf(votes) + 1;
	Matching matching = {FoldAll(item->approvers), NIL, palloc(count * sizeof(int)), palloc(count)};
	List *deputies = DeputiesOf(item);

	for (int i = 0; i < count; i++)
	{
		List *principals = lappend(PrincipalsOf(i < count - 1 ? VoterAt(votes, i) : last), "");

		matching.principals =
			lappend(matching.principals, MeetsAny(principals, deputies) ? NIL : principals);
		matching.entry_of[i] = -1;
	}
	for (int entry = 0; entry < list_length(matching.entries); entry++)
	{
		memset(matching.tried, false, count);
		if (!FillEntry(&matching, entry))
			return false;
	}
	return true;
}

/* With one more vote, by someone who has not voted. */
bool
IsQuorumMet(WorkItem *item, Person last)
{
	JsonbValue votes = JsonValue(Fetched(item->votes));

	return SizeOf(votes) + 1 >= item->quorum &&
		   (StageOf(item)->quorum != QUORUM_ALL || IsEveryEntryFilled(item, votes, last));
}

/* A group may have any number of members. */
bool
CanMeetQuorum(const WorkItem *item, const List *approvers)
{
	List *actors = NIL;
	ListCell *cell;

	if (item->quorum <= 1 || approvers == NIL)
		return true;
	foreach(cell, approvers)
		if (!IsGroup(lfirst(cell)))
			actors = lappend(actors, lfirst(cell));
	if (StageOf(item)->quorum == QUORUM_ALL &&
		list_length(DistinctNames(actors)) < list_length(actors))
		return false;
	return list_length(actors) < list_length(approvers) ||
		   list_length(DistinctNames(list_concat(actors, VotersOf(item)))) >= item->quorum;
}

/* Whether enough of the named approvers are neither barred nor have voted. */
bool
CanBeApproved(WorkItem *item)
{
	List *eligible = NIL;
	ListCell *cell;

	foreach(cell, item->approvers)
	{
		const char *name = lfirst(cell);
		Standing standing = IsGroup(name) ? MAY_DECIDE : ConflictOf(item, name);

		if (standing == MAY_DECIDE)
			eligible = lappend(eligible, (char *) name);
		else if (standing != ALREADY_VOTED && StageOf(item)->quorum == QUORUM_ALL)
			return false;
	}
	return item->approvers == NIL || (eligible != NIL && CanMeetQuorum(item, eligible));
}
