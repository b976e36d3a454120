"""One query adopts a table's live rows, however often and from however many sessions it is run."""

from concurrent.futures import ThreadPoolExecutor

from harness import Database

ROWS = 20_000
SETUP = """
CREATE SEQUENCE runs;
CREATE FUNCTION reserve(jsonb) RETURNS jsonb LANGUAGE sql AS $$ SELECT to_jsonb(nextval('runs')) $$;
SELECT wf_define('po', '{"stages": [
    {"name": "reserve", "type": "task", "function": "reserve"},
    {"name": "quote", "type": "effect", "queue": "erp", "recovery": "retry"},
    {"name": "approve", "type": "gate", "timeout": "5 days"},
    {"name": "order", "type": "effect", "queue": "erp"},
    {"name": "arrival", "type": "wait", "signal": "delivered", "timeout": "5 days"},
    {"name": "file", "type": "task"}]}');
CREATE TABLE orders (id text, status text, changed_at timestamptz);
"""
FILL = """
INSERT INTO orders
SELECT n, ('{approve,order,arrival,file}'::text[])[n %% 4 + 1], now() - n * interval '1 second'
FROM generate_series(1, %s) AS n
"""
IMPORT = """
SELECT count(*) FROM orders AS o,
    wf_import('po', o.id, o.status, to_jsonb(o), 'adopted', since => o.changed_at)
"""


def test_importing_twice_gives_each_item_once_and_runs_nothing(db: Database) -> None:
    db.query(SETUP)
    db.query(FILL, [ROWS])
    assert [db.value(IMPORT), db.value(IMPORT)] == [ROWS, ROWS]
    db.query("CALL wf_maintain()")
    assert db.query("SELECT * FROM wf_claim('erp', 'worker', 100)") == []
    assert not db.value("SELECT is_called FROM runs")
    items = """
        SELECT i.stage, i.state, i.deadline - o.changed_at = '5 days', count(*)
        FROM wf_items AS i LEFT JOIN orders AS o ON o.id = i.ref AND o.changed_at = i.since
        GROUP BY 1, 2, 3 ORDER BY 1
    """
    assert db.query(items) == [
        ("approve", "waiting", True, ROWS / 4),
        ("arrival", "sleeping", True, ROWS / 4),
        ("file", "ready", None, ROWS / 4),
        ("order", "uncertain", None, ROWS / 4),
    ]
    events = dict(db.query("SELECT event, count(*) FROM wf_history GROUP BY 1"))
    assert events == {"imported": ROWS, "entered": ROWS, "uncertain": ROWS / 4}


def test_concurrent_imports_give_each_item_once(db: Database) -> None:
    db.query(SETUP)
    db.query(FILL, [1000])
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(db.value, [IMPORT] * 3)) == [1000] * 3
    assert db.value("SELECT count(*) FROM wf_items") == 1000
