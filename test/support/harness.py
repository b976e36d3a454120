"""Databases and private clusters for the tests in test/cluster."""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Callable, Mapping, Optional, TypeVar, Union

import psycopg
from psycopg import sql
from psycopg.conninfo import make_conninfo

ROOT = Path(__file__).resolve().parents[2]
AS_SERVER = ROOT / "test/support/as-server"
SOAK = os.environ.get("WFRESUME_SOAK") == "1"
PORT = 5432

T = TypeVar("T")
Argument = Union[str, Path]
Connection = psycopg.Connection[Any]
Settings = Mapping[str, object]


def run(*command: Argument, check: bool = True, **options: Any) -> subprocess.CompletedProcess[str]:
    """Run a program and capture its output, which a failure shows."""
    result = subprocess.run(command, capture_output=True, text=True, **options)
    if check and result.returncode != 0:
        raise AssertionError(f"{command} failed:\n{result.stdout}{result.stderr}")
    return result


def pg_config(option: str) -> str:
    """Ask about the installation that the test servers are copies of."""
    return run(os.environ["PG_CONFIG"], option).stdout.strip()


def distribution_server() -> bool:
    return pg_config("--bindir").startswith("/usr/lib/postgresql/")


def wait_until(condition: Callable[[], T], seconds: float = 60) -> T:
    """Poll until the condition gives a true value, and return it."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still false after {seconds} seconds")
        time.sleep(0.02)
    return value


def server_directory() -> Path:
    """Make a directory that the server's user may write, removed when the run ends."""
    scratch = Path(os.environ["WFRESUME_SCRATCH"])
    directory = Path(tempfile.mkdtemp(dir=scratch))
    os.chown(directory, scratch.stat().st_uid, -1)
    return directory


class Database:
    """One database of a cluster."""

    def __init__(self, cluster: "Cluster", name: str) -> None:
        self.cluster = cluster
        self.name = name
        self.dsn = make_conninfo(host=str(cluster.host), port=PORT, user="postgres", dbname=name)
        self.env = {**cluster.env, "PGDATABASE": name}
        self._connections: list[Connection] = []

    def connect(self, autocommit: bool = True, **options: Any) -> Connection:
        """Open a session, in autocommit by default, that is closed with the test."""
        connection: Connection = psycopg.connect(self.dsn, autocommit=autocommit, **options)
        self._connections.append(connection)
        return connection

    def query(self, statement: Any, parameters: Any = None) -> list[Any]:
        """Run a statement in a session of its own, and return its rows if it has any."""
        with psycopg.connect(self.dsn, autocommit=True) as connection:
            cursor = connection.execute(statement, parameters)
            return cursor.fetchall() if cursor.description else []

    def value(self, statement: Any, parameters: Any = None) -> Any:
        """Return the single value that a statement selects."""
        [(value,)] = self.query(statement, parameters)
        return value

    def run(self, *command: Argument, **options: Any) -> subprocess.CompletedProcess[str]:
        """Run a client program with the PG* variables naming this database."""
        return run(*command, env=options.pop("env", self.env), **options)

    def close(self) -> None:
        for connection in self._connections:
            connection.close()

    def drop(self) -> None:
        self.close()
        admin = Database(self.cluster, "postgres")
        prepared = "SELECT gid FROM pg_prepared_xacts WHERE database = %s"
        for (gid,) in admin.query(prepared, [self.name]):
            self.query(sql.SQL("ROLLBACK PREPARED {}").format(gid))
        admin.query(sql.SQL("DROP DATABASE IF EXISTS {} (FORCE)").format(sql.Identifier(self.name)))


class Cluster:
    """A server whose socket, log and data directory are in the directory `host`."""

    def __init__(self, host: Path, bindir: Path) -> None:
        self.host = host
        self.port = PORT
        self.bindir = bindir
        self.data = host / "data"
        self.log = host / "log"
        path = f"{bindir}{os.pathsep}{os.environ['PATH']}"
        self.env = {**os.environ, "PGHOST": str(host), "PATH": path}
        self._databases: list[Database] = []
        self._standbys: list[Cluster] = []
        self._processes: list[subprocess.Popen[bytes]] = []

    @property
    def major(self) -> int:
        return int((self.data / "PG_VERSION").read_text())

    def run(self, *command: Argument, **options: Any) -> subprocess.CompletedProcess[str]:
        """Run a client program with the PG* variables naming this cluster."""
        return run(*command, env=options.pop("env", self.env), **options)

    def run_as_server(self, *command: Argument, **options: Any) -> subprocess.CompletedProcess[str]:
        """Run a program that refuses root or writes a data directory, such as pg_upgrade."""
        return self.run(AS_SERVER, *command, cwd=self.host, **options)

    def spawn(self, *command: Argument) -> subprocess.Popen[bytes]:
        """Start a daemon such as pgbouncer as the server's user, until the cluster is destroyed."""
        with (self.host / "spawned.log").open("a") as log:
            process = subprocess.Popen(
                [AS_SERVER, *command], cwd=self.host, env=self.env, stdout=log, stderr=log
            )
        self._processes.append(process)
        return process

    def initdb(self, *options: str) -> None:
        defaults = ["-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        if options or self.bindir != Path(os.environ["WFRESUME_BINDIR"]):
            self.run_as_server("initdb", "-D", self.data, *defaults, *options)
        else:
            pristine = Path(os.environ["WFRESUME_SCRATCH"], "pristine")
            self.run_as_server("cp", "-Rp", pristine, self.data)
        with (self.data / "postgresql.conf").open("a") as conf:
            conf.write((ROOT / "test/support/postgresql.conf").read_text())
        self.configure({"unix_socket_directories": self.host})

    def configure(self, settings: Settings) -> None:
        """Change settings, from the next start."""
        with (self.data / "postgresql.conf").open("a") as conf:
            for name, value in settings.items():
                escaped = str(value).replace("\\", "\\\\").replace("'", "''")
                conf.write(f"{name} = '{escaped}'\n")

    def start(self) -> None:
        result = self.run_as_server("pg_ctl", "start", "-D", self.data, "-l", self.log, check=False)
        assert result.returncode == 0, result.stderr + self.log.read_text(errors="replace")

    def stop(self, mode: str = "fast") -> None:
        """Stop the server. The mode "immediate" is a crash: the next start replays the WAL."""
        self.run_as_server("pg_ctl", "stop", "-D", self.data, "-m", mode)

    def restart(self, mode: str = "fast") -> None:
        self.stop(mode)
        self.start()

    def promote(self) -> None:
        self.run_as_server("pg_ctl", "promote", "-D", self.data)

    def standby(self, settings: Optional[Settings] = None) -> "Cluster":
        """Start a streaming hot standby from a base backup."""
        standby = Cluster(server_directory(), self.bindir)
        self._standbys.append(standby)
        self.run_as_server("pg_basebackup", "-D", standby.data, "-R", "-c", "fast", "--no-sync")
        standby.configure({"unix_socket_directories": standby.host, **(settings or {})})
        standby.start()
        return standby

    def catch_up(self, primary: "Cluster") -> None:
        """Wait until this standby has replayed all that the primary has committed."""
        position = primary.database().value("SELECT pg_current_wal_flush_lsn()::text")
        replayed = "SELECT pg_last_wal_replay_lsn() >= %s::pg_lsn"
        wait_until(lambda: bool(self.database().value(replayed, [position])))

    def database(self, name: str = "postgres") -> Database:
        """Return an existing database."""
        self._databases.append(Database(self, name))
        return self._databases[-1]

    def create_database(
        self, name: Optional[str] = None, extension: bool = True, options: str = ""
    ) -> Database:
        """Create a database, with wfresume by default. `options` ends the CREATE DATABASE."""
        database = self.database(name or f"test_{os.urandom(6).hex()}")
        create = sql.SQL("CREATE DATABASE {} {}")
        self.database().query(create.format(sql.Identifier(database.name), sql.SQL(options)))
        if extension:
            database.query("CREATE EXTENSION wfresume")
        return database

    def destroy(self) -> None:
        for database in self._databases:
            database.close()
        for process in self._processes:
            process.kill()
            process.wait()
        for standby in self._standbys:
            standby.destroy()
        self.run_as_server("pg_ctl", "stop", "-D", self.data, "-m", "immediate", check=False)
        if self.log.exists():
            # pytest shows this only for a test that failed.
            print(self.log.read_text(errors="replace")[-4000:])
        shutil.rmtree(self.host)


class Clusters:
    """Makes private clusters, and destroys them together."""

    def __init__(self) -> None:
        self._clusters: list[Cluster] = []

    def __call__(
        self,
        settings: Optional[Settings] = None,
        preload: str = "",
        bindir: Optional[Path] = None,
        initdb: tuple[str, ...] = (),
        start: bool = True,
    ) -> Cluster:
        cluster = Cluster(server_directory(), bindir or Path(os.environ["WFRESUME_BINDIR"]))
        self._clusters.append(cluster)
        cluster.initdb(*initdb)
        cluster.configure({"shared_preload_libraries": preload, **(settings or {})})
        if start:
            cluster.start()
        return cluster

    def destroy(self) -> None:
        for cluster in self._clusters:
            cluster.destroy()
