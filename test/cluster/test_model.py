"""Compares the extension with the model in model/ after every call of random episodes.

After each call that changes an item, the driver also follows wf_resume's advice to an ending, in a
savepoint. WFRESUME_SEEDS=FIRST:END chooses the episodes; a failure names its seed.
"""

import json
import os
from pathlib import Path
from typing import Any, Optional

import pytest

from harness import SOAK, Connection
from model.episode import CALLS, EVERY_CALL, Episode, Step

SOAK_CALLS = 1_000_000
# A few episodes stop short, at a loop that never waits.
DEFAULT_SEEDS = f"0:{SOAK_CALLS * 102 // 100 // CALLS if SOAK else 40}"
SEEDS = range(*map(int, os.environ.get("WFRESUME_SEEDS", DEFAULT_SEEDS).split(":")))
SHARES = 2
VACUUM_EVERY = 10
TABLES = "SELECT 'wfresume.' || tablename FROM pg_tables WHERE schemaname = 'wfresume'"


def play(conn: Connection, steps: list[Step]) -> list[Any]:
    script = json.dumps([[step.sql, step.items, step.changed] for step in steps])
    with conn.transaction(force_rollback=True):
        [(results,)] = conn.execute("SELECT json_agg(r) FROM play(%s) AS r", [script]).fetchall()
    return list(results)


def fault(step: Step, answer: str, statuses: list[str], stranded: Any, error: Any) -> Optional[str]:
    if answer not in step.answers:
        return f"answered {answer!r} ({error}), and the model {sorted(step.answers)}"
    if statuses != step.statuses:
        return f"left {statuses}, and the model {step.statuses}"
    return stranded and f"left an item that the advice does not end: {stranded}"


def check(conn: Connection, seed: int, steps: list[Step]) -> None:
    results = play(conn, steps)
    assert len(results) == len(steps)
    for n, (step, result) in enumerate(zip(steps, results)):
        if found := fault(step, *result):
            story = [f"{i}: {steps[i].sql}\n    -> {results[i][0]}" for i in range(n + 1)]
            pytest.fail("\n".join([*story, f"seed {seed}: call {n} {found}"]), pytrace=False)


@pytest.fixture
def driver(conn: Connection) -> Connection:
    conn.execute((Path(__file__).parent / "model/driver.sql").read_bytes())
    return conn


@pytest.mark.parametrize("share", range(SHARES))
def test_the_extension_agrees_with_the_model(driver: Connection, share: int) -> None:
    tables = ", ".join(table for (table,) in driver.execute(TABLES))
    calls = refused = ended = 0
    for n, seed in enumerate(SEEDS[share::SHARES], start=1):
        steps = Episode(seed).steps
        check(driver, seed, steps)
        calls += len(steps)
        refused += sum(step.refused for step in steps)
        ended += sum(len(step.changed) for step in steps)
        if n % VACUUM_EVERY == 0:
            driver.execute(f"VACUUM {tables}")
    print(f"\n{calls} calls agree, {refused} of them refusals; advice ended {ended} states")


def test_the_episodes_reach_every_call_and_situation(conn: Connection) -> None:
    steps = [step for seed in range(40) for step in Episode(seed).steps]
    assert {step.call for step in steps if not step.refused} == set(EVERY_CALL)
    codes = {code for step in steps if step.refused for code in step.answers}
    assert codes == {"PT403", "PT404", "PT409", "PT410", "PT412", "PT422"}
    reached = {status.split(" ")[5] for step in steps for status in step.statuses}
    matrix = {situation for (situation,) in conn.execute("SELECT situation FROM wf_matrix")}
    assert reached == matrix - {"not_started"}


def test_advice_that_leads_nowhere_is_noticed(driver: Connection) -> None:
    driver.execute(
        "CREATE OR REPLACE FUNCTION approve(advice wf_continuation) RETURNS void BEGIN ATOMIC END"
    )
    with pytest.raises(pytest.fail.Exception, match="the advice does not end.*waiting"):
        for seed in range(10):
            check(driver, seed, Episode(seed).steps)
