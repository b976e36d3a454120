"""The reports of all shards add up to those of one server."""

import psycopg
import pytest

from fleet import GATE, TASK, Fleet, define, rows
from harness import Connection

pytest_plugins = ["fleet"]
pytestmark = pytest.mark.needs("plproxy")

AGED = """
    SELECT wf_import('change', 'r' || n, CASE WHEN n <= 12 THEN 'build' ELSE 'review' END,
        '{}', 'old', since => now() - n * interval '1 day')
    FROM generate_series(1, 30) AS n
"""
SPOIL = "SELECT wf_fail(lease_token, 'broken', false) FROM wf_claim('builders', 'w', 9)"


def fill(session: Connection) -> None:
    define(session, "change", TASK, {**GATE, "timeout": "never"})
    session.execute(AGED)


def test_reports_equal_those_of_one_server(fleet: Fleet, conn: Connection) -> None:
    def compare(report: str) -> None:
        assert rows(fleet.session, report) == rows(conn, report) != []

    for session in (conn, fleet.session):
        fill(session)
    compare(
        "SELECT stage, situation, items, round(oldest_seconds / 3600), round(mean_seconds / 3600)"
        " FROM wf_stats ORDER BY 1, 2"
    )
    compare("SELECT * FROM wf_audit('change')")
    compare("SELECT wf_diagram('change', 'r20')")
    for session in (conn, fleet.session):
        session.execute(SPOIL)
    compare(
        "SELECT check_name, status, items FROM wf_health(orphans_after => '0 seconds')"
        " WHERE check_name <> 'shards'"
    )
    with pytest.raises(psycopg.errors.FeatureNotSupported, match="needs a ref"):
        fleet.session.execute("SELECT wf_diagram('change')")


def test_health_names_the_shards_that_do_not_answer(fleet: Fleet) -> None:
    fill(fleet.session)
    fleet.session.execute(SPOIL)
    health = "SELECT status, items, detail FROM wf_health() WHERE check_name = %s"
    assert rows(fleet.session, health, "shards") == [("ok", 0, None)]
    [(status, items, detail)] = rows(fleet.session, health, "manual_review")
    assert (status, items) == ("warning", 9) and detail.startswith("Shard ")
    fleet.servers[1].stop()
    assert rows(fleet.session, health, "shards") == [("critical", 2, "No answer from shard 1, 3.")]


def test_check_names_the_shard_and_finds_items_on_the_wrong_one(fleet: Fleet) -> None:
    define(fleet.session, "change", TASK)
    fleet.start("change", 20)
    assert rows(fleet.session, "SELECT * FROM wf_check()") == []
    ref = fleet.ref_on(1, "stray")
    fleet.shards[2].query("SELECT wf_start('change', %s)", [ref])
    fleet.shards[3].query("ALTER TABLE wfresume.history DISABLE TRIGGER wf_refuse_write")
    stray, guard = rows(fleet.session, "SELECT invariant, ref, problem FROM wf_check()")
    assert stray == ("shard", ref, "it is on shard 2, but its ref leads elsewhere")
    assert guard[2].startswith("on shard 3, the trigger")
