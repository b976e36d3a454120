"""Grants and watches across sessions, dropped roles, and dump and restore."""

from pathlib import Path

import psycopg
import pytest

from harness import Clusters, Database

SHOP = """
    CREATE ROLE shop LOGIN;
    CREATE TABLE bills (gone int, org text, id int, amount int) PARTITION BY LIST (org);
    CREATE TABLE other_bills PARTITION OF bills DEFAULT;
    SELECT wf_define('bill', '{"stages": [
        {"name": "boss", "type": "gate", "timeout": "1 day"}, {"name": "pay", "type": "effect"}]}');
    SELECT wf_watch('bill', 'bills', 'id', '{amount}', 'org'), wf_grant('shop', 'app', 'acme');
    INSERT INTO bills VALUES (0, 'acme', 1, 500), (0, 'globex', 1, 700);
    SELECT wf_start('bill', '1', '{}', 'alice', tenant => org) FROM bills;
"""


@pytest.fixture
def shop(clusters: Clusters) -> Database:
    database = clusters().create_database()
    database.query(SHOP)
    return database


def visible_tenants(session: psycopg.Connection[tuple[str]]) -> list[str] | str:
    try:
        return [tenant for (tenant,) in session.execute("SELECT tenant FROM wf_items ORDER BY 1")]
    except psycopg.Error as error:
        assert error.sqlstate in ("PT403", "42501")
        return "refused"


def test_an_open_session_follows_grants_and_memberships(shop: Database) -> None:
    session = shop.connect(user="shop")
    shop.query("CREATE ROLE auditors; SELECT wf_grant('auditors', 'monitor', '*')")
    for change, expected in [
        ("SELECT", ["acme"]),
        ("BEGIN; SELECT wf_revoke('shop', 'app', 'acme'); ROLLBACK", ["acme"]),
        ("SELECT wf_grant('shop', 'app', 'globex'), wf_revoke('shop', 'app', 'acme')", ["globex"]),
        ("SELECT wf_revoke('shop', 'app', 'globex'), wf_grant('shop', 'worker')", "refused"),
        ("SELECT wf_revoke('shop', 'worker'); GRANT auditors TO shop", ["acme", "globex"]),
        ("SELECT wf_grant('shop', 'worker'); REVOKE auditors FROM shop", "refused"),
        ("ALTER ROLE shop SUPERUSER", ["acme", "globex"]),
        ("ALTER ROLE shop NOSUPERUSER", "refused"),
    ]:
        shop.query(change)
        assert visible_tenants(session) == expected, change


def test_a_pooled_connection_forgets_the_tenant(shop: Database) -> None:
    shop.query("SELECT wf_revoke('shop', 'app', 'acme'), wf_grant('shop', 'app', '*')")
    session = shop.connect(user="shop", prepare_threshold=0)
    for tenant in ["acme", "globex"] * 4:
        with session.transaction():
            session.execute("SELECT set_config('wfresume.tenant', %s, true)", [tenant])
            assert visible_tenants(session) == [tenant]
        assert visible_tenants(session) == "refused"


def test_a_duty_follows_the_role_and_not_its_name(shop: Database) -> None:
    shop.query("ALTER ROLE shop RENAME TO store; CREATE ROLE shop LOGIN")
    assert visible_tenants(shop.connect(user="store")) == ["acme"]
    assert visible_tenants(shop.connect(user="shop")) == "refused"


def test_a_role_made_again_gains_nothing_even_after_a_restore(shop: Database) -> None:
    shop.query("DROP OWNED BY shop; DROP ROLE shop; CREATE ROLE shop LOGIN")
    shop.query("SELECT wf_grant('shop', 'worker', 'acme')")
    restored = shop.cluster.create_database(extension=False)
    restored.run("psql", "-Xq", "-v", "ON_ERROR_STOP=1", input=shop.run("pg_dump").stdout)
    for database in (shop, restored):
        assert visible_tenants(database.connect(user="shop")) == "refused"
        assert database.query("TABLE wf_grants") == [("shop", "worker", "acme")]


@pytest.mark.parametrize("options", [[], ["-j4"]], ids=["serial", "parallel"])
def test_grants_and_watches_survive_a_restore_elsewhere(
    shop: Database, clusters: Clusters, tmp_path: Path, options: list[str]
) -> None:
    shop.query("ALTER TABLE bills DROP gone; ALTER TABLE bills RENAME amount TO total")
    shop.run("pg_dump", "-Fc", "-f", tmp_path / "dump")
    restored = clusters().create_database(extension=False)
    # The first role of this cluster gets the OID that shop had.
    restored.query("CREATE ROLE stranger LOGIN; CREATE ROLE shop LOGIN")
    restored.run("pg_restore", "--exit-on-error", *options, "-d", restored.name, tmp_path / "dump")

    for view in ("wf_grants", "wf_watches", "wf_history ORDER BY tenant, seq"):
        assert restored.query(f"TABLE {view}") == shop.query(f"TABLE {view}")
    assert visible_tenants(restored.connect(user="shop")) == ["acme"]
    assert visible_tenants(restored.connect(user="stranger")) == "refused"
    restored.query("UPDATE bills SET total = 50000 WHERE org = 'acme'")
    assert restored.query("SELECT outcome, input FROM wf_items ORDER BY tenant") == [
        ("amended", {"amount": 50000}),
        (None, {"amount": 700}),
    ]
    restored.query("SELECT wf_unwatch('bill')")
    assert restored.query("TABLE wf_watches") == []


def test_a_data_only_restore_amends_nothing(shop: Database) -> None:
    restored = shop.cluster.create_database(extension=False)
    for part in ("--schema-only", "--data-only"):
        restored.run("psql", "-Xq", "-v", "ON_ERROR_STOP=1", input=shop.run("pg_dump", part).stdout)
    history = "TABLE wf_history ORDER BY tenant, seq"
    assert restored.query(history) == shop.query(history)


def test_a_group_role_gives_its_member_no_second_vote(shop: Database) -> None:
    shop.query(
        """
        CREATE ROLE managers; CREATE ROLE bob LOGIN IN ROLE managers;
        SELECT wf_grant('managers', 'approver'), wf_define('pair', '{"stages": [
            {"name": "gate", "type": "gate", "timeout": "1 day", "quorum": 2}]}');
        SELECT wf_start('pair', 'r', actor => 'alice')
        """
    )
    token = shop.value("SELECT token FROM wf_resume('pair', 'r')")
    bob = shop.connect(user="bob")
    bob.execute("SELECT wf_decide(%s, 'approved')", [token])
    bob.execute("SET ROLE managers")
    with pytest.raises(psycopg.Error) as refusal:
        bob.execute("SELECT wf_decide(%s, 'approved')", [token])
    assert refusal.value.sqlstate in ("PT403", "PT409")
