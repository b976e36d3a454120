"""An approver is one person behind the router too, whichever login reaches the shard."""

import psycopg
import pytest

from fleet import GATE, Fleet, define, rows

pytest_plugins = ["fleet"]
pytestmark = pytest.mark.needs("plproxy")

APPROVE = "SELECT state FROM wf_decide(%s, 'approved')"
VOTERS = "SELECT actor FROM wf_history WHERE event IN ('voted', 'decided') ORDER BY seq"


def open_gate(fleet: Fleet) -> str:
    """The token of a gate that needs two votes."""
    define(fleet.session, "change", {**GATE, "quorum": 2})
    fleet.start("change", 1)
    return str(fleet.router.value("SELECT token FROM wf_resume('change', 'r1')"))


def log_in_as(fleet: Fleet, login: str) -> None:
    fleet.router.query(f"ALTER USER MAPPING FOR PUBLIC SERVER wfresume OPTIONS (user '{login}')")


@pytest.mark.parametrize("login, sqlstate", [(None, "PT403"), ("postgres", "PT409")])
def test_a_group_role_gives_no_second_vote(fleet: Fleet, login: str | None, sqlstate: str) -> None:
    token = open_gate(fleet)
    managers, bob = fleet.role("approver"), fleet.role()
    fleet.on_servers(f"GRANT {managers} TO {bob}")
    if login:
        log_in_as(fleet, login)
    session = fleet.router.connect(user=bob)
    session.execute(APPROVE, [token])
    session.execute(f"SET ROLE {managers}")
    with pytest.raises(psycopg.Error) as caught:
        session.execute(APPROVE, [token])
    assert caught.value.sqlstate == sqlstate
    assert fleet.router.query(VOTERS) == [(bob,)]


def test_a_shared_login_is_never_the_approver(fleet: Fleet) -> None:
    token = open_gate(fleet)
    bob, carol, shared = fleet.role("approver"), fleet.role("approver"), fleet.role("monitor", "-")
    fleet.on_servers(f"GRANT {bob}, {carol} TO {shared}")
    fleet.router.query("CREATE USER MAPPING FOR postgres SERVER wfresume")
    log_in_as(fleet, shared)
    with pytest.raises(psycopg.Error, match="NOINHERIT"):
        fleet.router.connect(user=bob).execute(APPROVE, [token])

    fleet.on_servers(
        f"REVOKE {bob}, {carol} FROM {shared}; ALTER ROLE {shared} NOINHERIT;"
        f" GRANT {bob}, {carol} TO {shared}"
    )
    for person, state in ((bob, "waiting"), (carol, "decided")):
        assert rows(fleet.router.connect(user=person), APPROVE, token) == [(state,)]
    assert fleet.router.query(VOTERS) == [(bob,), (carol,)]


def test_a_shard_does_not_take_an_approvers_word_for_the_login(fleet: Fleet) -> None:
    token = open_gate(fleet)
    managers, bob = fleet.role("approver"), fleet.role()
    fleet.on_servers(f"GRANT {managers} TO {bob}")
    session = fleet.shards[fleet.router.value("SELECT wf_shard_of('r1')")].connect(user=bob)
    session.execute(f"SET wfresume_router.login = {managers}")
    with pytest.raises(psycopg.Error, match="acts only as itself"):
        session.execute(APPROVE, [token])
