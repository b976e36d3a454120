"""A snapshot that is held for long changes no result, and leaves no lasting cost."""

from harness import Clusters, Database

ITEMS, BATCH = 25_000, 1_000
STATES = "SELECT state, count(*) FROM wf_items GROUP BY state"
DEFINE = """SELECT wf_define(%s, '{"stages": [{"name": "work", "type": "task"}]}')"""
CLAIM = "EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) SELECT * FROM wf_claim('w', 'ann')"


def pages_read_by_a_claim(db: Database) -> int:
    """The least of a few, in new sessions: an old one remembers where the dead entries end."""
    counts = []
    for _ in range(3):
        with db.connect() as conn:
            conn.execute("SELECT wf_start('w', gen_random_uuid()::text)")
            with conn.transaction(force_rollback=True):
                conn.execute("SELECT wf_start('warm-up', '1'); SELECT wf_claim('warm-up', 'ann')")
                [([explained],)] = conn.execute(CLAIM)
        plan = explained["Plan"]
        assert plan["Actual Rows"] == 1
        counts.append(plan["Shared Hit Blocks"] + plan["Shared Read Blocks"])
    return int(min(counts))


def test_a_snapshot_held_through_100000_transitions(clusters: Clusters) -> None:
    db = clusters({"autovacuum": "off"}).create_database()
    conn = db.connect()
    for workflow in ["w", "warm-up"]:
        conn.execute(DEFINE, [workflow])
    at_first = pages_read_by_a_claim(db)
    report = db.connect()
    report.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
    assert report.execute(STATES).fetchall() == [("ready", 3)]

    # Each item is started, claimed, completed and advanced.
    for first in range(0, ITEMS, BATCH):
        start = "SELECT count(wf_start('w', (%s + n)::text)) FROM generate_series(1, %s) AS n"
        conn.execute(start, [first, BATCH])
        conn.execute("SELECT count(wf_complete(lease_token)) FROM wf_claim('w', 'ann', 2000)")

    assert report.execute(STATES).fetchall() == [("ready", 3)]
    assert conn.execute(STATES).fetchall() == [("completed", ITEMS + 3)]
    assert db.value("SELECT count(*) FROM wf_history WHERE event = 'claimed'") == ITEMS + 3
    while_held = pages_read_by_a_claim(db)
    report.execute("COMMIT")
    conn.execute("VACUUM")
    # The indexes have grown by a level or two.
    assert pages_read_by_a_claim(db) <= 3 * at_first < while_held
