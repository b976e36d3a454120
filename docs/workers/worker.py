"""A worker for purchase.sql. With --once it stops when there is nothing left to do.

DATABASE_URL names the database with wfresume, and ERP_URL the one with erp.sql.
"""

import os
import socket
import sys
import threading
import time
from contextlib import contextmanager
from typing import Any, Iterator, Optional

import psycopg
from psycopg.rows import dict_row
from psycopg.types.json import Jsonb

QUEUE = "purchase"
NAME = f"{socket.gethostname()}:{os.getpid()}"

Job = dict[str, Any]
Connection = psycopg.Connection[dict[str, Any]]


class NotApplied(Exception):
    """The effect certainly did not happen. Any other error means that it may have."""


def connect_to_erp() -> psycopg.Connection[Any]:
    # A call must give up well within its lease, or it could land after a lookup has missed it.
    return psycopg.connect(
        os.environ["ERP_URL"], connect_timeout=10, options="-c statement_timeout=30s"
    )


def create_order(job: Job) -> str:
    try:
        erp = connect_to_erp()
    except psycopg.OperationalError as error:
        raise NotApplied(error) from error
    with erp:
        [(order,)] = erp.execute(
            "INSERT INTO orders (reference, amount) VALUES (%s, %s) RETURNING id",
            [job["effect_key"], job["input"]["amount"]],
        )
    return str(order)


def find_order(job: Job) -> str:
    with connect_to_erp() as erp:
        query = "SELECT id FROM orders WHERE reference = %s"
        found = erp.execute(query, [job["effect_key"]]).fetchone()
    if found is None:
        raise NotApplied("the ERP has no such order")
    return str(found[0])


def send(message: str) -> None:
    """Stand in for mail or chat."""
    print(message, flush=True)


def perform(job: Job) -> tuple[dict[str, Any], Optional[str]]:
    """Do the job, and return its result and external id."""
    if job["stage"] == "order":
        order = find_order(job) if job["mode"] == "lookup" else create_order(job)
        return {"order": order}, order
    if job["stage"] == "notify":
        send(f"{job['ref']} is order {job['results']['order']['order']}")
        return {}, None
    raise NotImplementedError(f"no code for stage {job['stage']}")


def report(db: Connection, statement: str, *arguments: Any) -> None:
    try:
        db.execute(statement, arguments)
    except psycopg.Error as error:
        # These two mean that the job is no longer this worker's.
        if error.sqlstate not in ("PT409", "PT410"):
            raise
        print(error, file=sys.stderr)


@contextmanager
def heartbeats(db: Connection, job: Job) -> Iterator[None]:
    finished = threading.Event()

    def beat() -> None:
        while not finished.wait(job["lease_seconds"] / 3):
            report(db, "SELECT wf_heartbeat(%s)", job["lease_token"])

    thread = threading.Thread(target=beat)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()


def work(db: Connection) -> bool:
    """Do one job, if there is one. In autocommit, the claim commits before the work begins."""
    job = db.execute(
        "SELECT *, date_part('epoch', lease_until - now()) AS lease_seconds FROM wf_claim(%s, %s)",
        [QUEUE, NAME],
    ).fetchone()
    if job is None:
        return False
    token = job["lease_token"]
    try:
        with heartbeats(db, job):
            result, external_id = perform(job)
    except Exception as error:
        applied = False if isinstance(error, NotApplied) else None
        report(db, "SELECT wf_fail(%s, %s, applied => %s)", token, repr(error), applied)
    else:
        complete = "SELECT wf_complete(%s, %s, external_id => %s)"
        report(db, complete, token, Jsonb(result), external_id)
    return True


def deliver_notices(db: Connection) -> bool:
    """Send, then commit: a crash in between sends a notice twice, and loses none."""
    with db.transaction():
        notices = db.execute("SELECT * FROM wf_take_notices()").fetchall()
        for notice in notices:
            recipients = ", ".join(notice["recipients"] or ["operators"])
            send(f"to {recipients}: {notice['kind']} for {notice['ref']} at {notice['stage']}")
    return bool(notices)


def main() -> None:
    # A pooler in transaction mode may not keep prepared statements.
    with psycopg.connect(
        os.environ["DATABASE_URL"], autocommit=True, row_factory=dict_row, prepare_threshold=None
    ) as db:
        while True:
            worked, delivered = work(db), deliver_notices(db)
            if not (worked or delivered):
                if "--once" in sys.argv:
                    return
                time.sleep(1)


if __name__ == "__main__":
    main()
