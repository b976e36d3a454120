#!/usr/bin/python3
"""router.py [ITEMS]: what the router adds to a call, and how two shards divide the work."""

import os
import statistics
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import Any, Iterator

SUPPORT = Path(__file__).resolve().parents[1] / "support"
if "WFRESUME_SCRATCH" not in os.environ:
    os.execl(SUPPORT / "with-server", SUPPORT / "with-server", sys.executable, "-B", *sys.argv)
sys.path.insert(0, str(SUPPORT))

from fleet import GATE, TASK, Fleet, define, rows  # noqa: E402
from harness import Clusters, Connection, Database  # noqa: E402

# A lifecycle is seven calls: start, claim, complete, resume, decide, claim, complete.
STAGES = (TASK, GATE, {**TASK, "name": "finish", "queue": "finishers"})
PAYLOAD = '{"note": "%s"}' % ("x" * 88)
Timings = dict[str, list[float]]


def lifecycles(session: Connection, items: int, timings: Timings) -> Iterator[None]:
    """Take all items through one stage after another, yielding between items."""

    def call(function: str, column: str, arguments: str, *values: object) -> Any:
        began = time.perf_counter()
        [(value,)] = rows(session, f"SELECT {column} FROM {function}({arguments})", *values)
        timings[function].append(time.perf_counter() - began)
        return value

    def work(queue: str) -> Iterator[None]:
        for _ in range(items):
            token = call("wf_claim", "lease_token", "%s, 'worker'", queue)
            yield call("wf_complete", "state", "%s, %s", token, PAYLOAD)

    define(session, "approval", *STAGES)
    for number in range(items):
        yield call("wf_start", "state", "'approval', %s, %s, 'alice'", f"PO-{number}", PAYLOAD)
    yield from work("builders")
    for number in range(items):
        token = call("wf_resume", "token", "'approval', %s", f"PO-{number}")
        yield call("wf_decide", "state", "%s, 'approved', 'bob'", token)
    yield from work("finishers")


def usage(database: Database) -> tuple[float, int]:
    """The CPU seconds of a database's other sessions, and its server's WAL position."""
    pids = database.query(
        "SELECT pid FROM pg_stat_activity WHERE datname = current_database()"
        " AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
    )
    cpu = sum(int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for (pid,) in pids)
    return cpu / 1e9, int(database.value("SELECT pg_current_wal_insert_lsn() - '0/0'"))


def print_latencies(direct: Timings, routed: Timings) -> None:
    print(f"{'median, µs':<22}{'direct':>10}{'routed':>10}{'added':>10}")
    for function in direct:
        alone, through = (statistics.median(side[function]) * 1e6 for side in (direct, routed))
        print(f"{function:<22}{alone:>10.0f}{through:>10.0f}{through - alone:>10.0f}")


def main(clusters: Clusters, items: int) -> None:
    front = clusters()
    plain = clusters().create_database()
    one, two = (Fleet(front, [clusters() for _ in range(n)], shards=n) for n in (1, 2))
    sessions = [plain.connect(), one.session, two.session]
    databases = {
        "no router": plain,
        "only shard": one.shards[0],
        "shard 0 of 2": two.shards[0],
        "shard 1 of 2": two.shards[1],
        "router of 2": two.router,
    }
    timings: list[Timings] = [defaultdict(list) for _ in sessions]
    before = {name: usage(database) for name, database in databases.items()}
    # In step, so that whatever else the machine does slows all three alike.
    for _ in zip(*(lifecycles(session, items, kept) for session, kept in zip(sessions, timings))):
        pass
    print_latencies(timings[0], timings[2])

    print(f"\n{f'{items} lifecycles':<22}{'completed':>10}{'CPU, s':>10}{'WAL, MB':>10}")
    for name, database in databases.items():
        cpu, wal = (now - then for now, then in zip(usage(database), before[name]))
        completed = database.value("SELECT count(*) FROM wf_items WHERE state = 'completed'")
        print(f"{name:<22}{completed:>10}{cpu:>10.2f}{wal / 1e6:>10.1f}")

    plain.query("VACUUM FULL")
    stored = plain.value(
        "SELECT sum(pg_total_relation_size(oid)) FROM pg_class"
        " WHERE relnamespace = 'wfresume'::regnamespace AND relkind = 'r'"
    )
    print(f"\nbytes stored for an ended item, without dead rows: {stored / items:.0f}")


if __name__ == "__main__":
    servers = Clusters()
    try:
        main(servers, int(sys.argv[1]) if len(sys.argv) > 1 else 4000)
    finally:
        # The harness prints the log of each server that it destroys.
        sys.stdout.flush()
        sys.stdout = open(os.devnull, "w")
        servers.destroy()
