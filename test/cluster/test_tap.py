"""wfresume_tap, judged by the TAP that it prints, failures included."""

import json
from typing import Any

import psycopg
import pytest

from harness import Cluster, Connection, Database, run

EVERYTHING: dict[str, Any] = {
    "defaults": {"timeout": "2 days"},
    "stages": [
        {"name": "prepare", "type": "task", "function": "post"},
        {"name": "build", "type": "task", "attempts": 1, "on": {"nothing": "@completed"}},
        {
            "name": "design",
            "type": "gate",
            "approvers": ["$.input.boss"],
            "on": {"rejected": "fix"},
        },
        {"name": "risk", "type": "gate", "when": "$.results.build.risk > 3", "quorum": 2},
        {"name": "deploy", "type": "effect", "recovery": "lookup"},
        {"name": "pay", "type": "effect"},
        {"name": "post", "type": "task", "function": "post"},
        {"name": "nap", "type": "wait", "for": "1 day"},
        {"name": "embargo", "type": "wait", "until": "$.input.at"},
        {"name": "call", "type": "wait", "signal": "back", "on": {"expired": "@expired"}},
        {"name": "parts", "type": "children", "workflow": "small", "each": "$.input.parts"},
        {"name": "merge", "type": "handoff", "to": "main"},
        {"name": "fix", "type": "task", "on": {"done": "design"}},
    ],
}
SAMPLE = {"share": 1, "boss": "ann", "at": "2999-01-01T00:00:00Z", "parts": [{}, {}]}
SETUP = """
    CREATE TABLE ledger (share int);
    CREATE FUNCTION post(context jsonb) RETURNS jsonb LANGUAGE sql AS $$
        INSERT INTO ledger VALUES (1 / (context #>> '{input,share}')::int)
        RETURNING context -> 'ref'
    $$;
    SELECT wf_define('small', '{"stages": [
        {"name": "approve", "type": "gate", "timeout": "1 day"},
        {"name": "extra", "type": "gate", "timeout": "1 day", "when": "$.input.big == true"},
        {"name": "pay", "type": "effect"}]}');
    SELECT wf_start('small', 'a', '{"big": false}');
"""


@pytest.fixture
def suite(db: Database) -> Connection:
    """A session inside a pgTAP test."""
    session = db.connect(autocommit=False)
    session.execute(f"CREATE EXTENSION wfresume_tap CASCADE; {SETUP}; SELECT no_plan()")
    session.execute("SELECT wf_define('all', %s)", [json.dumps(EVERYTHING)])
    return session


def tap(session: Connection, call: str, *arguments: Any) -> str:
    values = [a if isinstance(a, str) else json.dumps(a) for a in arguments]
    return "\n".join(line for (line,) in session.execute(f"SELECT {call}", values or None))


def unreached(output: str) -> set[str]:
    assert "not ok" not in output
    skips = [line.split(": ")[1] for line in output.splitlines() if "# SKIP" in line]
    return {skip.removesuffix(" was not reached") for skip in skips}


def approve(session: Connection) -> None:
    session.execute("SELECT wf_decide((wf_resume('small', 'a')).token, 'approved', 'ann')")


def test_passing_assertions_describe_themselves(suite: Connection) -> None:
    approve(suite)
    suite.execute("SELECT wf_advance('small', 'a'); PREPARE look AS SELECT wf_resume('small', 'a')")
    calls = [
        "wf_is_at('small', 'a', 'pay')",
        "wf_is_at('small', 'a', 'pay', 'ready', 'mine')",
        "wf_is_at('small', 'b', NULL, 'not_started')",
        "wf_resumes_as('small', 'a', 'delegate', 'worker')",
        "wf_took_path('small', 'a', '{approve,pay}')",
        "wf_moves_nothing('look')",
        "wf_is_sound()",
    ]
    assert [tap(suite, call) for call in calls] == [
        "ok 1 - small a should be at pay",
        "ok 2 - mine",
        "ok 3 - small b should be not_started",
        "ok 4 - resuming small a should delegate (worker)",
        "ok 5 - small a should have gone through approve, pay",
        "ok 6 - the statement should neither start nor advance anything",
        "ok 7 - wf_check should find nothing",
    ]


def test_failing_assertions_say_why(suite: Connection) -> None:
    approve(suite)
    reasons = {
        "wf_is_at('small', 'a', 'pay')": "have: decided at approve\n#         want: at pay",
        "wf_is_at('small', 'a', 'approve', 'waiting')": "wf_advance moves the item on",
        "wf_is_at('small', 'b', NULL)": "have: not_started",
        "wf_is_at('small', 'a', 'approve', tenant => 'north')": "have: not_started",
        "wf_resumes_as('small', 'a', 'present')": "have: defer (controller)",
        "wf_resumes_as('small', 'a', 'defer', 'worker')": "want: defer (worker)",
        "wf_resumes_as('small', 'a', NULL)": "have: defer",
        "wf_took_path('small', 'b', '{}')": "have: {}",
        "wf_moves_nothing('SELECT 1 / 0')": "died: 22012",
        "wf_moves_nothing($$SELECT wf_start('small', 'b')$$)": "small b, run 1: started",
        "wf_moves_nothing($$SELECT wf_advance('small', 'a')$$)": "entered at pay",
        "wf_took_path('small', 'a', '{approve,extra,pay}')": "Skipped: extra.",
        "wf_moves_nothing($$SELECT wf_claim('small', 'w')$$)": "requested at pay",
        "wf_moves_nothing($$SELECT wf_travel('2 days'), wf_expire()$$)": "manual_review at approve",
    }
    for call, reason in reasons.items():
        output = tap(suite, call)
        assert output.startswith("not ok") and reason in output, call
    suite.execute("SET LOCAL session_replication_role = replica; UPDATE wfresume.items SET seq = 1")
    assert "small a: its events are not numbered" in tap(suite, "wf_is_sound()")


def test_names_match_as_they_do_in_wfresume(suite: Connection) -> None:
    for call in [
        "wf_is_at('small', 'a', 'Approve ', ' Waiting')",
        "wf_resumes_as('small', 'a', 'Present', E'APPROVER\\n')",
        "wf_took_path('small', 'a', '{APPROVE}')",
    ]:
        assert tap(suite, call).startswith("ok"), call


def test_no_name_turns_a_failure_into_a_todo(suite: Connection) -> None:
    name = "a \\# TODO # TODO"
    routes = {"done": name, "failed": "@rejected"}
    stages = [{"name": name, "type": "task", "function": "post", "on": routes}]
    suite.execute("SELECT wf_define('loop', %s)", [json.dumps({"stages": stages})])
    output = [
        tap(suite, "wf_is_at('small', %s, 'pay')", name),
        tap(suite, "wf_resumes_as('small', %s, 'wait')", name),
        tap(suite, "wf_took_path('small', %s, '{pay}')", name),
        tap(suite, "wf_test_matrix('loop', %s)", SAMPLE),
    ]
    failures = [line for line in "\n".join(output).splitlines() if line.startswith("not ok")]
    count = "$p = TAP::Parser->new({tap => join '', <>}); $p->run; print scalar $p->failed"
    parsed = run("perl", "-MTAP::Parser", "-e", count, input="\n".join(failures))
    assert int(parsed.stdout) == len(failures) > 3


def test_travel_adds_up_and_ends_with_the_transaction(suite: Connection) -> None:
    suite.commit()
    assert tap(suite, "wf_travel('23 hours')") == "# the clock is off by 23:00:00"
    assert tap(suite, "situation FROM wf_status('small', 'a')") == "waiting"
    tap(suite, "wf_travel('1 hour')")
    assert tap(suite, "situation FROM wf_status('small', 'a')") == "overdue"
    suite.commit()
    assert tap(suite, "situation FROM wf_status('small', 'a')") == "waiting"


def test_the_matrix_reaches_all_that_the_audit_lists(suite: Connection) -> None:
    traces = """concat(current_setting('wfresume.clock_offset'), current_setting('wfresume.tenant'),
        (SELECT count(*) FROM ledger), ARRAY(SELECT i FROM wfresume.items AS i),
        (SELECT count(*) FROM wfresume.notices), (SELECT count(*) FROM wfresume.history))"""
    tap(suite, "wf_travel('1 hour')")
    before = tap(suite, traces)
    output = tap(
        suite, "wf_test_matrix('all', %s, %s, tenant => 't')", SAMPLE, {"build": {"risk": 5}}
    )
    assert unreached(output) == set()
    assert str(len(output.splitlines())) == tap(suite, "count(*)::text FROM wf_audit('all')")
    assert "all: uncertain at deploy resumes as reconcile (worker)" in output
    assert "all: ready at post resumes as delegate (controller)" in output
    assert tap(suite, traces) == before


def test_the_matrix_lists_what_the_samples_do_not_reach(suite: Connection) -> None:
    small, big = {"big": False}, {"big": True}
    assert unreached(tap(suite, "wf_test_matrix('small', %s)", small)) == {
        "waiting at extra",
        "overdue at extra",
    }
    assert unreached(tap(suite, "wf_test_matrix('small', %s)", [small, big])) == set()
    output = tap(suite, "wf_test_matrix('all', %s)", {"share": 0})
    assert "waiting at design" in unreached(output)
    assert "division by zero" in output and "$.input.boss resolves to nobody" in output


def test_the_matrix_fails_on_a_loop_that_never_waits(suite: Connection) -> None:
    spin: dict[str, Any] = {"name": "spin", "type": "task", "function": "post"}
    stages = [{**spin, "on": {"done": "spin", "failed": "@rejected"}}]
    suite.execute("SELECT wf_define('loop', %s)", [json.dumps({"stages": stages})])
    output = tap(suite, "wf_test_matrix('loop', %s)", SAMPLE)
    assert "not ok" in output and "a loop took 1000 steps" in output


def test_the_matrix_runs_a_watched_workflow_on_a_given_row(suite: Connection) -> None:
    suite.execute(
        "CREATE TABLE bills (id text PRIMARY KEY, big bool); INSERT INTO bills VALUES ('b', true)"
    )
    suite.execute("SELECT wf_watch('small', 'bills', 'id', '{big}')")
    assert "waiting at extra resumes" in tap(suite, "wf_test_matrix('small', ref => 'b')")


def test_the_matrix_skips_the_clock_for_a_role_that_may_not_set_it(suite: Connection) -> None:
    suite.execute(
        "CREATE ROLE tap_admin; SELECT wf_grant('tap_admin', 'admin'); SET ROLE tap_admin"
    )
    assert unreached(tap(suite, "wf_test_matrix('small', %s)", {"big": True})) == {
        "overdue at approve",
        "overdue at extra",
        "uncertain at pay",
    }


def test_bad_arguments_are_refused(suite: Connection) -> None:
    states = {
        "wf_test_matrix(NULL)": "PT422",
        "wf_test_matrix('none')": "PT404",
        "wf_test_matrix('small', NULL)": "PT422",
        "wf_test_matrix('small', '[]')": "PT422",
        "wf_test_matrix('small', '{}', '[]')": "PT422",
        "wf_test_matrix('small', '{}', '{\"aprove\": 1}')": "PT422",
        "wf_test_matrix('small', ref => 'a')": "PT409",
        "wf_travel(NULL)": "PT422",
    }
    for call, state in states.items():
        with pytest.raises(psycopg.Error) as refusal, suite.transaction():
            tap(suite, call)
        assert refusal.value.sqlstate == state and refusal.value.diag.message_hint, call


def test_each_extension_may_have_its_own_schema(server: Cluster) -> None:
    db = server.create_database(extension=False, options="ENCODING LATIN1 TEMPLATE template0")
    session = db.connect(autocommit=False)
    for schema, extension in [("a", "wfresume"), ("b", "pgtap"), ("c", "wfresume_tap")]:
        session.execute(f"CREATE SCHEMA {schema}; CREATE EXTENSION {extension} SCHEMA {schema}")
    session.execute(f"SET search_path = public, a, b; {SETUP}; SELECT no_plan(); RESET search_path")
    assert tap(session, "c.wf_moves_nothing('TABLE ledger')").startswith("ok 1")
    assert tap(session, "c.wf_is_at('small', 'a', 'approve')").startswith("ok 2")
    assert unreached(tap(session, "c.wf_test_matrix('small', %s)", {"big": True})) == set()
    db.drop()
