"""Writes a topic's results between its two markers in docs/performance.md."""

import re
from pathlib import Path
from typing import Sequence

from chart import draw
from figures import FIGURE_HEADINGS, Figure, Result, Table
from harness import ROOT
from rig import Bench
from timing import ALL_CORES

PAGE = ROOT / "docs/performance.md"
CHART = PAGE.with_suffix(".svg")


def markdown(table: Table) -> str:
    rule = ["---"] + ["--:"] * (len(table.headings) - 1)
    return "".join(f"| {' | '.join(row)} |\n" for row in (table.headings, rule, *table.rows))


def rewrite(page: str, name: str, content: str) -> str:
    before, opening, rest = page.partition(f"<!-- {name} -->\n")
    _, closing, after = rest.partition(f"<!-- /{name} -->\n")
    assert opening and closing, f"{PAGE.name} lacks <!-- {name} --> or <!-- /{name} -->"
    return f"{before}{opening}\n{content}\n{closing}{after}"


def tables(results: Sequence[Result]) -> str:
    figures = Table(FIGURE_HEADINGS, [r.cells() for r in results if isinstance(r, Figure)])
    return "\n".join(map(markdown, [figures, *(r for r in results if isinstance(r, Table))]))


def hardware(bench: Bench) -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    [kilobytes] = re.findall(r"MemTotal:\s*(\d+)", Path("/proc/meminfo").read_text())
    version = bench.cluster.database().value("SHOW server_version")
    cores = f"{len(ALL_CORES)} cores" + "".join(f" ({model})" for model in set(models))
    memory = f"{int(kilobytes) / 2**20:.0f} GiB of memory"
    return f"Measured on {cores} with {memory}, on PostgreSQL {version}.\n"


def publish(name: str, results: Sequence[Result], bench: Bench) -> None:
    content = tables(results)
    if charted := [r for r in results if isinstance(r, Figure) and r.is_charted]:
        CHART.write_text(draw(charted), encoding="utf-8")
        content = f"![The rates of the table below, as bars]({CHART.name})\n\n{content}"
    page = rewrite(PAGE.read_text(encoding="utf-8"), name, content)
    PAGE.write_text(rewrite(page, "hardware", hardware(bench)), encoding="utf-8")
