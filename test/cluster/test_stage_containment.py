"""A SQL stage cannot stop the sweeps, swap its caller's cursor or succeed by a mistyped outcome."""

import json

import pytest

from harness import Connection, Database


@pytest.fixture(autouse=True)
def workflow(db: Database) -> None:
    """One SQL stage, of a role that is no superuser, which runs and returns what its input says."""
    definer = f"definer_{db.name}"
    db.connect().execute(
        f"""
        CREATE FUNCTION obey(context jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
        BEGIN
            EXECUTE context #>> '{{input,run}}';
            RETURN context #> '{{input,result}}';
        END $$;
        CREATE ROLE {definer};
        SELECT wf_grant('{definer}', 'admin');
        SET ROLE {definer};
        SELECT wf_define('flow', '{{"stages": [
            {{"name": "run", "type": "task", "function": "obey", "backoff": "1 hour",
              "on": {{"flagged": "@review"}}}}]}}')
        """
    )


def start(conn: Connection, run: str = "SELECT", result: object = None) -> None:
    conn.execute("SELECT wf_start('flow', 'r', %s)", [json.dumps({"run": run, "result": result})])


def failure(db: Database) -> str:
    return str(db.value("SELECT note FROM wf_history WHERE event = 'failed'"))


@pytest.mark.parametrize("sweep", ["SELECT wf_tick()", "CALL wf_maintain()"])
def test_a_stage_that_outlasts_the_statement_timeout_holds_up_no_other_item(
    db: Database, conn: Connection, sweep: str
) -> None:
    for ref, run in ("slow", "SELECT pg_sleep(600)"), ("quick", "SELECT"):
        conn.execute(
            "SELECT wf_import('flow', %s, 'run', %s, 'n')", [ref, json.dumps({"run": run})]
        )
    conn.execute("SET statement_timeout = '3s'")
    conn.execute(sweep)
    conn.execute(sweep)
    states = dict(db.query("SELECT ref, state FROM wf_items"))
    assert states == {"slow": "ready", "quick": "completed"}
    assert "statement_timeout" in failure(db)


@pytest.mark.parametrize("hold", ["WITH HOLD", "WITHOUT HOLD"])
def test_a_stage_cannot_swap_its_callers_cursor(db: Database, conn: Connection, hold: str) -> None:
    with conn.transaction():
        conn.execute(f"DECLARE batch CURSOR {hold} FOR SELECT 1")
        start(conn, f"CLOSE batch; DECLARE batch CURSOR {hold} FOR SELECT current_user")
        planted = conn.execute("SELECT FROM pg_cursors WHERE name = 'batch'").fetchall()
    assert planted == []
    assert "cursor" in failure(db)


def test_a_stage_cannot_swap_an_unnamed_cursor(db: Database, conn: Connection) -> None:
    with conn.transaction():
        conn.execute("DO 'DECLARE c refcursor; BEGIN OPEN c FOR SELECT 1; END'")
        [(name,)] = conn.execute("SELECT quote_ident(name) FROM pg_cursors WHERE name <> ''")
        start(conn, f"CLOSE {name}; DECLARE {name} CURSOR FOR SELECT current_user")
    assert "cursor" in failure(db)


@pytest.mark.parametrize("outcome", [True, 1, ["flagged"]])
def test_an_outcome_that_is_no_string_fails_the_attempt(
    db: Database, conn: Connection, outcome: object
) -> None:
    start(conn, result={"outcome": outcome})
    assert "not an outcome" in failure(db)
