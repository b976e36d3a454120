"""The engine reads and writes its tables directly, so it refuses one whose rows are elsewhere."""

import psycopg
import pytest

from fleet import TASK, define
from harness import Database

SWAP = """ALTER TABLE wfresume.{table} RENAME TO old;
    CREATE FOREIGN DATA WRAPPER far;
    CREATE SERVER far FOREIGN DATA WRAPPER far;"""
CHANGES = {
    "partitioned": SWAP
    + "CREATE TABLE wfresume.{table} (LIKE wfresume.old) PARTITION BY HASH ({key})",
    "foreign": SWAP + "CREATE FOREIGN TABLE wfresume.{table} ({key} bigint) SERVER far",
    "partition": """CREATE TABLE whole (LIKE wfresume.{table}) PARTITION BY RANGE ({key});
        ALTER TABLE whole ATTACH PARTITION wfresume.{table} DEFAULT""",
    "inherited": "CREATE TABLE heir () INHERITS (wfresume.{table})",
    # A stand-in for Citus: the trigger that it puts on each table that it distributes.
    "distributed": """CREATE FUNCTION citus_truncate_trigger() RETURNS trigger
            LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
        CREATE TRIGGER truncate_trigger AFTER TRUNCATE ON wfresume.{table}
            EXECUTE FUNCTION citus_truncate_trigger()""",
}


@pytest.mark.parametrize("table, key", [("runs", "item"), ("items", "id")])
@pytest.mark.parametrize("change", CHANGES)
def test_a_table_that_is_not_plain_is_refused(
    db: Database, change: str, table: str, key: str
) -> None:
    session = db.connect()
    define(session, "change", TASK)
    session.execute("SELECT wf_start('change', 'before')")
    db.query(CHANGES[change].format(table=table, key=key))
    for caller in (session, db.connect()):
        for call in ("wf_start('change', 'after')", "wf_cancel('change', 'before', 'unwanted')"):
            with pytest.raises(
                psycopg.errors.ObjectNotInPrerequisiteState,
                match=rf"wfresume\.{table} is foreign, .* use wfresume_router",
            ):
                caller.execute(f"SELECT {call}")
