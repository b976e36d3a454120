"""Sixteen clients make every kind of call while sessions and the server are killed."""

import pytest

from harness import SOAK, Clusters
from torture.run import Torture

PIECES, KILLS = (10, 20) if SOAK else (1, 3)
CALLS = """
    define start import resume status peek inbox decide reassign claim heartbeat complete fail
    advance signal amend reconcile force_resume retry cancel pause unpause migrate take_notices
    tick expire orphans alert_orphans purge maintain
"""


@pytest.mark.parametrize("piece", range(PIECES), ids="piece{}".format)
def test_nothing_is_lost(
    clusters: Clusters, piece: int, capsys: pytest.CaptureFixture[str]
) -> None:
    torture = Torture(clusters, seed=piece)
    with torture.load():
        for _ in range(KILLS):
            torture.kill_server()
        torture.wait_for(lambda: all(torture.calls()[f"wf_{name}"] for name in CALLS.split()))
    assert torture.faults() == []
    if SOAK:
        with capsys.disabled():
            print(f"\npiece {piece}: {torture.figures()}")


@pytest.mark.soak
def test_a_server_that_forgets_commits_is_found_out(clusters: Clusters) -> None:
    forgetful = {"synchronous_commit": "off", "wal_writer_delay": "10s"}
    torture = Torture(clusters, seed=0, settings=forgetful)
    with torture.load():
        for _ in range(15):
            torture.kill_server()
    assert any(fault.startswith("acknowledged, but not there") for fault in torture.faults())
