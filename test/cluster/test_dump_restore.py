"""pg_dump and pg_restore bring back every row with no extra step, and work goes on."""

from pathlib import Path
from typing import Any, Iterator

import psycopg
import pytest

from every_situation import reach_every_situation, situations
from harness import Cluster, Database

TABLES = """
    SELECT oid::regclass::text FROM pg_class
    WHERE relkind = 'r' AND relnamespace = 'wfresume'::regnamespace
        OR relkind = 'v' AND relname LIKE 'wf\\_%'
"""


def contents(db: Database) -> dict[str, list[Any]]:
    return {
        name: db.query(f"SELECT r::text FROM {name} AS r ORDER BY 1")
        for (name,) in db.query(TABLES)
    }


@pytest.fixture(scope="module")
def original(server: Cluster) -> Iterator[Database]:
    db = server.create_database()
    reach_every_situation(db)
    yield db
    db.drop()


@pytest.fixture(params=["plain", "parallel"])
def restored(request: Any, original: Database, tmp_path: Path) -> Iterator[Database]:
    db = original.cluster.create_database(extension=False)
    dump = tmp_path / "dump"
    if request.param == "plain":
        original.run("pg_dump", "-f", dump)
        db.run("psql", "-X", "-v", "ON_ERROR_STOP=1", "-f", dump)
    else:
        original.run("pg_dump", "-Fd", "-j4", "--no-sync", "-f", dump)
        db.run("pg_restore", "-j4", "--exit-on-error", "-d", db.name, dump)
    yield db
    db.drop()


def test_a_restored_database_is_the_same_and_carries_on(
    original: Database, restored: Database
) -> None:
    assert contents(restored) == contents(original)
    assert len(set(situations(restored).values())) == 17

    held = "SELECT ({}).state FROM t.held WHERE ref = %s"
    decide = held.format("wf_decide(token, 'approved', 'carol')")
    assert restored.value(decide, ["waiting"]) == "decided"
    assert restored.value(held.format("wf_complete(lease)"), ["running"]) == "waiting"
    assert restored.value("SELECT state FROM wf_start('tour', 'new')") == "waiting"
    for statement, parameters, sqlstate in [
        (decide, ["decided"], "PT409"),
        ("INSERT INTO wfresume.history SELECT * FROM wfresume.history", None, "PT403"),
    ]:
        with pytest.raises(psycopg.Error) as refusal:
            restored.query(statement, parameters)
        assert refusal.value.sqlstate == sqlstate
