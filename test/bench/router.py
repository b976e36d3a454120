"""What the router adds to a call, and how two shards divide the work."""

import statistics
import time
from collections import defaultdict
from pathlib import Path
from typing import Any, Iterator

from figures import Figure, Result, Table, quantity
from fleet import GATE, TASK, Fleet, define, rows
from harness import Connection, Database
from rig import Bench
from workload import WFRESUME

# A lifecycle is seven calls: start, claim, complete, resume, decide, claim, complete.
STAGES = (TASK, GATE, {**TASK, "name": "finish", "queue": "finishers"})
PAYLOAD = '{"note": "%s"}' % ("x" * 88)
# A hash does not deal the items out exactly.
HALF = 0.6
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


def latencies(direct: Timings, routed: Timings) -> Table:
    table = Table(["Call", "Direct", "Through the router", "Added"], [])
    for function in direct:
        alone, through = (statistics.median(side[function]) for side in (direct, routed))
        table.rows.append(
            [function, *(quantity(t, "µs") for t in (alone, through, through - alone))]
        )
    return table


def measure(bench: Bench) -> Iterator[Result]:
    items = bench.size(4000, 200)
    front = bench.clusters()
    plain = bench.clusters().create_database()
    one, two = (Fleet(front, [bench.clusters() for _ in range(n)], shards=n) for n in (1, 2))
    sessions = [plain.connect(), one.session, two.session]
    databases = {
        "No router": plain,
        "The only shard": one.shards[0],
        "Shard 0 of 2": two.shards[0],
        "Shard 1 of 2": two.shards[1],
        "The router of 2": two.router,
    }
    timings: list[Timings] = [defaultdict(list) for _ in sessions]
    before = {name: usage(database) for name, database in databases.items()}
    # In step, so that whatever else the machine does slows all three alike.
    for _ in zip(*(lifecycles(session, items, kept) for session, kept in zip(sessions, timings))):
        pass

    cpu, wal = {}, {}
    shares = Table([f"{items:,} lifecycles", "Completed", "CPU", "WAL"], [])
    for name, database in databases.items():
        cpu[name], wal[name] = (now - then for now, then in zip(usage(database), before[name]))
        completed = database.value("SELECT count(*) FROM wf_items WHERE state = 'completed'")
        shares.rows.append(
            [name, f"{completed:,}", quantity(cpu[name], "s"), quantity(wal[name], "MB")]
        )
    for what, unit, used in ("CPU", "s", cpu), ("WAL", "MB", wal):
        busier = max(used["Shard 0 of 2"], used["Shard 1 of 2"])
        label = f"{what} of the busier of two shards, against an only one"
        yield Figure(label, unit, busier, used["The only shard"], at_most=HALF)

    plain.query("VACUUM FULL")
    stored = WFRESUME.stored_bytes(bench.session(plain))
    yield Figure("Stored for an ended item, without dead rows", "B", stored / items)
    yield latencies(timings[0], timings[2])
    yield shares
