"""The reference lifecycle in a very large database, against an empty one."""

from functools import partial
from typing import Iterator

import population
from figures import Figure
from rig import Bench
from timing import medians
from workload import WFRESUME, drive, drive_afresh


def measure(bench: Bench) -> Iterator[Figure]:
    items = population.ended(bench) + population.parked(bench)
    session = population.shared(bench)
    length = f"-T{bench.size(3)}"

    def when_full(clients: int) -> float:
        # Each round on the empty side starts with no dead rows, and just after a checkpoint.
        session.run("VACUUM")
        session.run("CHECKPOINT")
        return drive(WFRESUME, session, length, clients).rate

    def when_empty(clients: int) -> float:
        return drive_afresh(bench, WFRESUME, length, clients).rate

    yield Figure("Stored an item as loaded", "B", WFRESUME.stored_bytes(session) / items)
    for clients, label in (1, "1 client"), (4, "4 clients"):
        sides = [partial(when_full, clients), partial(when_empty, clients)]
        full, empty = medians(sides, bench.size(3))
        yield Figure(f"{label} with {items:,} items, against none", "/s", full, empty, at_least=0.8)
