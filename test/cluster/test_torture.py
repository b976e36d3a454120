"""Sixteen clients make every kind of call while sessions and the server are killed."""

from collections import Counter

import pytest

from harness import SOAK, Clusters
from torture.run import Torture

RUNS, KILLS = (10, 20) if SOAK else (2, 2)
CALLS = """
    define start import resume status peek inbox decide reassign claim heartbeat complete fail
    advance signal amend reconcile force_resume retry cancel pause unpause migrate take_notices
    tick expire orphans alert_orphans purge maintain
"""
INCIDENTS = {"prepared", "rolled back", "rolled back to a savepoint", "terminate", "cancel"}


def tried_everything(torture: Torture) -> bool:
    calls = {f"wf_{name}" for name in CALLS.split()}
    return calls <= set(torture.calls()) and INCIDENTS <= set(torture.ledger.incidents)


def survive(torture: Torture) -> Counter[str]:
    with torture.load():
        for _ in range(KILLS):
            torture.kill_server()
        torture.disturb_until(lambda: tried_everything(torture))
    assert torture.faults() == []
    figures = torture.figures()
    torture.cluster.stop("immediate")
    return figures


def test_nothing_is_lost(clusters: Clusters, capsys: pytest.CaptureFixture[str]) -> None:
    figures: Counter[str] = Counter()
    for seed in range(RUNS):
        figures += survive(Torture(clusters, seed, triggers=seed % 2 == 1))
    assert figures["server killed"] == RUNS * KILLS
    assert figures["witnessed moves"] > 0
    if SOAK:
        with capsys.disabled():
            print("", *(f"{count:>10,} {name}" for name, count in figures.items()), sep="\n")


@pytest.mark.soak
def test_a_server_that_forgets_commits_is_found_out(clusters: Clusters) -> None:
    forgetful = {"synchronous_commit": "off", "wal_writer_delay": "10s"}
    torture = Torture(clusters, seed=0, settings=forgetful)
    with torture.load():
        for _ in range(15):
            torture.kill_server()
    assert any(fault.startswith("acknowledged, but not there") for fault in torture.faults())
