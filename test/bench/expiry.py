"""Expiring many gates in one call, against the baseline's single statement."""

import re
from functools import partial
from typing import Iterator

from figures import Figure
from rig import Bench, define
from timing import Session, medians
from workload import APPROVE, BASELINE, FINISH, INPUT, PREPARE, RESULT, start_items, work_off

# The rows that start, claim and complete would leave, which takes far longer through them.
PARK_BASELINE = """
    WITH parked AS (
        INSERT INTO by_hand.orders (due, step, events, secret, ref, input, results)
        SELECT clock_timestamp() + '1 day', 'approve', 3, gen_random_uuid(), 'PO-' || n, $2,
            jsonb_build_object('prepare', $3::jsonb)
        FROM generate_series(1, $1) AS n
        RETURNING id
    )
    INSERT INTO by_hand.log
    SELECT id, now(), events.* FROM parked, (VALUES
        (1, 'started', 'alice', NULL), (2, 'claimed', 'worker', NULL),
        (3, 'completed', NULL, $3::jsonb)
    ) AS events
"""
ROUTES = ["@expired", "@review"]


def memory(session: Session, field: str) -> int:
    [kilobytes] = re.findall(rf"{field}:\s*(\d+)", (session.process / "status").read_text())
    return int(kilobytes) * 1024


def measure(bench: Bench) -> Iterator[Figure]:
    gates = bench.size(100_000)
    peaks: list[int] = []

    def expire(template: Session, statement: str) -> float:
        session = bench.database(False, f"TEMPLATE {template.database.name}")
        session.run("SET wfresume.clock_offset = '2 days'; CHECKPOINT")
        # The address space less this is the private memory, shared buffers being mapped already.
        shared = memory(session, "VmSize") - memory(session, "RssAnon")
        seconds = session.time_count(gates, statement)
        if template is not baseline:
            peaks.append(memory(session, "VmPeak") - shared)
        session.database.drop()
        return seconds

    baseline = BASELINE.create(bench)
    baseline.run(PARK_BASELINE, gates, INPUT, RESULT)
    statements = {baseline: "SELECT by_hand.expire(now() + '2 days')"}
    for route in ROUTES:
        session = bench.database()
        define(session, "approval", PREPARE, {**APPROVE, "on": {"expired": route}}, FINISH)
        start_items(session, "approval", gates)
        work_off(session, "prepare", gates)
        statements[session] = f"SELECT wf_expire({gates})"
    for template in statements:
        template.run("VACUUM FULL")
        template.run("VACUUM ANALYZE")
        template.database.close()

    by_hand, ended, reviewed = medians([partial(expire, *pair) for pair in statements.items()], 5)
    yield Figure(f"Expiring {gates:,} gates to their end", "ms", ended, by_hand, at_most=1)
    yield Figure(f"Expiring {gates:,} gates to manual review", "ms", reviewed, by_hand)
    yield Figure("The backend's private memory at its peak", "MB", max(peaks), at_most=64e6)
