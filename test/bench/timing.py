"""Timing statements and pgbench scripts, in interleaved rounds."""

import os
import re
import statistics
import time
from pathlib import Path
from typing import Callable, Optional, Sequence, TypeVar

from psycopg.errors import error_from_result
from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGresult

from harness import Cluster, Database, wait_until

T = TypeVar("T")

ALL_CORES = os.sched_getaffinity(0)
PGBENCH_BACKENDS = "SELECT pid FROM pg_stat_activity WHERE application_name = 'pgbench'"
REAPING_SECONDS = 0.2


class Session:
    """A connection used through bare libpq, since a cursor costs more than most of the calls.

    Parameters are $1, $2 and so on, and results are text. A statement with parameters is prepared.
    """

    def __init__(self, database: Database, cpu_time: bool = False) -> None:
        self.database = database
        self.cpu_time = cpu_time
        self.connection = database.connect()
        self.process = Path(f"/proc/{self.connection.info.backend_pid}")
        self._clock = self._cpu_seconds if cpu_time else time.perf_counter
        self._prepared: dict[str, bytes] = {}
        self._result: Optional[PGresult] = None

    def share_a_core(self) -> "Session":
        """Waking another core can cost more than a call, and would differ from side to side."""
        for process in 0, self.connection.info.backend_pid:
            os.sched_setaffinity(process, {max(ALL_CORES)})
        return self

    def _cpu_seconds(self) -> float:
        # The kernel brings the total up to date only when the process stops running.
        while " R " in (self.process / "stat").read_text():
            os.sched_yield()
        return int((self.process / "schedstat").read_text().split()[0]) / 1e9

    def _check(self, result: PGresult) -> None:
        if result.status not in (ExecStatus.COMMAND_OK, ExecStatus.TUPLES_OK):
            raise error_from_result(result)
        self._result = result

    def time(self, statement: str, *parameters: object, prepared: bool = False) -> float:
        """Run a statement, and return the seconds it took."""
        libpq = self.connection.pgconn
        text, values = statement.encode(), [str(value).encode() for value in parameters]
        prepared = prepared or bool(values)
        if prepared and statement not in self._prepared:
            self._prepared[statement] = b"s%d" % len(self._prepared)
            self._check(libpq.prepare(self._prepared[statement], text))
        name = self._prepared.get(statement, b"")
        began = self._clock()
        result = libpq.exec_prepared(name, values) if prepared else libpq.exec_(text)
        seconds = self._clock() - began
        self._check(result)
        return seconds

    def column(self) -> list[str]:
        """The first column of the last result."""
        assert self._result is not None
        rows = range(self._result.ntuples)
        return [(self._result.get_value(row, 0) or b"").decode() for row in rows]

    def run(self, statement: str, *parameters: object) -> list[str]:
        self.time(statement, *parameters)
        return self.column()

    def count(self, statement: str, *parameters: object) -> int:
        [value] = self.run(statement, *parameters)
        return int(value)

    def time_count(self, expected: int, statement: str, *parameters: object) -> float:
        """Time a statement that counts its work, and make sure that it did it all."""
        seconds = self.time(statement, *parameters)
        assert self.column() == [str(expected)], f"{statement}: {self.column()}, not {expected}"
        return seconds


def in_turns(sides: Sequence[Callable[[], T]], rounds: int, burst: int = 1) -> list[list[T]]:
    """Sample each side in turn, so that whatever else the machine does slows all of them alike."""
    samples: list[list[T]] = [[] for _ in sides]
    for number in range(rounds):
        for side, kept in list(zip(sides, samples))[:: -1 if number % 2 else 1]:
            kept += [side() for _ in range(burst)]
    return samples


def medians(sides: Sequence[Callable[[], float]], rounds: int, burst: int = 1) -> list[float]:
    return [statistics.median(samples) for samples in in_turns(sides, rounds, burst)]


def medians_of_each(
    sides: Sequence[Callable[[], Sequence[float]]], rounds: int
) -> list[list[float]]:
    """The same for sides that measure several things at once."""
    return [[statistics.median(each) for each in zip(*side)] for side in in_turns(sides, rounds)]


def reaped_cpu_seconds(cluster: Cluster) -> float:
    """The CPU time of all the server's processes that have ended."""
    postmaster = (cluster.data / "postmaster.pid").read_text().split()[0]
    fields = Path(f"/proc/{postmaster}/stat").read_text().split()
    return (int(fields[15]) + int(fields[16])) / os.sysconf("SC_CLK_TCK")


def pgbench(
    session: Session, script: str, *options: str, clients: int = 1, settings: str = ""
) -> tuple[int, float]:
    """Run a script beside a session; return how often it ran, and in how many seconds."""
    database = session.database
    used_before = reaped_cpu_seconds(database.cluster)
    report = database.run(
        *("pgbench", "-n", "-Mprepared", "-f-", f"-c{clients}", f"-j{min(clients, 2)}", *options),
        input=script,
        env={**database.env, "PGOPTIONS": settings},
        preexec_fn=lambda: os.sched_setaffinity(0, ALL_CORES),
    ).stdout
    [runs] = re.findall(r"actually processed: (\d+)", report)
    [rate] = re.findall(r"tps = ([\d.]+)", report)
    if not session.cpu_time:
        return int(runs), int(runs) / float(rate)
    wait_until(lambda: not session.run(PGBENCH_BACKENDS))
    time.sleep(REAPING_SECONDS)
    return int(runs), reaped_cpu_seconds(database.cluster) - used_before
