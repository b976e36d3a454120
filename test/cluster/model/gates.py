"""The calls that read and decide gates."""

from typing import Optional

from .item import Item, Token
from .stages import matches
from .world import Refused, World, position, refuse

Groups = Optional[list[str]]


def _is_barred(item: Item, actor: str) -> bool:
    keys = item.stage.keys
    return (actor in item.authors and not keys.get("allow_self")) or any(
        actor in item.voters.get(gate, ()) for gate in keys.get("distinct_from", [])
    )


def _may_decide(item: Item, actor: str, groups: Groups, deputies: Groups = None) -> bool:
    approvers = item.visit.approvers
    named = approvers is None or any(matches(entry, actor, groups) for entry in approvers)
    return (
        named or actor in (item.deputies() if deputies is None else deputies)
    ) and not _is_barred(item, actor)


def resume(world: World, workflow: str, ref: str, actor: Optional[str], groups: Groups) -> str:
    item = world.item(workflow, ref)
    if item.situation() == "abandoned":
        item.reclaim()
    present = item.situation() == "waiting" and (
        actor is None or (_may_decide(item, actor, groups) and actor not in item.visit.votes)
    )
    if present:
        world.gate_tokens.append(Token(f"{world.step} {ref}", item, item.visit))
    return f"{item.situation()} {'token' if present else ''}"


def inbox(world: World, actor: str, groups: Groups) -> str:
    return ",".join(
        sorted(
            item.ref
            for item in world.items.values()
            if item.situation() == "waiting"
            and _may_decide(item, actor, groups, item.visit.told)
            and actor not in item.visit.votes
        )
    )


def _gate(token: Token) -> Item:
    item, visit = token.item, token.visit
    refuse(PT404=item.purged)
    if not visit.open:
        raise Refused(visit.closed_by | ({"PT410"} if item.state == "cancelled" else set()))
    refuse(PT410=item.past_deadline())
    return item


def peek(world: World, token: Token) -> str:
    return position(_gate(token))


def decide(
    world: World,
    token: Token,
    decision: str,
    actor: str,
    groups: Groups,
    comment: Optional[str],
    record_version: Optional[str],
) -> str:
    visit, stage = token.visit, token.visit.stage
    decision, actor = decision.strip().lower(), actor.strip().lower()
    silent = comment is None and decision in stage.keys.get("comment_required", [])
    item = _gate(token)
    refuse(
        PT403=not _may_decide(item, actor, groups),
        PT409=actor in visit.votes,
        PT412=record_version is not None and record_version != item.record_version,
        PT422=decision not in stage.decisions or silent,
    )
    visit.votes[actor] = groups or []
    if decision != stage.first or _quorum_is_met(item):
        visit.decider = actor
        item.record(decision, None)
    return position(item)


def _quorum_is_met(item: Item) -> bool:
    visit = item.visit
    if item.stage.keys.get("quorum") != "all" or len(visit.votes) < visit.quorum:
        return len(visit.votes) >= visit.quorum

    def seated(entries: list[str], voters: set[str]) -> bool:
        return not entries or any(
            (matches(entries[0], voter, visit.votes[voter]) or voter in item.deputies())
            and seated(entries[1:], voters - {voter})
            for voter in voters
        )

    return seated(visit.approvers or [], set(visit.votes))


def reassign(world: World, token: Token, approvers: list[str], note: str, actor: str) -> str:
    item = _gate(token)
    visit, everyone = item.visit, item.stage.keys.get("quorum") == "all"
    groups = [entry for entry in approvers if entry.startswith("group:")]
    actors = [entry for entry in approvers if entry not in groups + list(visit.votes)]
    eligible = [actor for actor in actors if not _is_barred(item, actor)]
    enough = groups or (eligible and len(eligible) + len(visit.votes) >= visit.quorum)
    refuse(PT422=not enough or (everyone and eligible != actors))
    visit.approvers = approvers
    return position(item)
