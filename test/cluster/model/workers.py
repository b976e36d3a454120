"""The calls of workers."""

from typing import Any, Optional

from .item import Item, Token
from .stages import Json, days
from .world import World, position, refuse


def claim(
    world: World, queue: str, worker: str, max_items: int, workflow: Any, ref: Any, takeover: bool
) -> str:
    items = [world.item(workflow, ref)] if ref else list(world.items.values())
    jobs = [_claim(world, item, queue, takeover) for item in items]
    return ",".join(sorted(job for job in jobs if job))


def _claim(world: World, item: Item, queue: str, takeover: bool) -> Optional[str]:
    lapsed = False
    if item.stage.queue == queue:
        if takeover and item.situation() == "running":
            item.visit.deadline = world.now
        refuse(PT409=takeover and item.state == "requested" and not item.past_deadline())
        lapsed = item.state == "running" and item.past_deadline()
        if not (item.paused and item.state == "running"):
            item.reclaim()
    if item.paused:
        return None
    if item.state == "decided" and (lapsed or item.next_queue() == queue):
        item.advance()
    visit, stage = item.visit, item.stage
    recovers = item.state == "uncertain" and item.worker_recovers()
    if stage.queue != queue or not (recovers or item.state == "ready") or not item.is_due():
        return None
    lease = Token(f"{world.step} {item.ref}", item, visit)
    lease.lookup = recovers and stage.recovery == "lookup"
    world.leases.append(lease)
    visit.doubt = recovers
    visit.attempt += 1
    visit.lease, visit.lapsed = lease, False
    visit.deadline = world.now + (days(stage.keys["lease"]) or 0)
    item.state = "running" if stage.type == "task" else "requested"
    if stage.type == "effect":
        item.act()
        visit.effect = visit.effect or lease.name
    job = [item.ref, stage.name, "lookup" if lease.lookup else "run", visit.attempt]
    job += [visit.checkpoint or "", "+".join(sorted(item.results)), visit.effect or ""]
    return " ".join(map(str, job))


def _lease(lease: Token, states: tuple[str, ...]) -> Item:
    item, visit = lease.item, lease.visit
    refuse(PT404=item.purged)
    cancelled = item.state == "cancelled"
    if lease.worker_said:
        refuse(PT409=True, PT410=cancelled or visit.lease is not lease or visit is not item.visit)
    refuse(PT410=visit.lease is not lease or cancelled)
    if visit is not item.visit or item.state not in states:
        refuse(PT409=True, PT410=True)
    return item


def heartbeat(world: World, lease_token: Token, checkpoint: Optional[int]) -> str:
    item = _lease(lease_token, ("running", "requested", "ready", "uncertain"))
    visit = item.visit
    item.state = "running" if item.stage.type == "task" else "requested"
    visit.deadline = world.now + (days(item.stage.keys["lease"]) or 0)
    if checkpoint is not None and checkpoint != visit.checkpoint:
        visit.checkpoint, visit.attempt = checkpoint, 0
    return str(visit.deadline)


def complete(world: World, lease_token: Token, result: Json, outcome: Optional[str]) -> str:
    item, visit, stage = lease_token.item, lease_token.visit, lease_token.visit.stage
    outcome = outcome or stage.first
    refuse(PT404=item.purged)
    if stage.type == "effect":
        refuse(PT409=lease_token.worker_said == "complete")
        item.has_confirmed = True
        if visit.effect != item.visit.effect or visit.confirmed_by or item.ended:
            item.advance()
            return position(item)
        visit.confirmed_by = lease_token
        item.visit.doubt = False
    else:
        late = ("decided", "manual_review")
        _lease(lease_token, ("running", "ready") + late)
        refuse(PT422=outcome not in stage.routes)
    if visit.lease is lease_token and not (stage.type == "effect" and lease_token.worker_said):
        lease_token.worker_said = "complete"
    item.order = None
    item.record(outcome, result)
    item.advance()
    return position(item)


def fail(world: World, lease_token: Token, error: str, retry: bool, applied: Optional[bool]) -> str:
    item = _lease(lease_token, ("running", "requested", "ready", "uncertain"))
    visit = item.visit
    lease_token.worker_said = "fail"
    visit.deadline = None
    if item.stage.type == "task":
        item.fail_attempt(retry, backoff=True)
    elif applied is False and lease_token.lookup:
        visit.attempt, visit.doubt = max(visit.attempt - 1, 0), False
        item.fail_attempt(retry, backoff=False)
    elif applied is False and not visit.doubt:
        item.fail_attempt(retry, backoff=True)
    else:
        item.state, visit.needs_admin = "uncertain", not retry
        visit.backoff_until = world.now + 1
    item.advance()
    return position(item)
