"""No function or view depends on the caller's search_path, whatever look-alikes are on it."""

import psycopg
import pytest

from duty_rules import DEFINITIONS, RULES, make_items, statement
from harness import Connection, Database

# A twin that raises for each built-in operator, and for each function that the extension's SQL
# names; an empty temporary twin for each table and view.
LOOK_ALIKES = r"""
CREATE SCHEMA trap;
DO $$
DECLARE
    twin record;
BEGIN
    FOR twin IN
        SELECT p.oid, p.proname, oidvectortypes(p.proargtypes) AS arguments
        FROM pg_proc AS p
        WHERE pronamespace = 'pg_catalog'::regnamespace
            AND NOT proargtypes::oid[] && '{internal,cstring,\"any\"}'::regtype[]::oid[]
            AND (p.oid IN (SELECT oprcode FROM pg_operator) OR proname IN (
                SELECT (regexp_matches(prosrc, '(\w+)\(', 'g'))[1] FROM pg_proc
                WHERE pronamespace IN ('public'::regnamespace, 'wfresume'::regnamespace)))
    LOOP
        EXECUTE format(
            'CREATE FUNCTION trap.%I(%s) RETURNS boolean LANGUAGE plpgsql AS %L',
            twin.proname, twin.arguments, 'BEGIN RAISE ''a look-alike was called''; END');
    END LOOP;
    FOR twin IN
        SELECT * FROM pg_operator INNER JOIN pg_proc AS p ON p.oid = oprcode
        WHERE oprkind = 'b' AND oprnamespace = 'pg_catalog'::regnamespace
    LOOP
        EXECUTE format(
            'CREATE OPERATOR trap.%s (FUNCTION = trap.%I, LEFTARG = %s, RIGHTARG = %s)',
            twin.oprname, twin.proname, twin.oprleft::regtype, twin.oprright::regtype);
    END LOOP;
    FOR twin IN
        SELECT DISTINCT relname FROM pg_class WHERE relkind IN ('r', 'v')
            AND (relnamespace = 'wfresume'::regnamespace OR relname ~ '^(pg|wf)_')
    LOOP
        EXECUTE format('CREATE TEMP TABLE %I ()', twin.relname);
    END LOOP;
END
$$;
"""
PATHS = ["''", "pg_temp, trap, public, pg_catalog"]


def answer(conn: Connection, path: str, name: str, parameters: dict[str, str]) -> list[str]:
    command = statement(name).replace(name, f"public.{name}").replace("bills", "public.bills")
    with conn.transaction(force_rollback=True):
        conn.execute(f"SET LOCAL search_path = {path}")
        cursor = conn.execute(command, parameters)
        rows = cursor.fetchall() if cursor.description else []
    # A name is printed with its schema where it needs one.
    return [str(row).replace("public.", "") for row in rows]


def test_every_function_and_view_answers_alike(db: Database) -> None:
    plain, trapped = db.connect(), db.connect()
    plain.execute(DEFINITIONS)
    parameters = make_items(plain, "")
    trapped.execute(LOOK_ALIKES)
    with pytest.raises(psycopg.Error, match="a look-alike was called"):
        trapped.execute(f"SET search_path = {PATHS[1]}; SELECT 1 = 1")

    # wf_schedule needs pg_cron.
    for name in sorted(set(RULES) - {"wf_schedule"}):
        before = answer(plain, "public", name, parameters)
        answers = [answer(trapped, path, name, parameters) for path in PATHS]
        holds_no_time_or_new_token = answer(plain, "public", name, parameters) == before
        assert [len(rows) for rows in answers] == [len(before)] * 2, name
        if holds_no_time_or_new_token:
            assert answers == [before] * 2, name
