"""The calls of the application, and the sweeps."""

from typing import Any, Optional

from .item import Item
from .stages import Definition, Json, day
from .world import World, position, refuse, wrong_state


def define(world: World, workflow: str, definition: Json) -> str:
    versions = world.definitions.setdefault(workflow, [])
    if not versions or versions[-1].document != definition:
        versions.append(Definition(workflow, definition))
    return str(len(versions))


def move_clock(world: World, to_day: int) -> None:
    world.now = to_day


def start(
    world: World, workflow: str, ref: str, input: Json, actor: str, record_version: Any, again: bool
) -> str:
    item = world.items.get((workflow, ref))
    if item is not None and not (again and item.ended):
        refuse(PT409=input != item.original)
        return position(item)
    item = Item(world, world.definitions[workflow][-1], ref, input, actor)
    item.record_version = record_version
    item.start(item.definition.stages[0])
    return position(item)


def import_(
    world: World, workflow: str, ref: str, stage: str, input: Json, note: str, started_by: str
) -> str:
    definition = world.definitions[workflow][-1]
    item = world.items.get((workflow, ref))
    refuse(PT422=stage not in definition.named, PT409=item and input != item.original)
    if item is None:
        item = Item(world, definition, ref, input, started_by)
        target = definition.named[stage]
        for passed in definition.stages[: target.index]:
            item.committed |= bool(
                item.pin and (passed.type in ("effect", "children") or passed.function)
            )
            item.pin = item.pin or (passed if passed.pinned else None)
        item.enter(target, adopted=True)
        if target.type == "effect":
            item.state = "uncertain"
            item.visit.needs_admin = target.recovery == "retry"
            item.act()
    return position(item)


def advance(world: World, workflow: str, ref: str) -> str:
    item = world.item(workflow, ref)
    item.advance()
    return position(item)


def tick(world: World) -> None:
    for item in list(world.items.values()):
        if item.situation() not in ("overdue", "paused"):
            item.reclaim()
            item.advance()


def expire(world: World) -> None:
    for item in list(world.items.values()):
        if item.situation() == "overdue":
            item.advance()
        elif item.situation() == "waiting":
            item.visit.told = item.deputies()


def purge(world: World, older_than: str) -> None:
    """The generator purges only when no live item has children."""
    world.items = {key: item for key, item in world.items.items() if not item.ended}
    for item in world.runs:
        item.purged |= item.ended


def signal(world: World, workflow: str, ref: str, signal: str, key: Optional[str]) -> str:
    item = world.item(workflow, ref)
    declared = signal in item.definition.signals
    if declared and (signal, key) in item.signal_keys:
        return position(item)
    awaited = item.state == "sleeping" and item.stage.keys.get("signal") == signal
    missed = (
        item.outcome == "expired"
        and item.state != "stalled"
        and item.stage.keys.get("signal") == signal
    )
    refuse(PT410=missed or (awaited and item.past_deadline()))
    wrong_state(item, PT422=not declared)
    if key is not None:
        item.signal_keys.add((signal, key))
    if awaited:
        item.record("signalled", None)
    else:
        item.signals.append(signal)
    return position(item)


def amend(
    world: World, workflow: str, ref: str, input: Json, record_version: Any, actor: str
) -> str:
    item = world.item(workflow, ref)
    wrong_state(item)
    amended = {**item.input, **input}
    if amended == item.input and record_version in (None, item.record_version):
        return position(item)
    approved_above = item.parent is not None and item.parent.pin is not None
    unseen = not any(stage.pinned for stage in item.definition.stages)
    refuse(PT412=item.committed or (approved_above and unseen))
    refuse(PT409=item.pin and item.effect_is_open())
    if item.pin is not None and item.state in ("waiting", "sleeping") and item.past_deadline():
        item.miss_deadline()
    item.input, item.record_version = amended, record_version
    item.authors.add(actor)
    item.drop_approvals()
    if item.pin is not None:
        item.close("PT412")
        item.withdraw_children()
        item.visit.lease = None
        item.state, item.outcome, item.order = "decided", "amended", "amend"
    elif item.state == "sleeping" and not item.past_deadline() and "until" in item.stage.keys:
        item.visit.deadline = day(item.input["at"])
    return position(item)
