"""A database with work in every situation, for the tests that move one and then carry on."""

from pathlib import Path
from typing import Any, Optional

import psycopg

from every_situation import reach_every_situation, situations
from harness import ROOT, Cluster, Connection, Database
from integrity import damage

TABLES = """
    SELECT oid::regclass::text FROM pg_class
    WHERE relkind = 'r' AND relnamespace = 'wfresume'::regnamespace
"""
# wf_stats shows ages, which differ from one look to the next.
VIEWS = "SELECT viewname::text FROM pg_views WHERE viewname ~ '^wf_' AND viewname <> 'wf_stats'"
STATUSES = "(SELECT s FROM wf_items AS i, wf_status(i.workflow, i.ref, i.tenant) AS s)"


def create_roles(cluster: Cluster, spacers: int = 0) -> None:
    """Spacers give the roles other OIDs than they have elsewhere."""
    for role in [*(f"spacer{n}" for n in range(spacers)), "author", "shop"]:
        cluster.database().query(f"CREATE ROLE {role}")


def populate(cluster: Cluster) -> Database:
    create_roles(cluster)
    db = cluster.create_database("estate")
    reach_every_situation(db)
    db.query(Path(__file__).with_suffix(".sql").read_text())
    assert len(set(situations(db).values())) == 17
    assert [name for name, rows in contents(db).items() if not rows] == []
    return db


def contents(db: Database) -> dict[str, list[Any]]:
    """Every stored row, and what the views and wf_status make of them."""
    names = [name for (name,) in db.query(f"{TABLES} UNION ALL {VIEWS}")] + [STATUSES]
    with db.connect() as conn:
        return {
            name: sorted(conn.execute(f"SELECT r::text FROM {name} AS r").fetchall())
            for name in names
        }


def restore_of(db: Database, *options: str, on: Optional[Cluster] = None) -> Database:
    """A new database, from a plain dump with these options."""
    copy = (on or db.cluster).create_database(extension=False)
    copy.run("psql", "-X", "-v", "ON_ERROR_STOP=1", input=db.run("pg_dump", *options).stdout)
    return copy


def sqlstate_of(conn: Connection, statement: str) -> Optional[str]:
    try:
        conn.execute(statement)
    except psycopg.Error as error:
        return error.sqlstate or str(error)
    return None


def held(call: str, ref: str) -> str:
    """A call that may use the token, lease and effect_key taken before the move."""
    return f"SELECT p.state FROM t.held AS h, {call} AS p WHERE h.ref = '{ref}'"


def finish_the_tour(db: Database) -> None:
    decide = "wf_decide(token, 'approved', 'carol')"
    assert sqlstate_of(db.connect(), held(decide, "decided")) == "PT409"
    assert sqlstate_of(db.connect(), held(decide, "overdue")) == "PT410"
    steps = {
        "waiting": decide,
        "running": "wf_complete(lease)",
        "abandoned": "wf_complete(lease)",
        "requested": "wf_complete(lease)",
        "uncertain": "wf_reconcile('tour', h.ref, effect_key, true, 'seen')",
        "sleeping": "wf_signal('tour', h.ref, 'paid')",
        "stalled": "wf_force_resume('tour', h.ref, 'judge', 'approved', 'by hand')",
        "manual_review": "wf_force_resume('tour', h.ref, 'work', 'done', 'by hand')",
        "paused:decided": "wf_unpause('tour', h.ref, 'audited')",
        "ready": "wf_claim('tour', 'ann', 1, NULL, 'tour', h.ref), wf_complete(lease_token)",
        "decided": "wf_advance('tour', h.ref)",
    }
    for ref, call in steps.items():
        db.value(held(call, ref))
    db.query("CALL wf_maintain()")
    db.query(f"SELECT {decide} FROM wf_inbox('carol') WHERE stage = 'final'")
    db.query("CALL wf_maintain()")
    now = situations(db)
    assert {ref: now[ref] for ref in steps} == dict.fromkeys(steps, "completed")


def finish_the_purchases(db: Database) -> None:
    links = dict(db.query("TABLE links"))
    shop = db.connect()
    shop.execute("SET ROLE shop")
    vote = "SELECT wf_decide('{}', 'approved', '{}', '{{board}}')".format
    assert sqlstate_of(shop, vote(links["half-approved"], "alice")) == "PT409"
    shop.execute(vote(links["half-approved"], "bob"))
    advanced = shop.execute("SELECT state FROM wf_advance('purchase', 'half-approved')")
    assert advanced.fetchall() == [("completed",)]
    assert db.value("SELECT booked_by FROM purchases WHERE id = 'half-approved'") == "author"

    db.query("UPDATE purchases SET amount = 70000 WHERE id = 'untouched'")
    assert sqlstate_of(shop, vote(links["untouched"], "bob")) == "PT412"
    started = shop.execute("SELECT state FROM wf_start('purchase', 'later', '{}', 'sam')")
    assert started.fetchall() == [("ready",)]
    assert sqlstate_of(shop, "SELECT wf_resume('tour', 'ready', tenant => '')") == "PT404"

    db.value("SELECT wf_complete(lease_token) FROM wf_claim('line', 'ann', 5)")
    assert db.value("SELECT state FROM wf_items WHERE ref = 'd1'") == "completed"


def carry_on(db: Database) -> None:
    """Old tokens, leases, votes, signals, duties and watches work, and so do the guards."""
    assert not (faults := damage(db)), faults
    finish_the_tour(db)
    finish_the_purchases(db)
    for write in ["DELETE FROM wfresume.history", "INSERT INTO wfresume.runs TABLE wfresume.runs"]:
        assert sqlstate_of(db.connect(), write) == "PT403"
    assert not (faults := damage(db)), faults


def documented(phrase: str) -> str:
    """Return the one SQL example of docs/operations.md that holds the phrase."""
    blocks = (ROOT / "docs/operations.md").read_text().split("```sql\n")[1:]
    [example] = [sql for block in blocks if phrase in (sql := block.split("```")[0])]
    return example
