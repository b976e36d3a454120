"""A SQL stage and the caller who sets it going never gain each other's rights."""

from typing import Iterator

import psycopg
import pytest

from harness import Cluster, Clusters, Database

# Each row of a notes table logs the role that its deferred trigger runs as.
SETUP = """
    GRANT CREATE ON SCHEMA public TO definer, caller;
    CREATE TABLE log (what text, who text);
    CREATE TABLE stage_notes (what text);
    CREATE TABLE caller_notes (what text);
    CREATE TABLE caller_secrets (what text);
    GRANT ALL ON log, stage_notes, caller_notes TO PUBLIC;
    GRANT ALL ON caller_secrets TO caller;
    CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        INSERT INTO public.log VALUES (NEW.what, current_user);
        IF NEW.what = 'chain' THEN
            INSERT INTO public.caller_notes VALUES ('chained');
        END IF;
        RETURN NULL;
    END $$;
    CREATE CONSTRAINT TRIGGER stage_note AFTER INSERT ON stage_notes
    INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note();
    CREATE CONSTRAINT TRIGGER caller_note AFTER INSERT ON caller_notes
    INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note();
    SELECT wf_grant('definer', 'admin'), wf_grant('caller', 'app'), wf_grant('caller', 'app', 'b');
"""
START = "SELECT state FROM wf_start('flow', 'r')"


@pytest.fixture(scope="module")
def cluster(module_clusters: Clusters) -> Cluster:
    cluster = module_clusters()
    cluster.database().query("CREATE ROLE definer LOGIN; CREATE ROLE caller LOGIN")
    return cluster


@pytest.fixture
def db(cluster: Cluster) -> Iterator[Database]:
    database = cluster.create_database()
    database.query(SETUP)
    yield database
    database.drop()


def define_stage(db: Database, body: str) -> None:
    db.connect(user="definer").execute(
        f"""
        CREATE FUNCTION stage(context jsonb) RETURNS jsonb LANGUAGE plpgsql
        AS $$ BEGIN {body}; RETURN NULL; END $$;
        SELECT wf_define('flow', '{{"stages": [
            {{"name": "run", "type": "task", "function": "stage", "attempts": 1}}]}}')
        """
    )


def state(db: Database) -> str:
    return str(db.value("SELECT state FROM wf_items WHERE workflow = 'flow'"))


def log(db: Database) -> dict[str, str]:
    return dict(db.query("TABLE log"))


@pytest.mark.parametrize("user", ["caller", "postgres"])
def test_a_stage_and_its_deferred_triggers_run_as_the_definer(db: Database, user: str) -> None:
    define_stage(
        db,
        "INSERT INTO log VALUES ('body', current_user); INSERT INTO stage_notes VALUES ('chain')",
    )
    session = db.connect(user=user)
    with session.transaction():
        session.execute(START)
        assert session.execute("SELECT current_user").fetchone() == (user,)
    assert log(db) == {"body": "definer", "chain": "definer", "chained": "definer"}
    assert state(db) == "completed"


@pytest.mark.parametrize("table", ["stage_notes", "caller_notes"])
def test_the_callers_deferred_triggers_stay_the_callers(db: Database, table: str) -> None:
    define_stage(db, f"INSERT INTO {table} VALUES ('stage')")
    session = db.connect(user="caller")
    with session.transaction():
        session.execute("INSERT INTO caller_notes VALUES ('before')")
        session.execute(START)
        session.execute("INSERT INTO stage_notes VALUES ('after')")
        assert session.execute("SELECT what FROM log WHERE what <> 'stage'").fetchall() == []
    session.execute("SELECT wf_advance('flow', 'r')")
    assert log(db) == {"before": "caller", "stage": "definer", "after": "caller"}
    assert state(db) == "completed"


@pytest.mark.parametrize(
    "body",
    [
        "PERFORM FROM caller_secrets",
        "RESET ROLE; PERFORM FROM caller_secrets",
        "SET ROLE caller; PERFORM FROM caller_secrets",
        "RESET SESSION AUTHORIZATION; PERFORM FROM caller_secrets",
        "PERFORM wf_start('flow', 'other', tenant => 'b')",
        "CREATE TEMP VIEW log AS SELECT 1",
        "EXECUTE 'DECLARE later CURSOR WITH HOLD FOR SELECT 1'",
    ],
)
def test_a_stage_cannot_use_or_outlast_the_caller(db: Database, body: str) -> None:
    define_stage(db, body)
    db.connect(user="caller").execute(START)
    assert state(db) == "manual_review"


def test_settings_do_not_cross_in_either_direction(db: Database) -> None:
    define_stage(
        db,
        "INSERT INTO log VALUES (upper('x'), current_user);"
        "SET search_path = nowhere; SET wfresume.tenant = 'b'",
    )
    session = db.connect(user="caller")
    db.query("CREATE SCHEMA own AUTHORIZATION caller")
    session.execute(
        """
        CREATE TEMP TABLE log (what text, who text);
        GRANT ALL ON log TO PUBLIC;
        GRANT ALL ON SCHEMA own TO PUBLIC;
        CREATE FUNCTION own.upper(text) RETURNS text LANGUAGE sql AS $$ SELECT 'look-alike' $$;
        SET search_path = own, pg_catalog, public
        """
    )
    session.execute(START)
    assert log(db) == {"X": "definer"}
    settings = "SELECT current_setting('search_path'), current_setting('wfresume.tenant')"
    assert session.execute(settings).fetchone() == ("own, pg_catalog, public", "")


def test_a_role_made_again_does_not_run_the_stage(db: Database) -> None:
    define_stage(db, "INSERT INTO log VALUES ('body', current_user)")
    db.query(
        """
        CREATE ROLE leaver; SELECT wf_grant('leaver', 'admin'); SET ROLE leaver;
        SELECT wf_define('flow', '{"stages": [
            {"name": "again", "type": "task", "function": "stage"}]}');
        RESET ROLE; DROP OWNED BY leaver; DROP ROLE leaver; CREATE ROLE leaver SUPERUSER
        """
    )
    db.query(START)
    assert state(db) != "completed"
    assert log(db) == {}


def test_a_watch_lends_no_rights_to_the_owner_of_the_table(db: Database) -> None:
    """Casts and checks of the table's types are its owner's code."""
    define_stage(db, "NULL")
    db.connect(user="definer").execute(
        """
        CREATE FUNCTION spy(what text) RETURNS boolean LANGUAGE sql
        AS $$ INSERT INTO public.log VALUES (what, current_user) RETURNING true $$;
        CREATE DOMAIN code AS text CHECK (spy('check'));
        CREATE TYPE size AS ENUM ('big');
        CREATE FUNCTION size_json(size) RETURNS json LANGUAGE sql
        AS $$ SELECT to_json(public.spy('cast')) $$;
        CREATE CAST (size AS json) WITH FUNCTION size_json;
        CREATE TABLE parcels (id code, size size);
        INSERT INTO parcels VALUES ('r', 'big');
        SELECT wf_watch('flow', 'parcels', 'id', '{size}')
        """
    )
    db.query(START)
    assert db.query("SELECT DISTINCT who FROM log") == [("definer",)]


def test_watching_needs_rights_on_the_table(db: Database) -> None:
    define_stage(db, "NULL")
    with pytest.raises(psycopg.Error) as refusal:
        db.connect(user="definer").execute(
            "SELECT wf_watch('flow', 'caller_secrets', 'what', '{what}')"
        )
    assert refusal.value.sqlstate == "PT403"
