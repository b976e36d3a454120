"""Every public function and view: in each way of calling it, and on items of each shape.

Each call is rolled back, so that the next finds the same items. Only the call is timed.
"""

import itertools
import json
import random
import re
from string import Template
from typing import Callable, Iterator, NamedTuple

from psycopg import sql

from catalog import ENTRIES, PUBLIC_OBJECTS, Entry, without_entry
from figures import Figure, Result, Table, number
from harness import Cluster, Database
from rig import SETTINGS, Bench, Stage, define
from timing import Session, medians
from workload import INPUT, start_items

BOUND = 1.5
SET_SIZE = 100
BURST = 7

# Items differ by a few events, so that no figure depends on how full a journal's last page is.
REWORK = """
    DO $$ DECLARE subject record; BEGIN
        FOR subject IN SELECT ref, row_number() OVER () % 3 AS extra FROM subjects LOOP
            FOR visit IN 2..{events} / 2 + subject.extra LOOP
                PERFORM wf_decide((wf_resume('flow', subject.ref)).token, 'again', 'bob');
                PERFORM wf_advance('flow', subject.ref);
                COMMIT;
            END LOOP;
        END LOOP;
    END $$
"""


class Shape(NamedTuple):
    input: str = INPUT
    stages: int = 3
    events: int = 10
    items: int = 3

    def definition(self, work: str) -> list[Stage]:
        """The stages that only add length lie between those in use, and follow them in time."""
        detour: list[Stage] = [
            {"name": f"extra{n}", "type": "task"} for n in range(self.stages - 3)
        ]
        hold: Stage = {"name": "hold", "type": "wait", "signal": "paid", "timeout": "1 day"}
        if detour:
            hold["on"] = {"signalled": "extra0"}
            detour[-1]["on"] = {"done": "@completed"}
        routes = {"approved": "work", "rejected": "@review", "again": "ask"}
        ask = {"type": "gate", "timeout": "1 day", "decisions": list(routes), "on": routes}
        return [{"name": "ask", **ask}, *detour, {"name": "work", "type": work}, hold]

    def populate(self, database: Database) -> Database:
        session = Session(database)
        define(session, "flow", *self.definition("task"))
        start_items(session, "flow", self.items, input=self.input)
        define(session, "flow", *self.definition("effect"))
        session.run("CREATE TABLE subjects AS SELECT ref, '' AS handle FROM wf_items")
        session.run(REWORK.format(events=self.events))
        session.run("VACUUM")
        database.close()
        return database


class Caller:
    """Makes one entry's call on the items of one database."""

    def __init__(self, bench: Bench, database: Database, shape: Shape, entry: Entry) -> None:
        self.bench = bench
        self.session = bench.session(database)
        for step in entry.steps:
            self.session.run(step)
        self.settings = [step for step in entry.steps if step.startswith("SET ")]
        self.is_procedure = entry.call.startswith("CALL ")
        self.call = Template(entry.call if self.is_procedure else f"SELECT * FROM {entry.call}")
        self.fields = re.findall(r"\$(\w+)", entry.call)
        shared: dict[str, object] = {
            "count": 1,
            "input": shape.input,
            "definition": json.dumps({"stages": shape.definition("task")}),
        }
        self.subjects = itertools.cycle(
            {**json.loads(row), **shared}
            for row in self.session.run("SELECT to_json(subjects) FROM subjects")
        )

    def _rolled_back(
        self, session: Session, statement: str, *parameters: object, prepared: bool = True
    ) -> float:
        # It commits, which it cannot do inside a transaction block.
        if self.is_procedure:
            return session.time(statement, prepared=prepared)
        session.run("BEGIN")
        seconds = session.time(statement, *parameters, prepared=prepared)
        assert not self.fields or session.column() not in ([], ["0"]), f"{statement} found no work"
        session.run("ROLLBACK")
        return seconds

    def simple(self, session: Session | None = None) -> float:
        subject = next(self.subjects)
        statement = self.call.substitute({f: sql.quote(subject[f]) for f in self.fields})
        return self._rolled_back(session or self.session, statement, prepared=False)

    def prepared(self) -> float:
        subject = next(self.subjects)
        statement = self.call.substitute({f: f"${n}" for n, f in enumerate(self.fields, 1)})
        return self._rolled_back(self.session, statement, *(subject[f] for f in self.fields))

    def first_on_connection(self) -> float:
        session = self.bench.session(self.session.database)
        for setting in self.settings:
            session.run(setting)
        seconds = self.simple(session)
        session.connection.close()
        return seconds

    def in_a_set(self) -> float:
        values = {
            "ref": "s.ref",
            "handle": "s.handle",
            "count": SET_SIZE,
            "input": sql.quote(INPUT),
        }
        statement = self.call.substitute(values)
        if "count" not in self.fields:
            statement = f"SELECT c.* FROM subjects AS s, LATERAL ({statement}) AS c"
        return self._rolled_back(self.session, statement) / SET_SIZE


def warm_medians(sides: list[Callable[[], float]], seconds: float) -> list[float]:
    """Take as many samples as the calls fit in that time. The warm-up settles their plans."""
    rounds = int(seconds / sum(medians(sides, 1, BURST)) / BURST)
    return medians(sides, min(max(rounds, 1), 30), BURST)


def server_with_cron(bench: Bench) -> Cluster:
    cluster = bench.clusters({**SETTINGS, "fsync": "off", "autovacuum": "off"}, preload="pg_cron")
    cluster.database().query("CREATE EXTENSION wfresume")
    return cluster


def measure(bench: Bench) -> Iterator[Result]:
    cluster = server_with_cron(bench)
    unlisted = without_entry([name for (name,) in cluster.database().query(PUBLIC_OBJECTS)])
    assert not unlisted, f"add an entry to test/bench/catalog.py for {', '.join(unlisted)}"
    cluster.database().query("CREATE EXTENSION pg_cron")
    usual, many, events = Shape(), Shape(items=SET_SIZE), bench.size(10_000, 100)
    extremes = {
        "100 kB input": Shape(input=json.dumps({"scan": random.Random(0).randbytes(50_000).hex()})),
        "300 stages": Shape(stages=300),
        f"{events:,} events": Shape(events=events),
    }
    templates = {
        s: s.populate(cluster.create_database()) for s in (usual, many, *extremes.values())
    }
    with_cron = usual.populate(cluster.database())
    seconds = bench.size(200, 20) / 1000
    copies: list[Database] = []

    def caller(entry: Entry, shape: Shape) -> Caller:
        if not entry.uses_items:
            return Caller(bench, with_cron, shape, entry)
        copies.append(cluster.create_database(None, False, f"TEMPLATE {templates[shape].name}"))
        return Caller(bench, copies[-1], shape, entry)

    rows = []
    bounded: dict[str, list[Figure]] = {name: [] for name in extremes}
    for name, entry in ENTRIES.items():
        single = caller(entry, usual)
        prepared, simple = warm_medians([single.prepared, single.simple], seconds / 2)
        times = [prepared, simple, *medians([single.first_on_connection], bench.size(7))]
        if {"ref", "handle", "count"} & set(single.fields):
            times += medians([caller(entry, many).in_a_set], bench.size(9))
        row = [name, *(number(each * 1e6) for each in times), ""][:5]
        if entry.uses_items:
            sides = [caller(entry, shape).prepared for shape in (usual, *extremes.values())]
            base, *others = warm_medians(sides, seconds)
            bounds = [not entry.uses_input, entry.moves, entry.moves]
            for extreme, other, is_bounded in zip(extremes, others, bounds):
                row.append(f"{other / base:.2f}×" if is_bounded else f"({number(other / base)}×)")
                if is_bounded:
                    label = f"{extreme}: {name}"
                    bounded[extreme].append(Figure(label, "µs", other, base, at_most=BOUND))
        rows.append((row + [""] * len(extremes))[:8])
        while copies:
            copies.pop().drop()

    for figures in bounded.values():
        worst, *rest = sorted(figures, key=lambda figure: -figure.score)
        yield worst._replace(label=f"{worst.label}, the worst of {len(figures)}")
        yield from (figure for figure in rest if figure.is_missed)
    headings = ["Call", "Prepared", "Simple", "New connection", f"In a set of {SET_SIZE}"]
    yield Table([*headings, *extremes], rows)
