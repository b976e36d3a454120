"""A backend's memory stays flat over many calls, in one statement and in many transactions."""

from typing import Any

import pytest

from harness import SOAK, Connection

CALLS = 1_000_000 if SOAK else 20_000
# For the server's bounded caches, and the measurement itself.
SLACK = 48 * 1024
# The server notes there each subtransaction, and each row that one transaction wrote twice.
TRANSACTION_BYTES_PER_CALL = 16

SETUP = """
CREATE FUNCTION stamp(context jsonb) RETURNS jsonb RETURN context -> 'ref';
SELECT wf_define('part', '{"stages": [{"name": "stamp", "type": "task", "function": "stamp"}]}');
SELECT wf_define('w', '{"defaults": {"timeout": "1 day"}, "stages": [
    {"name": "build", "type": "task", "backoff": "0 seconds"},
    {"name": "ask", "type": "gate", "when": "$.input.risk > 3", "approvers": ["$.input.manager"]},
    {"name": "parts", "type": "children", "workflow": "part", "each": "$.input.parts"},
    {"name": "hear", "type": "wait", "signal": "go"},
    {"name": "pay", "type": "effect"}]}');
SELECT wf_start('w', 'idle', '{"risk": 4, "manager": "zoë"}', 'alice');
SELECT wf_complete(lease_token) FROM wf_claim('w', 'worker');

CREATE FUNCTION refused(ref text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN wf_retry('w', ref, 'note');
EXCEPTION WHEN SQLSTATE 'PT409' THEN
    RETURN SQLSTATE;
END $$;

CREATE FUNCTION memory() RETURNS jsonb BEGIN ATOMIC
    SELECT jsonb_object_agg(name, bytes)
    FROM (SELECT name, sum(used_bytes) AS bytes FROM pg_backend_memory_contexts GROUP BY name) AS m;
END;
"""

LEASE = "(SELECT lease_token FROM wf_claim('w', 'worker', workflow => 'w', ref => ref))"
TOKEN = "(wf_resume('w', ref)).token"
ROUNDS = {
    "lives": [
        """wf_start('w', ref, '{"risk": 4, "manager": "zoë", "parts": [{}]}', 'alice')""",
        f"wf_heartbeat({LEASE}, '1')",
        "wf_pause('w', ref, 'note')",
        "wf_unpause('w', ref, 'note')",
        "wf_force_resume('w', ref, 'build', 'done', 'note')",
        "wf_advance('w', ref)",
        """wf_amend('w', ref, '{"risk": 5}', actor => 'alice')""",
        "wf_advance('w', ref)",
        f"wf_reassign({TOKEN}, '{{bob}}', 'note')",
        f"wf_decide({TOKEN}, 'approved', 'bob')",
        "refused(ref)",
        "wf_signal('w', ref, 'go')",
        "wf_advance('w', ref)",
        f"wf_fail({LEASE}, 'error', applied => false)",
        "wf_retry('w', ref, 'note')",
        f"wf_complete({LEASE}, '{{}}')",
    ],
    "polls": [
        "wf_status('w', ref)",
        "wf_peek((wf_resume('w', 'idle', 'ZOË')).token)",
        "(SELECT count(*) FROM wf_inbox('zoë', ARRAY[ref]))",
        "(SELECT count(*) FROM wf_claim('w', ref))",
        "(SELECT count(*) FROM wf_take_notices(length(ref)))",
        "(SELECT count(*) FROM wf_orphans(length(ref) * interval '1 day'))",
        "wf_tick()",
        "wf_expire()",
        "wf_alert_orphans()",
        "wf_purge('1 day')",
    ],
}


def growth(before: dict[str, int], after: dict[str, int]) -> dict[str, int]:
    return {
        name: size - before.get(name, 0) for name, size in after.items() if size != before.get(name)
    }


def in_one_statement(conn: Connection, calls: str, warm: int, last: int) -> list[Any]:
    """One statement, because its own memory is where a function can leak."""
    statement = f"""
        SELECT jsonb_agg(memory()) FILTER (WHERE n IN (1, {warm}, {last})), sum(num_nulls({calls}))
        FROM (SELECT n, n::text AS ref FROM (SELECT generate_series(1, {last}) AS n) AS s) AS r"""
    [(samples, nulls)] = conn.execute(statement.encode()).fetchall()
    assert nulls == 0
    return list(samples[1:])


def in_many_transactions(conn: Connection, calls: str, warm: int, last: int) -> list[Any]:
    samples = []
    for n in range(1, last + 1):
        conn.execute(f"SELECT {calls} FROM (SELECT %s::text) AS r (ref)", [str(n)], prepare=True)
        if n in (1, warm, last):
            samples.append(conn.execute("SELECT memory()").fetchall()[0][0])
    return samples[1:]


@pytest.mark.parametrize("play", [in_one_statement, in_many_transactions])
@pytest.mark.parametrize("workload", ROUNDS)
def test_memory_stays_flat(conn: Connection, workload: str, play: Any) -> None:
    conn.execute(SETUP.encode())
    calls = ", ".join(ROUNDS[workload])
    per_round = calls.count("wf_") + calls.count("refused")
    warm, rounds = 50, -(-CALLS // per_round)
    before, after = play(conn, calls, warm, warm + rounds)
    grown = growth(before, after)
    print(f"\n{rounds * per_round} calls: of {sum(before.values())} bytes, these changed: {grown}")
    grown.pop("Combo CIDs", None)
    assert grown.pop("TopTransactionContext", 0) <= TRANSACTION_BYTES_PER_CALL * CALLS
    assert sum(grown.values()) <= SLACK
    ended = "SELECT count(*) FROM wf_items WHERE workflow = 'w' AND state = 'completed'"
    assert conn.execute(ended).fetchall() == [(warm + rounds if workload == "lives" else 0,)]
