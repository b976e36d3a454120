"""How much ended items slow the reports on a thousand live ones."""

from functools import partial
from typing import Iterator

import population
from figures import Figure
from rig import Bench
from timing import medians

REPORTS = {
    "wf_health": "wf_health()",
    "wf_stats": "wf_stats",
    "wf_diagram": "wf_diagram('purchase')",
    "wf_diagram of one item": "wf_diagram('purchase', 'live-1')",
}


def measure(bench: Bench) -> Iterator[Figure]:
    ended = population.ended(bench)
    sessions = [population.shared(bench), bench.database()]
    population.add_purchases(sessions[1], 0)
    for session in sessions:
        assert session.count("SELECT sum(items) FROM wf_stats") == population.LIVE
    for name, report in REPORTS.items():
        sides = [partial(session.time, f"SELECT * FROM {report}") for session in sessions]
        full, empty = medians(sides, 20, burst=5)
        yield Figure(f"{name} with {ended:,} ended, against none", "ms", full, empty, at_most=2)
