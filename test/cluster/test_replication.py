"""A hot standby and its promotion; logical replication and its cutover."""

from estate import (
    carry_on,
    contents,
    create_roles,
    documented,
    held,
    populate,
    restore_of,
    sqlstate_of,
)
from harness import Clusters, Database, wait_until

READS = [
    "SELECT * FROM wf_inbox('bob', '{board}', tenant => 'north')",
    "SELECT * FROM wf_resume('tour', 'waiting')",
    held("wf_peek(token)", "waiting"),
    "SELECT * FROM wf_orphans('1 minute')",
]
WRITES = [
    "SELECT wf_start('tour', 'new')",
    "SELECT wf_resume('tour', 'abandoned')",
    "SELECT wf_advance('tour', 'decided')",
    "SELECT wf_claim('tour', 'ann')",
    "SELECT wf_signal('tour', 'sleeping', 'paid')",
    "SELECT wf_cancel('tour', 'ready', 'note')",
    "SELECT wf_take_notices()",
    "SELECT wf_define('tour', definition) FROM t.tour",
    "SELECT wf_grant('shop', 'worker')",
    held("wf_decide(token, 'approved', 'carol')", "waiting"),
    held("wf_complete(lease)", "running"),
]
SECOND_VERSION = """SELECT wf_define('line', '{"stages": [{"name": "pack", "type": "task"}]}')"""


def test_a_standby_reads_refuses_writes_and_takes_over(clusters: Clusters) -> None:
    primary = clusters()
    standby = primary.standby()
    db = populate(primary)
    standby.catch_up(primary)
    replica = standby.database(db.name)

    assert contents(replica) == contents(db)
    assert replica.query("SELECT * FROM wf_check()") == []
    for statement in READS:
        assert replica.query(statement) == db.query(statement) != []
    session = replica.connect()
    refusals = {statement: sqlstate_of(session, statement) for statement in WRITES}
    assert refusals == dict.fromkeys(WRITES, "25006")

    primary.stop("immediate")
    standby.promote()
    session.execute("SELECT wf_start('tour', 'new')")
    carry_on(replica)


def test_a_session_on_a_standby_follows_versions_and_duties(clusters: Clusters) -> None:
    primary = clusters()
    db = populate(primary)
    db.query("SELECT wf_grant('shop', 'monitor', 'south')")
    standby = primary.standby()
    session = standby.database(db.name).connect()
    session.execute("SET ROLE shop; SET wfresume.tenant = 'north'")
    session.execute("SELECT wf_resume('delivery', 'd1'), wf_status('line', 'new')")

    db.query(f"{SECOND_VERSION}; SELECT wf_start('line', 'new', tenant => 'north')")
    standby.catch_up(primary)
    assert session.execute("SELECT stage FROM wf_status('line', 'new')").fetchall() == [("pack",)]
    db.query("SELECT wf_revoke('shop', 'app', 'north')")
    standby.catch_up(primary)
    assert sqlstate_of(session, "SELECT wf_resume('delivery', 'd1')") in {"PT403", "PT404"}


def subscribe(old: Database, new: Database) -> None:
    old.query(documented("CREATE PUBLICATION"))
    new.query(documented("CREATE SUBSCRIPTION").replace("host=old dbname=shop", old.dsn))
    wait_until(lambda: new.value(documented("pg_subscription_rel")))


def test_logical_replication_and_the_documented_cutover(clusters: Clusters) -> None:
    old = populate(clusters({"wal_level": "logical"}))
    target = clusters({"max_sync_workers_per_subscription": 3, "wal_retrieve_retry_interval": 50})
    create_roles(target, spacers=3)
    new = restore_of(old, "--schema-only", on=target)
    subscribe(old, new)

    # A whole lifecycle, a purge, a version and a duty reach the subscriber as changes.
    for statement in [
        "SELECT wf_start('delivery', 'd2', '{\"lines\": [{}, {}]}', tenant => 'south')",
        "SELECT wf_complete(lease_token) FROM wf_claim('line', 'ann', 2, tenant => 'south')",
        "SELECT wf_amend('tour', 'paused', record_version => 'b')",
        "SELECT wf_pause('purchase', 'half-approved', 'audit', tenant => 'north')",
        "SELECT wf_unpause('purchase', 'half-approved', 'audited', tenant => 'north')",
        "SELECT wf_take_notices()",
        "CREATE ROLE spacer0; SELECT wf_grant('spacer0', 'monitor')",
        SECOND_VERSION,
    ]:
        old.query(statement)
    assert old.value("SELECT wf_purge('0 seconds')") > 3

    wait_until(lambda: old.value(documented("confirmed_flush_lsn")))
    new.query(documented("DROP SUBSCRIPTION"))
    new.query(old.value(documented("setval")))
    new.query(documented("FROM wf_grants"))

    assert contents(new) == contents(old)
    assert sqlstate_of(new.connect(), "SET ROLE spacer0; TABLE wf_items") is None
    assert new.value("SELECT stage FROM wf_start('line', 'new', tenant => 'south')") == "pack"
    new.query("SELECT wf_cancel('line', 'new', 'only a trial', tenant => 'south')")
    carry_on(new)
