"""Children that end together, and with a cancel of the parent: one join, and locks in order."""

import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import psycopg
import pytest

from harness import SOAK, Connection, Database, wait_until

ROUNDS = 300 if SOAK else 12
CHILDREN = 4
# PostgreSQL's own row locks deadlock in about one race in 2,000: see docs/architecture.md.
STRAY_DEADLOCKS = 8 if SOAK else 2
SETUP = """
CREATE TABLE joins (ref text, children int);
CREATE FUNCTION joined(context jsonb) RETURNS jsonb LANGUAGE sql AS $$
    INSERT INTO joins VALUES (context ->> 'ref', jsonb_array_length(context #> '{results,all}'))
    RETURNING NULL::jsonb
$$;
SELECT wf_define('task', '{"stages": [{"name": "work", "type": "task"}]}');
SELECT wf_define('effect', '{"stages": [{"name": "work", "type": "effect"}]}');
SELECT wf_define('gate', '{"stages": [{"name": "work", "type": "gate", "timeout": "1 day"}]}');
SELECT wf_define('middle', '{"stages": [
    {"name": "below", "type": "children", "workflow": "task", "each": "$.input.below"}]}');
"""


class Family:
    def __init__(self, db: Database, isolation: str) -> None:
        self.db = db
        self.deadlocks: list[str] = []
        self.admin = db.connect()
        self.admin.execute(SETUP)
        self.sessions = [db.connect() for _ in range(CHILDREN + 2)]
        for session in self.sessions:
            session.execute(f"SET default_transaction_isolation = '{isolation}'")

    def start(self, ref: str, child: str, count: int = CHILDREN) -> list[str]:
        """Start a parent, and return for each item at the bottom the statement that ends it."""
        stages = [
            {"name": "all", "type": "children", "workflow": child, "each": "$.input.all"},
            {"name": "joined", "type": "task", "function": "joined"},
            {"name": "rest", "type": "wait", "for": "1 day"},
        ]
        elements = [{"below": [{}, {}]}] * (count // 2) if child == "middle" else [{}] * count
        self.admin.execute("SELECT wf_define('parent', %s)", [json.dumps({"stages": stages})])
        self.admin.execute(
            "SELECT wf_start('parent', %s, %s)", [ref, json.dumps({"all": elements})]
        )
        endings = {
            "gate": """SELECT format('SELECT wf_advance(workflow, ref) FROM wf_decide(%L, %L, %L)',
                token, 'approved', 'alice') FROM wf_inbox('alice')""",
            "effect": """SELECT format('SELECT wf_claim(%1$L, %1$L, 1, NULL, %1$L, %2$L)',
                workflow, ref) FROM wf_items WHERE live AND state = 'ready'""",
        }
        complete = (
            "SELECT format('SELECT wf_complete(%L)', lease_token) FROM wf_claim('task', 'w', 9)"
        )
        return [statement for (statement,) in self.admin.execute(endings.get(child, complete))]

    def attempt(self, session: Connection, statement: str) -> str:
        try:
            return attempt(session, statement)
        except psycopg.errors.DeadlockDetected as error:
            self.deadlocks.append(str(error))
            assert len(self.deadlocks) <= STRAY_DEADLOCKS, self.deadlocks
            return self.attempt(session, statement)

    def race(self, statements: list[str]) -> list[str]:
        barrier = threading.Barrier(len(statements))

        def run(session: Connection, statement: str) -> str:
            barrier.wait()
            return self.attempt(session, statement)

        with ThreadPoolExecutor(len(statements)) as pool:
            return list(pool.map(run, self.sessions, statements))

    def settle(self, ref: str) -> tuple[str, list[int], list[str]]:
        """Return the parent's state, its joins, and the states of the live items below it."""
        self.admin.execute("SELECT wf_tick()")
        state = self.admin.execute(
            "SELECT stage || '/' || state FROM wf_status('parent', %s)", [ref]
        )
        joins = self.admin.execute("SELECT children FROM joins WHERE ref = %s", [ref])
        live = "SELECT state FROM wf_items WHERE live AND starts_with(ref, %s)"
        below = self.admin.execute(live, [f"{ref}~>"])
        return state.fetchall()[0][0], [n for (n,) in joins], [s for (s,) in below]


def attempt(session: Connection, statement: str) -> str:
    """Return "ok" or a refusal's SQLSTATE, retrying serialization failures. A deadlock raises."""
    for _ in range(200):
        try:
            session.execute(statement)
            return "ok"
        except psycopg.errors.SerializationFailure:
            continue
        except psycopg.Error as error:
            if error.sqlstate not in ("PT409", "PT410"):
                raise
            return error.sqlstate
    raise AssertionError("no retry succeeded")


@pytest.fixture(params=["read committed", "repeatable read", "serializable"])
def family(request: pytest.FixtureRequest, db: Database) -> Family:
    return Family(db, request.param)


def test_children_that_end_together_join_once(family: Family) -> None:
    for child, joined in [("task", CHILDREN), ("gate", CHILDREN), ("middle", CHILDREN // 2)]:
        for ref in (f"{child} {n}" for n in range(ROUNDS)):
            statements = [*family.start(ref, child), "SELECT wf_tick()"]
            assert family.race(statements) == ["ok"] * (CHILDREN + 1)
            assert family.settle(ref) == ("rest/sleeping", [joined], [])


def test_children_that_end_with_a_cancel_join_at_most_once(family: Family) -> None:
    for child in ("task", "gate", "middle"):
        for ref in (f"{child} {n}" for n in range(ROUNDS)):
            cancel = f"SELECT wf_cancel('parent', '{ref}', 'n')"
            statements = [*family.start(ref, child), cancel, "SELECT wf_tick()"]
            random.Random(ref).shuffle(statements)
            answers = family.race(statements)
            assert answers[statements.index(cancel)] == "ok"
            state, joins, live = family.settle(ref)
            assert (state, len(joins), live) in [
                ("all/cancelled", 0, []),
                ("rest/cancelled", 1, []),
            ]
            assert not joins or set(answers) == {"ok"}


def test_a_cancel_never_loses_a_request_below(family: Family) -> None:
    for ref in (f"effect {n}" for n in range(ROUNDS)):
        cancel = f"SELECT wf_cancel('parent', '{ref}', 'n')"
        refused = family.race([*family.start(ref, "effect", 1), cancel])[-1] == "PT409"
        assert family.settle(ref) == (
            ("all/sleeping", [], ["requested"]) if refused else ("all/cancelled", [], [])
        )
        effects = "SELECT count(*) FROM wf_effects WHERE starts_with(ref, %s)"
        assert family.db.value(effects, [f"{ref}~>"]) == refused


@pytest.mark.parametrize("child", ["task", "middle"])
def test_every_order_of_two_endings_and_a_cancel(family: Family, child: str) -> None:
    """The first call's transaction stays open until each of the others has ended or waits."""
    first, *others = family.sessions[:3]
    for order in permutations(range(3)):
        ref = f"order {order}"
        calls = [*family.start(ref, child, 2), f"SELECT wf_cancel('parent', '{ref}', 'n')"]
        with ThreadPoolExecutor(2) as pool:
            with first.transaction():
                first.execute(calls[order[0]])
                racers = []
                for session, n in zip(others, order[1:]):
                    blockers = f"SELECT FROM unnest(pg_blocking_pids({session.info.backend_pid}))"
                    racers.append(pool.submit(attempt, session, calls[n]))
                    wait_until(lambda: racers[-1].done() or family.admin.execute(blockers).rowcount)
            assert {racer.result() for racer in racers} <= {"ok", "PT410"}
        state, joins, live = family.settle(ref)
        assert (state, len(joins), live) in [("all/cancelled", 0, []), ("rest/cancelled", 1, [])]


CHURN = [
    "SELECT wf_complete(lease_token) FROM wf_claim('task', 'w')",
    "SELECT wf_complete(lease_token) FROM wf_claim('task', 'w')",
    "SELECT wf_fail(lease_token, 'e', retry => false) FROM wf_claim('task', 'w')",
    "SELECT count(*) FROM wf_claim('task', 'lost', 3, '1 ms')",
    "SELECT wf_tick()",
    "SELECT wf_pause('parent', '{ref}', 'n')",
    "SELECT wf_unpause('parent', '{ref}', 'n')",
    "SELECT wf_advance('parent', '{ref}')",
    "SELECT wf_migrate('parent', '{ref}', 1, 'n', 'all')",
    "SELECT wf_force_resume('middle', '{ref}~>parent.all.1', 'below', 'done', 'n')",
    "SELECT wf_cancel('middle', '{ref}~>parent.all.2', 'n')",
    "SELECT wf_retry('parent', '{ref}', 'n')",
]


def test_churn_in_several_families_strands_no_parent(family: Family) -> None:
    refs = [str(n) for n in range(4)]
    for ref in refs:
        family.start(ref, "middle")
    family.admin.execute(
        """SET wfresume.clock_offset = '1 hour';
        SELECT wf_define('task', '{"stages": [
            {"name": "work", "type": "task", "attempts": 1, "on": {"failed": "@rejected"}}]}');
        SELECT wf_migrate(workflow, ref, 2, 'n') FROM wf_items WHERE workflow = 'task'"""
    )

    def churn(seed: int) -> None:
        choose, session = random.Random(seed).choice, family.sessions[seed]
        session.execute("SET wfresume.clock_offset = '1 hour'")
        for _ in range(ROUNDS * 20):
            family.attempt(session, choose(CHURN).format(ref=choose(refs)))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(churn, range(4)))
    stranded = """
        SELECT ref FROM wf_items AS p WHERE situation = 'sleeping' AND stage <> 'rest'
        AND NOT EXISTS (SELECT FROM wf_items AS c WHERE c.parent_ref = p.ref AND c.live)
    """
    family.admin.execute("SELECT wf_tick()")
    assert family.db.query(stranded) == []
