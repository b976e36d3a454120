"""The server that the benchmarks share, and the size of a run."""

import contextlib
import io
import json
import os
from pathlib import Path
from typing import Any, Iterator

from harness import Cluster, Clusters, Database
from timing import ALL_CORES, Session

SETTINGS = {
    "shared_buffers": "1GB",
    "max_wal_size": "4GB",
    "fsync": "on",
    "synchronous_commit": "off",
}

Stage = dict[str, Any]


class Bench:
    def __init__(self, scale: float, cpu_time: bool) -> None:
        self.scale = scale
        self.cpu_time = cpu_time
        self.cluster = Cluster(Path(os.environ["PGHOST"]), Path(os.environ["WFRESUME_BINDIR"]))
        self.clusters = Clusters()
        self._databases: list[Database] = []

    def size(self, full: int, least: int = 1) -> int:
        """Scale a number of items, rounds or seconds to this run."""
        return max(least, round(full * self.scale))

    def session(self, database: Database) -> Session:
        return Session(database, self.cpu_time).share_a_core()

    def database(self, extension: bool = True, options: str = "") -> Session:
        """Connect to a new database, which lasts to the end of the topic at most."""
        self._databases.append(self.cluster.create_database(extension=extension, options=options))
        return self.session(self._databases[-1])

    @contextlib.contextmanager
    def topic(self) -> Iterator[None]:
        """Afterwards drop the topic's databases and servers, whose upkeep would slow the next."""
        yield
        os.sched_setaffinity(0, ALL_CORES)
        while self._databases:
            self._databases.pop().drop()
        with contextlib.redirect_stdout(io.StringIO()):
            self.clusters.destroy()
        self.clusters = Clusters()


def define(session: Session, workflow: str, *stages: Stage) -> None:
    session.run("SELECT wf_define($1, $2)", workflow, json.dumps({"stages": stages}))
