"""Every kind of call, aimed at a few refs so that the clients collide."""

from typing import Any, Optional

from torture.client import Action, Client

# Each action with its weight.
Repertoire = dict[Action, float]

REFS = 12
WORKFLOWS = ["order", "order", "kit", "watched"]
PEOPLE = ["alice", "bob", "carol", "chief"]
ITEM = "%(workflow)s, %(ref)s"
MARKED = "jsonb_build_object('mark', %(mark)s::text)"
INPUT = MARKED + " || jsonb_build_object('amount', %(amount)s::int, 'parts', '[{}, {}, {}]'::jsonb)"


def pick(client: Client, condition: str = "true") -> Optional[dict[str, Any]]:
    """Choose a live item, which may have moved by the time it is used."""
    rows = client.execute(
        "SELECT workflow, ref, stage FROM wf_items "
        f"WHERE live AND {condition} ORDER BY random() LIMIT 1"
    )
    return rows[0]._asdict() if rows else None


def on_item(call: str, condition: str = "true") -> Action:
    def action(client: Client) -> None:
        if item := pick(client, condition):
            client.call(f"SELECT * FROM {call}", number=client.random.randrange(3), **item)

    return action


def plain(statement: str) -> Action:
    def action(client: Client) -> None:
        client.call(statement, number=client.random.randrange(REFS))

    return action


def new_item(client: Client) -> dict[str, Any]:
    workflow = client.random.choice(WORKFLOWS)
    ref = f"{workflow[0]}{client.random.randrange(REFS)}"
    return {"workflow": workflow, "ref": ref, "amount": client.random.randrange(100)}


def start(client: Client) -> None:
    statement = f"SELECT * FROM wf_start({ITEM}, {INPUT}, 'sam', again => true)"
    client.call(statement, **new_item(client))


def adopt(client: Client) -> None:
    client.call(
        """SELECT * FROM wf_import('order', %(ref)s, %(stage)s, '{"amount": 1}', %(mark)s)""",
        ref=f"i{client.random.getrandbits(64)}",
        stage=client.random.choice(["review", "pay"]),
    )


def with_token(client: Client) -> Optional[dict[str, Any]]:
    actor = client.random.choice(PEOPLE)
    if client.chance(0.5):
        rows = client.call("SELECT * FROM wf_inbox(%(actor)s, '{board}', 4)", actor=actor)
    else:
        item = pick(client, "state = 'waiting'")
        rows = client.call(f"SELECT * FROM wf_resume({ITEM})", **item) if item else []
    gate = client.random.choice(rows) if rows else None
    return {"token": gate.token, "actor": actor} if gate and gate.token else None


def decide(client: Client) -> None:
    if gate := with_token(client):
        client.call(
            "SELECT * FROM wf_decide(%(token)s, %(decision)s, %(actor)s, '{board}', %(mark)s)",
            client.random.choices(["approved", "rejected", "rework"], [12, 1, 1])[0],
            **gate,
        )


def on_gate(call: str) -> Action:
    def action(client: Client) -> None:
        if gate := with_token(client):
            client.call(f"SELECT * FROM {call}", **gate)

    return action


def claim(client: Client) -> None:
    client.jobs += client.call(
        "SELECT * FROM wf_claim('jobs', %(mark)s, %(count)s, %(lease)s)",
        count=client.random.randint(1, 3),
        lease=client.random.choice(["20 ms", "1 second", "1 second"]),
    )


def take_over(client: Client) -> None:
    if item := pick(client, "state = 'running'"):
        statement = f"SELECT * FROM wf_claim('jobs', %(mark)s, 1, '1 second', {ITEM}, true)"
        client.jobs += client.call(statement, **item)


def work(client: Client) -> list[Action]:
    """Do the next job, and return the calls that report it: none if the worker is lost."""
    job = client.jobs.pop()
    if job.mode == "lookup":
        done = client.world.has(job.effect_key)
    else:
        done = client.chance(0.8) and (job.effect_key is None or client.world.apply(job))

    def report(call: str) -> Action:
        def action(client: Client) -> None:
            client.call(f"SELECT * FROM {call}", lease=job.lease_token, n=client.chance(0.5))

        return action

    if client.chance(0.1):
        return []
    beats = [report("wf_heartbeat(%(lease)s, to_jsonb(%(n)s))")] if client.chance(0.2) else []
    if client.chance(0.1):
        return beats + [report("wf_fail(%(lease)s, %(mark)s, %(n)s)")]
    if done:
        return beats + [report(f"wf_complete(%(lease)s, {MARKED})")]
    return beats + [report("wf_fail(%(lease)s, %(mark)s, applied => false)")]


def reconcile(client: Client) -> None:
    """Needs a transaction: wf_advance locks the item, so that the answer cannot go stale."""
    if item := pick(client, "situation = 'uncertain'"):
        client.call(f"SELECT * FROM wf_advance({ITEM})", **item)
        unsettled = f"SELECT * FROM wf_effects WHERE (workflow, ref, state) = ({ITEM}, 'uncertain')"
        for effect in client.call(unsettled, **item)[:1]:
            client.call(
                f"SELECT * FROM wf_reconcile({ITEM}, %(key)s, %(applied)s, %(mark)s)",
                key=effect.effect_key,
                applied=client.world.has(effect.effect_key),
                **item,
            )


def force(client: Client) -> None:
    outcomes = {"review": "approved", "board": "approved", "draft": "done", "parts": "done"}
    if item := pick(client, f"stage IN {tuple(outcomes)}"):
        statement = f"SELECT * FROM wf_force_resume({ITEM}, %(stage)s, %(decision)s, %(mark)s)"
        client.call(statement, outcomes[item["stage"]], **item)


LATEST = "(SELECT max(version) FROM wf_workflows WHERE workflow = %(workflow)s)"
OUTDATED = (
    "(workflow, version) IN (SELECT workflow, version FROM wf_workflows WHERE NOT is_current)"
)
TAKE_NOTICES = "INSERT INTO witness.sent SELECT * FROM wf_take_notices({})"
REDEFINE = """
    SELECT wf_define(workflow, definition(definition -> 'stages', random()::text))
    FROM wf_workflows WHERE workflow = 'order' AND is_current
"""
PURGE = "wf_purge('0 seconds', 5)"
PURGE_AND_KEEP = f"""
    WITH gone AS (
        SELECT * FROM wfresume.items WHERE (SELECT {PURGE} > 0) AND witness.is_gone(id)
    ), items AS (
        INSERT INTO witness.items TABLE gone
    ), runs AS (
        INSERT INTO witness.runs SELECT * FROM wfresume.runs WHERE item IN (SELECT id FROM gone)
    )
    INSERT INTO witness.history SELECT * FROM wfresume.history WHERE item IN (SELECT id FROM gone)
"""


def migrate(client: Client) -> None:
    """Locks the item first, since a migration that another has just made leaves no event."""
    if item := pick(client, OUTDATED):
        client.call(f"SELECT * FROM wf_advance({ITEM})", **item)
        still = f"SELECT 1 FROM wf_items WHERE (workflow, ref) = ({ITEM}) AND live AND {OUTDATED}"
        if client.execute(still, item):
            client.call(f"SELECT * FROM wf_migrate({ITEM}, {LATEST}, %(mark)s)", **item)


def purge_and_keep(client: Client) -> None:
    """Only under a single snapshot are the rows kept sure to be the rows purged."""
    if client.execute("SHOW transaction_isolation") != [("read committed",)]:
        client.call(PURGE_AND_KEEP)


maintain = plain("CALL wf_maintain(orphans_after => '1 second')")

# These alone bring every item to an ending.
FINISHING: Repertoire = {
    decide: 25,
    claim: 20,
    reconcile: 4,
    force: 1,
    maintain: 1,
    on_item(f"wf_advance({ITEM})", "state = 'decided'"): 6,
    on_item(f"wf_resume({ITEM})"): 3,
    on_item(f"wf_retry({ITEM}, %(mark)s)", "state IN ('manual_review', 'stalled', 'ready')"): 2,
    on_item(f"wf_cancel({ITEM}, %(mark)s)"): 1,
    on_item(f"wf_unpause({ITEM}, %(mark)s)", "situation = 'paused' AND parent_ref IS NULL"): 3,
    plain("SELECT wf_tick(20)"): 2,
    plain("SELECT wf_expire(20)"): 2,
    plain(TAKE_NOTICES.format(50)): 2,
}
EVERYTHING: Repertoire = {
    **FINISHING,
    start: 20,
    adopt: 0.5,
    take_over: 1,
    migrate: 1,
    on_gate("wf_peek(%(token)s)"): 1,
    on_gate("wf_reassign(%(token)s, '{group:board}', %(mark)s, %(actor)s)"): 1,
    on_item(f"wf_status({ITEM})"): 1,
    on_item(f"wf_signal({ITEM}, 'paid', {MARKED}, %(mark)s)", "workflow = 'order'"): 2,
    on_item(f"wf_signal({ITEM}, 'paid', key => %(number)s::text)", "workflow = 'order'"): 1,
    on_item(f"wf_amend({ITEM}, {MARKED}, actor => 'sam')", "parent_ref IS NULL"): 2,
    on_item(f"wf_pause({ITEM}, %(mark)s)", "parent_ref IS NULL"): 1,
    plain("UPDATE orders SET amount = amount + 1 WHERE ref = 'w' || %(number)s"): 2,
    plain(REDEFINE): 0.3,
    plain("SELECT * FROM wf_orphans('1 second')"): 0.5,
    plain("SELECT wf_alert_orphans('1 second')"): 0.5,
}
WITH_TRIGGERS: Repertoire = {**EVERYTHING, plain(f"SELECT {PURGE}"): 1}
WITHOUT_TRIGGERS: Repertoire = {**EVERYTHING, purge_and_keep: 5}


def take_turn(client: Client, repertoire: Repertoire) -> None:
    if client.jobs:
        actions = work(client)
    else:
        count = client.random.choice([1, 1, 1, 2, 3])
        actions = client.random.choices(list(repertoire), list(repertoire.values()), k=count)
    if {reconcile, migrate} & set(actions) or (actions and client.chance(0.4)):
        client.together(actions)
    else:
        for action in actions:
            client.alone(action)
