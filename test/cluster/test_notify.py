"""NOTIFY for new work and notices, and the outbox with several takers."""

from typing import Callable

import pytest

from harness import Connection, Database

Heard = Callable[[], list[str]]


@pytest.fixture
def heard(db: Database, conn: Connection) -> Heard:
    """Gives the payloads that a listener has received since it was last asked."""
    conn.execute(
        """
        SELECT wf_define('w', '{"notices": ["ended"], "stages": [
            {"name": "build", "type": "task", "queue": "builders"},
            {"name": "ask", "type": "gate", "timeout": "1 day"},
            {"name": "ship", "type": "task", "queue": "shippers"}]}')
    """
    )
    payloads: list[str] = []
    listener = db.connect()
    listener.add_notify_handler(lambda notify: payloads.append(notify.payload))
    listener.execute("LISTEN wfresume")

    def drain() -> list[str]:
        # Notifications arrive in commit order, so this one comes after all earlier ones.
        listener.execute("NOTIFY wfresume, 'end'")
        while "end" not in payloads:
            listener.execute("SELECT")
        received = payloads[:-1]
        payloads.clear()
        return received

    return drain


def test_by_default_nothing_is_sent_and_a_transaction_can_be_prepared(
    db: Database, conn: Connection, heard: Heard
) -> None:
    conn.execute("BEGIN; SELECT wf_start('w', '1'), wf_cancel('w', '1', 'note')")
    conn.execute(f"PREPARE TRANSACTION '{db.name}'")
    conn.execute(f"COMMIT PREPARED '{db.name}'")
    assert heard() == []


def test_new_work_and_notices_are_announced_at_commit(conn: Connection, heard: Heard) -> None:
    conn.execute("SET wfresume.notify = on")
    conn.execute("BEGIN; SELECT wf_start('w', 'undone'); ROLLBACK")
    assert heard() == []
    conn.execute("SELECT wf_start('w', n::text) FROM generate_series(1, 50) AS n")
    assert heard() == ["work:builders"]
    conn.execute("SELECT wf_complete(lease_token) FROM wf_claim('builders', 'ann')")
    assert heard() == []
    conn.execute("SELECT wf_decide(token, 'approved', 'alice') FROM wf_resume('w', '1')")
    assert heard() == ["work:shippers"]
    conn.execute("SELECT wf_cancel('w', '2', 'withdrawn'), wf_pause('w', '3', 'audit')")
    assert heard() == ["notice"]
    conn.execute("SELECT wf_unpause('w', '3', 'audit over')")
    assert heard() == ["work:builders"]


@pytest.mark.usefixtures("heard")
def test_two_senders_share_the_outbox_and_a_dead_one_loses_nothing(db: Database) -> None:
    db.query(
        """
        SELECT wf_cancel('w', ref, 'note') FROM generate_series(1, 4) AS n, wf_start('w', n::text)
    """
    )
    take = "SELECT ref FROM wf_take_notices(2)"
    doomed = db.connect(autocommit=False)
    assert doomed.execute(take).fetchall() == [("1",), ("2",)]
    assert db.query(take) == [("3",), ("4",)]
    db.query("SELECT pg_terminate_backend(%s, 60000)", [doomed.info.backend_pid])
    assert db.query(take) == [("1",), ("2",)]
