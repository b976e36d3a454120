"""The sweeps under any scheduler: overlapping, and behind failing or locked items."""

import json
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import psycopg
import pytest

from every_situation import reach_every_situation, situations
from harness import Clusters, Connection, Database, wait_until

GATE = {"name": "ask", "type": "gate", "timeout": "1 hour", "on_timeout": "approved"}
POST = {"name": "post", "type": "task", "function": "post", "attempts": 1}
LEDGER = """
    CREATE TABLE ledger (ref text PRIMARY KEY);
    CREATE FUNCTION post(context jsonb) RETURNS jsonb LANGUAGE sql AS $$
        INSERT INTO ledger VALUES (context ->> 'ref') RETURNING NULL::jsonb
    $$
"""
REFUSE_FIRST_FIVE = """
    CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'broken'; END $$;
    CREATE TRIGGER refuse BEFORE UPDATE OR DELETE ON wfresume.items
    FOR EACH ROW WHEN (OLD.ref::int <= 5) EXECUTE FUNCTION refuse()
"""


def start_overdue(db: Database, count: int, *stages: dict[str, Any]) -> None:
    """Start items 1 to count, in that order, a day ago."""
    with db.connect() as conn:
        conn.execute(LEDGER)
        conn.execute("SELECT wf_define('w', %s)", [json.dumps({"stages": [GATE, *stages]})])
        conn.execute("SET wfresume.clock_offset = '-1 day'")
        conn.execute("SELECT wf_start('w', n::text) FROM generate_series(1, %s::int) n", [count])


def decide_all(db: Database) -> None:
    db.query("SELECT wf_force_resume('w', ref, 'ask', 'approved', 'note') FROM wf_items")


def refs(db: Database, state: str) -> list[int]:
    query = "SELECT ref::int FROM wf_items WHERE state = %s ORDER BY 1"
    return [ref for (ref,) in db.query(query, [state])]


def lock(db: Database, ref: str) -> Connection:
    holder = db.connect(autocommit=False)
    holder.execute("SELECT FROM wfresume.items WHERE ref = %s FOR UPDATE", [ref])
    return holder


def impatient(db: Database) -> Connection:
    """A session in which waiting for a lock fails the test instead of hanging it."""
    return db.connect(options="-c statement_timeout=60s")


def test_maintain_settles_every_situation_and_purges_nothing(db: Database) -> None:
    reach_every_situation(db)
    moved = {
        "abandoned": "ready",
        "decided": "waiting",
        "overdue": "manual_review",
        "overdue:sleeping": "manual_review",
    }
    expected = {**situations(db), **moved}
    db.query("CALL wf_maintain(orphans_after => '30 minutes')")
    assert situations(db) == expected
    alerted = "SELECT ref FROM wf_take_notices() WHERE kind = 'orphan' ORDER BY ref"
    orphans = db.query("SELECT ref FROM wf_orphans('30 minutes') ORDER BY ref")
    assert ("stalled",) in orphans
    assert db.query(alerted) == orphans

    settled = db.value("SELECT t.fingerprint()")
    db.query("CALL wf_maintain(orphans_after => '30 minutes')")
    assert db.value("SELECT t.fingerprint()") == settled


def test_maintain_commits_in_batches(db: Database) -> None:
    start_overdue(db, 3000)
    conn = db.connect()
    conn.execute(
        """
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            INSERT INTO ledger VALUES (txid_current()) ON CONFLICT DO NOTHING; RETURN NULL;
        END $$;
        CREATE TRIGGER note AFTER UPDATE ON wfresume.items FOR EACH ROW EXECUTE FUNCTION note()
    """
    )
    conn.execute("CALL wf_maintain()")
    assert len(refs(db, "completed")) == 3000
    assert db.value("SELECT count(*) FROM ledger") > 1


def test_maintain_stops_when_its_budget_is_spent(db: Database) -> None:
    start_overdue(db, 3000)
    db.query("CALL wf_maintain('1 microsecond')")
    assert 0 < len(refs(db, "completed")) < 3000


def test_maintain_works_inside_a_schedulers_transaction(db: Database) -> None:
    start_overdue(db, 3)
    with db.connect(autocommit=False) as conn:
        conn.execute("CALL wf_maintain()")
    assert refs(db, "completed") == [1, 2, 3]


@pytest.mark.parametrize(
    "sweep", ["SELECT wf_expire(2)", "SELECT wf_tick(2)", "CALL wf_maintain()"]
)
@pytest.mark.parametrize("fault", ["stage", "deferred constraint", "trigger"])
def test_failing_and_locked_items_hold_nobody_up(db: Database, sweep: str, fault: str) -> None:
    start_overdue(db, 10, POST)
    if "tick" in sweep:
        decide_all(db)
    if fault == "trigger":
        db.query(REFUSE_FIRST_FIVE)
    else:
        db.query("INSERT INTO ledger SELECT generate_series(1, 5)")
    if fault == "deferred constraint":
        db.query(
            "ALTER TABLE ledger DROP CONSTRAINT ledger_pkey, ADD UNIQUE (ref) INITIALLY DEFERRED"
        )
    holder = lock(db, "6")

    conn = impatient(db)
    for _ in range(5):
        conn.execute(sweep)
    assert refs(db, "completed") == [7, 8, 9, 10]
    if fault != "trigger":
        assert refs(db, "manual_review") == [1, 2, 3, 4, 5]

    holder.rollback()
    conn.execute(sweep)
    assert refs(db, "completed") == [6, 7, 8, 9, 10]


@pytest.mark.parametrize("sweep", ["wf_purge('0 seconds', 4)", "wf_alert_orphans('0 seconds')"])
def test_purge_and_alerts_pass_failing_and_locked_items(db: Database, sweep: str) -> None:
    start_overdue(db, 10, *([] if "purge" in sweep else [{"name": "work", "type": "task"}]))
    db.query("SELECT wf_expire()")
    db.query(REFUSE_FIRST_FIVE)
    lock(db, "6")
    assert impatient(db).execute(f"SELECT {sweep}").fetchall() == [(4,)]


def test_overlapping_sweeps_do_each_thing_once(db: Database) -> None:
    start_overdue(db, 1500, POST)
    sweeps = ["CALL wf_maintain()", "SELECT wf_expire()", "SELECT wf_tick()"] * 2
    with ThreadPoolExecutor(len(sweeps)) as pool:
        list(pool.map(db.query, sweeps))
    db.query("CALL wf_maintain()")
    assert len(refs(db, "completed")) == db.value("SELECT count(*) FROM ledger") == 1500
    assert db.value("SELECT count(*) FROM wf_history WHERE event = 'expired'") == 1500


def test_a_cancelled_sweep_stalls_nothing(db: Database) -> None:
    start_overdue(db, 3, POST)
    holder = db.connect(autocommit=False)
    holder.execute("LOCK ledger")
    conn = db.connect()
    with ThreadPoolExecutor(1) as pool:
        sweep = pool.submit(conn.execute, "SELECT wf_expire()")
        wait_until(lambda: db.value("SELECT pg_blocking_pids(%s)", [conn.info.backend_pid]))
        conn.cancel()
        assert isinstance(sweep.exception(), psycopg.errors.QueryCanceled)
    holder.rollback()
    assert refs(db, "waiting") == [1, 2, 3]
    assert conn.execute("SELECT wf_expire()").fetchall() == [(3,)]


def test_sweeps_do_nothing_on_a_standby(clusters: Clusters) -> None:
    primary = clusters()
    db = primary.create_database()
    start_overdue(db, 3)
    standby = primary.standby()
    standby.catch_up(primary)
    replica = standby.database(db.name)
    sweeps = "SELECT wf_tick(), wf_expire(), wf_alert_orphans('0 s'), wf_purge('0 s')"
    assert replica.query(sweeps) == [(0, 0, 0, 0)]
    replica.query("CALL wf_maintain()")
    assert refs(replica, "waiting") == [1, 2, 3]
