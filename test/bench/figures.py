"""What a benchmark reports: figures with their targets, and tables of detail."""

from typing import NamedTuple, Union

# How many of each unit make a second or a byte.
UNITS = {"µs": 1e6, "ms": 1e3, "s": 1, "/s": 1, "B": 1, "MB": 1e-6}


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def quantity(value: float, unit: str) -> str:
    return number(value * UNITS[unit]) + ("" if unit == "/s" else " ") + unit


class Figure(NamedTuple):
    """A measurement and its yardstick. The bounds are on their ratio, or without one on itself."""

    label: str
    unit: str
    measured: float
    against: float | None = None
    at_least: float | None = None
    at_most: float | None = None
    is_charted: bool = False

    @property
    def score(self) -> float:
        return self.measured if self.against is None else self.measured / self.against

    @property
    def is_missed(self) -> bool:
        too_low = self.at_least is not None and self.score < self.at_least
        return too_low or (self.at_most is not None and self.score > self.at_most)

    def cells(self) -> list[str]:
        """The row under FIGURE_HEADINGS."""
        comparison, target = ["", ""], ["", ""]
        if self.against is not None:
            comparison = [quantity(self.against, self.unit), f"{self.score:.2f}×"]
        for sign, bound in ("≥", self.at_least), ("≤", self.at_most):
            if bound is not None:
                shown = quantity(bound, self.unit) if self.against is None else f"{bound:g}×"
                target = [f"{sign} {shown}", "missed" if self.is_missed else "met"]
        return [self.label, quantity(self.measured, self.unit), *comparison, *target]


FIGURE_HEADINGS = ["Figure", "Measured", "Against", "Ratio", "Target", "Verdict"]


class Table(NamedTuple):
    headings: list[str]
    rows: list[list[str]]


Result = Union[Figure, Table]


def print_result(result: Result) -> None:
    if isinstance(result, Figure):
        rows, widths = [result.cells()], [66, 11, 11, 7, 10, 6]
    else:
        rows = [result.headings, *result.rows]
        widths = [max(map(len, column)) for column in zip(*rows)]
    for label, *cells in rows:
        print(label.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ", flush=True)
