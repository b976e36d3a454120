"""plpgsql_check finds no fault in any PL/pgSQL function of the extensions."""

import pytest

from harness import ROOT, Clusters

FUNCTIONS = """
    SELECT p.oid::regprocedure::text, coalesce(t.tgrelid, 0)
    FROM pg_proc p
    JOIN pg_language l ON l.oid = p.prolang AND l.lanname = 'plpgsql'
    JOIN pg_depend d ON d.classid = 'pg_proc'::regclass AND d.objid = p.oid AND d.deptype = 'e'
    JOIN pg_extension e ON e.oid = d.refobjid AND e.extname = %s
    LEFT JOIN pg_trigger t ON t.tgfoid = p.oid
"""
FAULTS = "SELECT * FROM plpgsql_check_function(%s::regprocedure, %s::oid, fatal_errors => false)"
COMPANIONS = sorted(control.stem for control in ROOT.glob("sql/*/*.control"))


@pytest.mark.needs("plpgsql_check", "pg_cron", "plproxy")
@pytest.mark.parametrize("extension", ["wfresume", *COMPANIONS])
def test_no_faults(clusters: Clusters, extension: str) -> None:
    db = clusters(preload="pg_cron").database()
    for name in ("plpgsql_check", "pg_cron", extension):
        db.query(f"CREATE EXTENSION {name} CASCADE")
    session = db.connect()
    faults = [
        f"{function}: {line}"
        for function, table in db.query(FUNCTIONS, [extension])
        for (line,) in session.execute(FAULTS, [function, table])
    ]
    assert not faults, "\n".join(faults)
