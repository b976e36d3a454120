"""Runs the examples in README.md and docs/, and checks the links between the pages.

Each page gets a fresh database and one psql session, as a superuser in the time zone UTC. The
extension is already there, unless the page creates it.

- Blocks fenced as `sql` at the left margin run in order. They may use psql commands.
- A block fenced as `output` directly after one must match what psql prints, apart from column
  widths, tokens, keys and times. Without one, the example only has to raise no error. A block
  fenced as `mermaid` counts as output too.
- `<!-- not run: REASON -->` on the line before a block leaves it out.
- A comment whose first line is `<!-- setup` holds SQL that runs but is not shown.
- `<!-- needs: EXTENSION -->` on a line of its own skips a page's examples where that is missing.

To rewrite the output blocks of one page that differ, or are still empty:

    UPDATE_DOCS=1 test/support/run test/cluster/test_docs.py -- -k approvals
"""

import os
import re
import subprocess
from pathlib import Path
from typing import Iterator

import pytest
from psycopg import sql

from harness import ROOT, Cluster, Clusters, Database
from pages import PAGES, anchors, prose

EXAMPLE = re.compile(
    r"^<!-- setup\n(?P<setup>.*?)^-->$"
    r"|(?P<not_run>^<!-- not run: [^\n]+ -->\n)?^```sql\n(?P<sql>.*?)^```$"
    r"(?:\n+```(?:output|mermaid)\n(?P<output>.*?)^```$)?",
    re.MULTILINE | re.DOTALL,
)
PSQL = ["psql", "-Xq", "-v", "VERBOSITY=verbose", "-v", "SHOW_CONTEXT=never", "-P", "footer=off"]
ERROR = re.compile(r"^(ERROR:|invalid command|.* returned for \\gset)", re.MULTILINE)
SEPARATOR = "=== end of example ==="
MASKS = [
    (r"(?m)^[-+]{2,}$", "---"),
    (r"(?m)^(-\[ RECORD \d+ \])[-+]*$", r"\1"),
    (r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d(\.\d+)?)?(Z| UTC|[+-]\d\d(:\d\d)?)?", "<time>"),
    (r"\d\d:\d\d:\d\d\.\d+", "<duration>"),
    # A long word is a token or a key unless it is in lower case throughout, as names are.
    (r"(?<![\w-])(?=[\w-]*[A-Z0-9])[\w-]{22,}", "<token>"),
    (r" +", " "),
    (r"(?m)^ | $", ""),
]
NEEDS = re.compile(r"^<!-- needs: (\w+) -->$", re.MULTILINE)
NAMES = [str(page.relative_to(ROOT)) for page in PAGES]
RUNNABLE = [
    pytest.param(page, marks=pytest.mark.needs(*NEEDS.findall(page.read_text(encoding="utf-8"))))
    for page in PAGES
]

every_page = pytest.mark.parametrize("page", PAGES, ids=NAMES)


def masked(output: str) -> str:
    for pattern, replacement in MASKS:
        output = re.sub(pattern, replacement, output)
    return output.strip()


def tidied(output: str) -> str:
    lines = [line.rstrip() for line in output.splitlines() if not line.startswith("LOCATION:  ")]
    return "\n".join(lines).strip("\n") + "\n"


def run_examples(db: Database, examples: list[str]) -> list[str]:
    """Return what psql prints for each example, errors in their place among the results."""
    script = "".join(f"{example}\\echo {SEPARATOR}\n" for example in examples)
    if "CREATE EXTENSION wfresume;" not in script:
        db.query("CREATE EXTENSION wfresume")
    session = subprocess.run(
        PSQL,
        input=script,
        env={**db.env, "PGTZ": "UTC", "PGCLIENTENCODING": "UTF8"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    *outputs, rest = session.stdout.split(f"{SEPARATOR}\n")
    assert (len(outputs), rest) == (len(examples), ""), "psql stopped early, or a ; is missing"
    return [tidied(output) for output in outputs]


@pytest.fixture(scope="module")
def cluster(module_clusters: Clusters) -> Cluster:
    """A private server, because pages create roles with everyday names."""
    return module_clusters()


@pytest.fixture
def empty_db(cluster: Cluster) -> Iterator[Database]:
    database = cluster.create_database("example", extension=False)
    yield database
    database.drop()
    admin = cluster.database()
    for (role,) in admin.query("SELECT rolname FROM pg_roles WHERE rolname !~ '^(pg_|postgres$)'"):
        admin.query(sql.SQL("DROP OWNED BY {0}; DROP ROLE {0}").format(sql.Identifier(role)))


@pytest.mark.parametrize("page", RUNNABLE, ids=NAMES)
def test_examples_print_what_the_page_shows(page: Path, empty_db: Database) -> None:
    text = original = page.read_text(encoding="utf-8")
    examples = [example for example in EXAMPLE.finditer(text) if not example["not_run"]]
    outputs = run_examples(empty_db, [example["setup"] or example["sql"] for example in examples])
    faults: list[str] = []
    # Backwards, so that a rewrite does not move the blocks still to come.
    for example, output in reversed(list(zip(examples, outputs))):
        if example["output"] is None:
            wrong = ERROR.search(output) is not None
        else:
            wrong = masked(example["output"]) != masked(output)
        if wrong and example["output"] is not None and os.environ.get("UPDATE_DOCS"):
            text = text[: example.start("output")] + output + text[example.end("output") :]
        elif wrong:
            line = original.count("\n", 0, example.start()) + 1
            faults.insert(0, f"{page.name}:{line}\n{example[0]}\npsql printed:\n{output}")
    if text != original:
        page.write_text(text, encoding="utf-8")
    assert not faults, "\n".join(faults)


@every_page
def test_every_output_block_follows_an_example(page: Path) -> None:
    assert "```output" not in EXAMPLE.sub("", page.read_text(encoding="utf-8"))


@every_page
def test_links_resolve(page: Path) -> None:
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)(?:#([^)]*))?\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), f"{path} does not exist"
        assert not anchor or anchor in anchors(target), f"{target.name} has no heading #{anchor}"


def test_masks_hide_only_what_varies() -> None:
    shown = " token  | at\n---+--\n AAAAAQk3-x_7Zp0LmN2qRsTuVw | 2026-01-02 03:04:05.678+00\n"
    again = "token | at\n-----+----\nBBBBBQk3-x_7Zp0LmN2qRsTuVw | 2027-11-12 13:14:15+00\n"
    assert masked(shown) == masked(again)
    assert masked("waiting | 500") != masked("waiting | 50000")
    assert masked("wf_migration_preview_of_items") != masked("wf_migration_preview_of_stages")
