"""What the engine remembers for speed may be out of date, and must then change no result."""

from typing import Iterator

import pytest

from harness import Connection, Database, wait_until
from integrity import damage

DEFINE = """SELECT wf_define('w', '{"stages": [{"name": "work", "type": "task"}]}')"""
START = """
    SELECT count(wf_start('w', n::text, jsonb_build_object('n', n)))
    FROM generate_series(%s::int, %s::int) AS n
"""
FINISH = "SELECT count(wf_complete(lease_token)) FROM wf_claim('w', 'ann', %s)"
CLAIM = "SELECT ref FROM wf_claim('w', 'ann', %s)"
FINISHED, WAITING = 2000, 10
WAITING_REFS = [str(FINISHED + n) for n in range(1, WAITING + 1)]


def claim(conn: Connection, count: int) -> list[str]:
    return [ref for (ref,) in conn.execute(CLAIM, [count])]


def pages_read_by_a_claim(conn: Connection) -> int:
    with conn.transaction(force_rollback=True):
        [([explained],)] = conn.execute(f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {CLAIM % 1}")
    return int(explained["Plan"]["Shared Hit Blocks"] + explained["Plan"]["Shared Read Blocks"])


@pytest.fixture
def worker(db: Database) -> Iterator[Connection]:
    """A session that has just learnt to skip its queue's head, where "late" then appears."""
    db.query(DEFINE)
    with db.connect(autocommit=False) as slow, db.connect() as report, db.connect() as conn:
        slow.execute("SELECT wf_start('w', 'late')")
        # Its snapshot keeps the dead entries, and vacuum, from going away.
        report.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT")
        db.query(START, [1, FINISHED + WAITING])
        db.query(FINISH, [FINISHED])
        long_walk = pages_read_by_a_claim(conn)
        wait_until(lambda: pages_read_by_a_claim(conn) < long_walk / 4)
        slow.commit()
        yield conn


def test_a_claim_that_comes_back_short_has_missed_nothing(worker: Connection) -> None:
    refs = claim(worker, 100)
    assert sorted(refs) == [*WAITING_REFS, "late"]
    assert [ref for ref in refs if ref != "late"] == WAITING_REFS


def test_claims_that_were_rolled_back_are_found_again(worker: Connection) -> None:
    with worker.transaction(force_rollback=True):
        for _ in range(WAITING // 2):
            claim(worker, 1)
    refs = [ref for _ in range(WAITING + 1) for ref in claim(worker, 1)]
    assert sorted(refs) == [*WAITING_REFS, "late"]


def test_older_work_is_passed_over_for_a_second_at_most(worker: Connection) -> None:
    worker.execute("SET wfresume.clock_offset = '1 second'")
    assert claim(worker, 3) == ["late", *WAITING_REFS[:2]]


def test_rows_that_a_rebuild_has_moved_are_not_taken_for_one_another(
    db: Database,
) -> None:
    """The first live items' old places now hold the last ones, whose own are past the end."""
    conn = db.connect()
    conn.execute(DEFINE)
    conn.execute(START, [1, 600])
    conn.execute(FINISH, [200])
    conn.execute("SELECT wf_purge('0 seconds')")
    conn.execute(
        "SELECT count(wf_cancel('w', n::text, 'note')) FROM generate_series(201, 210) AS n"
    )
    conn.execute("VACUUM FULL wfresume.runs, wfresume.items")

    assert conn.execute("SELECT wf_purge('0 seconds')").fetchall() == [(10,)]
    states = "SELECT s.ref FROM generate_series(211, 600) AS n, wf_status('w', n::text) AS s"
    assert conn.execute(states).fetchall() == [(str(n),) for n in range(211, 601)]
    jobs = conn.execute("SELECT ref, input FROM wf_claim('w', 'ann', 1000)").fetchall()
    assert jobs == [(str(n), {"n": n}) for n in range(211, 601)]
    assert damage(db) == []


def test_a_session_does_not_trust_the_place_where_it_wrote_an_item(db: Database) -> None:
    conn = db.connect()
    conn.execute(DEFINE)
    conn.execute(START, [1, 2])
    db.query(START, [3, 3])
    db.query("SELECT wf_cancel('w', '1', 'note'); SELECT wf_purge('0 seconds')")
    db.query("VACUUM FULL wfresume.items")
    assert conn.execute("SELECT ref FROM wf_cancel('w', '2', 'note')").fetchall() == [("2",)]
    assert claim(conn, 10) == ["3"]
