"""The router opens no way round a duty, a tenant or an actor."""

import psycopg
import pytest

from fleet import GATE, TASK, Fleet, define, rows
from harness import Connection

pytest_plugins = ["fleet"]
pytestmark = pytest.mark.needs("plproxy")

# A call of every routed object that takes its defaults, and NULL for each other argument.
CALLS = """
    SELECT r.object, CASE WHEN p.prokind = 'p' THEN 'CALL ' ELSE 'SELECT * FROM ' END || r.object
        || CASE WHEN p.oid IS NULL THEN '' ELSE '(' || array_to_string(
            array_fill('NULL'::text, ARRAY[p.pronargs - p.pronargdefaults]), ', ') || ')' END
    FROM wfresume_router.routing r
    LEFT JOIN pg_proc p ON p.proname = r.object AND p.pronamespace = 'public'::regnamespace
    WHERE r.route <> 'refused'
"""


def sqlstate(session: Connection, statement: str, *parameters: object) -> str:
    try:
        session.execute(statement, parameters or None)
    except psycopg.Error as error:
        return str(error.sqlstate)
    return "00000"


def test_each_duty_may_use_exactly_what_it_may_on_a_shard(fleet: Fleet) -> None:
    # Every refusal costs a connection to each shard that is asked.
    fleet.halve()
    allowed = set(fleet.shards[0].query("SELECT object, duty FROM wfresume.duty_rules()"))
    calls = fleet.router.query(CALLS)
    assert len(calls) > 40
    for duty in ("", "app", "approver", "worker", "operator", "monitor"):
        session = fleet.router.connect(user=fleet.role(duty))
        for name, call in calls:
            refused = sqlstate(session, call) in ("PT403", "42501")
            assert refused == ((name, duty) not in allowed), (duty, call)


def test_a_role_stays_in_its_tenant(fleet: Fleet) -> None:
    define(fleet.session, "change", TASK)
    fleet.start("change", 8, "north")
    fleet.start("change", 12, "south")
    north = fleet.role("app", "north")
    fleet.session.execute("SELECT wf_grant(%s, 'worker', 'north')", [north])
    session = fleet.router.connect(user=north)
    assert rows(session, "SELECT tenant, count(*) FROM wf_items GROUP BY 1") == [("north", 8)]
    assert {job for job in rows(session, "SELECT tenant FROM wf_claim('builders', 'w', 99)")} == {
        ("north",)
    }

    token = fleet.router.value("SELECT lease_token FROM wf_claim('builders', 'w')")
    assert sqlstate(session, "SELECT wf_complete(%s)", token) == "PT404"
    assert sqlstate(session, "SELECT wf_resume('change', 'r1', tenant => 'south')") == "PT404"
    session.execute("SET wfresume.tenant = 'south'")
    assert sqlstate(session, "SELECT wf_start('change', 'new')") == "PT403"
    assert rows(session, "SELECT * FROM wf_items") == []
    assert rows(session, "SELECT * FROM wf_history_of('change', 'r1')") == []


def test_the_tenant_setting_is_carried_for_one_call_only(fleet: Fleet) -> None:
    define(fleet.session, "change", TASK)
    fleet.start("change", 8, "north")
    fleet.start("change", 12, "o'south")
    pool = fleet.router.connect(user=fleet.role("app", "*"))
    for tenant, count in (("north", 8), ("o'south", 12)):
        with pool.transaction():
            pool.execute("SELECT set_config('wfresume.tenant', %s, true)", [tenant])
            for listing in ("wf_items", "wf_orphans('0 seconds')"):
                assert rows(pool, f"SELECT tenant FROM {listing}") == [(tenant,)] * count
            assert rows(pool, "SELECT tenant FROM wf_status('change', 'r1')") == [(tenant,)]
            named = "SELECT tenant FROM wf_status('change', 'r1', tenant => 'north')"
            assert rows(pool, named) == [("north",)]
        assert sqlstate(pool, "SELECT * FROM wf_items") == "PT403"
        assert sqlstate(pool, "SELECT wf_resume('change', 'r1')") == "PT403"


def test_an_approver_acts_as_itself_and_a_monitor_sees_no_payloads(fleet: Fleet) -> None:
    approver, other = fleet.role("approver"), fleet.role("approver")
    define(fleet.session, "change", {**GATE, "approvers": [approver]})
    fleet.start("change", 1)
    token = fleet.router.value("SELECT token FROM wf_resume('change', 'r1')")
    session = fleet.session
    session.execute(f"SET ROLE {other}")
    assert rows(session, "SELECT * FROM wf_inbox()") == []
    assert sqlstate(session, "SELECT wf_decide(%s, 'approved')", token) == "PT403"
    assert sqlstate(session, "SELECT wf_decide(%s, 'approved', %s)", token, approver) == "PT403"
    session.execute(f"SET ROLE {approver}")
    session.execute("SELECT wf_decide(token, 'approved') FROM wf_inbox()")

    session.execute(f"SET ROLE {fleet.role('monitor')}")
    decided = "SELECT actor, db_role, payload FROM wf_history WHERE event = 'decided'"
    assert rows(session, decided) == [(approver, approver, None)]
    assert rows(session, "SELECT input FROM wf_items_of('change', 'r1')") == [(None,)]


def test_a_shared_login_lends_none_of_its_rights(fleet: Fleet) -> None:
    define(fleet.session, "change", TASK)
    fleet.start("change", 1, "south")
    fleet.router.query("ALTER USER MAPPING FOR PUBLIC SERVER wfresume OPTIONS (user 'postgres')")
    app = fleet.role("app")
    session = fleet.router.connect(user=app)
    session.execute("SELECT wf_start('change', 'mine')")
    assert set(rows(session, "SELECT ref, db_role FROM wf_history")) == {("mine", app)}
    assert sqlstate(session, "SELECT wf_claim('builders', 'w')") == "PT403"
    assert sqlstate(session, "SELECT wf_grant(current_user, 'admin')") == "PT403"

    proxy = "SELECT * FROM wfresume_router.wf_tick(0, %s, %s, '', 1)"
    assert sqlstate(session, proxy, app, app) == "PT403"
    for name in ("postgres", "none", None):
        assert sqlstate(session, proxy, name, app) == "42501"
        assert sqlstate(session, proxy, app, name) == "42501"


def test_revoking_takes_effect_in_open_sessions(fleet: Fleet) -> None:
    role = fleet.role("monitor")
    session = fleet.router.connect(user=role)
    assert rows(session, "SELECT role, duty FROM wf_grants") == [(role, "monitor")]
    fleet.router.query(f"REVOKE USAGE ON FOREIGN SERVER wfresume FROM {role}")
    assert [sqlstate(session, "SELECT * FROM wf_matrix") for _ in range(3)] == ["42501"] * 3

    fleet.router.query(f"GRANT USAGE ON FOREIGN SERVER wfresume TO {role}")
    assert sqlstate(session, "SELECT * FROM wf_items") == "00000"
    assert fleet.router.value("SELECT wf_revoke(%s, 'monitor')", [role]) is True
    assert sqlstate(session, "SELECT * FROM wf_items") == "42501"
    assert fleet.on_each("SELECT count(*) FROM wf_grants") == [0, 0, 0, 0]


def test_a_role_logs_in_with_the_password_of_its_mapping(fleet: Fleet) -> None:
    role = fleet.role("monitor")
    for server in fleet.servers:
        server.database().query(f"ALTER ROLE {role} PASSWORD 'open sesame'")
        rules = server.data / "pg_hba.conf"
        rules.write_text(f"local all {role} scram-sha-256\n{rules.read_text()}")
        server.restart()
    assert sqlstate(fleet.router.connect(user=role), "SELECT * FROM wf_items") == "08001"
    fleet.router.query(
        f"CREATE USER MAPPING FOR {role} SERVER wfresume OPTIONS (password 'open sesame')"
    )
    assert sqlstate(fleet.router.connect(user=role), "SELECT * FROM wf_items") == "00000"
