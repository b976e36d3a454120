"""The reference lifecycle: start, claim, complete, present and decide, claim, complete."""

import json
from pathlib import Path
from typing import NamedTuple

from rig import Bench, Stage
from timing import Session, pgbench

INPUT = json.dumps(
    {
        "total": 1840,
        "currency": "EUR",
        "buyer": "alice",
        "item": "a desk and chair for the 3rd floor",
    }
)
RESULT = '{"checked": true, "risk": 7}'
PREPARE: Stage = {"name": "prepare", "type": "task", "queue": "prepare"}
APPROVE: Stage = {"name": "approve", "type": "gate", "timeout": "1 day"}
FINISH: Stage = {"name": "finish", "type": "task", "queue": "finish"}

# A claim finds nothing when another client has just taken the only item that it could see.
CLAIM = r"""
    SELECT job.lease_token, job.ref, job.input, job.results, job.ref IS NOT NULL AS found
    FROM (VALUES (1)) AS always LEFT JOIN {claim}('{queue}', 'worker') AS job ON true \gset job_
"""
LIFECYCLE = r"""
    SELECT * FROM {start}'PO-' || nextval('refs'), :input, 'alice');
    {claim_prepare}
    \if :job_found
        SELECT * FROM {complete}(:job_lease_token, :result);
        SELECT * FROM {approve};
    \endif
    {claim_finish}
    \if :job_found
        SELECT * FROM {complete}(:job_lease_token, :result);
    \endif
"""
LIFECYCLES_IN_SETS = r"""
    SELECT count(wf_start('approval', 'PO-' || nextval('refs'), :input, 'alice'))
    FROM generate_series(1, :size);
    {claim_prepare}
    SELECT count(wf_complete(token, :result)) FROM unnest(:job_tokens::text[]) AS token;
    SELECT count(wf_decide((wf_resume('approval', ref)).token, 'approved', 'bob'))
    FROM unnest(:job_refs::text[]) AS ref;
    {claim_finish}
    SELECT count(wf_complete(token, :result)) FROM unnest(:job_tokens::text[]) AS token;
"""
CLAIM_SET = r"""
    SELECT array_agg(lease_token) AS tokens, array_agg(ref) AS refs,
        array_agg(input) AS inputs, array_agg(results) AS results
    FROM wf_claim('{queue}', 'worker', :size) \gset job_
"""


def script(template: str, claim_template: str, **calls: str) -> str:
    claims = {f"claim_{q}": claim_template.format(queue=q, **calls) for q in ("prepare", "finish")}
    return template.format(**claims, **calls)


class System(NamedTuple):
    schema: str
    install: str
    script: str
    unfinished: str
    size: int = 1
    """How many items one run of the script starts."""

    def create(self, bench: Bench) -> Session:
        session = bench.database(extension=False)
        session.run(self.install)
        return session

    def stored_bytes(self, session: Session) -> int:
        return session.count(
            "SELECT sum(pg_total_relation_size(oid)) FROM pg_class"
            " WHERE relnamespace = $1::regnamespace AND relkind = 'r'",
            self.schema,
        )


REFS = "CREATE SEQUENCE refs CACHE 100"
WFRESUME = System(
    "wfresume",
    f"""CREATE EXTENSION wfresume; {REFS};
    SELECT wf_define('approval', '{json.dumps({"stages": [PREPARE, APPROVE, FINISH]})}')""",
    script(
        LIFECYCLE,
        CLAIM,
        start="wf_start('approval', ",
        claim="wf_claim",
        complete="wf_complete",
        approve="wf_decide((wf_resume('approval', :job_ref)).token, 'approved', 'bob')",
    ),
    "SELECT coalesce(sum(items), 0) FROM wf_stats WHERE workflow = 'approval'",
)
BASELINE = System(
    "by_hand",
    Path(__file__).with_name("baseline.sql").read_text() + REFS,
    script(
        LIFECYCLE,
        CLAIM,
        start="by_hand.start(",
        claim="by_hand.claim",
        complete="by_hand.complete",
        approve="by_hand.approve(by_hand.present(:job_ref), 'bob')",
    ),
    "SELECT count(*) FROM by_hand.orders WHERE step <> 'completed'",
)

# No engine can be faster one statement at a time: each is a round trip and a commit that writes.
BARE_INSERTS = System(
    "bare",
    "CREATE SCHEMA bare; CREATE TABLE bare.log ()",
    "INSERT INTO bare.log DEFAULT VALUES;\n" * 6,
    "SELECT 0",
)


def in_sets(size: int) -> System:
    return WFRESUME._replace(script=script(LIFECYCLES_IN_SETS, CLAIM_SET), size=size)


class Run(NamedTuple):
    """Lifecycles a second, and bytes for each."""

    rate: float
    wal: float
    stored: float


def drive(
    system: System, session: Session, length: str, clients: int = 1, settings: str = ""
) -> Run:
    """Run lifecycles for a length given as an option of pgbench. Only finished ones count."""

    def totals() -> list[int]:
        wal = session.count("SELECT pg_current_wal_insert_lsn() - '0/0'")
        return [session.count(system.unfinished), wal, system.stored_bytes(session)]

    before = totals()
    variables = [f"-Dinput={INPUT}", f"-Dresult={RESULT}", f"-Dsize={system.size}"]
    runs, seconds = pgbench(
        session, system.script, length, *variables, clients=clients, settings=settings
    )
    unfinished, wal, stored = (now - then for now, then in zip(totals(), before))
    finished = runs * system.size - unfinished
    return Run(finished / seconds, wal / finished, stored / finished)


def drive_afresh(
    bench: Bench, system: System, length: str, clients: int = 1, settings: str = ""
) -> Run:
    session = system.create(bench)
    session.run("CHECKPOINT")
    run = drive(system, session, length, clients, settings)
    session.database.drop()
    return run


def start_items(
    session: Session, workflow: str, count: int, prefix: str = "PO-", input: str = INPUT
) -> float:
    """Start the items PO-1, PO-2 and so on in one statement, and return the seconds."""
    statement = (
        "SELECT count(wf_start($1, $2::text || n, $3, 'alice')) FROM generate_series(1, $4) n"
    )
    return session.time_count(count, statement, workflow, prefix, input, count)


def work_off(session: Session, queue: str, count: int) -> float:
    """Claim and complete in one statement, and return the seconds."""
    statement = "SELECT count(wf_complete(lease_token, $3)) FROM wf_claim($1, 'worker', $2)"
    return session.time_count(count, statement, queue, count, RESULT)


def work_one(session: Session, queue: str) -> tuple[float, float]:
    """Return the seconds of a claim and of the completion of its job."""
    claim = session.time("SELECT * FROM wf_claim($1, 'worker')", queue)
    [token] = session.column()
    return claim, session.time("SELECT * FROM wf_complete($1, $2)", token, RESULT)
