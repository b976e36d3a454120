"""A dump in any format, restored on another server, holds the same work, which then goes on."""

from pathlib import Path
from typing import Iterator

import pytest

from estate import carry_on, contents, create_roles, documented, populate, restore_of, sqlstate_of
from harness import Cluster, Clusters, Database

PSQL = ["psql", "-X", "-v", "ON_ERROR_STOP=1", "-f"]
RESTORE = ["pg_restore", "--exit-on-error", "--dbname="]

# The options of pg_dump and the command that restores, for each pass.
METHODS: dict[str, list[tuple[list[str], list[str]]]] = {
    "plain": [([], PSQL)],
    "inserts": [(["--column-inserts"], PSQL)],
    "custom": [(["-Fc"], [*RESTORE, "--single-transaction"])],
    "directory": [(["-Fd", "-j4"], [*RESTORE, "-j4"])],
    "tar": [(["-Ft"], RESTORE)],
    "schema, then data": [(["--schema-only"], PSQL), (["-Fc", "--data-only"], [*RESTORE, "-j4"])],
    "over itself": [(["-Fc"], RESTORE), (["-Fc"], [*RESTORE, "--clean"])],
}


@pytest.fixture(scope="module")
def original(module_clusters: Clusters) -> Database:
    return populate(module_clusters())


@pytest.fixture(scope="module")
def elsewhere(module_clusters: Clusters) -> Cluster:
    cluster = module_clusters()
    create_roles(cluster, spacers=3)
    return cluster


@pytest.fixture
def copy(elsewhere: Cluster) -> Iterator[Database]:
    db = elsewhere.create_database(extension=False)
    yield db
    db.drop()


@pytest.mark.parametrize("method", METHODS)
def test_every_format(original: Database, copy: Database, method: str, tmp_path: Path) -> None:
    for number, (options, restore) in enumerate(METHODS[method]):
        dump = tmp_path / str(number)
        original.run("pg_dump", "--no-sync", *options, "-f", dump)
        copy.run(*restore, dump)
    assert contents(copy) == contents(original)
    carry_on(copy)


def test_a_dump_of_the_whole_cluster(original: Database, clusters: Clusters) -> None:
    target = clusters()
    script = original.run("pg_dumpall").stdout.replace("CREATE ROLE postgres;", "")
    target.run(*PSQL, "-", input=script)
    copy = target.database(original.name)
    assert contents(copy) == contents(original)
    carry_on(copy)


def test_a_dump_of_some_schemas_needs_the_extension_named(
    original: Database, copy: Database
) -> None:
    schemas = ["-n", "public", "-n", "t"]
    assert "COPY wfresume.items" not in original.run("pg_dump", *schemas).stdout
    script = original.run("pg_dump", *schemas, "-e", "wfresume").stdout
    copy.run(*PSQL, "-", input=script.replace("CREATE SCHEMA public;", ""))
    assert contents(copy) == contents(original)
    carry_on(copy)


def test_duties_restored_without_privileges_can_be_granted_again(original: Database) -> None:
    copy = restore_of(original, "--no-acl")
    assert sqlstate_of(copy.connect(), "SET ROLE shop; TABLE wf_items") == "42501"
    copy.query(documented("FROM wf_grants"))
    copy.query("GRANT SELECT, UPDATE ON purchases TO author")
    carry_on(copy)


def test_a_dump_leaves_out_a_dbas_changes_to_the_tables(db: Database) -> None:
    db.query("CREATE INDEX by_worker ON wfresume.items (worker)")
    db.query("ALTER TABLE wfresume.runs ADD ticket_no int")
    script = db.run("pg_dump").stdout
    assert "by_worker" not in script
    assert "ticket_no integer" not in script and "ticket_no) FROM stdin" in script


def test_a_restore_into_another_encoding(elsewhere: Cluster, copy: Database) -> None:
    old = elsewhere.create_database(options="TEMPLATE template0 ENCODING LATIN1 LOCALE 'C'")
    old.query(
        """SELECT wf_define('w', '{"stages": [{"name": "work", "type": "task", "queue": "Büro"},
            {"name": "ask", "type": "gate", "timeout": "1 day"}]}');
        SELECT wf_start('w', n::text, actor => 'sam', tenant => 'Zürich')
        FROM generate_series(1, 2) AS n;
        SELECT wf_complete(lease_token) FROM wf_claim('büro', 'ann')"""
    )
    copy.run(*PSQL, "-", input=old.run("pg_dump", "-E", "UTF8").stdout)
    assert copy.query("SELECT ref FROM wf_inbox('bob', tenant => 'Zürich')") == [("1",)]
    assert copy.query("SELECT ref FROM wf_claim('büro', 'ann')") == [("2",)]
    assert copy.query("SELECT * FROM wf_check()") == []
    old.drop()
