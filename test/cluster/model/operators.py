"""The calls of operators."""

from typing import Any

from .world import World, position, wrong_state


def reconcile(
    world: World, workflow: str, ref: str, effect_key: Any, applied: bool, note: str
) -> str:
    item = world.item(workflow, ref)
    wrong_state(item, item.situation() != "uncertain")
    visit = item.visit
    visit.doubt = visit.needs_admin = False
    visit.lease = None
    if applied:
        visit.confirmed_by = item
        item.record("confirmed", None)
    else:
        item.state, visit.deadline, visit.attempt, visit.backoff_until = "ready", None, 0, 0
    return position(item)


def force_resume(
    world: World, workflow: str, ref: str, stage: str, decision: str, note: str
) -> str:
    item = world.item(workflow, ref)
    wrong = item.stage.name != stage or item.state == "decided" or item.effect_is_open()
    wrong_state(item, wrong, PT422=decision not in item.stage.routes)
    item.visit.lease = None
    item.withdraw_children()
    # Whoever is overruled no longer counts as having decided the gate.
    item.visit.votes.pop(item.visit.decider, None)
    if decision == item.stage.first and (item.stage.type == "effect" or item.stage.function):
        item.act()
        item.visit.confirmed_by = item
    item.record(decision, None, "PT410" if decision == "expired" else "PT409")
    return position(item)


def retry(world: World, workflow: str, ref: str, note: str) -> str:
    item = world.item(workflow, ref)
    wrong = item.state not in ("ready", "stalled", "manual_review")
    wrong_state(item, wrong or item.paused or item.visit.retry_would_repeat)
    if item.state == "ready":
        item.visit.backoff_until = 0
    else:
        item.state, item.order = "decided", "retry"
    item.advance()
    return position(item)


def migrate(world: World, workflow: str, ref: str, to_version: int, note: str, stage: Any) -> str:
    item, versions = world.item(workflow, ref), world.definitions[workflow]
    known = to_version <= len(versions)
    target = versions[to_version - 1].named.get(stage or item.stage.name) if known else None
    lost = known and not target
    wrong = item.effect_is_open() or (lost and not stage)
    wrong_state(item, wrong, PT404=not known, PT422=lost and stage)
    assert target is not None
    item.definition = versions[to_version - 1]
    item.pin = item.pin and item.definition.named[item.pin.name]
    same = target.name == item.stage.name
    if same and item.state != "stalled":
        item.visit.stage = target
    else:
        item.close("PT409")
        item.order = None
        item.enter(target, item.visit if same else None)
        item.advance()
    return position(item)


def cancel(world: World, workflow: str, ref: str, note: str) -> str:
    item = world.item(workflow, ref)
    wrong_state(item, item.effect_is_open())
    item.cancel()
    return position(item)


def pause(world: World, workflow: str, ref: str, note: str) -> str:
    item = world.item(workflow, ref)
    wrong_state(item, item.paused)
    item.paused_at = world.now
    for child in item.live_children():
        if not child.paused and child.order != "cancel":
            child.paused_at, child.paused_with_parent = world.now, True
    return position(item)


def unpause(world: World, workflow: str, ref: str, note: str) -> str:
    item = world.item(workflow, ref)
    wrong_state(item, not item.paused or (item.parent is not None and item.parent.paused))
    for held in [item, *(child for child in item.live_children() if child.paused_with_parent)]:
        visit = held.visit
        timed = held.state in ("waiting", "sleeping") and "until" not in held.stage.keys
        if held.paused_at is not None and timed:
            lost = world.now - max(held.paused_at, visit.opened)
            visit.opened += lost
            visit.deadline = None if visit.deadline is None else visit.deadline + lost
        held.paused_at, held.paused_with_parent = None, False
    return position(item)
