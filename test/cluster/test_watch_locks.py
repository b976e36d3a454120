"""A watch's locks neither deadlock with the row's editors nor reach other workflows."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Database, wait_until

SETUP = """
    CREATE TABLE bills AS SELECT 1 AS id, 500 AS amount, 'draft' AS status;
    CREATE FUNCTION mark_paid(context jsonb) RETURNS jsonb LANGUAGE sql AS $$
        SELECT pg_advisory_xact_lock(1);
        UPDATE bills SET status = 'paid' RETURNING '{}'::jsonb;
    $$;
    SELECT wf_define('bill', '{"stages": [
        {"name": "boss", "type": "gate", "timeout": "1 day"},
        {"name": "pay", "type": "task", "function": "mark_paid"}]}');
    SELECT wf_watch('bill', 'bills', 'id', '{amount}');
"""
START = "SELECT state FROM wf_start('bill', '1', actor => 'alice')"


@pytest.fixture(autouse=True)
def bills(db: Database) -> None:
    with db.connect() as conn:
        conn.execute(SETUP)


def wait_for_blocked(db: Database, sessions: int) -> None:
    blocked = """SELECT count(*) FROM pg_stat_activity
        WHERE datname = current_database() AND wait_event_type = 'Lock'"""
    wait_until(lambda: db.value(blocked) == sessions)


def test_a_second_start_waits_for_one_that_goes_on_to_update_the_row(db: Database) -> None:
    with ThreadPoolExecutor() as pool, db.connect() as first:
        with first.transaction():
            first.execute(START)
            second = pool.submit(db.value, START)
            wait_for_blocked(db, 1)
            first.execute("UPDATE bills SET status = 'submitted'")
        assert second.result() == "waiting"


def test_an_amendment_waits_for_a_sql_stage_that_updates_the_row(db: Database) -> None:
    db.value(START)
    db.value("SELECT wf_decide(token, 'approved', 'bob') FROM wf_resume('bill', '1')")
    with ThreadPoolExecutor() as pool, db.connect() as brake:
        with brake.transaction():
            brake.execute("SELECT pg_advisory_xact_lock(1)")
            advance = pool.submit(db.value, "SELECT state FROM wf_advance('bill', '1')")
            wait_for_blocked(db, 1)
            amend = pool.submit(
                db.value, """SELECT wf_amend('bill', '1', '{"memo": 1}', actor => 'alice')"""
            )
            wait_for_blocked(db, 2)
        assert advance.result() == "completed"
        assert getattr(amend.exception(), "sqlstate", None) == "PT409"


def test_a_locked_watched_table_holds_up_no_other_workflow(db: Database) -> None:
    db.value("""SELECT wf_define('mail', '{"stages": [{"name": "send", "type": "effect"}]}')""")
    with db.connect() as migration, migration.transaction(), db.connect() as other:
        migration.execute("ALTER TABLE bills ADD memo text")
        other.execute("SET lock_timeout = '5 s'")
        other.execute("SELECT wf_start('mail', 'M-1')")
        assert other.execute("SELECT ref FROM wf_claim('mail', 'w')").fetchall() == [("M-1",)]


def test_an_edit_waits_for_a_sql_stage_before_the_gate_that_updates_the_row(db: Database) -> None:
    db.value(
        """SELECT wf_define('bill', '{"stages": [
            {"name": "draft", "type": "task"},
            {"name": "mark", "type": "task", "function": "mark_paid"},
            {"name": "boss", "type": "gate", "timeout": "1 day"}]}')"""
    )
    db.value(START)
    lease = db.value("SELECT lease_token FROM wf_claim('bill', 'worker-1')")
    with ThreadPoolExecutor() as pool, db.connect() as brake:
        with brake.transaction():
            brake.execute("SELECT pg_advisory_xact_lock(1)")
            complete = pool.submit(db.value, "SELECT stage FROM wf_complete(%s)", (lease,))
            wait_for_blocked(db, 1)
            edit = pool.submit(db.value, "UPDATE bills SET amount = 50000 RETURNING status")
            wait_for_blocked(db, 2)
        assert (complete.result(), edit.result()) == ("boss", "paid")
    assert db.value("SELECT outcome FROM wf_items") == "amended"
