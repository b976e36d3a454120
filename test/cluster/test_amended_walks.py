"""Random walks through random definitions: an approval never carries over to an amended record."""

import random
from collections.abc import Callable, Iterator
from typing import Any

import psycopg
from psycopg.types.json import Jsonb

from harness import SOAK

DEFINITIONS = 5000 if SOAK else 300
WALKS = 4
STEPS = 14
DECISIONS = ["done", "other", "rejected"]

Connection = psycopg.Connection[tuple[Any, ...]]
Definition = dict[str, Any]


def random_definition(chance: random.Random) -> Definition:
    """Tasks and gates with routes in any direction, and then the payment."""
    names = [f"s{n}" for n in range(chance.randint(3, 5))]
    targets = [*names, "pay", "@completed"]
    gates = {chance.choice(names[:2]), chance.choice([*names, *names[:2]])}
    stages: list[dict[str, Any]] = []
    for name in names:
        stage: dict[str, Any] = {"name": name, "on": {"other": chance.choice(targets)}}
        if name in gates:
            stage |= {"type": "gate", "timeout": "1 day", "decisions": DECISIONS}
            stage["on"]["rejected"] = chance.choice(names)
        else:
            stage["type"] = "task"
            stage["on"]["done"] = chance.choice(["@next", chance.choice(names), names[0]])
        stages.append(stage)
    return {"stages": [*stages, {"name": "pay", "type": "effect", "queue": "pay"}]}


def definition_with_appeals(chance: random.Random) -> Definition:
    """It begins with a gate, and any later one may depend on a rejection there."""
    definition = random_definition(chance)
    first, *others = definition["stages"]
    first |= {"type": "gate", "timeout": "1 day", "decisions": DECISIONS}
    first["on"] = {"other": first["on"]["other"], "rejected": chance.choice(others[:-1])["name"]}
    for stage in others:
        if stage["type"] == "gate" and chance.random() < 0.5:
            stage["when"] = 'lax $.results.s0.decision == "rejected"'
    return definition


def walk(conn: Connection, workflow: str, ref: str, chance: random.Random) -> list[str]:
    """Returns the steps taken, the last of them "accepted" if the record was paid or completed."""
    item = {"workflow": workflow, "ref": ref}
    steps: list[str] = []
    conn.execute("SELECT wf_start(%(workflow)s, %(ref)s, actor => 'alice')", item)
    for number in range(STEPS):
        if chance.random() < 0.3:
            conn.execute(
                "SELECT wf_amend(%(workflow)s, %(ref)s, %(input)s, actor => 'alice')",
                item | {"input": Jsonb({"amount": number})},
            )
            steps.append("amend")
        [(stage, state)] = conn.execute(
            "SELECT stage, state FROM wf_advance(%(workflow)s, %(ref)s)", item
        )
        outcome = chance.choice(["done", *DECISIONS] if state == "waiting" else ["done", "other"])
        if stage == "pay":
            return [*steps, "accepted"]
        if state == "waiting":
            call = """SELECT p.state FROM wf_resume(%(workflow)s, %(ref)s) AS r,
                wf_decide(r.token, %(outcome)s, 'bob'), wf_advance(r.workflow, r.ref) AS p"""
            steps.append(f"gate {stage} {outcome}")
        else:
            call = """SELECT p.state
                FROM wf_claim(%(workflow)s, 'w', workflow => %(workflow)s, ref => %(ref)s) AS j,
                wf_complete(j.lease_token, outcome => %(outcome)s) AS p"""
            steps.append(f"task {stage} {outcome}")
        [(state,)] = conn.execute(call, item | {"outcome": outcome})
        if state == "completed":
            return [*steps, "accepted"]
    return steps


def amended_and_accepted(
    conn: Connection, make: Callable[[random.Random], Definition]
) -> Iterator[tuple[Definition, list[str], list[str]]]:
    """Yields a definition, and a walk's verdicts before and after its last amendment."""
    chance = random.Random(1)
    for number in range(DEFINITIONS):
        workflow, definition = f"w{number}", make(chance)
        try:
            conn.execute("SELECT wf_define(%s, %s)", (workflow, Jsonb(definition)))
        except psycopg.Error as error:
            assert error.sqlstate == "PT422"
            continue
        for ref in range(WALKS):
            steps = walk(conn, workflow, str(ref), chance)
            if steps[-1] == "accepted" and "amend" in steps:
                last = len(steps) - steps[::-1].index("amend")
                yield definition, verdicts_in(steps[:last]), verdicts_in(steps[last:])


def verdicts_in(steps: list[str]) -> list[str]:
    return [step.removeprefix("gate ") for step in steps if step.startswith("gate")]


def test_a_gate_sees_the_record_that_was_amended_after_an_approval(conn: Connection) -> None:
    judged = 0
    for definition, before, after in amended_and_accepted(conn, random_definition):
        if before and before[-1].endswith("done"):
            judged += 1
            assert after, (definition, before)
    assert judged > 50


def test_the_first_gate_sees_it_again_whatever_gates_came_after(conn: Connection) -> None:
    judged = 0
    for definition, before, after in amended_and_accepted(conn, definition_with_appeals):
        first = [verdict for verdict in before if verdict.startswith("s0")]
        if first and "done" in (first[-1].split()[1], before[-1].split()[1]):
            judged += 1
            assert any(verdict.startswith("s0") for verdict in after), (definition, before, after)
    assert judged > 50
