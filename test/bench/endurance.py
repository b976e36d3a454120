"""Ten minutes at full load, with autovacuum on and the purge running."""

import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Iterator

from figures import Figure, Result, Table, quantity
from rig import Bench
from timing import Session
from workload import WFRESUME, drive

PERIODS = 10
PURGE_BATCH = 10_000


def purge_until(stop: threading.Event, session: Session, retention: float) -> None:
    while not stop.is_set():
        purged = session.count("SELECT wf_purge($1, $2)", f"{retention} seconds", PURGE_BATCH)
        if purged < PURGE_BATCH:
            stop.wait(1)


def measure(bench: Bench) -> Iterator[Result]:
    period = bench.size(60)
    session = WFRESUME.create(bench)
    session.run("CHECKPOINT")
    rates, sizes = [], []
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        # So short a retention has the purge at work for nearly all of the first period too.
        purger = pool.submit(purge_until, stop, Session(session.database), period / 6)
        try:
            for _ in range(PERIODS):
                rates.append(drive(WFRESUME, session, f"-T{period}", clients=4).rate)
                sizes.append(WFRESUME.stored_bytes(session))
        finally:
            stop.set()
        purger.result()

    half = PERIODS // 2
    yield Figure(f"The last {period} s, against the first", "/s", rates[-1], rates[0], at_least=0.8)
    label = "Tables at their largest in the second half, against the first"
    yield Figure(label, "MB", max(sizes[half:]), max(sizes[:half]), at_most=1.1)
    yield Table(
        ["After", "Lifecycles", "Tables and indexes"],
        [
            [f"{period * number} s", quantity(rate, "/s"), quantity(size, "MB")]
            for number, (rate, size) in enumerate(zip(rates, sizes), 1)
        ],
    )
