"""The purchase of docs/workers, with its ERP and its worker programs."""

import os
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Iterator, Optional

from psycopg import sql
from psycopg.rows import namedtuple_row

from harness import PORT, ROOT, Database, run, wait_until

WORKERS = ROOT / "docs/workers"
PROGRAMS = {
    "python": [sys.executable, str(WORKERS / "worker.py")],
    "node": ["node", str(WORKERS / "worker.js")],
}
BLOCKED = "FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"


def url(db: Database, user: str = "postgres", host: Optional[Path] = None) -> str:
    return f"postgresql://{user}@/{db.name}?host={host or db.cluster.host}&port={PORT}"


@contextmanager
def locked(db: Database, table: str) -> Iterator[None]:
    """Hold up whoever touches the table, so that a test can act at that very point."""
    with closing(db.connect(autocommit=False)) as session:
        session.execute(f"LOCK TABLE {table}")
        yield


def blocked_statement(db: Database) -> str:
    # The view reads a session's query before its wait, so the first look may have an older one.
    wait_until(lambda: db.query(f"SELECT pid {BLOCKED}"))
    return str(db.value(f"SELECT query {BLOCKED}"))


def drop_blocked(db: Database) -> None:
    """End the session that is held up, as if its statement had never arrived."""
    assert db.value(f"SELECT pg_terminate_backend(pid) {BLOCKED}")
    wait_until(lambda: not db.query(f"SELECT pid {BLOCKED}"))


class Purchases:
    """Workers log in as a role with only the duties that docs/workers.md asks for."""

    def __init__(self, db: Database, erp: Database, language: str) -> None:
        self.db = db
        self.erp = erp
        self.role = f"worker_{db.name}"
        self.program = PROGRAMS[language]
        self.env = {**os.environ, "DATABASE_URL": url(db, self.role), "ERP_URL": url(erp)}
        self._hours = 0
        db.query((WORKERS / "purchase.sql").read_text())
        erp.query((WORKERS / "erp.sql").read_text())
        db.query(sql.SQL("CREATE ROLE {} LOGIN").format(sql.Identifier(self.role)))
        db.query("SELECT wf_grant(%s, d) FROM unnest('{worker,app}'::text[]) AS d", [self.role])

    def approve(self, ref: str = "PO-1") -> None:
        start = """SELECT wf_start('purchase', %s, '{"amount": 500}', 'bob')"""
        decide = "SELECT wf_decide(token, 'approved', 'alice', '{buyers}')"
        with self.db.connect() as session:
            session.execute(start, [ref])
            session.execute(f"{decide} FROM wf_resume('purchase', %s)", [ref])

    def resume(self, ref: str = "PO-1") -> Any:
        with self.db.connect(row_factory=namedtuple_row) as session:
            return session.execute("SELECT * FROM wf_resume('purchase', %s)", [ref]).fetchone()

    def let_leases_lapse(self) -> None:
        """Move the clock on for sessions that begin from now on."""
        self._hours += 1
        statement = sql.SQL("ALTER DATABASE {} SET wfresume.clock_offset = {}")
        self.db.query(statement.format(sql.Identifier(self.db.name), f"{self._hours} hours"))

    def drain(self) -> str:
        """Run a new worker until it has nothing to do, and return what it sent."""
        return run(*self.program, "--once", env=self.env, timeout=60).stdout

    @contextmanager
    def worker(self, *options: str) -> Iterator[subprocess.Popen[str]]:
        """Run a worker, which is killed at the end of the block."""
        command = [*self.program, *options]
        with subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE, text=True) as process:
            try:
                yield process
            finally:
                process.kill()

    def assert_one_order_each(self, count: int = 1) -> None:
        orders = self.erp.query("SELECT reference, id::text, 'confirmed' FROM orders ORDER BY 2")
        assert len(orders) == count
        effects = self.db.query("SELECT effect_key, external_id, state FROM wf_effects ORDER BY 2")
        assert effects == orders
        assert self.db.query("SELECT state FROM wf_items") == [("completed",)] * count
