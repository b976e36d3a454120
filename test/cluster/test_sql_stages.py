"""SQL stages across commits: whose rights they have, and that a bad one hurts no other item."""

import json
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import psycopg
import pytest

from harness import Connection, Database, wait_until

SCHEMA = """
CREATE TABLE accounts (id int PRIMARY KEY);
INSERT INTO accounts VALUES (1);
CREATE TABLE ledger (ref text, account int REFERENCES accounts DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE other (ref text);
CREATE TABLE witness (ref text, place text, role text DEFAULT current_user);
CREATE FUNCTION witness() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO witness VALUES (NEW.ref, 'trigger');
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER witness AFTER INSERT ON ledger INITIALLY DEFERRED
FOR EACH ROW EXECUTE FUNCTION witness();
CREATE CONSTRAINT TRIGGER witness_other AFTER INSERT ON other INITIALLY DEFERRED
FOR EACH ROW EXECUTE FUNCTION witness();
CREATE FUNCTION post(context jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO ledger VALUES (context ->> 'ref', 1);
    INSERT INTO witness VALUES (context ->> 'ref', 'function');
    EXECUTE context #>> '{input,then}';
    RETURN NULL;
END $$;
GRANT ALL ON accounts, ledger, other, witness TO PUBLIC;
CREATE TABLE secrets (secret text);
"""

FAULTS = {
    "raises": "SELECT 1 / 0",
    "asserts": "DO 'BEGIN ASSERT false; END'",
    "loops": "DO 'BEGIN LOOP END LOOP; END'",
    "sleeps": "SELECT pg_sleep(600)",
    "swallows its timeout": (
        "DO 'BEGIN PERFORM pg_sleep(600); EXCEPTION WHEN query_canceled THEN NULL; END'"
    ),
    "loops and swallows": (
        "DO 'BEGIN LOOP BEGIN PERFORM pg_sleep(1); EXCEPTION WHEN OTHERS THEN NULL; END;"
        " END LOOP; END'"
    ),
    "waits for a lock": "SELECT pg_advisory_xact_lock(1)",
    "breaks a deferred constraint": "INSERT INTO ledger VALUES ('bad', 2)",
    "defers a constraint itself": "SET CONSTRAINTS ALL DEFERRED; INSERT INTO ledger VALUES ('', 2)",
    "advances itself": "SELECT wf_advance('book', 'bad')",
    "cancels itself": "SELECT wf_cancel('book', 'bad', 'n')",
    "recurses": (
        "CREATE FUNCTION pg_temp.f() RETURNS int LANGUAGE plpgsql"
        " AS 'BEGIN RETURN pg_temp.f(); END'; SELECT pg_temp.f()"
    ),
    "reads what only the caller may": "SELECT * FROM secrets",
    "leaves a temporary table": "CREATE TEMP TABLE secrets (secret text)",
    "leaves a prepared statement": "PREPARE planted AS SELECT * FROM accounts",
    "resets its role": "RESET ROLE; SELECT * FROM secrets",
    "resets its session": "RESET SESSION AUTHORIZATION; SELECT * FROM secrets",
}


class Books:
    """A gate and then a SQL stage, defined by a role that is no superuser."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self.definer = f"definer_{db.name}"
        db.query(f"{SCHEMA} CREATE ROLE {self.definer}; SELECT wf_grant('{self.definer}', 'admin')")
        self.define()

    def define(self, **keys: Any) -> None:
        stages = [
            {"name": "approve", "type": "gate", "timeout": "never"},
            {"name": "post", "type": "task", "function": "post", **keys},
        ]
        with self.db.connect() as session:
            session.execute(f"SET ROLE {self.definer}")
            session.execute("SELECT wf_define('book', %s)", [json.dumps({"stages": stages})])

    def approve(self, ref: str, then: str = "SELECT") -> None:
        self.db.query("SELECT wf_start('book', %s, %s, 'bob')", [ref, json.dumps({"then": then})])
        decide = "SELECT wf_decide(token, 'approved', 'alice') FROM wf_resume('book', %s)"
        self.db.query(decide, [ref])

    def states(self) -> dict[str, str]:
        return dict(self.db.query("SELECT ref, state FROM wf_items"))

    def posted(self) -> list[str]:
        return [ref for (ref,) in self.db.query("SELECT ref FROM ledger ORDER BY ref")]

    def failures(self) -> int:
        return int(self.db.value("SELECT count(*) FROM wf_history WHERE event = 'failed'"))

    def roles(self) -> set[tuple[str, str, str]]:
        return set(self.db.query("SELECT ref, place, role FROM witness"))


@pytest.fixture
def books(db: Database) -> Books:
    return Books(db)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_stage_hurts_no_other_item(books: Books, conn: Connection, fault: str) -> None:
    books.db.connect().execute("SELECT pg_advisory_lock(1)")
    books.approve("before")
    books.define(lease="200 milliseconds")
    books.approve("bad", FAULTS[fault])
    books.define()
    books.approve("later")
    conn.execute("SET statement_timeout = '30s'")
    conn.execute("SELECT wf_tick()")
    assert books.states() == {"before": "completed", "bad": "ready", "later": "completed"}
    assert (books.posted(), books.failures()) == (["before", "later"], 1)
    assert conn.execute("SELECT current_user::text").fetchall() == [("postgres",)]


def test_the_oldest_items_fail_or_are_locked_and_the_rest_still_move(
    books: Books, conn: Connection
) -> None:
    books.approve("locked")
    for n in range(5):
        books.approve(f"bad {n}", FAULTS["breaks a deferred constraint"])
    books.approve("good")
    books.db.connect(autocommit=False).execute("SELECT wf_pause('book', 'locked', 'n')")
    for _ in range(3):
        conn.execute("SELECT wf_tick(2)")
    assert books.posted() == ["good"]
    for hours in (2, 4):
        conn.execute(f"SET wfresume.clock_offset = '{hours} hours'")
        conn.execute("CALL wf_maintain()")
    assert list(books.states().values()).count("manual_review") == 5


def test_the_writes_and_the_advance_commit_together(books: Books) -> None:
    books.approve("a")
    session = books.db.connect(autocommit=False)
    session.execute("SELECT wf_advance('book', 'a')")
    assert session.execute("SELECT ref FROM ledger").fetchall() == [("a",)]
    session.rollback()
    assert (books.states(), books.posted()) == ({"a": "decided"}, [])


def test_racing_controllers_run_each_stage_once(books: Books) -> None:
    refs = [f"{n:02}" for n in range(30)]
    for ref in refs:
        books.approve(ref, "SELECT pg_sleep(0.002)")

    def control(call: str) -> None:
        session = books.db.connect()
        for ref in refs:
            session.execute(call.format(ref))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(control, ["SELECT wf_advance('book', '{}')", "SELECT wf_tick(2)"] * 2))
    assert books.posted() == refs


@pytest.mark.parametrize("ending", ["pg_cancel_backend", "pg_terminate_backend"])
def test_an_interrupted_caller_costs_no_attempt(
    books: Books, conn: Connection, ending: str
) -> None:
    holder = books.db.connect()
    holder.execute("SELECT pg_advisory_lock(1)")
    books.approve("a", FAULTS["waits for a lock"])
    pid = conn.info.backend_pid
    with ThreadPoolExecutor() as pool:
        call = pool.submit(conn.execute, "SELECT wf_tick()")
        wait_until(lambda: books.db.value("SELECT pg_blocking_pids(%s)", [pid]))
        books.db.query(f"SELECT {ending}(%s)", [pid])
        with pytest.raises(psycopg.OperationalError):
            call.result()
    holder.close()
    books.db.query("SELECT wf_advance('book', 'a')")
    assert (books.posted(), books.failures()) == (["a"], 0)


@pytest.mark.parametrize("sqlstate", ["40001", "40P01"])
def test_a_conflict_reaches_the_caller(books: Books, sqlstate: str) -> None:
    books.approve("a", f"DO $$BEGIN RAISE SQLSTATE '{sqlstate}'; END$$")
    with pytest.raises(psycopg.Error) as caught:
        books.db.query("SELECT wf_advance('book', 'a')")
    assert (caught.value.sqlstate, books.states()) == (sqlstate, {"a": "decided"})


def test_the_timers_of_lease_and_caller_are_independent(books: Books, conn: Connection) -> None:
    books.define(lease="300 milliseconds", attempts=1, on={"failed": "@completed"})
    books.approve("a")
    conn.execute("SELECT wf_tick(), pg_sleep(0.4)")
    books.approve("b", FAULTS["sleeps"])
    conn.execute("SET statement_timeout = '600ms'")
    with pytest.raises(psycopg.errors.QueryCanceled, match="statement timeout"):
        conn.execute("SELECT wf_tick(), pg_sleep(30)")


def test_function_and_deferred_triggers_run_as_the_definer(books: Books, conn: Connection) -> None:
    books.approve("a")
    with conn.transaction():
        conn.execute("INSERT INTO other VALUES ('caller')")
        conn.execute("SELECT wf_advance('book', 'a')")
    assert books.roles() == {
        ("a", "function", books.definer),
        ("a", "trigger", books.definer),
        ("caller", "trigger", "postgres"),
    }


def test_the_callers_deferred_work_stays_its_own(books: Books, conn: Connection) -> None:
    books.approve("a")
    with conn.transaction():
        conn.execute("INSERT INTO ledger VALUES ('caller', 2)")
        conn.execute("SELECT wf_advance('book', 'a')")
        conn.execute("INSERT INTO ledger VALUES ('caller', 3)")
        conn.execute("INSERT INTO accounts VALUES (2), (3)")
    conn.execute("SELECT wf_tick()")
    assert (books.posted(), books.failures()) == (["a", "caller", "caller"], 0)
    assert {(ref, role) for ref, _, role in books.roles()} == {
        ("a", books.definer),
        ("caller", "postgres"),
    }


def test_constraints_are_still_deferred_after_a_stage(books: Books, conn: Connection) -> None:
    books.approve("a")
    with conn.transaction():
        conn.execute("SELECT wf_advance('book', 'a')")
        conn.execute("INSERT INTO ledger VALUES ('caller', 2)")
        conn.execute("INSERT INTO accounts VALUES (2)")
    assert books.posted() == ["a", "caller"]


def test_a_stage_cannot_fire_the_callers_triggers(books: Books, conn: Connection) -> None:
    books.approve("a", "SET CONSTRAINTS ALL IMMEDIATE")
    with conn.transaction():
        conn.execute("INSERT INTO other VALUES ('caller')")
        conn.execute("SELECT wf_advance('book', 'a')")
    assert {role for ref, _, role in books.roles() if ref == "caller"} == {"postgres"}


def test_a_held_cursor_does_not_run_as_the_caller(books: Books, conn: Connection) -> None:
    conn.execute(
        "CREATE FUNCTION note() RETURNS int LANGUAGE sql"
        " AS $$ INSERT INTO witness VALUES ('a', 'cursor') RETURNING 1 $$"
    )
    books.approve("a", "DECLARE held CURSOR WITH HOLD FOR SELECT note()")
    conn.execute("SELECT wf_advance('book', 'a')")
    assert {role for _, _, role in books.roles()} <= {books.definer}


def test_a_caller_needs_no_rights_of_its_own(books: Books, conn: Connection) -> None:
    worker = f"worker_{books.db.name}"
    conn.execute(f"CREATE ROLE {worker}; SELECT wf_grant('{worker}', 'worker')")
    conn.execute(f"GRANT SELECT ON secrets TO {books.definer}")
    books.approve("a", "SELECT * FROM secrets")
    conn.execute(f"SET ROLE {worker}; SELECT wf_tick()")
    assert books.states() == {"a": "completed"}
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        conn.execute("SELECT * FROM secrets")


@pytest.mark.parametrize(
    "change", ["REVOKE EXECUTE ON FUNCTION post FROM PUBLIC", "DROP OWNED BY {0}; DROP ROLE {0}"]
)
def test_a_definer_that_lost_its_rights_runs_nothing(books: Books, change: str) -> None:
    books.approve("a")
    books.db.query(change.format(books.definer))
    books.db.query("SELECT wf_tick()")
    assert (books.posted(), books.failures()) == ([], 1)
