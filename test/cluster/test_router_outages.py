"""Shards that stop or fall behind, and the jobs that each runs for itself."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg
import pytest

from fleet import GATE, TASK, Fleet, define, rows
from harness import Cluster, Clusters, wait_until

pytest_plugins = ["fleet"]
pytestmark = pytest.mark.needs("plproxy")

VERSIONS = (
    "SELECT jsonb_agg(jsonb_build_array(version, definition) ORDER BY version) FROM wf_workflows"
)
BLOCKED = "SELECT pid FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
WORK = "SELECT wf_shard_of(ref), wf_complete(lease_token) FROM wf_claim('builders', 'w', 100)"


def test_one_server_down_stops_only_its_own_items(fleet: Fleet) -> None:
    define(fleet.session, "change", TASK, GATE)
    fleet.start("change", 40)
    held = fleet.on_each("SELECT count(*) FROM wf_items")
    up, down = fleet.ref_on(0, "new"), fleet.ref_on(1, "new")
    fleet.session.execute("SELECT wf_start('change', %s, actor => 'alice')", [down])
    claim = "SELECT lease_token FROM wf_claim('builders', 'w', workflow => 'change', ref => %s)"
    [(token,)] = rows(fleet.session, claim, down)
    warnings: set[str] = set()
    fleet.session.add_notice_handler(lambda notice: warnings.add(str(notice.message_primary)))

    fleet.servers[1].stop("immediate")
    # The first call may find its connection broken, and later ones cannot make one.
    for _ in range(2):
        with pytest.raises(psycopg.OperationalError, match="shard 1") as caught:
            fleet.session.execute("SELECT wf_complete(%s)", [token])
    assert caught.value.sqlstate == "08001"
    with pytest.raises(psycopg.OperationalError, match="shard 1 is unavailable"):
        fleet.session.execute("SELECT count(*) FROM wf_items")
    fleet.session.execute("SELECT wf_start('change', %s, actor => 'alice')", [up])
    served = held[0] + held[2] + 1
    assert (
        sorted(row[0] for row in rows(fleet.session, WORK)) == [0] * (held[0] + 1) + [2] * held[2]
    )
    assert len(rows(fleet.session, "SELECT * FROM wf_inbox('bob')")) == served
    assert rows(fleet.session, "SELECT state FROM wf_items_of('change', %s)", up) == [("waiting",)]
    assert {"shard 1 was left out", "shard 3 was left out"} <= warnings

    fleet.servers[1].start()
    fleet.session.execute("SELECT wf_complete(%s)", [token])
    assert len(rows(fleet.session, WORK)) == held[1] + held[3]
    assert rows(fleet.session, "SELECT state, count(*) FROM wf_items GROUP BY 1") == [
        ("waiting", 42)
    ]
    assert rows(fleet.session, "SELECT * FROM wf_check() WHERE ref IS NOT NULL") == []


@pytest.mark.parametrize("side, sqlstate", [("shard", "08006"), ("router", "57014")])
def test_an_interrupted_call_fails_and_can_be_repeated(
    fleet: Fleet, side: str, sqlstate: str
) -> None:
    define(fleet.session, "change", TASK)
    ref, shard = fleet.ref_on(1), fleet.shards[1]
    cancel = "SELECT state FROM wf_cancel('change', %s, 'unwanted')"
    fleet.session.execute("SELECT wf_start('change', %s)", [ref])
    with ThreadPoolExecutor(1) as pool, shard.connect(autocommit=False) as holder:
        holder.execute("SELECT wf_pause('change', %s, 'holds the lock')", [ref])
        call = pool.submit(rows, fleet.session, cancel, ref)
        [(pid,)] = wait_until(lambda: shard.query(BLOCKED))
        if side == "shard":
            shard.query("SELECT pg_terminate_backend(%s)", [pid])
        else:
            fleet.session.cancel()
        error = call.exception(60)
        assert isinstance(error, psycopg.Error) and error.sqlstate == sqlstate
        # A call left waiting on the shard would commit once the lock is released.
        wait_until(lambda: not shard.query(BLOCKED))
    assert rows(fleet.session, cancel, ref) == [("cancelled",)]


def test_a_cancelled_claim_strands_no_lease(fleet: Fleet) -> None:
    fleet.halve()
    define(fleet.session, "change", TASK)
    fleet.start("change", 12)
    free, blocked = fleet.shards[:2]
    jobs: list[tuple[str]] = []
    with ThreadPoolExecutor(1) as pool, blocked.connect(autocommit=False) as holder:
        holder.execute("LOCK wfresume.items")
        # Which shard is asked first is chance.
        while not free.value("SELECT count(*) FROM wf_items WHERE state = 'running'"):
            claim = pool.submit(
                rows, fleet.session, "SELECT ref FROM wf_claim('builders', 'w', 99)"
            )
            wait_until(lambda: blocked.query(BLOCKED))
            fleet.session.cancel()
            with suppress(psycopg.errors.QueryCanceled):
                jobs = claim.result(60)
    assert sorted(jobs) == sorted(free.query("SELECT ref FROM wf_items"))


def test_a_claim_fails_when_no_shard_answers(fleet: Fleet) -> None:
    for server in fleet.servers:
        server.stop()
    with pytest.raises(psycopg.OperationalError, match="is unavailable"):
        fleet.session.execute(WORK)


def test_define_repairs_a_shard_that_was_down(fleet: Fleet) -> None:
    assert define(fleet.session, "change", TASK) == 1
    fleet.servers[1].stop()
    for stages in ([TASK, GATE], [GATE]):
        with pytest.raises(psycopg.OperationalError, match="shard 1"):
            define(fleet.router.connect(), "change", *stages)
    fleet.servers[1].start()
    assert fleet.on_each("SELECT max(version) FROM wf_workflows") == [3, 1, 3, 1]
    assert define(fleet.router.connect(), "change", GATE) == 3
    assert fleet.on_each(VERSIONS) == [fleet.shards[0].value(VERSIONS)] * 4

    fleet.servers[0].stop()
    with pytest.raises(psycopg.OperationalError, match="shard 0"):
        define(fleet.router.connect(), "change", TASK)
    assert fleet.router.value("SELECT max(version) FROM wf_workflows") == 3


def test_concurrent_definers_agree(fleet: Fleet) -> None:
    def revise(number: int) -> int:
        return define(fleet.router.connect(), "change", {**TASK, "title": f"take {number}"})

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(revise, range(8))) == list(range(1, 9))
    assert fleet.on_each(VERSIONS) == [fleet.shards[0].value(VERSIONS)] * 4


def test_a_version_defined_behind_the_router_is_reported(fleet: Fleet) -> None:
    define(fleet.session, "change", TASK)
    define(fleet.shards[2].connect(), "change", GATE)
    for stages in ([TASK], [TASK, GATE]):
        with pytest.raises(psycopg.Error, match="shard 2 numbers the versions differently"):
            define(fleet.session, "change", *stages)
    # Copying this one would give it the number 2, which the shard has already given it.
    with pytest.raises(psycopg.Error, match="shard 2 numbers the versions differently"):
        define(fleet.session, "change", GATE)
    assert fleet.on_each("SELECT max(version) FROM wf_workflows") == [3, 3, 2, 3]


def test_a_shard_that_lacks_a_stages_function_is_named(fleet: Fleet) -> None:
    create = "CREATE FUNCTION book(jsonb) RETURNS jsonb LANGUAGE sql RETURN $1"
    stage = {"name": "book", "type": "task", "function": "book"}
    for shard in fleet.shards[:3]:
        shard.query(create)
    with pytest.raises(psycopg.Error, match="shard 3 refuses version 1") as caught:
        define(fleet.session, "change", stage)
    assert str(caught.value.diag.message_detail).startswith("$.stages[0].function")
    fleet.shards[3].query(create)
    assert define(fleet.session, "change", stage) == 1
    for shard in fleet.shards:
        shard.query("DROP FUNCTION book")


def test_only_its_definer_copies_a_version_with_sql_stages(fleet: Fleet) -> None:
    stage = {"name": "note", "type": "task", "function": "pg_catalog.jsonb_strip_nulls"}
    definer = fleet.role("admin")
    define(fleet.shards[0].connect(user=definer), "change", stage)
    with pytest.raises(psycopg.Error, match="only its definer may copy"):
        define(fleet.session, "change", stage)
    assert define(fleet.router.connect(user=definer), "change", stage) == 1
    assert fleet.on_each("SELECT defined_by FROM wf_workflows") == [definer] * 4


@pytest.mark.needs("pg_cron")
def test_each_shard_runs_its_own_jobs(server: Cluster, clusters: Clusters) -> None:
    fleet = Fleet(server, [clusters(), clusters()], shards=2)
    for shard in fleet.shards:
        shard.cluster.configure(
            {"shared_preload_libraries": "pg_cron", "cron.database_name": shard.name}
        )
        shard.cluster.restart()
        shard.query("CREATE EXTENSION pg_cron")
    jobs = rows(fleet.session, "SELECT * FROM wf_schedule()")
    assert [name for (name,) in jobs] == fleet.on_each("SELECT jobname::text FROM cron.job")
    assert fleet.router.value("SELECT wf_unschedule()") == 2
