/* Gates: opening one, taking votes, and closing it. */
#pragma once

#include "engine/item.h"

typedef struct Person
{
	const char *name;
	List *groups;
} Person;

typedef struct Vote
{
	const char *decision;
	Source source;
	Person voter;
	const char *comment;
	const Jsonb *response;
} Vote;

typedef enum Standing
{
	MAY_DECIDE,
	NOT_AN_APPROVER,
	OWN_ITEM,
	DECIDED_OTHER_GATE,
	ALREADY_VOTED,
} Standing;

/* gate.c */
extern const char *OpenGate(WorkItem *item);
extern void CastVote(WorkItem *item, const Vote *vote);
extern void CloseGate(WorkItem *item, Cause cause, const Vote *vote);
extern void Reassign(WorkItem *item, List *approvers, const char *actor, const char *note);
extern Jsonb *PromptOf(WorkItem *item);
extern bool IsPlainGate(const WorkItem *item);

/* approvers.c */
extern List *ResolveApprovers(WorkItem *item, const List *entries, const char **problem);
extern List *PrincipalsOf(Person person);
extern Standing StandingOf(WorkItem *item, Person person);
extern void RequireStanding(WorkItem *item, Person person);
extern void RequireOthersKept(WorkItem *item, Person person, const List *approvers);
extern List *VotersOf(const WorkItem *item);
extern void AddVoter(WorkItem *item, Person person);
extern bool IsQuorumMet(WorkItem *item, Person last);
extern bool CanBeApproved(WorkItem *item);
extern bool CanMeetQuorum(const WorkItem *item, const List *approvers);

/* reminders.c */
extern void ScheduleReminder(WorkItem *item, TimestampTz from);
extern TimestampTz NextNudge(const WorkItem *item);
extern List *DeputiesOf(WorkItem *item);
extern void NudgeApprovers(WorkItem *item);
