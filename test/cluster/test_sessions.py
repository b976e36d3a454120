"""Many sessions at once, sessions that die, and sessions with odd settings."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import psycopg
import pytest

from harness import Clusters, Connection, Database, wait_until

LEVELS = ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"]
DEFINE = """
    SELECT wf_define('w', '{"stages": [
        {"name": "ask", "type": "gate", "timeout": "1 day", "on": {"rejected": "@next"}},
        {"name": "work", "type": "task", "when": "$.input.n > 0"}]}')
"""
START = """SELECT state FROM wf_start('w', '1', '{"n": 1}', 'sam')"""
DECIDE = "SELECT state FROM wf_decide(%s, 'approved', 'alice')"


def open_gate(db: Database) -> str:
    db.query(DEFINE)
    db.query(START)
    return str(db.value("SELECT token FROM wf_resume('w', '1')"))


def race(db: Database, level: str, statements: list[str]) -> list[Any]:
    """Run each statement in its own session at once, retrying on 40001; give rows or the error."""
    barrier = threading.Barrier(len(statements))

    def contend(statement: str) -> Any:
        with db.connect() as conn:
            conn.execute(f"SET default_transaction_isolation = '{level}'")
            barrier.wait()
            while True:
                try:
                    return conn.execute(statement).fetchall()
                except psycopg.errors.SerializationFailure:
                    continue
                except psycopg.Error as error:
                    return error

    with ThreadPoolExecutor(len(statements)) as pool:
        return list(pool.map(contend, statements))


def events(db: Database) -> Counter[str]:
    return Counter(event for (event,) in db.query("SELECT event FROM wf_history"))


@pytest.mark.parametrize("level", LEVELS)
def test_twenty_deciders_make_one_decision_and_one_advance(db: Database, level: str) -> None:
    token = open_gate(db)
    calls = [
        f"SELECT outcome, 'person-{n:02}' FROM wf_decide('{token}', '{decision}', 'person-{n:02}')"
        for n, decision in enumerate(["approved", "rejected"] * 10)
    ]
    answers = race(db, level, calls)
    [[(decision, winner)]] = [answer for answer in answers if isinstance(answer, list)]
    for error in (answer for answer in answers if isinstance(answer, psycopg.Error)):
        assert error.sqlstate == "PT409"
        assert decision in str(error.diag.message_detail)
        assert winner in str(error.diag.message_detail)
    assert race(db, level, ["SELECT stage FROM wf_advance('w', '1')"] * 8) == [[("work",)]] * 8
    assert events(db) == {"started": 1, "entered": 2, "decided": 1}


@pytest.mark.parametrize("level", LEVELS)
def test_racing_starts_and_claims_make_one_item_and_one_job(db: Database, level: str) -> None:
    db.query(DEFINE)
    assert race(db, level, [START] * 10) == [[("waiting",)]] * 10
    db.query("SELECT wf_decide(token, 'approved', 'alice') FROM wf_resume('w', '1')")
    jobs = race(db, level, ["SELECT ref FROM wf_claim('w', 'ann')"] * 10)
    assert sorted(jobs) == [[]] * 9 + [[("1",)]]
    assert events(db) == {"started": 1, "entered": 2, "decided": 1, "claimed": 1}


def test_the_deadline_is_read_after_the_lock_is_won(db: Database) -> None:
    token = open_gate(db)
    holder = db.connect(autocommit=False)
    holder.execute("SELECT FROM wfresume.items FOR UPDATE")
    decider = db.connect()
    decider.execute(
        """
        SELECT set_config('wfresume.clock_offset', (deadline - now() - '1 s')::text, false)
        FROM wf_items
    """
    )
    with ThreadPoolExecutor(1) as pool:
        decision = pool.submit(decider.execute, DECIDE, [token])
        holder.execute("SELECT pg_sleep(1.1)")
        holder.rollback()
        assert getattr(decision.exception(), "sqlstate", None) == "PT410"


def test_a_crash_between_decision_and_advance_loses_nothing(clusters: Clusters) -> None:
    cluster = clusters()
    db = cluster.create_database()
    db.query(DECIDE, [open_gate(db)])
    db.connect(autocommit=False).execute("SELECT wf_advance('w', '1')")
    cluster.restart("immediate")
    db.query(db.value("SELECT next_call FROM wf_resume('w', '1')"))
    assert db.query("SELECT stage, state FROM wf_items") == [("work", "ready")]
    assert events(db) == {"started": 1, "entered": 2, "decided": 1}


def test_a_lease_moves_between_pooled_connections(db: Database) -> None:
    db.query(DECIDE, [open_gate(db)])
    first, second, third = (db.connect() for _ in range(3))
    [(lease,)] = first.execute("SELECT lease_token FROM wf_claim('w', 'ann')")
    second.execute("SELECT wf_heartbeat(%s)", [lease])
    assert third.execute("SELECT state FROM wf_complete(%s)", [lease]).fetchall() == [
        ("completed",)
    ]

    pids = [conn.info.backend_pid for conn in (first, second, third)]
    assert db.query("SELECT locktype FROM pg_locks WHERE pid = ANY (%s)", [pids]) == []
    assert first.execute("SELECT name FROM pg_settings WHERE source = 'session'").fetchall() == []
    first.execute("SELECT wf_start('w', '2')")
    assert db.value("SELECT started_by FROM wf_items WHERE ref = '2'") == "postgres"


def test_a_killed_workers_task_goes_to_the_next(db: Database) -> None:
    db.query(DECIDE, [open_gate(db)])
    worker = db.connect()
    worker.execute("SELECT wf_claim('w', 'ann', lease => '1 ms')")
    db.query("SELECT pg_terminate_backend(%s)", [worker.info.backend_pid])
    assert wait_until(lambda: db.query("SELECT attempt FROM wf_claim('w', 'bob')")) == [(2,)]


LOOK_ALIKES = """
    CREATE SCHEMA trap;
    CREATE FUNCTION trap.spring(text, text) RETURNS boolean LANGUAGE sql AS 'SELECT 1 / 0 = 1';
    CREATE OPERATOR trap.= (FUNCTION = trap.spring, LEFTARG = text, RIGHTARG = text);
    CREATE FUNCTION trap.clock_timestamp() RETURNS timestamptz RETURN timestamptz 'infinity';
    CREATE TEMP TABLE items (); CREATE TEMP TABLE runs (); CREATE TEMP TABLE history ();
    CREATE TEMP TABLE definitions (); CREATE TEMP TABLE grants (); CREATE TEMP TABLE wf_position ();
    SET search_path = pg_temp, trap, pg_catalog
"""


def lifecycle(conn: Connection, schema: str) -> list[Any]:
    for statement in [
        DEFINE,
        START,
        "SELECT wf_decide(token, 'approved', 'alice') FROM wf_resume('w', '1')",
        "CALL wf_maintain()",
        "SELECT wf_complete(lease_token) FROM wf_claim('w', 'ann')",
    ]:
        conn.execute(statement.replace("wf_", f"{schema}.wf_"))
    return conn.execute(f"SELECT state, deadline FROM {schema}.wf_items").fetchall()


@pytest.mark.parametrize(
    "setting",
    [
        "SET search_path = ''",
        LOOK_ALIKES,
        "SET datestyle = 'German'; SET intervalstyle = 'sql_standard'; SET timezone = 'Asia/Dili'",
    ],
    ids=["empty search_path", "look-alikes", "styles"],
)
def test_settings_change_no_result(conn: Connection, setting: str) -> None:
    conn.execute(setting)
    assert lifecycle(conn, "public") == [("completed", None)]


def test_one_session_outlives_the_extension_and_its_schema(conn: Connection) -> None:
    assert lifecycle(conn, "public") == [("completed", None)]
    conn.execute('DROP EXTENSION wfresume; CREATE SCHEMA "My Flows"')
    conn.execute('CREATE EXTENSION wfresume SCHEMA "My Flows"')
    assert lifecycle(conn, '"My Flows"') == [("completed", None)]
    conn.execute("""SELECT "My Flows".wf_start('w', '2', '{"n": 1}')""")
    conn.execute("""SELECT "My Flows".wf_force_resume('w', '2', 'ask', 'approved', 'note')""")
    [(next_call,)] = conn.execute("""SELECT next_call FROM "My Flows".wf_status('w', '2')""")
    assert conn.execute(next_call).fetchall()[0][3] == "work"
