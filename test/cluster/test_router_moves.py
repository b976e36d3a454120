"""Moving a shard to another server, with the very commands of docs/sharding.md."""

import re
import textwrap
from pathlib import Path

import psycopg
import pytest

from fleet import GATE, TASK, Fleet, define, rows
from harness import ROOT, Cluster, Clusters, Database

pytestmark = pytest.mark.needs("plproxy")

HISTORY = "SELECT * FROM wf_history ORDER BY ref, seq"


def commands(shard: Database, target: Cluster) -> list[str]:
    """The blocks of the page's section, with real names in place of its examples."""
    page = (ROOT / "docs/sharding.md").read_text(encoding="utf-8")
    section = page.split("\n## Moving a shard\n")[1].split("\n## ")[0]
    for example, real in (
        ("shard1", shard.name),
        ("db-b", shard.cluster.host),
        ("db-c", target.host),
    ):
        section = section.replace(example, str(real))
    return [textwrap.dedent(b) for b in re.findall(r"(?s)```(?:sql|sh)\n(.*?) *```", section)]


@pytest.mark.parametrize("way", ["dump", "standby"])
def test_a_shard_moves_with_its_tokens_leases_and_duties(
    server: Cluster, clusters: Clusters, tmp_path: Path, way: str
) -> None:
    source = clusters()
    fleet = Fleet(server, [source], shards=2)
    old = fleet.shards[1]
    role = fleet.role("app")
    session = fleet.router.connect(user=role)
    define(fleet.session, "change", TASK, GATE)
    fleet.start("change", 30)
    fleet.session.execute("SELECT wf_complete(lease_token) FROM wf_claim('builders', 'w', 30)")
    define(fleet.session, "build", TASK)
    fleet.start("build", 10)
    leases = rows(fleet.session, "SELECT lease_token FROM wf_claim('builders', 'w', 10)")
    tokens = rows(session, "SELECT token FROM wf_inbox('bob')")
    history = rows(session, HISTORY)
    moved = old.value("SELECT count(*) FROM wf_items")

    target = clusters() if way == "dump" else source.standby()
    stop_writers, copy, point, allow_writers = commands(old, target)
    source.run("psql", "-X", "-v", "ON_ERROR_STOP=1", "postgres", input=stop_writers)
    assert fleet.router.query(HISTORY) == history
    with pytest.raises(psycopg.errors.ReadOnlySqlTransaction):
        fleet.router.query("SELECT wf_start('change', %s, actor => 'al')", [fleet.ref_on(1, "n")])
    if way == "dump":
        target.database().query(f"CREATE ROLE {role} LOGIN")
        source.run("sh", "-c", copy, cwd=tmp_path)
    else:
        target.catch_up(source)
        target.promote()
        target.database().query(allow_writers)
    fleet.router.query(point)
    old.drop()

    assert rows(session, HISTORY) == history
    for (lease,) in leases:
        fleet.session.execute("SELECT wf_complete(%s)", [lease])
    for (token,) in tokens:
        session.execute("SELECT wf_decide(%s, 'approved', 'bob')", [token])
    assert fleet.router.value("SELECT wf_tick()") == 30
    session.execute("SELECT wf_start('change', %s, actor => 'al')", [fleet.ref_on(1, "n")])
    states = "SELECT state, count(*) FROM wf_items GROUP BY 1 ORDER BY 1"
    assert target.database(old.name).query(states) == [("completed", moved), ("ready", 1)]
    assert fleet.router.query(states) == [("completed", 40), ("ready", 1)]
    assert fleet.router.query("SELECT * FROM wf_check()") == []
