"""Through the router, calls mean what they mean on one server."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import psycopg
import pytest

from fleet import GATE, TASK, Fleet, address, define, rows
from harness import Cluster, Connection, Database

pytest_plugins = ["fleet"]
pytestmark = pytest.mark.needs("plproxy")

SIGNATURES = r"""
    SELECT proname, prokind::text, pg_get_function_arguments(oid), pg_get_function_result(oid)
    FROM pg_proc WHERE pronamespace = 'public'::regnamespace AND proname LIKE 'wf\_%'
    UNION ALL
    SELECT relname, relkind::text, attnum || ' ' || attname, format_type(atttypid, atttypmod)
    FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
    WHERE relnamespace = 'public'::regnamespace
"""
ROUTER_ONLY = {"wf_shard_of", "wf_items_of", "wf_history_of", "wf_effects_of"}

PURCHASE: list[dict[str, Any]] = [
    {**TASK, "backoff": "0 seconds"},
    {**GATE, "quorum": 2, "approvers": ["group:buyers"]},
    {"name": "lines", "type": "children", "workflow": "line", "each": "$.input.lines[*]"},
    {"name": "pay", "type": "effect", "queue": "bank"},
    {"name": "receipt", "type": "wait", "signal": "received", "timeout": "9 days"},
]
LIFECYCLES = """
    SELECT wf_start('purchase', 'r' || n, '{"lines": [{"n": 1}, {"n": 2}]}', 'alice')
    FROM generate_series(1, 24) AS n;
    SELECT wf_import('purchase', 'it''s é', 'review', '{"lines": []}', 'adopted');
    SELECT wf_fail(lease_token, 'flaky')
    FROM wf_claim('builders', 'w', workflow => 'purchase', ref => 'r1');
    SELECT wf_cancel('purchase', 'r2', 'unwanted');
    SELECT wf_pause('purchase', 'r3', 'hold');
    SELECT wf_unpause('purchase', 'r3', 'release');
    SELECT wf_amend('purchase', 'r4', '{"rush": true}', actor => 'alice');
    SELECT wf_heartbeat(lease_token, '{"step": 1}'), wf_complete(lease_token, '{"built": true}')
    FROM wf_claim('builders', 'w', 100, '1 hour');
    SELECT wf_force_resume('purchase', 'r5', 'review', 'rejected', 'no budget');
    SELECT wf_reassign(token, '{group:buyers,dave}', 'help', 'bob', '{buyers}')
    FROM wf_resume('purchase', 'r6');
    SELECT wf_peek(token), wf_decide(token, 'approved', 'bob', '{buyers}', comment => 'fine')
    FROM wf_inbox('bob', '{buyers}');
    SELECT wf_decide(token, 'approved', 'carol', '{buyers}') FROM wf_inbox('carol', '{buyers}');
    SELECT wf_advance(workflow, ref) FROM wf_items WHERE ref = 'r7';
    SELECT wf_tick();
    SELECT wf_complete(lease_token) FROM wf_claim('line', 'w', 100);
    CALL wf_maintain();
    SELECT wf_fail(lease_token, 'timeout'), wf_reconcile(workflow, ref, effect_key, true, 'seen')
    FROM wf_claim('bank', 'w', workflow => 'purchase', ref => 'r8');
    SELECT wf_advance('purchase', 'r8');
    SELECT wf_complete(lease_token, external_id => 'tx ' || ref) FROM wf_claim('bank', 'w', 100);
    SELECT wf_signal(workflow, ref, 'received', '{"ok": 1}') FROM wf_items WHERE stage = 'receipt';
    SELECT wf_tick()
"""
LISTINGS = [
    "SELECT workflow, ref, run, seq, event, stage, outcome, actor, db_role, source, note, payload"
    " FROM wf_history ORDER BY 1, 2, 3, 4",
    "SELECT workflow, ref, stage, state, outcome, input, parent_ref FROM wf_items ORDER BY 1, 2",
    "SELECT ref, state, attempts, external_id FROM wf_effects ORDER BY 1",
    "SELECT ref, stage, situation FROM wf_orphans('0 seconds') ORDER BY 1",
    "SELECT workflow, version, definition, is_current FROM wf_workflows ORDER BY 1, 2",
    "SELECT * FROM wf_stages ORDER BY 1, 2, 3",
    "SELECT * FROM wf_matrix",
    "SELECT DISTINCT * FROM wf_check()",
]
REFUSED = [
    "wf_resume('change', 'missing')",
    "wf_start('chnage', 'r1')",
    "wf_start('change', NULL)",
    "wf_start('change', 'r1', '{\"other\": 1}', 'alice')",
    "wf_start('change', repeat('x', 600))",
    "wf_define('change', '{\"stages\": [{\"nmae\": 1}]}')",
    "wf_decide(NULL, 'approved')",
    "wf_decide('not a token', 'approved')",
    "wf_complete('t' || repeat('f', 60))",
    "wf_claim('builders', 'w', 0)",
    "wf_claim('builders', 'w', NULL)",
    "wf_claim('builders', 'w', takeover => true)",
    "wf_inbox('bob', after => '12')",
    "wf_inbox('bob', max_items => -1)",
    "wf_tick(NULL)",
]


def test_every_object_has_the_engines_signature_and_a_route(fleet: Fleet) -> None:
    engine = set(fleet.shards[0].query(SIGNATURES))
    assert {row for row in fleet.router.query(SIGNATURES) if row[0] not in ROUTER_ONLY} == engine

    routes = dict(fleet.router.query("SELECT object, route FROM wfresume_router.routing"))
    unrouted = {name for name, kind, _, _ in engine if kind != "c" and not routes.get(name)}
    assert not unrouted, "give these a route in sql/wfresume_router/60_rules.sql"
    assert fleet.router.value("SELECT to_regnamespace('wfresume')") is None


def test_lifecycles_leave_the_same_histories(fleet: Fleet, conn: Connection) -> None:
    for session in (conn, fleet.session):
        define(session, "line", {"name": "pick", "type": "task"})
        define(session, "purchase", *PURCHASE)
        for statement in LIFECYCLES.split(";"):
            session.execute(statement)
    for listing in LISTINGS:
        assert rows(fleet.session, listing) == rows(conn, listing), listing
    ended = "SELECT state, count(*) FROM wf_items WHERE workflow = 'purchase' GROUP BY 1"
    assert dict(rows(conn, ended)) == {"completed": 23, "cancelled": 1, "rejected": 1}
    assert all(fleet.on_each("SELECT count(*) FROM wf_items"))


def test_errors_are_the_shards_own(fleet: Fleet, conn: Connection) -> None:
    def refusal(session: Connection, call: str) -> tuple[Any, ...]:
        with pytest.raises(psycopg.Error) as caught:
            session.execute(f"SELECT * FROM {call}")
        error = caught.value.diag
        return error.sqlstate, error.message_primary, error.message_detail, error.message_hint

    for session in (conn, fleet.session):
        define(session, "change", TASK)
        session.execute("SELECT wf_start('change', 'r1')")
    for call in REFUSED:
        assert refusal(fleet.session, call) == refusal(conn, call)
        assert refusal(conn, call)[0].startswith("PT4")


def test_children_and_tokens_lead_to_the_parents_shard(fleet: Fleet) -> None:
    define(fleet.session, "line", GATE, notices=["gate_opened"])
    define(fleet.session, "order", PURCHASE[2])
    for number, shard in enumerate(fleet.shards):
        ref = fleet.ref_on(number)
        fleet.session.execute("""SELECT wf_start('order', %s, '{"lines": [{}]}', 'al')""", [ref])
        [(child, token)] = shard.query("SELECT ref, token FROM wf_take_notices()")
        assert rows(fleet.session, "SELECT state FROM wf_status('line', %s)", child) == [
            ("waiting",)
        ]
        fleet.session.execute("SELECT wf_decide(%s, 'approved', 'bob')", [f" {token}\n"])
        events = rows(fleet.session, "SELECT event FROM wf_history_of('line', %s)", child)
        assert events == shard.query("SELECT event FROM wf_history WHERE workflow = 'line'")
        assert ("decided",) in events
    assert fleet.on_each("SELECT count(*) FROM wf_items") == [2, 2, 2, 2]


def test_claims_serve_every_shard_and_lease_only_what_was_asked(fleet: Fleet) -> None:
    running = "SELECT count(*) FROM wf_items WHERE state = 'running'"
    claim = "SELECT wf_shard_of(ref) FROM wf_claim('builders', 'w', %s)"
    define(fleet.session, "change", TASK)
    fleet.start("change", 600)
    fleet.session.execute("SELECT setseed(0)")
    served = Counter(shard for _ in range(200) for (shard,) in rows(fleet.session, claim, 1))
    assert fleet.on_each(running) == [served[shard] for shard in range(4)]
    assert sum(served.values()) == 200 and min(served.values()) >= 25

    assert len(rows(fleet.session, claim, 250)) == 250
    assert sum(fleet.on_each(running)) == 450
    with ThreadPoolExecutor(4) as pool:
        batches = pool.map(lambda _: fleet.router.query(claim, [50]), range(4))
    assert sum(map(len, batches)) == 150


def test_a_bulk_fix_reports_each_skip(fleet: Fleet) -> None:
    define(fleet.session, "change", TASK)
    fleet.start("change", 8)
    fleet.session.execute("SELECT wf_complete(lease_token) FROM wf_claim('builders', 'w', 3)")
    warnings: list[Any] = []
    fleet.session.add_notice_handler(lambda notice: warnings.append(notice.sqlstate))
    pause = "SELECT wf_pause(workflow, ref, 'hold', skip_conflicts => true) FROM wf_items"
    fleet.session.execute(pause)
    assert warnings == ["PT409"] * 3
    assert fleet.router.value("SELECT count(*) FROM wf_items WHERE situation = 'paused'") == 5


def test_sweeps_share_one_limit(fleet: Fleet) -> None:
    define(fleet.session, "change", GATE)
    fleet.start("change", 30)
    fleet.session.execute("SELECT wf_decide(token, 'approved', 'bob') FROM wf_inbox('bob')")
    assert fleet.router.value("SELECT wf_tick(20)") == 20
    assert sum(fleet.on_each("SELECT count(*) FROM wf_items WHERE live")) == 10
    assert fleet.router.value("SELECT wf_tick()") == 10
    assert fleet.router.value("SELECT wf_purge('0 seconds')") == 30


def test_inbox_pages_through_all_shards_in_order(fleet: Fleet) -> None:
    define(fleet.session, "dated", GATE)
    define(fleet.session, "tied", {**GATE, "timeout": "never"})
    fleet.start("tied", 20)
    fleet.start("dated", 20)
    inbox = "SELECT workflow, ref, page_key FROM wf_inbox('bob', max_items => %s, after => %s)"
    seen: list[Any] = []
    while page := rows(fleet.session, inbox, 3, seen[-1][2] if seen else None):
        assert len(page) == min(3, 40 - len(seen))
        seen += page
    assert seen == rows(fleet.session, inbox, 100, None)
    assert [row[:2] for row in seen[:20]] == [("dated", f"r{n}") for n in range(1, 21)]
    assert {row[:2] for row in seen[20:]} == {("tied", f"r{n}") for n in range(1, 21)}


def test_times_survive_unlike_date_styles(fleet: Fleet) -> None:
    for shard in fleet.shards:
        shard.query(f"ALTER DATABASE {shard.name} SET datestyle = 'SQL, MDY'")
    define(fleet.session, "change", {**GATE, "timeout": "never"})
    fleet.session.execute("SET datestyle = 'SQL, DMY'")
    fleet.session.execute(
        "SELECT wf_import('change', 'r', 'review', '{}', 'n', since => '2020-03-04Z')"
    )
    assert rows(fleet.session, "SELECT to_char(since, 'YYYY-MM-DD') FROM wf_items") == [
        ("2020-03-04",)
    ]


def test_a_write_commits_on_its_own_but_not_in_a_read_only_transaction(fleet: Fleet) -> None:
    define(fleet.session, "change", TASK)
    with fleet.session.transaction(force_rollback=True):
        fleet.session.execute("SELECT wf_start('change', 'kept')")
    fleet.session.execute("SET default_transaction_read_only = on")
    with pytest.raises(psycopg.errors.ReadOnlySqlTransaction):
        fleet.session.execute("SELECT wf_start('change', 'refused')")
    assert rows(fleet.session, "SELECT ref FROM wf_items") == [("kept",)]


def test_what_belongs_on_a_shard_is_refused(fleet: Fleet) -> None:
    for call in ("wf_take_notices()", "wf_watch('w', 'pg_class', 'oid', '{}')", "wf_unwatch('w')"):
        with pytest.raises(psycopg.errors.FeatureNotSupported, match="Connect to each shard"):
            fleet.session.execute(f"SELECT {call}")


def test_a_row_is_watched_on_its_items_shard(fleet: Fleet) -> None:
    define(fleet.session, "bill", GATE)
    for shard in fleet.shards:
        shard.query(
            """DROP TABLE IF EXISTS bills; CREATE TABLE bills (id text PRIMARY KEY, total int);
            SELECT wf_watch('bill', 'bills', 'id', '{total}')"""
        )
    assert fleet.router.value("SELECT count(*) FROM wf_watches") == 1
    ref, shard = fleet.ref_on(3), fleet.shards[3]
    shard.query("INSERT INTO bills VALUES (%s, 500)", [ref])
    fleet.session.execute("SELECT wf_start('bill', %s, actor => 'alice')", [ref])
    token = fleet.router.value("SELECT token FROM wf_resume('bill', %s)", [ref])
    shard.query("UPDATE bills SET total = 50000")
    with pytest.raises(psycopg.Error) as caught:
        fleet.session.execute("SELECT wf_decide(%s, 'approved', 'bob')", [token])
    assert caught.value.sqlstate == "PT412"


def test_partitions_that_share_a_database_are_one_shard(fleet: Fleet) -> None:
    fleet.halve()
    define(fleet.session, "change", TASK)
    fleet.start("change", 20)
    listed = "SELECT wf_shard_of(ref), count(*) FROM wf_items GROUP BY 1 ORDER BY 1"
    held = fleet.on_each("SELECT count(*) FROM wf_items")
    assert fleet.router.query(listed) == list(enumerate(held[:2])) and sum(held) == 20


def test_another_schema_and_a_restored_router(server: Cluster) -> None:
    shard, router, restored = (server.create_database(extension=False) for _ in range(3))
    shard.query('CREATE SCHEMA "Dépôt flows"; CREATE EXTENSION wfresume SCHEMA "Dépôt flows"')
    router.query(
        f"""CREATE SCHEMA "Dépôt flows";
        CREATE EXTENSION plproxy;
        CREATE EXTENSION wfresume_router SCHEMA "Dépôt flows";
        CREATE SERVER wfresume FOREIGN DATA WRAPPER plproxy OPTIONS (p0 '{address(shard)}');
        CREATE USER MAPPING FOR PUBLIC SERVER wfresume"""
    )
    restored.run("psql", "-X", "-v", "ON_ERROR_STOP=1", input=router.run("pg_dump").stdout)
    session = restored.connect()
    session.execute('SET search_path = "Dépôt flows"')
    assert define(session, "change", TASK) == 1
    session.execute("SELECT wf_start('change', 'r')")
    assert rows(session, "SELECT state FROM wf_items") == [("ready",)]


def test_a_router_needs_shards_and_is_none_itself(db: Database) -> None:
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="both a router and"):
        db.query("CREATE EXTENSION wfresume_router CASCADE")
    db.query("DROP EXTENSION wfresume; CREATE EXTENSION wfresume_router CASCADE")
    for statement in ("SELECT wf_status('change', 'r')", "SELECT * FROM wf_items"):
        with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="has no shards"):
            db.query(statement)
