"""What the clients were told, and what they did in the world, kept outside the server."""

import threading
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timezone
from enum import Enum
from typing import Any, Iterator, Optional

# A ref, and the decision if the call made one.
Event = tuple[str, Optional[str]]


class Fate(Enum):
    COMMITTED = "committed"
    UNDONE = "undone"
    UNKNOWN = "unknown"


@dataclass
class Call:
    """A call that the server answered, with the events it must have left if it committed."""

    name: str
    mark: str
    events: list[Event]


@dataclass
class Transaction:
    calls: list[Call] = field(default_factory=list)
    fate: Fate = Fate.UNDONE
    # The mark of a lone statement whose answer never came.
    unanswered: Optional[str] = None


class Ledger:
    def __init__(self) -> None:
        self.transactions: list[Transaction] = []
        # Lists, since appending is safe from any thread.
        self.incidents: list[str] = []
        self.surprises: list[str] = []

    def acknowledged(self) -> Iterator[Call]:
        for transaction in self.transactions:
            if transaction.fate is Fate.COMMITTED:
                yield from transaction.calls

    def disagreements(self, history: dict[str, list[Event]]) -> Iterator[str]:
        """Compare with the events that history holds for each mark."""
        unexplained = dict(history)
        for transaction in self.transactions:
            expected = {call.mark: sorted(call.events) for call in transaction.calls}
            found = {mark: sorted(unexplained.pop(mark, [])) for mark in expected}
            whole, absent = found == expected, not any(found.values())
            if transaction.fate is Fate.COMMITTED and not whole:
                yield f"acknowledged, but not there exactly once: {transaction.calls}, {found}"
            elif transaction.fate is Fate.UNDONE and not absent:
                yield f"rolled back, but there: {transaction.calls}, {found}"
            elif not whole and not absent:
                yield f"committed in part: {transaction.calls}, {found}"
            events = unexplained.pop(transaction.unanswered or "", [])
            if len(events) != len(set(events)):
                yield f"recorded twice: {transaction.unanswered}, {events}"
        for mark, events in unexplained.items():
            yield f"refused or rolled back to a savepoint, but there: {mark}, {events}"


class World:
    """The destination of effects. Only the stage "ship" deduplicates on the key."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.applied: Counter[str] = Counter()

    def apply(self, job: Any) -> bool:
        """Like a careful worker, never call out once the lease is over."""
        with self._lock:
            if datetime.now(timezone.utc) >= job.lease_until:
                return False
            if job.stage != "ship" or job.effect_key not in self.applied:
                self.applied[job.effect_key] += 1
            return True

    def has(self, effect_key: str) -> bool:
        with self._lock:
            return effect_key in self.applied

    def disagreements(self, confirmed: set[str]) -> Iterator[str]:
        for key, times in self.applied.items():
            if times > 1:
                yield f"effect {key} happened {times} times"
        for key in confirmed ^ set(self.applied):
            yield f"effect {key}: confirmed is {key in confirmed}, happened is {self.has(key)}"
