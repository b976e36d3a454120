"""The chart of lifecycles a second: a pair of bars for each figure."""

from html import escape
from typing import Sequence

from figures import Figure, number

WIDTH, LEFT, RIGHT, TOP = 760, 240, 130, 64
BAR, ROW = 16, 50
OURS, BASELINE, INK, MUTED = "#2563b0", "#b4bac3", "#1f2328", "#59636e"


def text(x: float, y: float, content: str, style: str = "", colour: str = INK) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" fill="{colour}" {style}>{escape(content)}</text>'


def bar(x: float, y: float, width: float, colour: str, height: int = BAR) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def draw(figures: Sequence[Figure]) -> str:
    height = TOP + ROW * len(figures)
    longest = max(max(figure.measured, figure.against or 0) for figure in figures)
    scale = (WIDTH - LEFT - RIGHT) / longest
    parts = [
        bar(0, 0, WIDTH, "white", height),
        text(16, 32, "Lifecycles a second", 'font-size="16" font-weight="bold"'),
        bar(LEFT, 21, 12, OURS, 12),
        text(LEFT + 18, 32, "wfresume"),
        bar(LEFT + 110, 21, 12, BASELINE, 12),
        text(LEFT + 128, 32, "hand-written PL/pgSQL, one item a statement"),
    ]
    for row, figure in enumerate(figures):
        y, against = TOP + ROW * row, figure.against or 0
        verdict = f"{number(figure.measured)} ({figure.score:.1f}×)"
        parts += [
            text(LEFT - 10, y + BAR + 5, figure.label, 'text-anchor="end"'),
            bar(LEFT, y, figure.measured * scale, OURS),
            text(LEFT + figure.measured * scale + 6, y + 13, verdict, 'font-weight="bold"'),
            bar(LEFT, y + BAR + 2, against * scale, BASELINE),
            text(LEFT + against * scale + 6, y + BAR + 15, number(against), colour=MUTED),
        ]
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"'
        f' viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])
