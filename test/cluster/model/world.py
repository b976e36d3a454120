"""All that the model knows, and the form of its answers.

Each call is a function of the world and of its SQL function's arguments. It returns the answer
that the driver should see, or raises Refused having changed nothing.
"""

from .item import Item, Token
from .stages import Definition


class Refused(Exception):
    """The call must raise one of these SQLSTATEs: the contract does not rank a call's faults."""

    def __init__(self, codes: set[str]) -> None:
        self.codes = codes


def refuse(**faults: object) -> None:
    codes = {code for code, found in faults.items() if found}
    if codes:
        raise Refused(codes)


def wrong_state(item: Item, wrong: object = False, **faults: object) -> None:
    """Refuse an ended item, and a live one if its state is wrong or there are other faults."""
    cancelled = item.state == "cancelled" or item.order == "cancel"
    refuse(PT410=cancelled, PT409=not cancelled and (wrong or item.ended), **faults)


def position(item: Item) -> str:
    return f"{item.run} {item.stage.name} {item.state} {item.outcome or ''}"


def status(item: Item) -> str:
    timed = item.situation() in ("waiting", "sleeping", "overdue", "running", "requested")
    deadline = item.visit.deadline if timed and item.visit.deadline is not None else ""
    return f"{item.ref} {position(item)} {item.situation()} {item.owner()} {deadline}"


class World:
    def __init__(self) -> None:
        self.now = 0
        self.definitions: dict[str, list[Definition]] = {}
        self.items: dict[tuple[str, str], Item] = {}
        self.runs: list[Item] = []
        self.gate_tokens: list[Token] = []
        self.leases: list[Token] = []
        # Names the tokens that the present call returns.
        self.step = 0

    def item(self, workflow: str, ref: str) -> Item:
        refuse(PT404=(workflow, ref) not in self.items)
        return self.items[workflow, ref]
