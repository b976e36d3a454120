"""A claim from a crowded queue, against one from a queue of ten."""

import itertools
from functools import partial
from typing import Iterator

from figures import Figure
from population import load
from rig import Bench, define
from timing import Session, medians
from workload import FINISH, start_items, work_one

CLAIM_ALL = "FROM wf_claim('finish', 'worker', $1, '1 day')"
CROWDS = [
    ("ready", 1_000_000, None),
    ("leased", 100_000, f"SELECT count(*) {CLAIM_ALL}"),
    ("in backoff", 100_000, f"SELECT count(wf_fail(lease_token, 'busy')) {CLAIM_ALL}"),
]


def measure(bench: Bench) -> Iterator[Figure]:
    serial = itertools.count()

    def queue_of(items: int, set_aside: str | None) -> Session:
        session = bench.database()
        define(session, "job", {**FINISH, "backoff": "1 hour"})
        load(session.database, "wf_start('job', 'PO-' || n, $3)", items)
        if set_aside:
            session.time_count(items, set_aside, items)
        return session

    def claim(session: Session) -> float:
        start_items(session, "job", 1, f"new{next(serial)}-")
        return work_one(session, "finish")[0]

    def compare(label: str, sessions: list[Session]) -> Figure:
        crowded, ten = medians([partial(claim, session) for session in sessions], 40, burst=25)
        return Figure(label, "µs", crowded, ten, at_most=2)

    for situation, full_size, set_aside in CROWDS:
        items = bench.size(full_size)
        sessions = [queue_of(items, set_aside), queue_of(10, set_aside)]
        yield compare(f"A claim with {items:,} {situation}", sessions)
        if set_aside:
            for session in sessions:
                session.run("VACUUM")
            yield compare(f"A claim with {items:,} {situation}, after a vacuum", sessions)
        for session in sessions:
            session.database.drop()
