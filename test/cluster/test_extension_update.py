"""A database that was updated, and a restore of it, equal a fresh one object by object."""

import re
from pathlib import Path

import pytest

from estate import carry_on, contents, populate, restore_of, sqlstate_of
from harness import ROOT, SOAK, Cluster, Clusters, Database, pg_config, run, server_directory

CATALOG = Path(__file__).with_name("catalog.sql").read_text()
[VERSION] = re.findall(r"default_version = '(.*)'", (ROOT / "wfresume.control").read_text())


def differences(one: Database, other: Database) -> set[str]:
    first, second = dict(one.query(CATALOG)), dict(other.query(CATALOG))
    return {name for name in first | second if first.get(name) != second.get(name)}


def fresh_twin(db: Database) -> Database:
    """A new installation with the same duties and watches, from which privileges follow."""
    fresh = db.cluster.create_database()
    for grant in db.query("SELECT role, duty, tenant FROM wf_grants"):
        fresh.query("SELECT wf_grant(%s, %s, %s)", grant)
    fresh.query("CREATE TABLE watched (id text, amount int)")
    fresh.query("""SELECT wf_define('w', '{"stages": [{"name": "work", "type": "task"}]}')""")
    fresh.query("SELECT wf_watch('w', 'watched', 'id', '{amount}')")
    return fresh


def check_updated(updated: Database) -> None:
    fresh, restored = fresh_twin(updated), restore_of(updated)
    assert differences(updated, fresh) == set()
    assert differences(restored, fresh) == set()
    assert contents(restored) == contents(updated)
    carry_on(updated)
    carry_on(restored)


def private_server(clusters: Clusters, source: Path) -> tuple[Cluster, Path]:
    """A server whose installed files a test may replace, and the root of those files."""
    prefix = server_directory()
    run(ROOT / "test/support/copy-server", prefix, umask=0o022)
    run(source / "test/support/build", prefix, umask=0o022)
    return clusters(bindir=Path(f"{prefix}{pg_config('--bindir')}")), prefix


def releases() -> list[str]:
    """The last commit stands in for a release in long runs, so that this path is always tried."""
    if not (ROOT / ".git").exists():
        return []
    tags = run("git", "-C", ROOT, "tag", "--list", "v[0-9]*").stdout.split()
    return [tag for tag in tags if tag != f"v{VERSION}"] + (["HEAD"] if SOAK else [])


@pytest.mark.parametrize("release", releases())
def test_a_database_written_by_a_release(clusters: Clusters, release: str, tmp_path: Path) -> None:
    run("git", "-C", ROOT, "archive", "-o", tmp_path / "source.tar", release)
    run("tar", "-C", tmp_path, "-xf", tmp_path / "source.tar")
    cluster, prefix = private_server(clusters, tmp_path)
    db = populate(cluster)
    history = "SELECT ref, seq, at, event, outcome, actor, payload FROM wf_history ORDER BY 1, 2"
    before = db.query(history)
    run(ROOT / "test/support/build", prefix, umask=0o022)
    db.query("ALTER EXTENSION wfresume UPDATE")
    assert db.query(history) == before
    check_updated(db)


# A made-up earlier version: how it differs, the step that mends it, and the object concerned.
INVENTED = [
    (
        "ALTER TABLE wfresume.items ADD legacy jsonb",
        "ALTER TABLE wfresume.items DROP legacy",
        "column legacy of table wfresume.items",
    ),
    (
        "CREATE INDEX signals_by_key ON wfresume.signals (key)",
        "DROP INDEX wfresume.signals_by_key",
        "index wfresume.signals_by_key",
    ),
    (
        "ALTER FUNCTION wf_peek STRICT",
        "ALTER FUNCTION wf_peek CALLED ON NULL INPUT",
        "function wf_peek(text,text)",
    ),
    (
        "GRANT EXECUTE ON FUNCTION wfresume.align_privileges TO PUBLIC",
        "REVOKE EXECUTE ON FUNCTION wfresume.align_privileges FROM PUBLIC",
        "function wfresume.align_privileges(oid)",
    ),
    (
        "ALTER TABLE wfresume.seats DISABLE TRIGGER wf_refuse_write",
        "ALTER TABLE wfresume.seats ENABLE TRIGGER wf_refuse_write",
        "trigger wf_refuse_write on table wfresume.seats",
    ),
    (
        "SELECT pg_extension_config_dump('wfresume.notices', 'WHERE false')",
        "SELECT pg_extension_config_dump('wfresume.notices', '')",
        "table wfresume.notices",
    ),
    (
        "ALTER VIEW wf_items RESET (security_barrier)",
        "ALTER VIEW wf_items SET (security_barrier)",
        "view wf_items",
    ),
]


def update(db: Database, to: str, steps: list[str]) -> None:
    """Update through a throwaway script."""
    installed = db.value("SELECT extversion FROM pg_extension WHERE extname = 'wfresume'")
    share = Path(db.value("SELECT setting FROM pg_config WHERE name = 'SHAREDIR'"))
    script = share / f"extension/wfresume--{installed}--{to}.sql"
    script.write_text("".join(f"{step};\n" for step in steps))
    script.chmod(0o644)
    db.query(f"ALTER EXTENSION wfresume UPDATE TO '{to}'")


@pytest.fixture
def outdated(clusters: Clusters) -> Database:
    db = populate(private_server(clusters, ROOT)[0])
    update(db, "0.0.0", [change for change, _, _ in INVENTED])
    return db


def test_a_complete_update_passes(outdated: Database) -> None:
    session = outdated.connect()
    calls = ["SELECT wf_status('tour', 'ready')", "SELECT wf_tick()", "TABLE wf_items"]
    assert [sqlstate_of(session, call) for call in calls] == ["55000"] * 3
    update(outdated, VERSION, [step for _, step, _ in INVENTED])
    session.execute(calls[0])
    check_updated(outdated)


def test_each_step_that_an_update_forgets_is_found(outdated: Database) -> None:
    update(outdated, VERSION, [])
    assert differences(outdated, fresh_twin(outdated)) == {name for _, _, name in INVENTED}


def test_privileges_that_an_update_hides_from_dumps_are_found(outdated: Database) -> None:
    """A GRANT or REVOKE in a script makes every privilege on that object part of the extension."""
    careless = "REVOKE ALL ON FUNCTION wf_tick FROM PUBLIC"
    update(outdated, VERSION, [*(step for _, step, _ in INVENTED), careless])
    assert differences(restore_of(outdated), outdated) == {"function wf_tick(integer)"}
