"""One item, and the controller that moves it."""

from dataclasses import dataclass, field
from typing import Any, Optional

from .stages import Definition, Json, Stage, day, days, resolve

ENDINGS = ("completed", "handed_off", "rejected", "expired", "cancelled")
STEP_LIMIT = 1000


class Runaway(Exception):
    """A loop that never waits. Where exactly the controller stalls it is not specified."""


@dataclass(eq=False)
class Token:
    name: str
    item: "Item"
    visit: "Visit"
    # Leases only.
    worker_said: str = ""
    lookup: bool = False
    length: int = 0


@dataclass(eq=False)
class Visit:
    """One stay at one stage."""

    stage: Stage
    open: bool = False
    # What the tokens of this visit raise once it is over.
    closed_by: set[str] = field(default_factory=set)
    deadline: Optional[int] = None
    backoff_until: int = 0
    attempt: int = 0
    checkpoint: Any = None
    lease: Optional[Token] = None
    lapsed: bool = False
    approvers: Optional[list[str]] = None
    quorum: int = 1
    votes: dict[str, list[str]] = field(default_factory=dict)
    decider: str = ""
    opened: int = 0
    # The inbox lists a gate for those it is escalated to once the sweep has told them.
    told: list[str] = field(default_factory=list)
    effect: Optional[str] = None
    doubt: bool = False
    needs_admin: bool = False
    confirmed_by: object = None
    children: list["Item"] = field(default_factory=list)
    retry_would_repeat: bool = False


class Item:
    def __init__(
        self, world: Any, definition: Definition, ref: str, input: Json, actor: str
    ) -> None:
        self.world, self.definition, self.ref = world, definition, ref
        self.key = (definition.workflow, ref)
        self.run = world.items[self.key].run + 1 if self.key in world.items else 1
        self.input = self.original = input
        self.authors = {actor}
        self.record_version: Optional[str] = None
        self.state = "not_started"
        self.outcome: Optional[str] = None
        self.visit = Visit(definition.stages[0])
        self.results: Json = {}
        self.voters: dict[str, set[str]] = {}
        self.paused_at: Optional[int] = None
        self.paused_with_parent = False
        self.parent: Optional[Item] = None
        self.signals: list[str] = []
        # The waits that have had their signal since the item last came from before them.
        self.satisfied: set[str] = set()
        self.has_confirmed = False
        self.signal_keys: set[tuple[str, str]] = set()
        # The pinned gate that an amendment goes back to, and whether it is too late for one.
        self.pin: Optional[Stage] = None
        self.committed = False
        # The decision's meaning for the controller, where that is not the outcome's route.
        self.order: Optional[str] = None
        self.purged = False
        world.items[self.key] = self
        world.runs.append(self)

    @property
    def stage(self) -> Stage:
        return self.visit.stage

    @property
    def ended(self) -> bool:
        return self.state in ENDINGS

    @property
    def succeeded(self) -> bool:
        return self.state in ("completed", "handed_off")

    @property
    def paused(self) -> bool:
        return self.paused_at is not None

    def fingerprint(self) -> object:
        """Differs after any change to the item, the clock's included."""
        visit = tuple(len(v) if isinstance(v, dict) else v for v in vars(self.visit).values())
        mine = (self.state, self.outcome, self.paused_at, self.input, len(self.signals))
        return (self.visit, visit, mine, self.definition, self.past_deadline(), self.is_due())

    def live_children(self) -> list["Item"]:
        return [child for child in self.visit.children if not child.ended]

    def past_deadline(self) -> bool:
        """Deadlines stop during a pause; leases and `until` run on."""
        deadline, now = self.visit.deadline, self.world.now
        if self.paused_at is not None and self.state in ("waiting", "sleeping"):
            now = self.paused_at
        return deadline is not None and deadline <= now

    def deputies(self) -> list[str]:
        """Those to whom the gate has been escalated."""
        waited = (self.world.now if self.paused_at is None else self.paused_at) - self.visit.opened
        steps = self.stage.keys.get("escalate", [])
        return [to for step in steps if waited >= (days(step["after"]) or 0) for to in step["to"]]

    def situation(self) -> str:
        late = self.past_deadline()
        if self.ended:
            return self.state
        if self.state == "uncertain" or (self.state == "requested" and late):
            return "uncertain"
        if self.paused:
            return "paused"
        if late and self.state in ("waiting", "sleeping"):
            return "overdue"
        return "abandoned" if late and self.state == "running" else self.state

    def owner(self) -> str:
        situation = self.situation()
        if situation == "uncertain":
            return "worker" if self.worker_recovers() and not self.paused else "admin"
        if situation in ("ready", "running", "abandoned", "requested"):
            return "controller" if self.stage.function else "worker"
        if situation in ("overdue", "decided", "sleeping"):
            return "controller"
        return "none" if self.ended else "approver" if situation == "waiting" else "admin"

    def worker_recovers(self) -> bool:
        visit = self.visit
        spent = visit.attempt >= self.stage.attempts
        return self.stage.recovery != "manual" and not spent and not visit.needs_admin

    def effect_is_open(self) -> bool:
        mine = self.state in ("requested", "uncertain") or self.visit.doubt
        return mine or any(child.effect_is_open() for child in self.live_children())

    def record(self, outcome: str, result: Any, closed_by: str = "PT409") -> None:
        self.close(closed_by)
        if self.state != "stalled":
            self.satisfied.add(self.stage.name)
        self.state, self.outcome = "decided", outcome
        self.results[self.stage.name] = result
        self.has_confirmed |= outcome == "confirmed"
        if self.stage.type == "gate":
            self.results[self.stage.name] = {"decision": outcome}
            self.voters[self.stage.name] = set(self.visit.votes)

    def drop_approvals(self) -> None:
        """They were for another record. Rework keeps the refusal that caused it."""
        for gate in self.definition.stages:
            if gate.pinned and (
                self.pin or self.results.get(gate.name) == {"decision": gate.first}
            ):
                self.results.pop(gate.name, None)

    def close(self, closed_by: str) -> None:
        self.visit.closed_by.add(closed_by)
        self.visit.open, self.visit.deadline = False, None

    def fail_attempt(self, retry: bool, backoff: bool) -> None:
        self.visit.deadline = None
        if retry and self.visit.attempt < self.stage.attempts:
            self.state = "ready"
            self.visit.backoff_until = self.world.now + backoff
        else:
            self.record("failed", {"error": "?"})

    def reclaim(self) -> None:
        """Take back a lapsed lease."""
        if self.state in ("running", "requested") and self.past_deadline():
            self.visit.lapsed = True
            if self.state == "running":
                self.fail_attempt(retry=True, backoff=False)
            else:
                self.state, self.visit.deadline = "uncertain", None

    def miss_deadline(self) -> None:
        if self.stage.type == "gate":
            self.record(self.stage.keys.get("on_timeout", "expired"), None, "PT410")
        elif "signal" in self.stage.keys:
            self.record("expired", None)
            del self.results[self.stage.name]
        else:
            self.record("elapsed", None)

    def advance(self) -> None:
        """Move the item until it needs someone else."""
        self.steps = 0
        while not self.paused:
            if self.situation() == "overdue":
                self.miss_deadline()
            self.join()
            self._use_early_signal()
            if self.state == "decided":
                self._follow()
            elif self.state == "ready" and self.stage.function and self.is_due():
                self._run_function()
            else:
                return

    def is_due(self) -> bool:
        return self.visit.backoff_until <= self.world.now

    def _run_function(self) -> None:
        """The driver's functions: `flaky` raises unless the input's risk is even."""
        self.visit.attempt += 1
        if self.stage.function == "flaky" and self.input.get("risk") not in (2, 4):
            self.fail_attempt(retry=True, backoff=True)
        else:
            self.act()
            self.record("done", {"ok": True})

    def act(self) -> None:
        """After an effect or a SQL stage, an approved record can no longer be amended."""
        self.committed |= self.pin is not None
        if self.parent is not None:
            self.parent.act()

    def destination(self) -> Any:
        """The stage, or the @ending, that the recorded outcome leads to."""
        if self.order == "cancel":
            return "@cancelled"
        if self.order == "retry":
            return self.stage
        if self.order == "amend":
            return self.definition.named.get(self.definition.document.get("on_amend", ""), self.pin)
        return self._route(self.stage, str(self.outcome))

    def next_queue(self) -> Optional[str]:
        """The queue of the work that the recorded outcome leads to."""
        target = self.destination()
        for _ in self.definition.stages:
            if not isinstance(target, Stage):
                break
            applies = target.applies(self.input, self.results)
            if applies is not False:
                return target.queue if applies else None
            target = self._route(target, target.first)
        return None

    def _route(self, stage: Stage, outcome: str) -> Any:
        target, stages = stage.routes[outcome], self.definition.stages
        if target == "@next":
            return stages[stage.index + 1] if stage.index + 1 < len(stages) else "@completed"
        return self.definition.named.get(target, target)

    def _follow(self) -> None:
        target, retry = self.destination(), self.order == "retry"
        if isinstance(target, Stage) and not retry:
            again = self.definition.stages[target.index : self.stage.index + 1]
            had = self.satisfied & set(self.results)
            surplus = {stage.keys.get("signal") for stage in again if stage.name in had}
            self.signals = [signal for signal in self.signals if signal not in surplus]
        self.order = None
        self.enter(target, self.visit if retry else None)

    def enter(self, target: Any, retried: Optional[Visit] = None, adopted: bool = False) -> None:
        kept = retried.children if retried else []
        self.state = "decided"
        for child in self.live_children():
            child.cancel()
        while isinstance(target, Stage):
            self.steps = getattr(self, "steps", 0) + 1
            if self.steps > STEP_LIMIT // 10:
                raise Runaway
            if self.pin is not None and target.index <= self.pin.index:
                self.pin = None
            if self.pin is None and target.pinned:
                self.pin = target
            applies = adopted or target.applies(self.input, self.results)
            if applies is not False:
                left, self.visit = self.visit, Visit(target, opened=self.world.now, children=kept)
                self.visit.checkpoint = retried.checkpoint if retried else None
                if target.name == left.stage.name and not left.confirmed_by:
                    self.visit.effect = left.effect
                self.state = "stalled"
                if applies:
                    self._begin()
                return
            self.results.pop(target.name, None)
            self.voters.pop(target.name, None)
            target = self._route(target, target.first)
        if target == "@review":
            self.state = "manual_review"
        else:
            self.end(target[1:])

    def _begin(self) -> None:
        self.satisfied -= {stage.name for stage in self.definition.stages[self.stage.index :]}
        begin = getattr(self, f"_begin_{self.stage.type}")
        outcome, self.outcome = self.outcome, None
        begin(self.stage.keys)
        if self.state == "stalled":
            self.outcome = outcome

    def _begin_task(self, _: Json) -> None:
        self.state = "ready"

    _begin_effect = _begin_task

    def _begin_handoff(self, _: Json) -> None:
        self.end("handed_off")

    def _begin_gate(self, keys: Json) -> None:
        visit = self.visit
        visit.approvers = resolve(keys.get("approvers"), self.input)
        quorum = keys.get("quorum", 1)
        visit.quorum = len(visit.approvers or []) if quorum == "all" else quorum
        if visit.approvers == []:
            return
        self.state, visit.open = "waiting", True
        visit.deadline = self._after(keys["timeout"])

    def _begin_wait(self, keys: Json) -> None:
        if "until" in keys:
            if "at" not in self.input:
                return
            self.visit.deadline = day(self.input["at"])
        else:
            self.visit.deadline = self._after(keys.get("for", keys.get("timeout")))
        self.state = "sleeping"

    def _use_early_signal(self) -> None:
        if self.state == "sleeping" and self.stage.keys.get("signal") in self.signals:
            self.signals.remove(self.stage.keys["signal"])
            self.record("signalled", None)

    def _begin_children(self, keys: Json) -> None:
        if "parts" not in self.input:
            return
        definition = self.world.definitions[keys["workflow"]][-1]
        earlier, self.visit.children = self.visit.children, []
        for n, part in enumerate(self.input["parts"]):
            if n < len(earlier) and earlier[n].succeeded and earlier[n].original == part:
                self.visit.children.append(earlier[n])
                continue
            ref = f"{self.ref}~>{self.key[0]}.{self.stage.name}.{n + 1}"
            child = Item(self.world, definition, ref, part, "")
            child.authors = set(self.authors)
            child.parent = self
            if self.paused:
                child.paused_at, child.paused_with_parent = self.world.now, True
            child.start(definition.stages[0])
            self.visit.children.append(child)
        self.state = "sleeping"

    def _after(self, interval: Optional[str]) -> Optional[int]:
        length = days(interval)
        return None if length is None else self.world.now + length

    def start(self, stage: Stage) -> None:
        self.steps = 0
        self.enter(stage)
        self.advance()

    def join(self) -> None:
        if self.state == "sleeping" and self.stage.type == "children" and not self.live_children():
            good = all(child.succeeded for child in self.visit.children)
            self.record("done" if good else "failed", None)

    def end(self, ending: str) -> None:
        self.state, self.paused_at = ending, None
        parent = self.parent
        if parent is not None and parent.state == "sleeping" and self in parent.visit.children:
            parent.visit.retry_would_repeat |= self.has_confirmed and not self.succeeded
            parent.advance()

    def withdraw_children(self) -> None:
        """A recorder moves no stage, so it leaves the children's ending to the controller."""
        for child in self.live_children():
            self.visit.retry_would_repeat |= child.has_confirmed
            child.close("PT410")
            child.visit.lease, child.paused_at, child.paused_with_parent = None, None, False
            child.state, child.outcome, child.order = "decided", "cancelled", "cancel"

    def cancel(self) -> None:
        self.close("PT410")
        self.outcome, self.order = "cancelled", None
        children = self.live_children()
        self.end("cancelled")
        for child in children:
            child.cancel()
