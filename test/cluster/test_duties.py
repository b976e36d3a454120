"""Every duty against every function and view, and against another tenant."""

from typing import Any, Iterator

import psycopg
import pytest

from duty_rules import DEFINITIONS, DUTIES, RULES, make_items, statement
from harness import Cluster, Clusters, Connection

REFUSED = ("PT403", "42501")
DEFAULT_PRIVILEGES = "".join(
    f"ALTER DEFAULT PRIVILEGES GRANT ALL ON {kind} TO PUBLIC, nobody;"
    for kind in ("TABLES", "SEQUENCES", "FUNCTIONS", "SCHEMAS", "TYPES")
)
STRAY_GRANTS = """
    GRANT ALL ON ALL TABLES IN SCHEMA public TO PUBLIC;
    GRANT ALL ON ALL ROUTINES IN SCHEMA public, wfresume TO PUBLIC;
"""
INSTALLATIONS = {
    "plain": "CREATE EXTENSION wfresume;",
    "default privileges": f"{DEFAULT_PRIVILEGES} CREATE EXTENSION wfresume;",
    "stray grants": f"CREATE EXTENSION wfresume; {STRAY_GRANTS}",
}
PUBLIC_OBJECTS = """
    SELECT (pg_identify_object_as_address(classid, objid, 0)).object_names[2]
    FROM pg_depend, pg_identify_object(classid, objid, 0) AS o
    WHERE refobjid = (SELECT oid FROM pg_extension WHERE extname = 'wfresume') AND deptype = 'e'
        AND o.schema = 'public' AND o.type <> 'type'
"""
TAKES_TENANT = r"""
    SELECT proname FROM pg_proc WHERE proname LIKE 'wf\_%' AND proname !~ 'grant|revoke'
        AND 'tenant' = ANY (proargnames[:pronargs])
"""
STORED = " UNION ALL ".join(
    f"SELECT array_agg(stored::text) FROM wfresume.{table} AS stored"
    for table in ("items", "runs", "history", "notices", "signals")
)


@pytest.fixture(scope="module")
def cluster(module_clusters: Clusters) -> Cluster:
    cluster = module_clusters()
    for role in [*DUTIES, "nobody"]:
        cluster.database().query(f"CREATE ROLE {role}")
    return cluster


@pytest.fixture(params=INSTALLATIONS)
def session(cluster: Cluster, request: pytest.FixtureRequest) -> Iterator[Connection]:
    database = cluster.create_database(extension=False)
    database.query(INSTALLATIONS[request.param] + DEFINITIONS)
    yield database.connect()
    database.drop()


def grant_each_duty(session: Connection, tenant: str) -> None:
    """Give each role the duty that it is named after."""
    session.execute("SELECT wf_grant(d, d, %s) FROM unnest(%s::text[]) AS d", [tenant, DUTIES])


def answer(session: Connection, role: str, command: str, parameters: dict[str, str]) -> Any:
    """Return the rows of a command that is rolled back, or its error as (SQLSTATE, texts...)."""
    try:
        with session.transaction(force_rollback=True):
            session.execute(f"SET LOCAL ROLE {role}")
            return session.execute(command, parameters).fetchall()
    except psycopg.Error as error:
        said = error.diag
        return (said.sqlstate, said.message_primary, said.message_detail, said.message_hint)


def maintain(session: Connection, role: str) -> Any:
    """The same for wf_maintain, which commits."""
    session.execute(f"SET ROLE {role}")
    try:
        session.execute(statement("wf_maintain"))
        return []
    except psycopg.Error as error:
        return (error.sqlstate,)
    finally:
        session.execute("RESET ROLE")


def verdict(name: str, result: Any) -> Any:
    lacks_pg_cron = name == "wf_schedule" and result[:1] == ("PT409",)
    if isinstance(result, list) or lacks_pg_cron:
        return "allowed"
    return "refused" if result[0] in REFUSED else result


def test_every_function_and_view_has_a_rule(session: Connection) -> None:
    assert sorted(name for (name,) in session.execute(PUBLIC_OBJECTS)) == sorted(RULES)


@pytest.mark.parametrize("tenant", ["", "acme"])
def test_each_duty_may_use_exactly_its_objects(session: Connection, tenant: str) -> None:
    grant_each_duty(session, tenant)
    parameters = make_items(session, tenant)
    roles = [*DUTIES, "nobody"]
    expected = {
        (name, role): "allowed"
        if role in rule.duties.split() or (role == "admin" and not (rule.shared and tenant))
        else "refused"
        for name, rule in RULES.items()
        for role in roles
    }
    results = {
        (name, role): answer(session, role, statement(name), parameters)
        for name, role in expected
        if name != "wf_maintain"
    }
    results |= {("wf_maintain", role): maintain(session, role) for role in roles}
    assert {key: verdict(key[0], result) for key, result in results.items()} == expected

    for (name, role), result in results.items():
        if role == "monitor":
            assert "secret" not in str(result), f"{name} shows a monitor a payload"
        if RULES[name].arguments is None or role in ("monitor", "worker"):
            assert parameters["token"] not in str(result), f"{name} shows {role} a gate token"
        assert parameters["lease"] not in str(result), f"{name} shows {role} a lease token"
    assert "secret" in str(results["wf_items", "operator"])


def test_another_tenant_looks_like_none_at_all(session: Connection) -> None:
    """Whatever a role of acme asks, the answer is the same whether or not globex has items."""
    grant_each_duty(session, "acme")
    commands = [statement(name) for name in RULES if name != "wf_maintain"]
    commands += [statement(n, ", tenant => 'globex'") for (n,) in session.execute(TAKES_TENANT)]
    commands += ["SELECT * FROM wf_claim('flow', 'w', 1, NULL, 'flow', 'leased', true)"]
    commands += ["SELECT * FROM wf_diagram('flow', 'gate')"]
    # Only the answer of wf_health about bloat is about the whole database.
    commands.remove(statement("wf_health"))
    commands += ["SELECT * FROM wf_health() AS h WHERE h::text !~ 'bloat'"]

    def answers(parameters: dict[str, str]) -> dict[tuple[str, str, str], Any]:
        found = {}
        for setting in ("", "globex"):
            session.execute("SELECT set_config('wfresume.tenant', %s, false)", [setting])
            for role in DUTIES:
                for command in commands:
                    found[role, setting, command] = answer(session, role, command, parameters)
        return found

    with session.transaction(force_rollback=True):
        parameters = make_items(session, "globex")
        session.execute("SELECT wf_grant('nobody', 'app', 'globex')")
        with_items = answers(parameters)
    assert with_items == answers(parameters)
    errors = {result[0] for result in with_items.values() if isinstance(result, tuple)}
    assert errors <= {"PT403", "PT404", "42501"}
    assert with_items["app", "", statement("wf_decide")][0] == "PT404"
    assert with_items["admin", "", statement("wf_grant")][0] in REFUSED


def test_the_jobs_of_one_tenant_leave_another_alone(session: Connection) -> None:
    grant_each_duty(session, "acme")
    make_items(session, "globex")
    before = session.execute(STORED).fetchall()
    session.execute("SET ROLE admin")
    for name in ("maintain", "tick", "expire", "alert_orphans", "purge", "take_notices", "claim"):
        session.execute(statement(f"wf_{name}"))
    session.execute("RESET ROLE")
    assert session.execute(STORED).fetchall() == before
    session.execute(statement("wf_maintain"))
    assert session.execute(STORED).fetchall() != before


def test_a_condition_on_a_view_sees_no_other_tenant(session: Connection) -> None:
    grant_each_duty(session, "acme")
    make_items(session, "globex")
    for view in ("wf_items", "wf_history", "wf_effects"):
        # The cast fails on any ref that it is given, and the error would quote it.
        assert answer(session, "app", f"SELECT 1 FROM {view} WHERE ref::int = 1", {}) == []


def test_no_duty_opens_the_tables(session: Connection) -> None:
    grant_each_duty(session, "*")
    relations = session.execute(
        "SELECT oid::regclass::text FROM pg_class "
        "WHERE relnamespace = 'wfresume'::regnamespace AND relkind IN ('r', 'v', 'S')"
    ).fetchall()
    assert len(relations) > 10
    for (relation,) in relations:
        for role in [*DUTIES, "nobody"]:
            assert answer(session, role, f"TABLE {relation}", {})[0] == "42501"
