"""Input at and past the limits is judged in bounded memory, and long calls can be cancelled."""

import json
from typing import Any, Callable, Optional

import psycopg
import pytest

from backend import MIB, cap_memory, cpu_seconds
from harness import Connection

Json = dict[str, Any]
GATE: Json = {"type": "gate", "timeout": "never"}
MEMORY_CAP = 256 * MIB


def numbered(prefix: str, count: int = 1000) -> list[str]:
    return [f"{prefix}{n}" for n in range(count)]


def stages(count: int, prefix: str = "s", **keys: Any) -> Json:
    return {"stages": [{"name": name, **keys} for name in numbered(prefix, count)]}


def task(**keys: Any) -> Json:
    return stages(1, type="task", **keys)


def inherited(count: int = 1000, **defaults: Any) -> Json:
    return {"defaults": defaults, **stages(count)}


def nested(depth: int) -> Any:
    return f"NESTED {depth}"


def text_of(document: Json) -> str:
    """Python's own JSON writer cannot nest so deeply."""
    text, *rest = json.dumps(document).split('"NESTED ')
    for part in rest:
        depth, after = part.split('"', 1)
        text += "[" * int(depth) + "]" * int(depth) + after
    return text


# Each is built only when its test runs.
DEFINITIONS: dict[str, tuple[Optional[str], Callable[[], Json]]] = {
    "most stages": (None, lambda: stages(1000, type="task")),
    "accented names": (None, lambda: stages(1000, "é" * 50, type="task")),
    "names that differ in an accent": (
        None,
        lambda: {"stages": [{"name": chr(0x4E00 + n) * 4, "type": "task"} for n in range(1000)]},
    ),
    "paths in every list": (None, lambda: inherited(80, **GATE, approvers=numbered("$.a"))),
    "deepest form": (None, lambda: stages(1, **GATE, form=nested(990))),
    "too many stages": ("PT413", lambda: {"stages": [{}] * 100_000}),
    "too many approvers": ("PT413", lambda: stages(1, **GATE, approvers=numbered("a", 50_000))),
    "too many routes": ("PT413", lambda: task(on=dict.fromkeys(numbered("o", 30_000), "s0"))),
    "too long": ("PT413", lambda: task(title="x" * 8 * MIB)),
    "too deep": ("PT413", lambda: stages(1, **GATE, form=nested(2000))),
    "a large default": ("PT413", lambda: inherited(**GATE, form="x" * 900_000)),
    "default approvers": ("PT413", lambda: inherited(**GATE, approvers=numbered("a"))),
    "default escalations": (
        "PT413",
        lambda: inherited(**GATE, escalate=[{"after": "1 day", "to": ["a"] * 40}] * 1000),
    ),
    "a default condition": (
        "PT413",
        lambda: inherited(type="task", when=" || ".join(["$.a == 1"] * 500)),
    ),
    "unknown keys": ("PT422", lambda: task(**dict.fromkeys(numbered("k", 60_000)))),
    "routes to nowhere": ("PT422", lambda: stages(1000, type="task", on={"x": "y" * 400})),
    "nested brackets": ("PT422", lambda: task(when="(" * 400_000 + "1" + ")" * 400_000)),
    "a long path": ("PT422", lambda: task(when="$" + ".a" * 400_000)),
    "huge numbers": ("PT422", lambda: task(when="$[" + ",".join(["1e131000"] * 50_000) + "]")),
    "a long sum": ("PT422", lambda: task(when="1" + "+$" * 400_000)),
    "a complex pattern": (
        "PT422",
        lambda: task(when='$.ref like_regex "(((a{255}){255}){255}){255}"'),
    ),
}


@pytest.fixture
def capped(conn: Connection) -> Connection:
    # Far more than any of these needs: it only turns a hang into a failure.
    conn.execute("SET statement_timeout = '60s'")
    cap_memory(conn, MEMORY_CAP)
    return conn


def sqlstate(conn: Connection, statement: str, *parameters: Any) -> Optional[str]:
    try:
        with conn.transaction(force_rollback=True):
            conn.execute(statement, parameters)
    except psycopg.Error as error:
        return error.sqlstate or str(error)
    return None


def test_extreme_definitions(capped: Connection) -> None:
    call = "SELECT wf_define('w', %s), wf_start('w', 'ref', actor => 'alice')"
    found = {name: sqlstate(capped, call, text_of(d())) for name, (_, d) in DEFINITIONS.items()}
    assert found == {name: expected for name, (expected, _) in DEFINITIONS.items()}


def test_extreme_arguments(capped: Connection) -> None:
    capped.execute("SELECT wf_define('w', %s)", [json.dumps(stages(1, **GATE))])
    capped.execute("SELECT wf_start('w', 'ref', actor => 'alice')")
    long = f"repeat('é', {8 * MIB})"
    deep = "('{\"a\":' || repeat('[', 2000) || repeat(']', 2000) || '}')::jsonb"
    many = "ARRAY(SELECT n::text FROM generate_series(1, 200000) AS n)"
    token = "(wf_resume('w', 'ref')).token"
    for call in [
        f"wf_resume({long}, 'ref')",
        f"wf_resume('w', {long})",
        f"wf_resume('w', 'ref', {long})",
        f"wf_resume('w', 'ref', 'bob', ARRAY[{long}])",
        f"wf_start('w', 'other', {deep}, 'alice')",
        f"wf_amend('w', 'ref', {deep}, actor => 'alice')",
        f"wf_decide({token}, {long}, 'bob')",
        f"wf_decide({token}, 'approved', 'bob', response => {deep})",
        f"wf_reassign({token}, {many}, 'note')",
        f"wf_inbox('bob', {many})",
        f"wf_cancel('w', 'ref', {long})",
    ]:
        assert sqlstate(capped, f"SELECT {call}") in ("PT413", "PT422"), call
    for call in (f"wf_peek({long})", f"wf_complete({long})"):
        assert sqlstate(capped, f"SELECT {call}") == "PT404", call


ITEMS = 10_000
STARTED = f"SELECT count(wf_start('w', n::text, actor => 'a')) FROM generate_series(1, {ITEMS}) n"
LATER = "SET wfresume.clock_offset = '10 days'"
TIMED_GATE = stages(1, type="gate", timeout="1 day")
FAMILY = stages(1, type="children", workflow="part", each="$.input.parts")
START_FAMILY = f"""SELECT wf_start('w', 'ref', '{json.dumps({"parts": [{}] * ITEMS})}')"""
SLOW_TO_PARSE = inherited(5, type="task", on=dict.fromkeys(numbered("o" * 10), "@next"))
LOOP = task(when="$.input.a[*] < 0", on={"done": "s0", "leave": "@next"})

# A definition, the statements that prepare a long call, and that call.
LONG_CALLS: dict[str, tuple[Json, list[str], str]] = {
    "define": (task(), [], f"SELECT wf_define('slow', '{json.dumps(SLOW_TO_PARSE)}')"),
    "skip": (LOOP, [], f"""SELECT wf_start('w', 'ref', '{json.dumps({"a": [1] * 1000})}')"""),
    "fan out": (FAMILY, [], START_FAMILY),
    "cancel": (FAMILY, [START_FAMILY], "SELECT wf_cancel('w', 'ref', 'note')"),
    "claim": (task(), [STARTED], f"SELECT count(*) FROM wf_claim('w', 'worker', {ITEMS})"),
    "tick": (task(), [STARTED, f"SELECT wf_claim('w', 'w', {ITEMS})", LATER], "SELECT wf_tick()"),
    "expire": (TIMED_GATE, [STARTED, LATER], "SELECT wf_expire()"),
    "inbox": (TIMED_GATE, [STARTED], f"SELECT count(*) FROM wf_inbox('bob', NULL, {ITEMS})"),
    "orphans": (task(), [STARTED, LATER], "SELECT wf_alert_orphans()"),
    "purge": (stages(1, type="handoff"), [STARTED, LATER], "SELECT wf_purge('1 day')"),
}
# These try to return before the timeout, to keep what they have done.
SWEEPS = ("tick", "expire", "orphans", "purge")


@pytest.mark.parametrize("name", LONG_CALLS)
def test_a_long_call_stops_at_the_statement_timeout(conn: Connection, name: str) -> None:
    """A call that noticed the cancel only at its end would use all the processor time it needs."""
    definition, preparation, call = LONG_CALLS[name]
    conn.execute("SELECT wf_define('part', %s)", [json.dumps(task())])
    conn.execute("SELECT wf_define('w', %s)", [json.dumps(definition)])
    for statement in preparation:
        conn.execute(statement.encode())

    def cost(timeout: float, *expected: Optional[str]) -> float:
        before = cpu_seconds(conn)
        assert sqlstate(conn, f"SET LOCAL statement_timeout = '{timeout}s'; {call}") in expected
        return cpu_seconds(conn) - before

    whole = cost(0, None)
    stopped = ["57014", None] if name in SWEEPS else ["57014"]
    assert cost(whole / 5, *stopped) < whole * 0.6
