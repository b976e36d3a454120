"""pg_upgrade to a later major version, with gates open and leases live."""

import re
from pathlib import Path

from estate import carry_on, contents, populate, restore_of
from harness import Clusters, Database

# Both must agree, and the default changed in PostgreSQL 18.
CHECKSUMS = ("--data-checksums",)


def forget_column_versions(db: Database, newer_bindir: Path) -> None:
    """
    PostgreSQL 15.20 gives every column the option pg_attver. A later major version that was
    released before it, such as 18.6, then refuses to upgrade any table at all.
    """
    if b"pg_attver" not in (newer_bindir / "pg_dump").read_bytes():
        db.query("UPDATE pg_attribute SET attoptions = NULL WHERE attoptions::text ~ 'pg_attver'")


def test_work_goes_on_after_pg_upgrade(clusters: Clusters, newer_bindir: Path) -> None:
    old = clusters(initdb=CHECKSUMS)
    new = clusters(initdb=CHECKSUMS, bindir=newer_bindir, start=False)
    assert new.major > old.major
    db = populate(old)
    before = contents(db)
    forget_column_versions(db, newer_bindir)
    old.stop()

    command = ["pg_upgrade", "-b", str(old.bindir), "-d", str(old.data), "-D", str(new.data)]
    result = new.run_as_server(*command, check=False)
    logs = "".join(log.read_text() for log in new.host.rglob("pg_upgrade_dump_*.log"))
    assert result.returncode == 0, result.stdout + "".join(re.findall(r".*error:.*\n", logs))
    new.start()
    upgraded = new.database(db.name)
    assert contents(upgraded) == before

    # pg_upgrade must also have kept the list of the tables that belong in a dump.
    assert contents(restore_of(upgraded)) == before
    carry_on(upgraded)
