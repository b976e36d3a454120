"""Random valid definitions. Each stage's first outcome leads on, so a way to an ending exists."""

from random import Random
from typing import Any

from .stages import PATHS, Json, Stage

QUEUES = ["red", "blue"]
SIGNALS = ["go", "stop"]
APPROVERS: list[tuple[Any, Any]] = [
    (None, 1),
    (None, 2),
    (["alice", "bob"], 1),
    (["alice", "bob", "carol"], 2),
    (["group:leads"], 2),
    (["group:leads", "alice"], "all"),
    (["$.input.manager"], 1),
]
TYPES = ["task", "sql", "gate", "gate", "gate", "effect", "effect", "wait"]


def interval(random: Random) -> str:
    return f"{random.randint(1, 3)} days"


def maybe(random: Random, chance: float, **keys: Any) -> Json:
    return keys if random.random() < chance else {}


def gate(random: Random, earlier: list[Json]) -> Json:
    approvers, quorum = random.choice(APPROVERS)
    timeout = random.choice([interval(random), interval(random), "never"])
    gates = [stage["name"] for stage in earlier if stage["type"] == "gate"]
    return {
        "timeout": timeout,
        "quorum": quorum,
        **maybe(random, approvers is not None, approvers=approvers),
        **maybe(
            random, 0.3 * (timeout != "never"), on_timeout=random.choice(["approved", "rejected"])
        ),
        **maybe(random, 0.25, decisions=["approved", "rejected", "rework"]),
        **maybe(random, 0.25, pin=False),
        **maybe(random, 0.2, allow_self=True),
        **maybe(random, 0.2, comment_required=["rejected"]),
        **maybe(random, 0.3 * bool(gates), distinct_from=gates[-1:]),
        **maybe(
            random, 0.3 * (timeout == "never"), escalate=[{"after": "2 days", "to": ["carol"]}]
        ),
        **maybe(random, 0.2 * (timeout == "never"), remind=interval(random)),
    }


def own_keys(random: Random, kind: str, earlier: list[Json]) -> Json:
    if kind == "gate":
        return gate(random, earlier)
    if kind == "wait":
        signal = {"signal": random.choice(SIGNALS), "timeout": interval(random)}
        return random.choice([signal, signal, {"for": interval(random)}, {"until": "$.input.at"}])
    if kind == "children":
        return {"workflow": "part", "each": "$.input.parts"}
    if kind == "handoff":
        return {"to": "elsewhere"}
    keys = {"attempts": random.randint(1, 3), "backoff": "20 minutes"}
    if kind == "sql":
        return {**keys, "type": "task", "function": random.choice(["steady", "flaky"])}
    keys.update(queue=random.choice(QUEUES), lease=interval(random))
    if kind == "effect":
        keys["recovery"] = random.choice(["manual", "lookup", "retry"])
    return keys


def routes(random: Random, stages: list[Json], index: int) -> Json:
    """No route goes on from a pinned gate's refusal, or round such a gate: the order of the stages
    then says plainly which of them are before it."""
    keys = stages[index]
    targets = [stage["name"] for stage in stages[: index + 1]]
    for passed, later in zip(stages[index:], stages[index + 1 :]):
        if Stage("", 0, passed).pinned:
            break
        targets.append(later["name"])
    targets = targets * 2 + ["@review", "@rejected", "@expired", "@cancelled", "@completed"]
    outcomes = list(Stage("", 0, {**keys, "on": {}}).routes)[1:]
    outcomes = [outcome for outcome in outcomes if outcome != "expired" or can_expire(keys)]
    outcomes = [outcome for outcome in outcomes if outcome != "handed_off"]
    outcomes = [outcome for outcome in outcomes if random.random() < 0.4]
    if "decisions" in keys or (keys["type"] == "task" and random.random() < 0.3):
        outcomes.append("rework")
    return maybe(random, bool(outcomes), on={name: random.choice(targets) for name in outcomes})


def can_expire(keys: Json) -> bool:
    return keys["timeout"] != "never" and "on_timeout" not in keys


def add_stage(random: Random, stages: list[Json], kinds: list[str]) -> None:
    kind = random.choice(kinds)
    paths = [PATHS["risk"], PATHS["lax"]] + [PATHS["result"]] * bool(stages)
    keys = {"name": f"s{len(stages)}", "type": kind, **own_keys(random, kind, stages)}
    stages.append({**keys, **maybe(random, 0.2, when=random.choice(paths))})


def definition(random: Random, longest: int, children: bool) -> Json:
    stages: list[Json] = []
    for _ in range(random.randint(1, longest)):
        add_stage(random, stages, TYPES + ["children"] * children)
    if random.random() < 0.25:
        add_stage(random, stages, ["handoff"])
    stages = [{**keys, **routes(random, stages, n)} for n, keys in enumerate(stages)]
    pinned = any(Stage("", 0, keys).pinned for keys in stages)
    return {"stages": stages, **maybe(random, 0.2 * pinned, on_amend="s0")}


def revision(random: Random, document: Json) -> Json:
    """The next version, with other routes and perhaps one more stage."""
    stages = list(document["stages"])
    if stages[-1]["type"] != "handoff" and len(stages) < 8:
        add_stage(random, stages, ["task", "sql", "wait"])
    n = random.randrange(len(stages))
    if "on" not in stages[n]:
        stages[n] = {**stages[n], **routes(random, stages, n)}
    return {**document, "stages": stages}
