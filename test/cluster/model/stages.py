"""What a definition means."""

from datetime import datetime, timedelta, timezone
from typing import Any, Optional

Json = dict[str, Any]

# Day 0. The driver sets the extension's clock to it.
EPOCH = datetime(2100, 1, 1, tzinfo=timezone.utc)
PATHS = {
    "risk": "$.input.risk > 3",
    "lax": "lax $.input.risk > 3",
    "result": "$.results.s0.ok == true",
}


def timestamp(day: int) -> str:
    return (EPOCH + timedelta(days=day)).isoformat()


def day(timestamp: str) -> int:
    return (datetime.fromisoformat(timestamp) - EPOCH).days


def days(interval: Optional[str]) -> Optional[int]:
    return None if interval in (None, "never") else int(str(interval).split()[0])


class Stage:
    """A stage with its defaults filled in."""

    def __init__(self, workflow: str, index: int, keys: Json) -> None:
        self.index, self.keys = index, keys
        self.name, self.type = keys["name"], keys["type"]
        self.function = keys.get("function")
        self.queued = self.type in ("task", "effect") and not self.function
        self.queue = keys.get("queue", workflow) if self.queued else None
        self.attempts = keys.get("attempts", 3)
        self.recovery = keys.get("recovery", "manual")
        self.pinned = self.type == "gate" and keys.get("pin", True)
        self.decisions = keys.get("decisions", ["approved", "rejected"])
        self.routes = {**self._default_routes(), **keys.get("on", {})}
        self.first = next(iter(self.routes))

    def _default_routes(self) -> dict[str, str]:
        if self.type == "gate":
            return {self.decisions[0]: "@next", "rejected": "@rejected", "expired": "@review"}
        if self.type == "wait" and "signal" in self.keys:
            return {"signalled": "@next", "expired": "@review"}
        if self.type == "wait":
            return {"elapsed": "@next"}
        if self.type == "handoff":
            return {"skipped": "@next", "handed_off": "@handed_off"}
        return {"confirmed" if self.type == "effect" else "done": "@next", "failed": "@review"}

    def applies(self, input: Json, results: Json) -> Optional[bool]:
        """Judge `when`. None is neither true nor false, which stalls the item."""
        when = self.keys.get("when")
        if when is None:
            return True
        if when == PATHS["result"]:
            return (results.get("s0") or {}).get("ok")
        risk = input.get("risk")
        if isinstance(risk, int):
            return risk > 3
        return False if when == PATHS["lax"] and risk is None else None


class Definition:
    def __init__(self, workflow: str, document: Json) -> None:
        self.workflow, self.document = workflow, document
        self.stages = [Stage(workflow, n, keys) for n, keys in enumerate(document["stages"])]
        self.named = {stage.name: stage for stage in self.stages}
        self.signals = {stage.keys["signal"] for stage in self.stages if "signal" in stage.keys}
        self.bars_self = any(
            stage.type == "gate" and not stage.keys.get("allow_self") for stage in self.stages
        )


def resolve(approvers: Optional[list[str]], input: Json) -> Optional[list[str]]:
    """Replace the path among a gate's approvers by the actor it names, if any."""
    if approvers is None:
        return None
    named = [input.get("manager") if entry.startswith("$") else entry for entry in approvers]
    return list(dict.fromkeys(entry for entry in named if entry))


def matches(entry: str, actor: str, groups: Optional[list[str]]) -> bool:
    return entry[6:] in (groups or []) if entry.startswith("group:") else entry == actor
