"""wf_schedule and wf_unschedule, with real pg_cron and without."""

import psycopg
import pytest

from harness import Clusters, Database, wait_until

FORGOTTEN_ITEMS = """
    SELECT wf_define('gate', '{"stages": [{"name": "ask", "type": "gate", "timeout": "1 day"}]}');
    SELECT wf_define('task', '{"stages": [{"name": "work", "type": "task"}]}');
    SET wfresume.clock_offset = '-40 days';
    SELECT wf_start('gate', 'unanswered'), wf_start('task', 'forgotten'), wf_start('task', 'old');
    SELECT wf_cancel('task', 'old', 'withdrawn')
"""
JOBS = "SELECT schedule, command FROM cron.job WHERE database = 'postgres' ORDER BY jobname"


def refusal(db: Database, statement: str) -> psycopg.errors.Diagnostic:
    with pytest.raises(psycopg.Error) as error:
        db.query(statement)
    return error.value.diag


def swept(db: Database) -> bool:
    events = "SELECT ref, event FROM wf_history WHERE event IN ('expired', 'alerted') ORDER BY 1"
    return db.query(events) == [("forgotten", "alerted"), ("unanswered", "expired")]


def test_without_pg_cron_schedule_says_what_to_do(db: Database) -> None:
    said = refusal(db, "SELECT wf_schedule()")
    assert said.sqlstate == "PT409"
    assert "shared_preload_libraries" in str(said.message_hint)
    assert "CALL wf_maintain()" in str(said.message_hint)
    assert db.value("SELECT wf_unschedule()") == 0


@pytest.mark.needs("pg_cron")
def test_pg_cron_expires_alerts_and_purges_with_no_other_call(clusters: Clusters) -> None:
    cluster = clusters(start=False, preload="pg_cron")
    cluster.configure({"cron.host": cluster.host})
    cluster.start()
    home = cluster.database()
    home.query("CREATE EXTENSION pg_cron; CREATE EXTENSION wfresume")
    elsewhere = cluster.create_database("it's elsewhere")

    assert refusal(home, "SELECT wf_schedule('every minute')").sqlstate == "PT422"
    home.query("SELECT wf_schedule('0 3 * * *', retention => '1 year')")
    assert [schedule for schedule, _ in home.query(JOBS)] == ["0 3 * * *"] * 2
    home.query("SELECT wf_schedule()")
    [(schedule, command)] = home.query(JOBS)
    assert schedule == "* * * * *" and "wf_maintain" in command

    for db in home, elsewhere:
        db.query(FORGOTTEN_ITEMS)
    home.query("SELECT wf_schedule(retention => '30 days')")
    advice = str(refusal(elsewhere, "SELECT wf_schedule()").message_detail)
    home.query(advice[advice.index("SELECT") :])

    old = "SELECT situation FROM wf_status('task', 'old')"
    # pg_cron starts jobs on the minute.
    wait_until(lambda: swept(home) and swept(elsewhere) and home.value(old) == "not_started", 150)
    assert home.value("SELECT state FROM wf_status('gate', 'unanswered')") == "manual_review"
    assert ("orphan", "forgotten") in home.query("SELECT kind, ref FROM wf_take_notices()")
    assert elsewhere.value(old) == "cancelled"

    assert home.value("SELECT wf_unschedule()") == 2
    assert home.query("SELECT database FROM cron.job") == [(elsewhere.name,)]
