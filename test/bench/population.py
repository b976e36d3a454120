"""The large database that several benchmarks share, and that grows as they ask for more."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from harness import Database
from rig import Bench, Stage, define
from timing import Session
from workload import APPROVE, INPUT, WFRESUME

LOADERS = 2
CHUNK = 10_000
LIVE = 1000

# Most purchases are handed off as they start, which is the cheapest way to an ended item.
PURCHASE: list[Stage] = [
    {"name": "file", "type": "handoff", "to": "archive", "when": "lax !exists($.input.stays_at)"},
    {**APPROVE, "approvers": ["dave"], "when": "$.input.stays_at == 0"},
    {"name": "pay", "type": "task"},
]
# Sweeps keep these three kinds of gate apart.
GATES: list[Stage] = [{"timeout": "9 days"}, {"timeout": "never"}, {"remind": "12 hours"}]


def load(database: Database, call: str, items: int) -> None:
    """Make a call for each n from 1 to `items`, a set at a time. $3 is the usual input."""
    statement = f"SELECT count({call}) FROM generate_series($1::int, $2) AS n"

    def load_share(loader: int) -> None:
        session = Session(database)
        for first in range(1 + loader * CHUNK, items + 1, LOADERS * CHUNK):
            session.run(statement, first, min(items, first + CHUNK - 1), INPUT)
        session.connection.close()

    with ThreadPoolExecutor(LOADERS) as pool:
        list(pool.map(load_share, range(LOADERS)))


def settle(session: Session) -> None:
    session.run("VACUUM ANALYZE")
    session.run("CHECKPOINT")


def add_purchases(session: Session, ended: int) -> None:
    """Spread the live items evenly among the ended ones, so that each has a page to itself."""
    define(session, "purchase", *PURCHASE)
    step = ended // LIVE + 1
    stays = f"$3::jsonb || jsonb_build_object('stays_at', n / {step} % 2)"
    call = f"""wf_start('purchase',
        CASE n % {step} WHEN 0 THEN 'live-' || n / {step} ELSE 'PO-' || n END,
        CASE n % {step} WHEN 0 THEN {stays} ELSE $3::jsonb END, 'alice')"""
    load(session.database, call, step * LIVE)
    settle(session)


def add_gates(session: Session, gates: int) -> None:
    """The group finance may decide all of these, and carol ten."""
    for number, keys in enumerate(GATES):
        approvers = ["$.input.manager", "group:finance"]
        define(session, f"parked{number}", {**APPROVE, **keys, "approvers": approvers})
    manager = f"CASE n % {gates // 10} WHEN 0 THEN 'carol' ELSE 'manager' || n % 1000 END"
    call = f"""wf_start('parked' || n % {len(GATES)}, 'G-' || n,
        $3::jsonb || jsonb_build_object('manager', {manager}), 'alice')"""
    load(session.database, call, gates)
    settle(session)


@cache
def shared(bench: Bench) -> Session:
    session = bench.session(bench.cluster.create_database(extension=False))
    session.run(WFRESUME.install)
    return session


@cache
def ended(bench: Bench) -> int:
    """Add the ended items to the shared database, once, and return their number."""
    items, began = LIVE * bench.size(9000), time.monotonic()
    add_purchases(shared(bench), items)
    print(f"(loaded {items:,} ended items in {time.monotonic() - began:.0f} s)", flush=True)
    return items


@cache
def parked(bench: Bench) -> int:
    """Add the open gates to the shared database, once, and return their number."""
    items, began = 1000 * bench.size(1000), time.monotonic()
    add_gates(shared(bench), items)
    print(f"(loaded {items:,} open gates in {time.monotonic() - began:.0f} s)", flush=True)
    return items
