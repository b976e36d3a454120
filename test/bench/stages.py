"""An effect stage and a SQL stage that does nothing, against a task's claim and completion."""

import itertools
from functools import partial
from typing import Iterator

from figures import Figure
from rig import Bench, Stage, define
from timing import medians
from workload import start_items, work_off, work_one

KINDS: dict[str, Stage] = {
    "task": {"type": "task"},
    "effect": {"type": "effect"},
    "sql": {"type": "task", "function": "nothing"},
}
NOTHING = (
    "CREATE FUNCTION nothing(jsonb) RETURNS jsonb LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'"
)
STAGES = 3


def measure(bench: Bench) -> Iterator[Figure]:
    session = bench.database()
    session.run(NOTHING)
    for workflow, kind in KINDS.items():
        define(session, workflow, *({"name": f"step{n}", **kind} for n in range(STAGES)))
    serial = itertools.count()

    def cost(workflow: str, items: int) -> float:
        seconds = start_items(session, workflow, items, f"{next(serial)}-")
        # SQL stages run inside the start, which is therefore counted against them.
        if workflow == "sql":
            return seconds / STAGES / items
        work = [
            sum(work_one(session, workflow)) if items == 1 else work_off(session, workflow, items)
            for _ in range(STAGES)
        ]
        return sum(work) / STAGES / items

    for label, items, burst in ("singly", 1, 20), ("100 a statement", 100, 1):
        sides = [partial(cost, workflow, items) for workflow in KINDS]
        task, effect, sql = medians(sides, bench.size(100, 20), burst)
        assert session.count("SELECT count(*) FROM wf_items WHERE state <> 'completed'") == 0
        yield Figure(f"Effect stage, {label}", "µs", effect, task, at_most=1.2)
        yield Figure(f"SQL stage, {label}", "µs", sql, task, at_most=1)
