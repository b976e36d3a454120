"""A seeded sequence of calls, with what the model expects of each."""

import json
from dataclasses import dataclass
from random import Random
from typing import Any, Optional

from . import application, gates, operators, workers
from .definitions import QUEUES, SIGNALS, definition, maybe, revision
from .item import Item, Runaway, Token
from .stages import Json, timestamp
from .world import Refused, World, status

CALLS = 200
ACTORS = ["alice", "bob", "carol", "dave"]
NOTE = "note"
MODEL = {**vars(application), **vars(gates), **vars(workers), **vars(operators)}

POSITION = "SELECT format('%s %s %s %s', run, stage, state, outcome), NULL::jsonb FROM {}"
NOTHING = "SELECT '', NULL::jsonb FROM {}"
# Each selects the call's answer, and the tokens that it handed out.
QUERIES = {
    "define": "SELECT v::text, NULL::jsonb FROM {} AS v",
    "heartbeat": "SELECT day_of(t)::text, NULL::jsonb FROM {} AS t",
    "inbox": "SELECT string_agg(ref, ',' ORDER BY ref), NULL::jsonb FROM {}",
    "resume": "SELECT situation || CASE WHEN token IS NULL THEN ' ' ELSE ' token' END,"
    " jsonb_build_object($2 || ref, token) FROM {}",
    "claim": "SELECT * FROM describe_jobs(ARRAY(SELECT j FROM {} AS j), $1, $2)",
    "move_clock": NOTHING,
    "purge": NOTHING,
    "tick": NOTHING,
    "expire": NOTHING,
}

# The calls that suit each situation. The rest of an episode is drawn from EVERY_CALL.
APT = {
    "ready": "claim claim claim claim advance move_clock",
    "running": "complete complete fail heartbeat move_clock",
    "abandoned": "resume claim tick complete heartbeat fail",
    "waiting": "decide decide decide decide decide decide decide resume reassign inbox move_clock",
    "overdue": "advance expire decide force_resume",
    "decided": "advance advance tick claim",
    "requested": "complete fail fail heartbeat move_clock",
    "uncertain": "reconcile claim claim complete heartbeat move_clock",
    "sleeping": "signal move_clock",
    "stalled": "retry force_resume amend",
    "manual_review": "retry retry force_resume complete",
    "paused": "unpause unpause move_clock",
}
EVERY_CALL = (
    "start import_ advance tick expire move_clock resume inbox peek decide reassign claim heartbeat"
    " complete fail signal amend amend reconcile force_resume retry cancel pause unpause"
    " define purge migrate migrate"
).split()


class Sql(str):
    """An argument that is an expression."""


@dataclass
class Step:
    call: str
    sql: str
    answers: set[str]
    items: list[tuple[str, str]]
    statuses: list[str]
    # The items that this call changed.
    changed: list[tuple[str, str]]

    @property
    def refused(self) -> bool:
        return min(self.answers).startswith("PT")


def literal(value: Any) -> str:
    if isinstance(value, Token):
        return f"$1 ->> '{value.name}'"
    if isinstance(value, (Sql, bool)):
        return str(value)
    if isinstance(value, list):
        return "'{%s}'" % ",".join(value)
    return f"'{value if isinstance(value, str) else json.dumps(value)}'"


class Episode:
    def __init__(self, seed: int) -> None:
        self.random = Random(seed)
        self.world = World()
        self.steps: list[Step] = []
        self.seen: dict[tuple[str, str], object] = {}
        self.call("move_clock", to_day=0)
        self.call("define", workflow="part", definition=definition(self.random, 2, children=False))
        self.call("define", workflow="whole", definition=definition(self.random, 5, children=True))
        try:
            while len(self.steps) < CALLS:
                self.next_call()
        except Runaway:
            pass

    def call(self, name: str, **arguments: Any) -> None:
        world = self.world
        world.step = len(self.steps)
        changed = []
        try:
            answers = {MODEL[name](world, **arguments) or ""}
        except Refused as refusal:
            answers = refusal.codes
        statuses = [status(item) for item in world.items.values()]
        for item in world.items.values():
            fingerprint = item.fingerprint()
            if self.seen.get(item.key) != fingerprint and not item.ended:
                changed.append(item.key)
            self.seen[item.key] = fingerprint
        function = name if name == "move_clock" else f"wf_{name.rstrip('_')}"
        given = ", ".join(f"{k} => {literal(v)}" for k, v in arguments.items() if v is not None)
        sql = QUERIES.get(name, POSITION).format(f"{function}({given})")
        self.steps.append(Step(name, sql, answers, list(world.items), statuses, changed))

    def next_call(self) -> None:
        random, items = self.random, list(self.world.items.values())
        live = [item for item in items if not item.ended]
        item = random.choice(live if live and random.random() < 0.9 else items) if items else None
        if item is None or (not live and random.random() < 0.6):
            name = random.choice(["start", "start", "start", "import_"])
        elif item.ended or random.random() < 0.35:
            name = random.choice(EVERY_CALL)
        else:
            name = random.choice(APT[item.situation()].split())
        if name == "purge":
            if random.random() < 0.3 and all(item.key[0] == "whole" for item in items):
                self.call(name, older_than="0 days")
            return None
        if name in ("start", "import_"):
            return self.create(name)
        assert item is not None
        if name in ("peek", "decide", "reassign"):
            return self.at_gate(name, item)
        if name in ("heartbeat", "complete", "fail"):
            return self.with_lease(name, item)
        self.call(name, **self.arguments(name, item))

    def input(self, chance: float) -> Json:
        random = self.random
        parts = [{"risk": random.randint(2, 5), "manager": "bob"}] * random.randint(0, 2)
        return {
            **maybe(random, chance, risk=random.choice([2, 3, 4, 5, 4, 5, 4, None, "high"])),
            **maybe(random, chance, manager=random.choice(ACTORS)),
            **maybe(random, chance, at=timestamp(self.world.now + random.randint(0, 4))),
            **maybe(random, chance, parts=parts),
        }

    def create(self, name: str) -> None:
        random = self.random
        ref = random.choice(["a", "a", "b"])
        known = self.world.items.get(("whole", ref))
        input = known.original if known and random.random() < 0.3 else self.input(0.93)
        common = {"workflow": "whole", "ref": ref, "input": input}
        actor = random.choice(["dave", "dave", "dave", "alice"])
        if name == "start":
            version = random.choice([None, "v1"])
            self.call(
                name, **common, actor=actor, record_version=version, again=random.random() < 0.8
            )
        else:
            self.call(name, **common, stage=f"s{random.randrange(5)}", note=NOTE, started_by=actor)

    def person(self) -> Json:
        groups = self.random.choice([None, ["leads"], ["leads"], ["others"]])
        return {"actor": self.random.choice(ACTORS), "groups": groups}

    def token(self, tokens: list[Token], item: Item) -> Optional[Token]:
        """Usually the item's latest token, and otherwise any that was ever handed out."""
        own = [token for token in tokens if token.item is item]
        if own and self.random.random() < 0.8:
            return own[-1]
        return self.random.choice(own or tokens) if tokens else None

    def at_gate(self, name: str, item: Item) -> None:
        random, tokens = self.random, self.world.gate_tokens
        token = self.token(tokens, item)
        unseen = item.situation() == "waiting" and all(t.visit is not item.visit for t in tokens)
        if token is None or (unseen and random.random() < 0.8):
            self.call("resume", workflow=item.key[0], ref=item.ref, actor=None, groups=None)
        elif name == "peek":
            self.call(name, token=token)
        elif name == "reassign":
            approvers = random.sample(ACTORS + ["group:leads"], random.randint(1, 3))
            self.call(name, token=token, approvers=approvers, note=NOTE, actor="erin")
        else:
            self.call(
                name,
                token=token,
                decision=random.choice(["approved"] * 5 + [" Approved", "rejected", "rework"]),
                **self.person(),
                comment=random.choice([None, "because"]),
                record_version=random.choice([None] * 5 + [token.item.record_version, "v1"]),
            )

    def with_lease(self, name: str, item: Item) -> None:
        random = self.random
        lease = self.token(self.world.leases, item)
        if lease is None:
            self.call("claim", **self.arguments("claim", item))
        elif name == "heartbeat":
            self.call(name, lease_token=lease, checkpoint=random.choice([None, None, 1, 2]))
        elif name == "complete":
            task = lease.visit.stage.type == "task"
            outcome = random.choice([None, None, None, "rework"]) if task else None
            self.call(
                name, lease_token=lease, result={"ok": random.random() < 0.7}, outcome=outcome
            )
        else:
            effect = lease.visit.stage.type == "effect"
            applied = random.choice([None, False]) if effect else None
            self.call(
                name, lease_token=lease, error="e", retry=random.random() < 0.8, applied=applied
            )

    def arguments(self, name: str, item: Item) -> Json:
        random = self.random
        address = {"workflow": item.key[0], "ref": item.ref if random.random() < 0.98 else "nobody"}
        if name in ("tick", "expire"):
            return {}
        if name == "move_clock":
            return {"to_day": self.world.now + random.choice([1, 1, 1, 2, 4])}
        versions = self.world.definitions[item.key[0]]
        if name == "define":
            return {"workflow": item.key[0], "definition": revision(random, versions[-1].document)}
        if name == "migrate":
            version = random.choice([len(versions), random.randint(1, len(versions) + 1)])
            back = random.choice([None, None, f"s{random.randint(0, item.stage.index)}"])
            return {**address, "to_version": version, "note": NOTE, "stage": back}
        if name == "inbox":
            return self.person()
        if name == "advance":
            return address
        if name == "resume":
            return {**address, **self.person()}
        if name == "claim":
            queue = item.stage.queue or random.choice(QUEUES)
            common = {"queue": queue, "worker": "w", "max_items": 100}
            if random.random() < 0.5:
                return {**common, "workflow": None, "ref": None, "takeover": False}
            return {**common, **address, "takeover": random.random() < 0.4}
        if name == "signal":
            signal = random.choice([item.stage.keys.get("signal", "go"), *SIGNALS])
            return {**address, "signal": signal, "key": random.choice([None, None, "k1", "k2"])}
        if name == "amend":
            shown = random.choice([None, "v1", "v2"])
            actor = random.choice(["dave", "dave", "carol"])
            return {**address, "input": self.input(0.35), "record_version": shown, "actor": actor}
        if name == "reconcile":
            key = Sql(f"open_effect('{item.key[0]}', '{item.ref}')")
            return {**address, "effect_key": key, "applied": random.random() < 0.5, "note": NOTE}
        if name == "force_resume":
            stage = item.stage.name if random.random() < 0.9 else "s0"
            decision = random.choice([item.stage.first, *item.stage.routes, "rework"])
            return {**address, "stage": stage, "decision": decision, "note": NOTE}
        return {**address, "note": NOTE}
