"""The workers of docs/workers, directly and through PgBouncer in transaction mode."""

import json
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Iterator

import pytest

from harness import Database, server_directory, wait_until
from purchases import PROGRAMS, WORKERS, Purchases, blocked_statement, drop_blocked, locked, url

# Round robin gives consecutive transactions of one client different sessions.
POOLER = """
[databases]
{name} = host={host} user={role}
[pgbouncer]
unix_socket_dir = {sockets}
listen_port = 5432
auth_type = any
pool_mode = transaction
default_pool_size = 3
min_pool_size = 3
server_round_robin = 1
"""


@pytest.fixture(params=PROGRAMS)
def language(request: pytest.FixtureRequest) -> str:
    return str(request.param)


@contextmanager
def pooled(shop: Purchases) -> Iterator[None]:
    server, name, sockets = shop.db.cluster, shop.db.name, server_directory()
    config = sockets / "pgbouncer.ini"
    config.write_text(POOLER.format(name=name, host=server.host, role=shop.role, sockets=sockets))
    shop.env["DATABASE_URL"] = url(shop.db, shop.role, sockets)
    with server.spawn("pgbouncer", config) as pooler:
        try:
            wait_until(lambda: any(sockets.glob(".s.PGSQL.*")))
            yield
        finally:
            pooler.kill()


@pytest.fixture(params=["direct", "pgbouncer"])
def shop(request: pytest.FixtureRequest, db: Database, language: str) -> Iterator[Purchases]:
    erp = db.cluster.create_database(extension=False)
    shop = Purchases(db, erp, language)
    with pooled(shop) if request.param == "pgbouncer" else nullcontext():
        yield shop
    erp.drop()


def set_order_keys(shop: Purchases, **keys: str) -> None:
    definition = json.loads((WORKERS / "purchase.sql").read_text().split("'")[3])
    definition["stages"][1].update(keys)
    shop.db.query("SELECT wf_define('purchase', %s)", [json.dumps(definition)])


def test_three_workers_share_a_queue_and_send_each_notice_once(shop: Purchases) -> None:
    refs = [f"PO-{n}" for n in range(20)]
    for ref in refs:
        shop.approve(ref)
    with ExitStack() as stack:
        workers = [stack.enter_context(shop.worker("--once")) for _ in range(3)]
        sent = "".join(worker.communicate(timeout=60)[0] for worker in workers).splitlines()
        assert [worker.returncode for worker in workers] == [0, 0, 0]
    shop.assert_one_order_each(len(refs))
    assert sorted(line.split()[0] for line in sent if " is order " in line) == sorted(refs)
    notices = [f"to group:buyers: gate_opened for {ref} at approve" for ref in refs]
    assert sorted(line for line in sent if line.startswith("to ")) == sorted(notices)


def test_heartbeats_extend_the_lease_of_a_slow_call(shop: Purchases) -> None:
    set_order_keys(shop, lease="900 milliseconds")
    shop.approve()
    lease = "SELECT deadline FROM wf_status('purchase', 'PO-1')"
    with ExitStack() as stack:
        with locked(shop.erp, "orders"):
            worker = stack.enter_context(shop.worker("--once"))
            blocked_statement(shop.erp)
            for _ in range(2):
                before = shop.db.value(lease)
                wait_until(lambda: shop.db.value(lease) > before)
        assert worker.wait(60) == 0
    shop.assert_one_order_each()
    assert shop.db.value("SELECT attempts FROM wf_effects") == 1


def test_only_a_certain_failure_is_reported_as_not_applied(shop: Purchases) -> None:
    set_order_keys(shop, backoff="1 hour")
    shop.approve()
    state = "SELECT state FROM wf_effects"
    reachable = shop.env["ERP_URL"]
    unreachable = reachable.replace(shop.erp.name, "no_such_database")
    hurry = "SELECT wf_retry('purchase', 'PO-1', 'now')"

    shop.env["ERP_URL"] = unreachable
    shop.drain()
    assert shop.db.value(state) == "not_applied"

    shop.env["ERP_URL"] = reachable
    shop.db.query(hurry)
    with locked(shop.erp, "orders"), shop.worker("--once") as worker:
        blocked_statement(shop.erp)
        drop_blocked(shop.erp)
        assert "to operators: uncertain for PO-1 at order" in worker.communicate(timeout=60)[0]
    assert shop.db.value(state) == "uncertain"


@pytest.mark.parametrize("ordered", [False, True], ids=["absent", "found"])
def test_a_lookup_settles_a_lost_call(shop: Purchases, ordered: bool) -> None:
    shop.approve()
    key = shop.db.value("SELECT effect_key FROM wf_claim('purchase', 'lost', lease => '1 ms')")
    if ordered:
        shop.erp.query("INSERT INTO orders (reference, amount) VALUES (%s, 500)", [key])
    wait_until(lambda: shop.resume().situation == "uncertain")
    shop.drain()
    shop.assert_one_order_each()


def test_a_lookup_that_cannot_reach_the_erp_settles_nothing(shop: Purchases) -> None:
    shop.approve()
    shop.db.query("SELECT wf_claim('purchase', 'lost', lease => '1 ms')")
    wait_until(lambda: shop.resume().situation == "uncertain")
    shop.erp.drop()
    shop.drain()
    assert shop.db.query("SELECT state, attempts FROM wf_effects") == [("uncertain", 2)]
