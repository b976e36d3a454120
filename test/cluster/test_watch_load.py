"""Editors, approvers and workers all at once on a few watched rows."""

import random
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness import SOAK, Database

ROUNDS = 5000 if SOAK else 200
SETUP = """
    CREATE TABLE bills AS SELECT n AS id, 500 AS amount FROM generate_series(1, 3) AS n;
    CREATE TABLE approvals (ref text, run int, stage text, amount int);
    CREATE TABLE payments (ref text, run int, amount int, in_row int);
    SELECT wf_define('bill', '{"defaults": {"timeout": "1 day"}, "stages": [
        {"name": "boss", "type": "gate"},
        {"name": "cfo", "type": "gate", "when": "$.input.amount > 1000"},
        {"name": "pay", "type": "effect"}]}');
    SELECT wf_watch('bill', 'bills', 'id', '{amount}');

    CREATE PROCEDURE approve(key text) LANGUAGE plpgsql AS $$
    DECLARE
        gate wf_continuation;
    BEGIN
        FOR gate IN SELECT * FROM wf_inbox('bob') WHERE ref = key LOOP
            PERFORM wf_decide(gate.token, 'approved', 'bob');
            INSERT INTO approvals
            VALUES (key, gate.run, gate.stage, (gate.prompt #>> '{input,amount}')::int);
        END LOOP;
        PERFORM wf_advance('bill', key);
    END $$;
    CREATE PROCEDURE pay() LANGUAGE plpgsql AS $$
    DECLARE
        job wf_job;
    BEGIN
        FOR job IN SELECT * FROM wf_claim('bill', 'worker-1') LOOP
            INSERT INTO payments
            SELECT job.ref, (wf_complete(job.lease_token)).run, (job.input ->> 'amount')::int,
                amount
            FROM bills WHERE id = job.ref::int;
        END LOOP;
    END $$;
"""
MOVES = [
    "UPDATE bills SET amount = %(amount)s WHERE id = %(ref)s::int",
    "SELECT wf_start('bill', %(ref)s, '{}', 'alice', again => true)",
    "CALL approve(%(ref)s)",
    "CALL approve(%(ref)s)",
    "CALL pay()",
]
# The item is not started yet, another session got there first, or the record changed or is sealed.
LOST_RACES = {"PT404", "PT409", "PT412", "40001"}
WRONG_PAYMENTS = """
    SELECT * FROM payments AS p
    WHERE amount <> in_row
        OR (ref, run, 'boss', amount) NOT IN (TABLE approvals)
        OR (amount > 1000 AND (ref, run, 'cfo', amount) NOT IN (TABLE approvals))
"""


@pytest.mark.parametrize("level", ["read committed", "repeatable read", "serializable"])
def test_what_is_paid_was_approved_and_nothing_deadlocks(db: Database, level: str) -> None:
    db.query(SETUP)

    def play(seed: int) -> None:
        dice = random.Random(seed)
        session = db.connect()
        session.execute(f"SET default_transaction_isolation = '{level}'")
        for _ in range(ROUNDS):
            parameters = {"ref": dice.choice("123"), "amount": dice.randint(1, 2000)}
            try:
                session.execute(dice.choice(MOVES), parameters)
            except psycopg.Error as error:
                if error.sqlstate not in LOST_RACES:
                    raise

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(play, range(6)))
    assert db.query(WRONG_PAYMENTS) == []
    assert db.value("SELECT count(*) FROM payments") > 0
