"""Fills a database with the items of test/pgtap/situations.psql."""

from harness import ROOT, Database


def reach_every_situation(db: Database) -> None:
    """Commit an item of the workflow "tour" in each situation, with its tokens in t.held."""
    pgtap = ROOT / "test/pgtap"
    script = f"""
        \\i '{pgtap}/helpers.psql'
        \\i '{pgtap}/situations.psql'
        CALL t.reach_all();
        DROP EXTENSION pgtap CASCADE;
        COMMIT;
    """
    db.run("psql", "-X", input=script)


def situations(db: Database) -> dict[str, str]:
    return dict(db.query("SELECT ref, situation FROM wf_items WHERE workflow = 'tour'"))
