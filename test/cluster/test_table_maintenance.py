"""What a DBA may do to the tables while they are in use."""

from concurrent.futures import ThreadPoolExecutor

import psycopg

from estate import TABLES, carry_on, populate, sqlstate_of
from harness import SOAK, Clusters, Connection, Database, wait_until
from integrity import INDEXES, damage
from purchases import blocked_statement
from torture.run import Torture

NEW_INDEXES = [
    "CREATE INDEX CONCURRENTLY by_worker ON wfresume.items (worker) WHERE worker IS NOT NULL",
    "CREATE INDEX CONCURRENTLY by_amount ON wfresume.runs ((input -> 'amount')) WHERE run > 1",
]
REBUILDS = [
    "REINDEX SCHEMA CONCURRENTLY wfresume",
    "VACUUM FULL wfresume.items",
    "VACUUM FULL wfresume.runs, wfresume.history, wfresume.seats, wfresume.definitions",
    "CLUSTER wfresume.items USING items_agenda",
    "VACUUM (FREEZE, ANALYZE)",
]


def do_chore(conn: Connection, chore: str) -> bool:
    """A lock on a whole table can deadlock with calls, which use several tables."""
    try:
        conn.execute(chore)
    except psycopg.errors.DeadlockDetected:
        if "CONCURRENTLY" in chore:
            raise
        return False
    return True


def test_rebuilds_and_new_indexes_under_load(clusters: Clusters) -> None:
    torture = Torture(clusters, seed=100)
    dba = torture.db.connect()
    dba.execute("CREATE EXTENSION amcheck")
    rebuilds = REBUILDS * (5 if SOAK else 1)
    with torture.load():
        torture.let_run(200)
        # The engine writes in one way to a table as installed, and in another once it has more.
        for chore in rebuilds + NEW_INDEXES + rebuilds:
            wait_until(lambda: do_chore(dba, chore))
            torture.let_run(100)
            # Now, since the next rebuild would mend an index that lacks a row.
            for index in dba.execute(INDEXES).fetchall():
                dba.execute("SELECT bt_index_check(%s, heapallindexed => true)", index)
    assert torture.faults() == []


def test_a_definition_and_a_concurrent_rebuild_do_not_deadlock(db: Database) -> None:
    """The rebuild waits for the open transaction, which must therefore not wait for it."""
    define = """SELECT wf_define(%s, '{"stages": [{"name": "work", "type": "task"}]}')"""
    deployment = db.connect(autocommit=False)
    db.query(define, ["old"])
    deployment.execute("SELECT count(*) FROM wf_workflows")
    with ThreadPoolExecutor(1) as pool:
        rebuild = pool.submit(db.query, "REINDEX TABLE CONCURRENTLY wfresume.definitions")
        with deployment:
            blocked_statement(db)
            deployment.execute(define, ["new"])
        rebuild.result()
    assert damage(db) == []


LIFECYCLE = """
    SELECT wf_start('line', 'new', again => true);
    SELECT wf_complete(lease_token, '{}') FROM wf_claim('line', 'ann', 1, NULL, 'line', 'new')
"""


def test_a_column_of_the_dbas_own_comes_and_goes(clusters: Clusters) -> None:
    db = populate(clusters())
    session = db.connect()
    for change in ["ADD ticket_no int DEFAULT 7", "DROP ticket_no", "ADD ticket_no text"]:
        session.execute(LIFECYCLE)
        for (table,) in db.query(TABLES):
            db.query(f"ALTER TABLE {table} {change}")
        session.execute("SELECT wf_pause('tour', 'ready', 'n'), wf_unpause('tour', 'ready', 'n')")
        if "DEFAULT" in change:
            assert db.value("SELECT ticket_no FROM wfresume.items WHERE ref = 'ready'") == 7
            session.execute("SELECT wf_start('tour', 'added')")
            assert db.value("SELECT ticket_no FROM wfresume.items WHERE ref = 'added'") is None
    carry_on(db)


COLUMNS = f"""
    SELECT attrelid::regclass::text, quote_ident(attname), format_type(atttypid, atttypmod)
    FROM pg_attribute WHERE attnum > 0 AND attrelid::regclass::text IN ({TABLES})
"""
PROBES = [
    LIFECYCLE,
    "SELECT wf_status('tour', ref) FROM t.held",
    "SELECT wf_inbox('bob', '{board}', tenant => 'north'), wf_take_notices()",
    "SELECT wf_decide(token, 'approved', 'bob', '{board}') FROM links; SELECT wf_tick()",
    "SELECT wf_complete(lease_token) FROM wf_claim('line', 'ann', 5)",
    "SELECT wf_expire(), wf_purge('0 seconds')",
]


def without_views(db: Database) -> None:
    """Dropping a column would otherwise take a view of the extension, and so the extension."""
    views = """
        SELECT objid::regclass::text FROM pg_depend INNER JOIN pg_class AS c ON objid = c.oid
        WHERE deptype = 'e' AND c.relkind = 'v'
    """
    names = [name for (name,) in db.query(views)]
    for name in names:
        db.query(f"ALTER EXTENSION wfresume DROP VIEW {name}")
    db.query(f"DROP VIEW {', '.join(names)}")


def test_losing_any_column_is_a_clear_error_and_never_a_crash(clusters: Clusters) -> None:
    db = populate(clusters())
    without_views(db)
    session = db.connect()

    def errors() -> set[str]:
        found = set()
        for probe in PROBES:
            with session.transaction(force_rollback=True):
                found.add(sqlstate_of(session, probe))
        return {sqlstate for sqlstate in found if sqlstate is not None}

    unclear = {}
    for table, column, type_name in db.query(COLUMNS)[:: 1 if SOAK else 11]:
        assert errors() == set()
        # A call may never open the other tables, or have what it needs of them in a cache.
        expected = [{"55000"}] if table == "wfresume.items" else [{"55000"}, set()]
        with session.transaction(force_rollback=True):
            session.execute(f"ALTER TABLE {table} DROP {column}")
            assert errors() in expected, column
            session.execute(f"ALTER TABLE {table} ADD {column} point")
            assert errors() in expected, column
            session.execute(f"ALTER TABLE {table} DROP {column}, ADD {column} {type_name}")
            if found := {e for e in errors() if e[:2] != "PT"} - {"55000", "XX001"}:
                unclear[table, column] = found
    assert unclear == {}
