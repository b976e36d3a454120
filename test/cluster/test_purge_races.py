"""A purge frees a ref, which two sessions may then both try to use."""

import pytest

from estate import sqlstate_of
from harness import Database


@pytest.mark.parametrize("level", ["REPEATABLE READ", "SERIALIZABLE"])
def test_a_run_after_a_purged_one_never_joins_a_live_run(db: Database, level: str) -> None:
    db.query("""SELECT wf_define('w', '{"stages": [{"name": "work", "type": "task"}]}')""")
    db.query("SELECT wf_start('w', '1'), wf_cancel('w', '1', 'withdrawn')")
    late = db.connect()
    late.execute(f"BEGIN ISOLATION LEVEL {level}; SELECT")
    db.query("SELECT wf_purge('0 seconds'), wf_start('w', '1')")

    assert sqlstate_of(late, "SELECT wf_start('w', '1', again => true); COMMIT") == "40001"
    assert db.query("SELECT run, state FROM wf_items") == [(1, "ready")]
