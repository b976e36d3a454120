"""Runs the clients against a private server, then judges what is left."""

import random
import re
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Callable, Iterator

from harness import Clusters, Settings, wait_until
from integrity import damage
from torture.actions import FINISHING, TAKE_NOTICES, WITH_TRIGGERS, WITHOUT_TRIGGERS, take_turn
from torture.client import Client
from torture.ledger import Event, Fate, Ledger, World

CLIENTS = 16
SETTINGS = {"deadlock_timeout": "50ms", "autovacuum_naptime": "1s", "shared_buffers": "16MB"}
INTERRUPT = """
    SELECT pg_{}_backend(pid) FROM (
        SELECT pid FROM pg_stat_activity
        WHERE application_name = 'torture' AND xact_start IS NOT NULL ORDER BY random() LIMIT 1
    ) AS victim
"""
# The server warns of leaks, and a sweep of items that it could not move.
ALARMS = re.compile(r"terminated by signal|PANIC|TRAP|WARNING:  (?!there is no|terminating conn)")


class Torture:
    """Triggers show who moved each stage; without them, the engine writes as it does for users."""

    def __init__(
        self, clusters: Clusters, seed: int, triggers: bool = False, settings: Settings = {}
    ) -> None:
        self.cluster = clusters({**SETTINGS, **settings})
        self.db = self.cluster.create_database()
        self.ledger = Ledger()
        self.world = World()
        self.random = random.Random(seed)
        self._seed = seed
        self._repertoire = WITH_TRIGGERS if triggers else WITHOUT_TRIGGERS
        self._stop = threading.Event()
        self._clients: list[Future[None]] = []
        for script in ["workload.sql", "witness.sql"] + ["triggers.sql"] * triggers:
            self.db.query((Path(__file__).parent / script).read_text())
        self.db.query("CHECKPOINT")

    def _serve(self, number: int) -> None:
        client = Client(self.db.dsn, f"{self._seed}.{number}", self.ledger, self.world)
        try:
            while not self._stop.is_set():
                take_turn(client, self._repertoire)
        finally:
            client.close()

    def wait_for(self, condition: Callable[[], object]) -> None:
        wait_until(lambda: any(client.done() for client in self._clients) or condition(), 120)
        for client in self._clients:
            if client.done():
                client.result()

    def let_run(self, transactions: int) -> None:
        goal = len(self.ledger.transactions) + transactions
        self.wait_for(lambda: len(self.ledger.transactions) >= goal)

    @contextmanager
    def load(self) -> Iterator[None]:
        """Keep the clients busy. Afterwards they start nothing, and bring every item to an end."""
        with ThreadPoolExecutor(CLIENTS) as pool:
            self._clients = [pool.submit(self._serve, number) for number in range(CLIENTS)]
            try:
                yield
                self._repertoire = FINISHING
                self.let_run(20 * CLIENTS)
                self.wait_for(lambda: not self.db.value("SELECT count(*) FROM wf_items WHERE live"))
            finally:
                self._stop.set()
        for client in self._clients:
            client.result()

    def interrupt(self, how: str) -> None:
        """Cancel or terminate a client in the middle of a transaction."""
        if self.db.query(INTERRUPT.format(how)):
            self.ledger.incidents.append(how)

    def disturb(self) -> None:
        """With a checkpoint now and then, so that recovery starts anywhere."""
        for how in ["terminate", "cancel", "terminate"]:
            self.let_run(self.random.randint(50, 250))
            self.interrupt(how)
            if self.random.random() < 0.1:
                self.db.query("CHECKPOINT")

    def disturb_until(self, condition: Callable[[], bool]) -> None:
        def done() -> bool:
            self.disturb()
            return condition()

        self.wait_for(done)

    def kill_server(self) -> None:
        self.disturb()
        time.sleep(self.random.uniform(0, 0.05))
        self.cluster.restart("immediate")
        self.ledger.incidents.append("server killed")
        assert self.db.query("SELECT * FROM wf_check()") == []

    def calls(self) -> Counter[str]:
        return Counter(call.name for call in self.ledger.acknowledged())

    def faults(self) -> list[str]:
        db = self.db
        db.query(TAKE_NOTICES.format(10**9))
        db.query("REFRESH MATERIALIZED VIEW witness.events; ANALYZE witness.events")
        history: dict[str, list[Event]] = defaultdict(list)
        for mark, ref, decision in db.query("SELECT * FROM witness.marks"):
            history[mark].append((ref, decision))
        confirmed = db.query("SELECT effect_key FROM witness.events WHERE event = 'confirmed'")
        log = self.cluster.log.read_text(errors="replace").splitlines()
        return [
            *self.ledger.surprises,
            *self.ledger.disagreements(history),
            *self.world.disagreements({key for (key,) in confirmed}),
            *(f"{rule}: {subject}" for rule, subject in db.query("TABLE witness.faults")),
            *damage(db),
            *filter(ALARMS.search, log),
        ]

    def figures(self) -> Counter[str]:
        calls = self.calls()
        fates = Counter(transaction.fate for transaction in self.ledger.transactions)
        totals = {
            "acknowledged calls": calls.total(),
            "acknowledged decisions": calls["wf_decide"],
            "items": self.db.value("SELECT count(DISTINCT item) FROM witness.events"),
            "purged items": self.db.value("SELECT count(*) FROM witness.items"),
            "witnessed moves": self.db.value("SELECT count(*) FROM witness.moves"),
            "effects": len(self.world.applied),
            "commits without an answer": fates[Fate.UNKNOWN],
        }
        return Counter(totals) + Counter(sorted(self.ledger.incidents))
