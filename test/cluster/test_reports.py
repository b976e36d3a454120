"""The reports, on other kinds of server and database than the pgTAP tests have."""

import json
import shutil
from xml.etree import ElementTree

import pytest

from harness import Cluster, Clusters, Connection, Database, run, wait_until

SETUP = """
    SELECT wf_define('w', '{"stages": [
        {"name": "Größe 5°", "type": "gate", "approvers": ["Émile"], "timeout": "1 day"},
        {"name": "payé", "type": "effect", "queue": "Bücher", "when": "$.input.due == true"}]}');
    SELECT wf_start('w', 'é'), wf_start('w', 'è', tenant => 'Köln');
    SELECT wf_import('w', 'ö', 'payé', '{}', 'set-up');
"""
REPORTS = [
    "SELECT * FROM {}wf_audit('w')",
    "SELECT * FROM {}wf_check()",
    "SELECT check_name, status, items FROM {}wf_health()",
    "SELECT tenant, workflow, stage, situation, items FROM {}wf_stats ORDER BY 1, 2, 3, 4",
    "SELECT {}wf_diagram('w')",
    "SELECT {}wf_diagram('w', 'é', 'graphviz')",
]


def reports(session: Connection, schema: str = "") -> list[object]:
    return [session.execute(report.format(schema)).fetchall() for report in REPORTS]


@pytest.fixture
def usual(conn: Connection) -> list[object]:
    conn.execute(SETUP)
    return reports(conn)


def test_a_standby_gives_the_same_reports(clusters: Clusters, usual: list[object]) -> None:
    primary = clusters()
    db = primary.create_database()
    db.connect().execute(SETUP)
    standby = primary.standby()
    standby.catch_up(primary)
    assert reports(standby.database(db.name).connect()) == usual


def test_so_does_latin1_in_an_odd_schema(server: Cluster, usual: list[object]) -> None:
    db = server.create_database(extension=False, options="ENCODING LATIN1 TEMPLATE template0")
    session = db.connect(client_encoding="UTF8")
    schema = '"It\'s $odd"'
    session.execute(f"CREATE SCHEMA {schema}; CREATE EXTENSION wfresume SCHEMA {schema}")
    session.execute(f"SET search_path = {schema}; {SETUP}")

    session = db.connect(client_encoding="UTF8")
    session.execute(
        """
        CREATE FUNCTION format(text, text) RETURNS text LANGUAGE sql AS 'SELECT 1 / 0 || $1';
        CREATE FUNCTION never(text, text) RETURNS boolean LANGUAGE sql AS 'SELECT false';
        CREATE OPERATOR = (FUNCTION = never, LEFTARG = text, RIGHTARG = text);
        CREATE TEMP TABLE pg_class ();
        CREATE TEMP TABLE pg_extension ();
        SET search_path = public, pg_catalog;
        SET standard_conforming_strings = off;
        """
    )
    assert reports(session, f"{schema}.") == usual
    session.execute("SET wfresume.clock_offset = '9 days'")
    for check in ("orphans", "unread_notices", "overdue_gates"):
        calls = dict(session.execute(f"SELECT check_name, next_call FROM {schema}.wf_health()"))
        assert session.execute(calls[check]).fetchall()
    db.drop()


@pytest.mark.parametrize("statistics", ["none", "stale", "fresh"])
def test_ended_items_are_not_read(conn: Connection, statistics: str) -> None:
    conn.execute("ALTER TABLE wfresume.items SET (autovacuum_enabled = off)")
    conn.execute("""SELECT wf_define('w', '{"stages": [{"name": "work", "type": "task"}]}')""")
    conn.execute("SELECT count(wf_start('w', n::text)) FROM generate_series(1, 5000) AS n")
    if statistics == "stale":
        conn.execute("ANALYZE")
    conn.execute("SELECT count(wf_complete(lease_token)) FROM wf_claim('w', 'worker', 4990)")
    conn.execute("VACUUM ANALYZE" if statistics == "fresh" else "VACUUM")
    conn.execute("SET wfresume.clock_offset = '9 days'")
    rows_read = """
        SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables
        WHERE schemaname = 'wfresume'
    """
    for report in ("wf_health()", "wf_stats", "wf_diagram('w')", "wf_diagram('w', '1')"):
        with conn.transaction():
            [(before,)] = conn.execute(rows_read)
            conn.execute(f"SELECT * FROM {report}")
            [(after,)] = conn.execute(rows_read)
        assert 0 < after - before < 100, report


def test_bloat_shows_until_vacuumed(db: Database) -> None:
    bloat = "SELECT next_call FROM wf_health() WHERE check_name = 'bloat'"
    session = db.connect()
    session.execute(
        """
        ALTER TABLE wfresume.items SET (autovacuum_enabled = off, autovacuum_vacuum_threshold = 10);
        SELECT wf_define('w', '{"stages": [{"name": "work", "type": "task"}]}');
        SELECT wf_start('w', n::text) FROM generate_series(1, 100) AS n;
        SELECT wf_claim('w', 'worker', 100);
        """
    )
    session.close()
    db.query(wait_until(lambda: db.value(bloat)))
    wait_until(lambda: db.value(bloat) is None)


@pytest.mark.skipif(shutil.which("dot") is None, reason="needs Graphviz")
def test_graphviz_shows_names_as_text(db: Database) -> None:
    names = ['a"] x -> y [label="', "back\\", "\\N \\n <b>&amp;</b>", "{a|b} Größe"]
    stages = [{"name": name, "type": "task", "title": f"{name} too"} for name in names]
    db.query("SELECT wf_define('w', %s)", [json.dumps({"stages": stages})])
    svg = run("dot", "-Tsvg", input=db.value("SELECT wf_diagram('w', format => 'dot')")).stdout
    nodes = ElementTree.fromstring(svg).findall(".//{*}g[@class='node']")
    labels = [[text.text for text in node.findall("{*}text")] for node in nodes]
    ends = [["start"], ["completed"], ["manual_review"]]
    assert sorted(labels) == sorted([[name, f"{name} too", "task"] for name in names] + ends)
