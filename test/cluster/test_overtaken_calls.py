"""Calls that read an item which another transaction changes before they lock it."""

import json
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import psycopg
import pytest

from harness import Database, wait_until
from integrity import damage

TASK = {"name": "work", "type": "task"}
GATE = {"name": "ask", "type": "gate", "timeout": "1 day", "approvers": ["ann", "bob"]}
SETUP = """
    CREATE TABLE ledger (ref text);
    CREATE FUNCTION book(context jsonb) RETURNS jsonb LANGUAGE sql
    AS $$ INSERT INTO ledger VALUES (context ->> 'ref') RETURNING '1'::jsonb $$;
    SELECT wf_define('part', '{"stages": [{"name": "make", "type": "task"}]}');
"""
CLAIM = "SELECT lease_token FROM wf_claim('w', '%s')"
EVENTS = "SELECT count(*) FROM wf_history WHERE workflow = 'w' AND event = %s"
LONG = json.dumps({"text": "x" * 2000})

# What follows the task, the task's result, and a count that is 1 once all that has happened.
SEQUELS: dict[str, tuple[list[Any], str, str]] = {
    "the end": ([], "1", "SELECT count(*) FROM wf_items WHERE state = 'completed'"),
    "a seat": ([GATE], "1", "SELECT count(*) FROM wf_inbox('ann')"),
    "a notice": ([GATE], "1", "SELECT count(*) FROM wf_take_notices()"),
    "a long result": ([GATE], LONG, "SELECT count(*) FROM wfresume.results"),
    "a SQL stage": (
        [{"name": "book", "type": "task", "function": "book"}],
        "1",
        "SELECT count(*) FROM ledger",
    ),
    "a child": (
        [{"name": "parts", "type": "children", "workflow": "part", "each": "$.input.parts"}],
        "1",
        "SELECT count(*) FROM wf_items WHERE workflow = 'part'",
    ),
}


def start(db: Database, *stages: Any, **keys: Any) -> None:
    db.query(SETUP)
    db.query("SELECT wf_define('w', %s)", [json.dumps({"stages": stages, **keys})])
    db.query("""SELECT wf_start('w', '1', '{"parts": [{}]}', 'sam')""")


def overtaken(db: Database, call: str, rival: str, level: str = "READ COMMITTED") -> Any:
    """Give the rows or the SQLSTATE of a call that read the item before the rival changed it."""
    slow = db.connect()
    slow.execute(f"SET default_transaction_isolation = '{level}'")
    waits = f"SELECT pg_blocking_pids({slow.info.backend_pid})"
    with ThreadPoolExecutor(1) as pool, db.connect(autocommit=False) as first:
        # A new session reads the definition right after the item.
        first.execute("LOCK wfresume.definitions")
        answer = pool.submit(slow.execute, call)
        wait_until(lambda: db.value(waits))
        first.execute(rival)
    try:
        return answer.result().fetchall()
    except psycopg.Error as error:
        return error.sqlstate


@pytest.mark.parametrize(
    "rival, times",
    [("SELECT wf_heartbeat('{}')", 1), ("SELECT wf_fail('{}', '1')", 0)],
)
@pytest.mark.parametrize("sequel", SEQUELS)
def test_a_completion_happens_once_or_not_at_all(
    db: Database, sequel: str, rival: str, times: int
) -> None:
    stages, result, count = SEQUELS[sequel]
    start(db, TASK, *stages, notices=["gate_opened"] if sequel == "a notice" else [])
    token = db.value(CLAIM % "ann")
    complete = f"SELECT ref FROM wf_complete('{token}', '{result}')"
    answer = overtaken(db, complete, rival.format(token))
    assert answer == ([("1",)] if times else "PT409")
    assert db.value(count) == times
    assert db.value(EVENTS, ["failed"]) == 1 - times
    assert damage(db) == []


@pytest.mark.parametrize(
    "level, refusal",
    [("READ COMMITTED", "PT409"), ("REPEATABLE READ", "40001"), ("SERIALIZABLE", "40001")],
)
def test_the_second_decision_is_refused(db: Database, level: str, refusal: str) -> None:
    start(db, GATE)
    decide = f"""SELECT wf_decide('{db.value("SELECT token FROM wf_resume('w', '1')")}', %s)"""
    assert (
        overtaken(db, decide % "'approved', 'ann'", decide % "'rejected', 'bob'", level) == refusal
    )
    assert db.query("SELECT outcome, actor FROM wf_history WHERE event = 'decided'") == [
        ("rejected", "bob")
    ]


def test_both_votes_count(db: Database) -> None:
    start(db, {**GATE, "quorum": 2})
    token = db.value("SELECT token FROM wf_resume('w', '1')")
    vote = f"SELECT state FROM wf_decide('{token}', 'approved', '%s')"
    assert overtaken(db, vote % "ann", vote % "bob") == [("decided",)]
    assert (db.value(EVENTS, ["voted"]), db.value(EVENTS, ["decided"])) == (1, 1)


def test_a_claim_that_was_rolled_back_hides_nothing(db: Database) -> None:
    start(db, TASK)
    with db.connect(autocommit=False) as bulk, db.connect(autocommit=False) as undone:
        # Past 64 subtransactions, a snapshot takes an aborted one for its running parent.
        for _ in range(70):
            bulk.execute("SAVEPOINT s; INSERT INTO ledger VALUES ('x'); RELEASE s")
        undone.execute(f"SAVEPOINT s; {CLAIM % 'ann'}; ROLLBACK TO s")
        assert db.query("SELECT ref FROM wf_claim('w', 'bob')") == [("1",)]
