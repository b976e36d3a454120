"""What wf_check and amcheck find wrong with a database."""

from harness import Database

OURS = "c.relnamespace = 'wfresume'::regnamespace"
INDEXES = f"SELECT c.oid::regclass::text FROM pg_class AS c WHERE {OURS} AND relkind = 'i'"
FAULTS = f"""
    SELECT fault::text FROM pg_class AS c, verify_heapam(c.oid, check_toast => true) AS fault
    WHERE {OURS} AND relkind = 'r'
    UNION ALL
    SELECT fault::text FROM wf_check() AS fault
"""


def damage(db: Database) -> list[str]:
    """A damaged index raises instead."""
    db.query("CREATE EXTENSION IF NOT EXISTS amcheck")
    assert db.query(f"SELECT bt_index_parent_check(name, true) FROM ({INDEXES}) AS i (name)")
    return [fault for (fault,) in db.query(FAULTS)]
