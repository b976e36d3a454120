"""Who may use each public object, with a call of it that succeeds on the items made here.

The table is written from docs/security.md, not read from the extension, so that the two can differ.
"""

from typing import NamedTuple

from harness import Connection

DUTIES = ["app", "approver", "worker", "operator", "admin", "monitor"]
READERS = "app operator monitor"


class Rule(NamedTuple):
    duties: str
    """Besides admin, who may use everything."""
    arguments: str | None = None
    """None for a view."""
    shared: bool = False
    """Affects all tenants, so that the admin of a single one may not use it."""


RULES = {
    "wf_define": Rule("", """'new', '{"stages": [{"name": "a", "type": "task"}]}'""", shared=True),
    "wf_start": Rule("app", "'flow', 'gate', '{\"secret\": \"payload\"}', 'alice'"),
    "wf_resume": Rule("app approver operator", "'flow', 'gate'"),
    "wf_status": Rule(READERS, "'flow', 'gate'"),
    "wf_advance": Rule("app worker operator", "'flow', 'decided'"),
    "wf_signal": Rule("app", "'flow', 'gate', 'ping'"),
    "wf_amend": Rule("app", "'flow', 'gate', '{\"n\": 1}', actor => 'alice'"),
    "wf_take_notices": Rule("app", "100"),
    "wf_peek": Rule("app approver", "%(token)s"),
    "wf_decide": Rule("app approver", "%(token)s, 'approved', current_user::text"),
    "wf_inbox": Rule("app approver", "current_user::text"),
    "wf_reassign": Rule("app approver operator", "%(token)s, '{bob}', 'note', current_user::text"),
    "wf_claim": Rule("worker", "'flow', 'worker-2'"),
    "wf_heartbeat": Rule("worker", "%(lease)s"),
    "wf_complete": Rule("worker", "%(lease)s"),
    "wf_fail": Rule("worker", "%(lease)s, 'error'"),
    "wf_tick": Rule("worker", ""),
    "wf_reconcile": Rule("operator", "'flow', 'uncertain', %(key)s, true, 'note'"),
    "wf_force_resume": Rule("operator", "'flow', 'gate', 'gate', 'approved', 'note'"),
    "wf_retry": Rule("operator", "'flow', 'review', 'note'"),
    "wf_cancel": Rule("app operator", "'flow', 'gate', 'note'"),
    "wf_pause": Rule("operator", "'flow', 'gate', 'note'"),
    "wf_unpause": Rule("operator", "'flow', 'paused', 'note'"),
    "wf_migrate": Rule("", "'flow', 'gate', 1, 'note'"),
    "wf_migration_preview": Rule("", "'flow', 2, 1"),
    "wf_import": Rule("", "'flow', 'imported', 'gate', '{}', 'note'"),
    "wf_expire": Rule("", ""),
    "wf_orphans": Rule(READERS, "'0 seconds'"),
    "wf_alert_orphans": Rule("", "'0 seconds'"),
    "wf_purge": Rule("", "'0 seconds'"),
    "wf_maintain": Rule("", ""),
    "wf_schedule": Rule("", "", shared=True),
    "wf_unschedule": Rule("", "", shared=True),
    "wf_grant": Rule("", "'pg_monitor', 'monitor', %(tenant)s"),
    "wf_revoke": Rule("", "'pg_monitor', 'monitor', %(tenant)s"),
    "wf_watch": Rule("", "'watched', 'bills', 'id', '{amount}'", shared=True),
    "wf_unwatch": Rule("", "'watched'", shared=True),
    "wf_audit": Rule(READERS, "'flow'"),
    "wf_health": Rule(READERS, ""),
    "wf_check": Rule(READERS, ""),
    "wf_diagram": Rule(READERS, "'flow'"),
    "wf_stats": Rule(READERS),
    "wf_items": Rule(READERS),
    "wf_history": Rule(READERS),
    "wf_effects": Rule(READERS),
    "wf_workflows": Rule(READERS),
    "wf_stages": Rule(READERS),
    "wf_matrix": Rule(READERS),
    "wf_transitions": Rule(READERS),
    "wf_watches": Rule(READERS),
    "wf_grants": Rule(READERS),
}

DEFINITIONS = """
    SELECT wf_define('flow', jsonb_build_object('defaults', defaults, 'stages', '[
        {"name": "gate", "type": "gate", "on": {"rejected": "@review"}},
        {"name": "pay", "type": "effect"},
        {"name": "wait", "type": "wait", "signal": "ping"}]'::jsonb))
    FROM (VALUES ('{"timeout": "1 day"}'::jsonb), ('{"timeout": "2 days"}')) AS versions (defaults);
    CREATE TABLE bills (id int, amount int);
    GRANT SELECT, TRIGGER ON bills TO PUBLIC;
    SELECT wf_define('watched', '{"stages": [{"name": "a", "type": "task"}]}');
    SELECT wf_watch('watched', 'bills', 'id', '{amount}');
"""
ITEMS = """
    SELECT wf_start('flow', ref, '{"secret": "payload"}', 'alice')
    FROM unnest('{gate,decided,leased,uncertain,review,paused,ended}'::text[]) AS ref;
    SELECT wf_decide(token, 'approved', 'bob', response => '{"secret": "payload"}')
    FROM unnest('{decided,leased,uncertain}'::text[]) AS ref, wf_resume('flow', ref);
    SELECT wf_fail(lease_token, 'lost') FROM wf_claim('flow', 'w', 1, NULL, 'flow', 'uncertain');
    SELECT wf_decide(token, 'rejected', 'bob') FROM wf_resume('flow', 'review');
    SELECT wf_advance('flow', 'review'), wf_pause('flow', 'paused', 'note');
    SELECT wf_cancel('flow', 'ended', 'note');
    SET wfresume.clock_offset = '-3 days';
    SELECT wf_start('flow', 'overdue', '{}', 'alice');
    RESET wfresume.clock_offset;
"""
HANDLES = """
    SELECT
        (SELECT token FROM wf_resume('flow', 'gate')),
        (SELECT lease_token FROM wf_claim('flow', 'w', 1, '1 hour', 'flow', 'leased')),
        (SELECT effect_key FROM wf_effects WHERE ref = 'uncertain')
"""


def make_items(session: Connection, tenant: str) -> dict[str, str]:
    """Give a tenant the items that the calls need, and return the calls' parameters."""
    session.execute("SELECT set_config('wfresume.tenant', %s, false)", [tenant])
    session.execute(ITEMS)
    [(token, lease, key)] = session.execute(HANDLES)
    session.execute("RESET wfresume.tenant")
    return {"token": token, "lease": lease, "key": key, "tenant": tenant}


def statement(name: str, more_arguments: str = "") -> str:
    arguments = RULES[name].arguments
    if arguments is None:
        return f"SELECT * FROM {name}"
    verb = "CALL" if name == "wf_maintain" else "SELECT * FROM"
    return f"{verb} {name}({arguments}{more_arguments})"
