"""The reference in docs/ says what the catalog says: names, signatures, columns and duties."""

import re
from typing import Iterator

import pytest

from harness import ROOT, Cluster, Database
from pages import PAGES

INDEX = ROOT / "docs/reference.md"
ENTRY = re.compile(r"^(#{2,3}) (wf_\w+)\n(.*?)(?=^## |^\1 |\Z)", re.MULTILINE | re.DOTALL)
ENTRIES = [
    (name, body)
    for page in PAGES
    if page.is_relative_to(ROOT / "docs/reference") or page == INDEX
    for _, name, body in ENTRY.findall(page.read_text(encoding="utf-8"))
]
ROUTINES = r"""
    SELECT proname, concat(
        proname, '(', pg_get_function_arguments(oid), ')', ' → ' || pg_get_function_result(oid))
    FROM pg_proc WHERE pronamespace = 'public'::regnamespace AND proname LIKE 'wf\_%'
"""
COLUMNS = r"""
    SELECT c.relname, array_agg(a.attname::text ORDER BY a.attnum)
    FROM pg_class AS c JOIN pg_attribute AS a ON a.attrelid = c.oid
    WHERE c.relnamespace = 'public'::regnamespace AND c.relkind = %s::"char"
    GROUP BY c.relname
"""
SHORTHAND = [
    (r"\bIN ", ""),
    (r" DEFAULT ", " = "),
    (r"::[a-z ]+(\[\])?", ""),
    (r"\binteger\b", "int"),
    (r"timestamp with time zone", "timestamptz"),
    (r"'00:0?(\d+):00'", r"'\1 minutes'"),
    (r"'00:00:(\d\d)'", r"'\1 seconds'"),
]


def shortened(signature: str) -> str:
    for pattern, replacement in SHORTHAND:
        signature = re.sub(pattern, replacement, signature)
    return signature


def squeezed(text: str) -> str:
    return "".join(text.split())


def bullet(body: str, label: str) -> str:
    found = re.search(rf"^- \*\*{label}:\*\* (.*)$", body, re.MULTILINE)
    return found[1] if found else ""


@pytest.fixture(scope="module")
def db(server: Cluster) -> Iterator[Database]:
    database = server.create_database()
    database.query("CREATE SCHEMA tap; CREATE EXTENSION pgtap SCHEMA tap")
    database.query("CREATE EXTENSION wfresume_tap")
    yield database
    database.drop()


@pytest.fixture
def signatures(db: Database) -> dict[str, str]:
    routines = {name: shortened(signature) for name, signature in db.query(ROUTINES)}
    views = {name: f"{name} ({', '.join(columns)})" for name, columns in db.query(COLUMNS, ["v"])}
    return routines | views


def test_every_object_has_one_entry(db: Database, signatures: dict[str, str]) -> None:
    types = dict(db.query(COLUMNS, ["c"]))
    assert sorted(name for name, _ in ENTRIES) == sorted([*signatures, *types])


def test_the_index_names_every_object(signatures: dict[str, str]) -> None:
    index = INDEX.read_text(encoding="utf-8").split("\n## ")[0]
    assert sorted(re.findall(r"`(wf_\w+)`", index)) == sorted(signatures)


def test_entries_open_with_the_signature(signatures: dict[str, str]) -> None:
    wrong = [
        signatures[name]
        for name, body in ENTRIES
        if name in signatures
        and not squeezed(body).startswith(squeezed(f"```text {signatures[name]} ```"))
    ]
    assert not wrong, "the catalog has:\n" + "\n".join(wrong)


def test_entries_list_the_duties(db: Database) -> None:
    rules = "SELECT object, array_agg(duty) FROM wfresume.duty_rules() GROUP BY object"
    actual = {name: set(duties) for name, duties in db.query(rules)}
    listed = {name: set(re.findall(r"`(\w+)`", bullet(body, "Duties"))) for name, body in ENTRIES}
    assert {name: duties for name, duties in listed.items() if duties} == actual


def test_entries_have_errors_and_an_example(db: Database, signatures: dict[str, str]) -> None:
    routines = dict(db.query(ROUTINES))
    for name, body in ENTRIES:
        if name in routines:
            assert bullet(body, "Errors"), f"{name} lists no errors"
        if name in signatures:
            example = rf"```sql\n[^`]*\b{name}\b[^`]*```\n+```output\n[^`]"
            assert re.search(example, body), f"{name} has no example with its output"


def test_result_types_describe_every_column(db: Database) -> None:
    for name, columns in db.query(COLUMNS, ["c"]):
        first_cells = " ".join(re.findall(r"(?m)^\|([^|]*)", dict(ENTRIES)[name]))
        assert sorted(re.findall(r"`(\w+)`", first_cells)) == sorted(columns), name


def test_every_setting_is_listed(db: Database) -> None:
    session = db.connect()
    session.execute("LOAD 'wfresume'")
    settings = session.execute("SELECT name FROM pg_settings WHERE name ^@ 'wfresume.' ORDER BY 1")
    page = INDEX.read_text(encoding="utf-8")
    assert sorted(re.findall(r"(?m)^\| `(wfresume\.\w+)`", page)) == [name for (name,) in settings]
