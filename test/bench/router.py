"""What the router adds to a call, and how two shards divide the work."""

from pathlib import Path
from typing import Callable, Iterator, NamedTuple, Sequence

from figures import Figure
from fleet import Fleet
from harness import Database
from rig import Bench, define
from timing import Session, medians_of_each
from workload import APPROVE, FINISH, INPUT, PREPARE, work_one

PLPROXY = "SELECT 1 FROM pg_available_extensions WHERE name = 'plproxy'"

# A step takes a session and a ref, and gives the seconds of each call that it makes.
Step = Callable[[Session, str], Sequence[float]]


def start(session: Session, ref: str) -> list[float]:
    return [session.time("SELECT * FROM wf_start('approval', $1, $2, 'alice')", ref, INPUT)]


def approve(session: Session, ref: str) -> list[float]:
    resume = session.time("SELECT token FROM wf_resume('approval', $1)", ref)
    [token] = session.column()
    return [resume, session.time("SELECT * FROM wf_decide($1, 'approved', 'bob')", token)]


def poll(session: Session, _: str) -> list[float]:
    return [session.time("SELECT * FROM wf_claim('finish', 'worker')", prepared=True)]


LIFECYCLE: list[tuple[Step, list[str]]] = [
    (start, ["wf_start"]),
    (lambda session, _: work_one(session, "prepare"), ["wf_claim", "wf_complete"]),
    (approve, ["wf_resume", "wf_decide"]),
    (lambda session, _: work_one(session, "finish"), []),
]


def step_all(step: Step, sessions: list[Session], items: int) -> list[list[float]]:
    """Take every item through one step, so that a claim seldom meets an empty shard."""

    def side(session: Session) -> Callable[[], Sequence[float]]:
        refs = (f"PO-{number}" for number in range(items))
        return lambda: step(session, next(refs))

    return medians_of_each([side(session) for session in sessions], items)


class Usage(NamedTuple):
    cpu: float
    wal: float


def usage(database: Database) -> Usage:
    """The CPU seconds of a database's other sessions, and its server's WAL position."""
    pids = database.query(
        "SELECT pid FROM pg_stat_activity WHERE datname = current_database()"
        " AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
    )
    cpu = sum(int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for (pid,) in pids)
    return Usage(cpu / 1e9, int(database.value("SELECT pg_current_wal_insert_lsn() - '0/0'")))


def measure(bench: Bench) -> Iterator[Figure]:
    if not bench.cluster.database().query(PLPROXY):
        print("skipped: this server has no PL/Proxy")
        return
    items = bench.size(5000, 100)
    plain, front = bench.clusters().create_database(), bench.clusters()
    one, two = (Fleet(front, [bench.clusters() for _ in range(n)], shards=n) for n in (1, 2))
    # Always by the wall clock: a routed call is the work of two backends.
    sessions = [Session(database) for database in (plain, one.router, two.router)]
    for session in sessions:
        define(session, "approval", PREPARE, APPROVE, FINISH)

    databases = [plain, two.router, *one.shards, *two.shards]
    before = [usage(database) for database in databases]
    added = []
    for step, calls in LIFECYCLE:
        direct, _, routed = step_all(step, sessions, items)
        added += [through - alone for through, alone in zip(routed, direct)]
        for call, through, alone in zip(calls, routed, direct):
            yield Figure(f"{call} through the router, against direct", "µs", through, alone)
    unrouted, router, only, *halves = (
        Usage(*((now - then) / items for now, then in zip(usage(database), earlier)))
        for database, earlier in zip(databases, before)
    )
    for session in sessions:
        assert session.count("SELECT count(*) FROM wf_items WHERE state = 'completed'") == items

    [alone], _, [through] = step_all(poll, sessions, items // 10)
    yield Figure("A claim that finds two shards empty, against direct", "µs", through, alone)
    yield Figure("Added to a call, over a lifecycle", "µs", sum(added) / len(added))
    yield Figure("CPU a lifecycle on the router", "µs", router.cpu)
    yield Figure("CPU a lifecycle on an only shard, against direct", "µs", only.cpu, unrouted.cpu)
    busier = Usage(max(half.cpu for half in halves), max(half.wal for half in halves))
    against = "on the busier of two shards, against an only one"
    yield Figure(f"CPU a lifecycle {against}", "µs", busier.cpu, only.cpu, at_most=0.6)
    yield Figure(f"WAL a lifecycle {against}", "B", busier.wal, only.wal, at_most=0.55)
