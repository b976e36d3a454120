"""One call of every public function and view, with what puts items in a position to take it.

The items wait at the gate `ask` of the workflow `flow`, and the table `subjects` lists them. In a
call, $ref and $handle are its columns, $count is how many items to act on, and $input and
$definition are those of the items.
"""

from typing import NamedTuple

Steps = tuple[str, ...]


def each(call: str) -> Steps:
    return (f"SELECT count({call}) FROM subjects",)


def decided(decision: str) -> Steps:
    return each(f"wf_decide((wf_resume('flow', ref)).token, '{decision}', 'bob')")


def hold(handle: str, source: str) -> Steps:
    return (f"UPDATE subjects SET handle = {handle} FROM {source} AS s WHERE s.ref = subjects.ref",)


ADVANCED = each("wf_advance('flow', ref)")
TOKEN = ("UPDATE subjects SET handle = (wf_resume('flow', ref)).token",)
READY = decided("approved") + ADVANCED
LEASED = READY + hold("lease_token", "wf_claim('flow', 'worker', 1000, '1 hour')")
SLEEPING = LEASED + each("wf_complete(handle)")
IN_REVIEW = decided("rejected") + ADVANCED
UNCERTAIN = (
    each("wf_migrate('flow', ref, 2, 'to an effect')")
    + LEASED
    + each("wf_fail(handle, 'timed out')")
    + hold("effect_key", "wf_effects")
)
PAUSED = each("wf_pause('flow', ref, 'note')")
ENDED = each("wf_cancel('flow', ref, 'note')")
LATER = ("SET wfresume.clock_offset = '30 days'",)
BILLS = ("CREATE TABLE bills (id text PRIMARY KEY, total int)",)
WATCH = "wf_watch('flow', 'bills', 'id', '{total}')"
WATCHED = (*BILLS, "INSERT INTO bills SELECT ref FROM subjects", f"SELECT {WATCH}")
GRANT = "wf_grant('pg_monitor', 'monitor')"


class Entry(NamedTuple):
    call: str
    steps: Steps = ()
    moves: bool = False
    """Moves an item, so that neither a long history nor a long definition may slow it."""
    uses_input: bool = False
    """Takes, evaluates, returns or deletes the input. A large one may slow no other call."""
    uses_items: bool = True


def mover(call: str, steps: Steps = (), uses_input: bool = False) -> Entry:
    return Entry(call, steps, True, uses_input)


def reader(call: str, steps: Steps = ()) -> Entry:
    return Entry(call, steps, uses_input=True)


def plain(call: str, steps: Steps = ()) -> Entry:
    return Entry(call, steps, uses_items=False)


# The first word of each key names the object.
ENTRIES = {
    "wf_start": mover("wf_start('flow', 'new' || $ref, $input, 'alice')", uses_input=True),
    "wf_import": mover("wf_import('flow', 'new' || $ref, 'work', $input, 'note')", uses_input=True),
    "wf_resume at a gate": reader("wf_resume('flow', $ref)"),
    "wf_resume at a task": Entry("wf_resume('flow', $ref)", READY),
    "wf_status at a gate": reader("wf_status('flow', $ref)"),
    "wf_status at a task": Entry("wf_status('flow', $ref)", READY),
    "wf_peek": reader("wf_peek($handle)", TOKEN),
    "wf_inbox": reader("wf_inbox('bob', NULL, $count)"),
    "wf_decide": mover("wf_decide($handle, 'approved', 'bob')", TOKEN),
    "wf_reassign": mover("wf_reassign($handle, '{carol}', 'note', 'bob')", TOKEN),
    "wf_advance": mover("wf_advance('flow', $ref)", decided("approved")),
    "wf_amend": mover(
        "wf_amend('flow', $ref, '{\"total\": 1}', actor => 'alice')", uses_input=True
    ),
    "wf_signal": mover("wf_signal('flow', $ref, 'paid')", SLEEPING),
    "wf_claim": mover("wf_claim('flow', 'worker', $count)", READY, uses_input=True),
    "wf_heartbeat": mover("wf_heartbeat($handle)", LEASED),
    "wf_complete": mover("wf_complete($handle, '{\"checked\": true}')", LEASED),
    "wf_fail": mover("wf_fail($handle, 'busy')", LEASED),
    "wf_reconcile": mover("wf_reconcile('flow', $ref, $handle, true, 'note')", UNCERTAIN),
    "wf_force_resume": mover("wf_force_resume('flow', $ref, 'ask', 'approved', 'note')"),
    "wf_retry": mover("wf_retry('flow', $ref, 'note')", IN_REVIEW),
    "wf_cancel": mover("wf_cancel('flow', $ref, 'note')"),
    "wf_pause": mover("wf_pause('flow', $ref, 'note')"),
    "wf_unpause": mover("wf_unpause('flow', $ref, 'note')", PAUSED),
    "wf_migrate": mover("wf_migrate('flow', $ref, 2, 'note')"),
    "wf_migration_preview": Entry("wf_migration_preview('flow', 1, 2)"),
    "wf_tick": mover("wf_tick($count)", decided("approved")),
    "wf_expire": mover("wf_expire($count)", LATER),
    "wf_orphans": Entry("wf_orphans('0 seconds')", READY),
    "wf_alert_orphans": Entry("wf_alert_orphans('0 seconds')", READY),
    "wf_purge": reader("wf_purge('0 seconds', $count)", ENDED),
    "wf_take_notices": Entry("wf_take_notices($count)", IN_REVIEW),
    "wf_maintain with nothing due": Entry("CALL wf_maintain()"),
    "wf_items": reader("wf_items WHERE workflow = 'flow' AND ref = $ref"),
    "wf_history": reader("wf_history WHERE workflow = 'flow' AND ref = $ref"),
    "wf_effects": Entry("wf_effects WHERE workflow = 'flow' AND ref = $ref", UNCERTAIN),
    "wf_stats": Entry("wf_stats"),
    "wf_health": Entry("wf_health()"),
    "wf_check": reader("wf_check()"),
    "wf_diagram": Entry("wf_diagram('flow')"),
    "wf_diagram of one item": Entry("wf_diagram('flow', $ref)"),
    "wf_audit": Entry("wf_audit('flow')"),
    "wf_define": Entry("wf_define('other', $definition)"),
    "wf_workflows": Entry("wf_workflows"),
    "wf_stages": Entry("wf_stages"),
    "wf_watch": Entry(WATCH, WATCHED[:-1], uses_input=True),
    "wf_unwatch": Entry("wf_unwatch('flow')", WATCHED),
    "wf_watches": Entry("wf_watches", WATCHED),
    "wf_matrix": plain("wf_matrix"),
    "wf_transitions": plain("wf_transitions"),
    "wf_grant": plain(GRANT),
    "wf_revoke": plain("wf_revoke('pg_monitor', 'monitor')", (f"SELECT {GRANT}",)),
    "wf_grants": plain("wf_grants", (f"SELECT {GRANT}",)),
    "wf_schedule": plain("wf_schedule()"),
    "wf_unschedule": plain("wf_unschedule()", ("SELECT wf_schedule('0 0 31 2 *')",)),
}

PUBLIC_OBJECTS = r"""
    SELECT proname FROM pg_proc WHERE pronamespace = 'public'::regnamespace
    UNION SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind = 'v'
"""


def without_entry(objects: list[str]) -> set[str]:
    return set(objects) - {name.split()[0] for name in ENTRIES}
