"""One session that wraps calls in every kind of transaction, and survives its server."""

import itertools
import random
import re
import time
from typing import Any, Callable, Optional

import psycopg
from psycopg.rows import namedtuple_row

from harness import Connection, wait_until
from torture.ledger import Call, Fate, Ledger, Transaction, World

REFUSALS = {"PT403", "PT404", "PT409", "PT410", "PT412", "PT422"}
CONFLICTS = {"40001", "40P01"}
# Cancelled, terminated, crashed, or cut off without a word.
INTERRUPTIONS = {"57014", "57P01", "57P02", None}
LEVELS = ["READ COMMITTED"] * 3 + ["REPEATABLE READ", "SERIALIZABLE"]

Action = Callable[["Client"], None]


class Client:
    def __init__(self, dsn: str, seed: str, ledger: Ledger, world: World) -> None:
        self.random = random.Random(seed)
        self.world = world
        self.jobs: list[Any] = []
        self._dsn = dsn
        self._ledger = ledger
        self._names = (f"{seed}.{n}" for n in itertools.count())
        self._connection: Optional[Connection] = None
        self._block: Optional[Transaction] = None

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def execute(self, statement: str, parameters: Any = None) -> list[Any]:
        assert self._connection is not None
        cursor = self._connection.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else []

    def call(self, statement: str, decision: Optional[str] = None, **values: Any) -> list[Any]:
        """Make a call. One that passes %(mark)s must leave an event for each row it returns."""
        mark = f"mark {next(self._names)}"
        transaction = self._block or self._begin()
        try:
            rows = self.execute(statement, {"mark": mark, "decision": decision, **values})
        except psycopg.Error as error:
            if self._block is None and error.sqlstate in INTERRUPTIONS:
                transaction.fate, transaction.unanswered = Fate.UNKNOWN, mark
            raise
        events = [(row.ref, decision) for row in rows] if "%(mark)s" in statement else []
        for name in re.findall(r"wf_\w+", statement)[:1]:
            transaction.calls.append(Call(name, mark, events))
        if self._block is None:
            transaction.fate = Fate.COMMITTED
        return rows

    def _begin(self) -> Transaction:
        transaction = Transaction()
        self._ledger.transactions.append(transaction)
        return transaction

    def _note(self, error: psycopg.Error) -> None:
        self._ledger.incidents.append(error.sqlstate or "connection lost")
        if error.sqlstate not in REFUSALS | CONFLICTS | INTERRUPTIONS:
            diag = error.diag
            self._ledger.surprises.append(f"{error.sqlstate} in {diag.source_function}: {error}")

    def _connect(self) -> bool:
        if self._connection is None or self._connection.closed:
            try:
                self._connection = psycopg.connect(
                    self._dsn,
                    autocommit=True,
                    row_factory=namedtuple_row,
                    application_name="torture",
                )
            except psycopg.OperationalError:
                time.sleep(0.05)
                return False
        return True

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()

    def alone(self, action: Action) -> None:
        """Run an action with each statement in a transaction of its own."""
        if not self._connect():
            return
        try:
            action(self)
        except psycopg.Error as error:
            self._note(error)

    def together(self, actions: list[Action]) -> None:
        """Run actions in one transaction, and end it in any of the ways that there are."""
        if not self._connect():
            return
        transaction = self._block = self._begin()
        held, self.jobs = self.jobs, self.jobs[:]
        try:
            self.execute(f"BEGIN ISOLATION LEVEL {self.random.choice(LEVELS)}")
            for action in actions:
                if self.chance(0.5):
                    self._in_savepoint(transaction, action)
                else:
                    action(self)
            self.random.choices([self._commit, self._prepare, self._roll_back], [6, 3, 1])[0](
                transaction
            )
        except psycopg.Error as error:
            self._note(error)
            self._abandon()
        self._block = None
        # A worker may act only on a claim that it knows to have committed.
        if transaction.fate is not Fate.COMMITTED:
            self.jobs = held

    def _abandon(self) -> None:
        try:
            self.execute("ROLLBACK")
        except psycopg.Error:
            self.close()

    def _in_savepoint(self, transaction: Transaction, action: Action) -> None:
        calls, jobs = len(transaction.calls), self.jobs[:]
        self.execute("SAVEPOINT s")
        try:
            action(self)
            if self.chance(0.8):
                self.execute("RELEASE s")
                return
        except psycopg.Error as error:
            if error.sqlstate not in REFUSALS:
                raise
            self._note(error)
        del transaction.calls[calls:]
        self.jobs = jobs
        self.execute("ROLLBACK TO s")
        self._ledger.incidents.append("rolled back to a savepoint")

    def _roll_back(self, transaction: Transaction) -> None:
        self.execute("ROLLBACK")
        self._ledger.incidents.append("rolled back")

    def _commit(self, transaction: Transaction) -> None:
        transaction.fate = Fate.UNKNOWN
        try:
            self.execute("COMMIT")
        except psycopg.errors.SerializationFailure:
            transaction.fate = Fate.UNDONE
            raise
        transaction.fate = Fate.COMMITTED

    def _prepare(self, transaction: Transaction) -> None:
        """Act as a coordinator, which carries its verdict through however many crashes."""
        name = next(self._names)
        try:
            self.execute(f"PREPARE TRANSACTION '{name}'")
            self._ledger.incidents.append("prepared")
            if self.chance(0.8):
                transaction.fate = Fate.COMMITTED
            time.sleep(self.random.uniform(0, 0.01))
        except psycopg.Error as error:
            self._note(error)
            self._abandon()
        verdict = "COMMIT" if transaction.fate is Fate.COMMITTED else "ROLLBACK"
        wait_until(lambda: self._connect() and self._finish(f"{verdict} PREPARED '{name}'"))

    def _finish(self, statement: str) -> bool:
        try:
            self.execute(statement)
        except psycopg.errors.UndefinedObject:
            pass  # Never prepared, or finished by a try whose answer was lost.
        except psycopg.OperationalError:
            self._ledger.incidents.append("interrupted while prepared")
            return False
        return True
