"""The reference lifecycle, against the hand-written baseline."""

from functools import partial
from typing import Iterator

from figures import Figure
from rig import Bench
from timing import medians_of_each
from workload import BARE_INSERTS, BASELINE, WFRESUME, Run, System, drive_afresh, in_sets

Side = tuple[System, int, str]


def measure(bench: Bench) -> Iterator[Figure]:
    length = f"-T{bench.size(3)}"

    def compare(*sides: Side) -> list[Run]:
        drivers = [
            partial(drive_afresh, bench, system, length, clients, f"-c synchronous_commit={sync}")
            for system, clients, sync in sides
        ]
        return [Run(*run) for run in medians_of_each(drivers, bench.size(5))]

    def rates(label: str, ours: Run, theirs: Run, target: float) -> Figure:
        return Figure(label, "/s", ours.rate, theirs.rate, at_least=target, is_charted=True)

    ours, theirs, sets, bare = compare(
        *((system, 1, "off") for system in (WFRESUME, BASELINE, in_sets(100), BARE_INSERTS))
    )
    yield rates("1 client, 100 items a statement", sets, theirs, 3)
    yield rates("1 client", ours, theirs, 1.5)
    yield Figure("The ceiling at 1 client", "/s", bare.rate, theirs.rate)
    ours, theirs, crowd, bare = compare(
        (WFRESUME, 4, "off"), (BASELINE, 4, "off"), (WFRESUME, 64, "off"), (BARE_INSERTS, 4, "off")
    )
    yield rates("4 clients", ours, theirs, 1.5)
    yield Figure("The ceiling at 4 clients", "/s", bare.rate, theirs.rate)
    for clients, label in (1, "1 client"), (4, "4 clients"):
        durable, yardstick = compare((WFRESUME, clients, "on"), (BASELINE, clients, "on"))
        yield rates(f"{label}, synchronous commit", durable, yardstick, 1.1)
    yield Figure("64 clients, against wfresume at 4", "/s", crowd.rate, ours.rate, at_least=0.7)
    yield Figure("WAL a lifecycle", "B", ours.wal, at_most=3000)
    yield Figure("WAL a lifecycle, against the baseline", "B", ours.wal, theirs.wal, at_most=1)
    yield Figure("Stored a lifecycle, dead rows included", "B", ours.stored, at_most=1200)
