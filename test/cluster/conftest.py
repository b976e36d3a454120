"""Fixtures of the cluster tests: docs/testing.md describes them."""

import os
from pathlib import Path
from typing import Iterator

import pytest

from harness import SOAK, Cluster, Clusters, Connection, Database, distribution_server, pg_config


def pytest_configure() -> None:
    if "WFRESUME_SCRATCH" not in os.environ:
        raise pytest.UsageError("these tests need a server: run them with test/support/run")


def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.get_closest_marker("soak") and not SOAK:
        pytest.skip("runs under make soak")
    for marker in item.iter_markers("needs"):
        for extension in marker.args:
            if Path(pg_config("--sharedir"), "extension", f"{extension}.control").exists():
                continue
            if distribution_server():
                pytest.fail(f"the distribution's server must have {extension}")
            pytest.skip(f"this server has no {extension}")


@pytest.fixture(scope="session")
def server() -> Cluster:
    """The server that all tests share. Never stop it or change its settings."""
    return Cluster(Path(os.environ["PGHOST"]), Path(os.environ["WFRESUME_BINDIR"]))


@pytest.fixture
def db(server: Cluster) -> Iterator[Database]:
    """A new database with wfresume, on the shared server."""
    database = server.create_database()
    yield database
    database.drop()


@pytest.fixture
def conn(db: Database) -> Connection:
    """An autocommit session in `db`."""
    return db.connect()


@pytest.fixture
def clusters() -> Iterator[Clusters]:
    """A factory of private clusters, which last for the test."""
    factory = Clusters()
    yield factory
    factory.destroy()


@pytest.fixture(scope="module")
def module_clusters() -> Iterator[Clusters]:
    """A factory of private clusters, which last for the module."""
    factory = Clusters()
    yield factory
    factory.destroy()


@pytest.fixture(scope="session")
def newer_bindir() -> Path:
    """The programs of a later major version, with wfresume installed."""
    if "WFRESUME_NEWER_BINDIR" not in os.environ:
        pytest.skip("WFRESUME_NEWER_PG_CONFIG names no newer server")
    return Path(os.environ["WFRESUME_NEWER_BINDIR"])
