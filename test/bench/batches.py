"""Whether very large statements cost more for each item than small ones."""

from functools import partial
from typing import Iterator

from figures import Figure
from rig import Bench
from timing import medians
from workload import drive_afresh, in_sets


def measure(bench: Bench) -> Iterator[Figure]:
    items = 100 * bench.size(1000)

    def cost(size: int) -> float:
        return 1 / drive_afresh(bench, in_sets(size), f"-t{items // size}").rate

    large, small = medians([partial(cost, items), partial(cost, 100)], bench.size(3))
    yield Figure(
        f"A lifecycle at {items:,} a statement, against 100", "µs", large, small, at_most=1
    )
