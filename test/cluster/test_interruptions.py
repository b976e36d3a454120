"""A purchase is killed at every boundary; a new worker finishes it, and the ERP has one order.

Table locks hold the unmodified workers of docs/workers at each boundary.
"""

from contextlib import ExitStack
from typing import Iterator

import pytest

from harness import Cluster, Clusters, Database
from purchases import PROGRAMS, Purchases, blocked_statement, drop_blocked, locked

ITEMS = "wfresume.items"


@pytest.fixture(scope="module")
def cluster(module_clusters: Clusters) -> Cluster:
    return module_clusters()


@pytest.fixture(params=PROGRAMS)
def shop(request: pytest.FixtureRequest, cluster: Cluster, db: Database) -> Iterator[Purchases]:
    """The ERP is on another server, which stays up."""
    shop = Purchases(cluster.create_database(), db, request.param)
    # A crash then replays the purchase alone, and not the making of its database.
    shop.db.query("CHECKPOINT")
    shop.approve()
    yield shop
    shop.db.drop()


def kill_worker(shop: Purchases, call: str, answered: bool, crash: bool) -> None:
    """Kill a worker in its call to the ERP, or once it is answered and before that is recorded."""
    with ExitStack() as erp_lock, ExitStack() as items_lock:
        erp_lock.enter_context(locked(shop.erp, "orders"))
        with shop.worker():
            assert blocked_statement(shop.erp).startswith(call)
            assert shop.resume().situation == "requested"
            if answered:
                items_lock.enter_context(locked(shop.db, ITEMS))
                erp_lock.close()
                assert blocked_statement(shop.db).startswith(
                    ("SELECT wf_complete", "SELECT wf_fail")
                )
            if crash:
                shop.db.cluster.restart("immediate")
        if not (answered and crash):
            drop_blocked(shop.db if answered else shop.erp)


def await_recovery(shop: Purchases, orders: int) -> None:
    assert shop.erp.value("SELECT count(*) FROM orders") == orders
    assert shop.resume().situation == "requested"
    assert shop.db.query("SELECT * FROM wf_claim('purchase', 'too early')") == []
    shop.let_leases_lapse()
    told = shop.resume()
    assert (told.situation, told.action, told.owner) == ("uncertain", "reconcile", "worker")
    assert shop.db.value("SELECT effect_key FROM wf_effects") in told.message
    assert "wf_claim" in told.next_call


def finish(shop: Purchases) -> None:
    sent = shop.drain()
    shop.assert_one_order_each()
    order = shop.resume().last_effect["external_id"]
    assert sent.count(f"PO-1 is order {order}\n") == 1


crashes = pytest.mark.parametrize("crash", [False, True], ids=["worker", "server"])
both_sides = pytest.mark.parametrize("answered", [False, True], ids=["before", "after"])


def test_the_server_stops_between_decision_and_advance(shop: Purchases) -> None:
    shop.db.cluster.restart("immediate")
    assert shop.resume().situation == "decided"
    finish(shop)


@crashes
@both_sides
def test_killed_around_the_call(shop: Purchases, answered: bool, crash: bool) -> None:
    kill_worker(shop, "INSERT", answered, crash)
    await_recovery(shop, orders=int(answered))
    finish(shop)


@pytest.mark.parametrize(
    "ordered, answered, crash",
    [(True, False, False), (False, False, True), (False, True, False), (True, True, True)],
)
def test_killed_again_during_the_lookup(
    shop: Purchases, ordered: bool, answered: bool, crash: bool
) -> None:
    kill_worker(shop, "INSERT", ordered, crash=False)
    shop.let_leases_lapse()
    kill_worker(shop, "SELECT", answered, crash)
    await_recovery(shop, orders=int(ordered))
    finish(shop)


@crashes
def test_killed_after_the_confirmation(shop: Purchases, crash: bool) -> None:
    claim = "SELECT lease_token, effect_key FROM wf_claim('purchase', 'doomed')"
    [(token, key)] = shop.db.query(claim)
    shop.erp.query("INSERT INTO orders (reference, amount) VALUES (%s, 500)", [key])
    shop.db.query("""SELECT wf_complete(%s, '{"order": "1"}', external_id => '1')""", [token])
    shop.db.query(claim)
    if crash:
        shop.db.cluster.restart("immediate")
    shop.let_leases_lapse()
    told = shop.resume()
    assert (told.stage, told.action, told.last_effect["effect_key"]) == ("notify", "delegate", key)
    finish(shop)
