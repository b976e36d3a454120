"""Import, migration and fan-out: the cost of an item among many, against among a tenth as many."""

import json
from functools import partial
from typing import Iterator

from figures import Figure
from rig import Bench, define
from timing import medians_of_each
from workload import APPROVE, FINISH, INPUT, PREPARE, start_items, work_off

IMPORT = """
    SELECT count(wf_import('order', 'PO-' || n, 'approve', $2, 'adopted'))
    FROM generate_series(1, $1) AS n
"""
MIGRATE = "SELECT count(wf_migrate(workflow, ref, 2, 'longer')) FROM wf_items WHERE version = $1"
FAN_OUT = {"name": "lines", "type": "children", "workflow": "line", "each": "$.input.lines[*]"}


def costs(bench: Bench, items: int) -> list[float]:
    session = bench.database()
    define(session, "order", PREPARE, APPROVE, FINISH)
    imported = session.time_count(items, IMPORT, items, INPUT)
    define(session, "order", PREPARE, {**APPROVE, "timeout": "2 days"}, FINISH)
    migrated = session.time_count(items, MIGRATE, 1)

    define(session, "line", FINISH)
    define(session, "parent", FAN_OUT)
    lines = json.dumps({"lines": [{"line": n} for n in range(items)]})
    joined = start_items(session, "parent", 1, input=lines)
    # A hundred to a transaction, as workers would: the parent is then written by many of them.
    joined += sum(work_off(session, "finish", 100) for _ in range(items // 100))
    joined += session.time("SELECT state FROM wf_advance('parent', 'PO-1')")
    assert session.column() == ["completed"]
    session.database.drop()
    return [seconds / items for seconds in (imported, migrated, joined)]


def measure(bench: Bench) -> Iterator[Figure]:
    few = 100 * bench.size(10)
    large, small = medians_of_each([partial(costs, bench, 10 * few), partial(costs, bench, few)], 5)
    for name, many, tenth in zip(["Import", "Migration", "Fan-out and join"], large, small):
        yield Figure(f"{name}, {10 * few:,} items against {few:,}", "µs", many, tenth, at_most=1.5)
