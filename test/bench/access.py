"""What the checking of duties and the watching of a table cost."""

import itertools
from functools import partial
from typing import Callable, Iterator

from figures import Figure
from rig import Bench, define
from timing import medians
from workload import APPROVE, WFRESUME, drive, start_items

GRANTS = """
    CREATE ROLE service;
    GRANT USAGE ON SEQUENCE refs TO service;
    SELECT wf_grant('service', 'app'), wf_grant('service', 'worker')
"""
ROWS = 10_000
TABLE = f"""
    CREATE TABLE {{0}} (id int PRIMARY KEY, total int, currency text, views int)
    WITH (fillfactor = 45);
    INSERT INTO {{0}} SELECT n, 1840, 'EUR', 0 FROM generate_series(1, {ROWS}) AS n
"""
# The least that any row trigger costs. It never fires, so its function does not matter.
IDLE_TRIGGER = """
    CREATE TRIGGER idle AFTER UPDATE OF total ON triggered
    FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()
"""
OTHER_COLUMN = "views = views + 1"
NO_CHANGE = "total = total, currency = currency, views = views"

Update = Callable[[str, str], float]


def granted_role(bench: Bench) -> Iterator[Figure]:
    session = WFRESUME.create(bench)
    session.run(GRANTS)

    def cost(role: str) -> float:
        length = f"-t{bench.size(1000, 100)}"
        return 1 / drive(WFRESUME, session, length, settings=f"-c role={role}").rate

    granted, owner = medians(
        [partial(cost, "service"), partial(cost, "postgres")], bench.size(31, 5)
    )
    yield Figure(
        "Lifecycle as a granted role, against the owner", "µs", granted, owner, at_most=1.05
    )


def watched_table(bench: Bench) -> Iterator[Figure]:
    session = bench.database()
    define(session, "order", APPROVE)
    for table in "watched", "triggered", "plain":
        session.run(TABLE.format(table))
    session.run("SELECT wf_watch('order', 'watched', 'id', '{total, currency}')")
    session.run(IDLE_TRIGGER)
    start_items(session, "order", ROWS, prefix="")
    session.run("VACUUM ANALYZE")
    keys = itertools.cycle(range(1, ROWS + 1))

    def update_one(table: str, columns: str) -> float:
        return session.time(f"UPDATE {table} SET {columns} WHERE id = $1", next(keys))

    def update_all(table: str, columns: str) -> float:
        return session.time(f"UPDATE {table} SET {columns}") / ROWS

    def compare(update: Update, table: str, columns: str) -> tuple[float, float]:
        sides = [partial(update, name, columns) for name in (table, "plain")]
        burst = 50 if update is update_one else 1
        measured, plain = medians(sides, bench.size(60, 20), burst)
        return measured, plain

    for label, columns in ("another column", OTHER_COLUMN), ("every column", NO_CHANGE):
        one, each = (compare(update, "watched", columns) for update in (update_one, update_all))
        yield Figure(f"UPDATE of one watched row, setting {label}", "µs", *one, at_most=1.1)
        yield Figure(f"UPDATE of all, for each row, setting {label}", "µs", *each)
    floor = compare(update_all, "triggered", OTHER_COLUMN)
    yield Figure("UPDATE of all, for each row, under a trigger that does not fire", "µs", *floor)


def measure(bench: Bench) -> Iterator[Figure]:
    yield from granted_role(bench)
    yield from watched_table(bench)
