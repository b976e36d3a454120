"""wf_resume at a gate, against reading the same row from a table by its primary key."""

from functools import partial
from typing import Iterator

from figures import Figure
from rig import Bench, define
from timing import medians, pgbench
from workload import APPROVE, start_items

ITEMS = 10_000
COPY = f"""
    CREATE TABLE answers AS
    SELECT answer.* FROM generate_series(1, {ITEMS}) AS n, wf_resume('gate', 'PO-' || n) AS answer;
    ALTER TABLE answers ADD PRIMARY KEY (ref)
"""


def measure(bench: Bench) -> Iterator[Figure]:
    session = bench.database()
    define(session, "gate", APPROVE)
    start_items(session, "gate", ITEMS)
    session.run(COPY)
    session.run("VACUUM ANALYZE")

    def latency(source: str) -> float:
        script = f"\\set n random(1, {ITEMS})\nSELECT * FROM {source};"
        runs, seconds = pgbench(session, script, f"-t{bench.size(20_000, 2000)}")
        return seconds / runs

    sources = ["wf_resume('gate', 'PO-' || :n)", "answers WHERE ref = 'PO-' || :n"]
    resume, select = medians([partial(latency, source) for source in sources], 7)
    yield Figure("wf_resume at a gate, against the SELECT", "µs", resume, select, at_most=2)
