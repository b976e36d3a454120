"""A router in front of shards on private servers, for the router's tests and its benchmark.

The tests import it before naming it as a plugin, hence PYTEST_DONT_REWRITE.
"""

import itertools
import json
import os
from typing import Any, Iterator, Sequence

import pytest
from psycopg import sql
from psycopg.conninfo import make_conninfo

from harness import Cluster, Clusters, Connection, Database

TASK = {"name": "build", "type": "task", "queue": "builders"}
GATE = {"name": "review", "type": "gate", "timeout": "2 days"}


def address(shard: Database) -> str:
    """A partition's connection string, which names no user."""
    return make_conninfo(host=str(shard.cluster.host), port=shard.cluster.port, dbname=shard.name)


def rows(session: Connection, statement: str, *parameters: Any) -> list[Any]:
    return session.execute(statement, parameters or None).fetchall()


def define(session: Connection, workflow: str, *stages: dict[str, Any], **keys: Any) -> int:
    definition = json.dumps({"stages": stages, **keys})
    return int(rows(session, "SELECT wf_define(%s, %s)", workflow, definition)[0][0])


class Fleet:
    """A new router database, and new shard databases dealt in turn to the shard servers."""

    def __init__(self, front: Cluster, servers: Sequence[Cluster], shards: int = 4) -> None:
        self.servers = list(servers)
        self.shards = [
            servers[n % len(servers)].create_database(extension=False) for n in range(shards)
        ]
        self.router = front.create_database(extension=False)
        self.router.query("CREATE EXTENSION wfresume_router CASCADE")
        self.reset()

    def reset(self) -> None:
        """Start again with empty shards, which is much quicker than making new databases."""
        self.router.close()
        for server in self.servers:
            if not (server.data / "postmaster.pid").exists():
                server.start()
        for shard in self.shards:
            shard.cluster.database().query(f"ALTER DATABASE {shard.name} RESET ALL")
            shard.query("DROP EXTENSION IF EXISTS wfresume CASCADE; CREATE EXTENSION wfresume")
        options = sql.SQL(", ").join(
            sql.SQL(f"p{n} {{}}").format(address(shard)) for n, shard in enumerate(self.shards)
        )
        self.session = self.router.connect()
        self.session.execute(
            sql.SQL(
                """DROP SERVER IF EXISTS wfresume CASCADE;
                CREATE SERVER wfresume FOREIGN DATA WRAPPER plproxy OPTIONS ({});
                CREATE USER MAPPING FOR PUBLIC SERVER wfresume"""
            ).format(options)
        )

    def point(self, partition: int, shard: Database) -> None:
        """Have a partition lead to another database."""
        change = sql.SQL(f"ALTER SERVER wfresume OPTIONS (SET p{partition} {{}})")
        self.router.query(change.format(address(shard)))

    def halve(self) -> None:
        """Of four partitions, have the last two lead to the databases of the first two."""
        for number in (0, 1):
            self.point(number + 2, self.shards[number])

    def ref_on(self, shard: int, prefix: str = "r") -> str:
        """A ref that belongs on this shard."""
        refs = (f"{prefix}{n}" for n in itertools.count())
        return next(
            r for r in refs if rows(self.session, "SELECT wf_shard_of(%s)", r) == [(shard,)]
        )

    def start(self, workflow: str, count: int, tenant: str = "") -> None:
        """Start the items r1, r2 and so on."""
        self.session.execute(
            "SELECT wf_start(%s, 'r' || n, actor => 'alice', tenant => %s)"
            " FROM generate_series(1, %s) AS n",
            [workflow, tenant, count],
        )

    def role(self, duty: str = "", tenant: str = "") -> str:
        """Create a role on every server, and let it use the router."""
        name = f"role_{os.urandom(4).hex()}"
        self.on_servers(f"CREATE ROLE {name} LOGIN")
        self.router.query(f"GRANT USAGE ON FOREIGN SERVER wfresume TO {name}")
        if duty:
            self.router.query("SELECT wf_grant(%s, %s, %s)", [name, duty, tenant])
        return name

    def on_servers(self, statement: str) -> None:
        """Run a statement once on every server, the router's included."""
        for server in {self.router.cluster, *self.servers}:
            server.database().query(statement)

    def on_each(self, statement: str) -> list[Any]:
        """The single value that a statement selects on each shard, asked directly."""
        return [shard.value(statement) for shard in self.shards]


@pytest.fixture(scope="session")
def shared_fleet() -> Iterator[Fleet]:
    clusters = Clusters()
    yield Fleet(clusters(), [clusters(), clusters()])
    clusters.destroy()


@pytest.fixture
def fleet(shared_fleet: Fleet) -> Fleet:
    """Empty shards 0 and 2 on one server, 1 and 3 on another, and the router on a third."""
    shared_fleet.reset()
    return shared_fleet
