"""Sweeps with nothing due, and the first page of an inbox, among very many open gates."""

from functools import partial
from typing import Iterator

import population
from figures import Figure
from rig import Bench
from timing import Session, medians

SWEEPS = {
    "wf_tick": "SELECT wf_tick()",
    "wf_expire": "SELECT wf_expire()",
    "wf_orphans": "SELECT * FROM wf_orphans()",
    "wf_alert_orphans": "SELECT wf_alert_orphans()",
    "wf_purge": "SELECT wf_purge('1 day')",
    "wf_maintain": "CALL wf_maintain()",
}
INBOXES = {"ten": ("'carol'", 10), "all": ("'erin', '{finance}'", 100)}


def measure(bench: Bench) -> Iterator[Figure]:
    gates = population.parked(bench)
    full, other = population.shared(bench), bench.database()

    def compare(statement: str) -> tuple[float, float]:
        sessions: list[Session] = [full, other]
        sides = [partial(session.time, statement, prepared=True) for session in sessions]
        crowded, sparse = medians(sides, 30, burst=20)
        return crowded, sparse

    for name, sweep in SWEEPS.items():
        label = f"{name} with {gates:,} parked, against none"
        yield Figure(label, "µs", *compare(sweep), at_most=2)

    population.add_gates(other, 1000)
    for share, (person, page) in INBOXES.items():
        label = f"Inbox of someone with {share} of {gates:,} gates, against 1,000"
        yield Figure(label, "µs", *compare(f"SELECT * FROM wf_inbox({person})"), at_most=2)
        assert len(full.column()) == len(other.column()) == page
