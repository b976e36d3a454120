-- wf_check finds nothing in what the engine wrote, and names each kind of damage.
\ir helpers.psql

CREATE FUNCTION t.post(context jsonb) RETURNS jsonb LANGUAGE sql AS $$ SELECT '[1.50, "x"]'::jsonb $$;
DO $$
DECLARE
    stage text;
BEGIN
    PERFORM wf_define('part', '{"stages": [{"name": "make", "type": "task"}]}');
    PERFORM wf_define('w', '{"defaults": {"timeout": "2 days"}, "stages": [
        {"name": "build", "type": "task", "queue": "Builders"},
        {"name": "plain", "type": "gate"},
        {"name": "named", "type": "gate", "approvers": ["Ann", "group:QA"], "remind": "1 day"},
        {"name": "slow", "type": "gate", "timeout": "never", "approvers": ["Émile"],
            "escalate": [{"after": "1 day", "to": ["bob"]}]},
        {"name": "post", "type": "task", "function": "t.post"},
        {"name": "pay", "type": "effect", "recovery": "lookup"},
        {"name": "nap", "type": "wait", "for": "1 day"},
        {"name": "call", "type": "wait", "signal": "back"},
        {"name": "parts", "type": "children", "workflow": "part", "each": "$.input.parts"},
        {"name": "out", "type": "handoff", "to": "shipping"}]}');
    FOR stage IN SELECT s.stage FROM wf_stages AS s WHERE s.workflow = 'w' LOOP
        PERFORM wf_import('w', stage, stage, '{"parts": [1, 2]}', 'set-up');
    END LOOP;
    PERFORM wf_start('w', ref) FROM unnest('{running,big,decided,paused,again}'::text[]) AS ref;
    PERFORM t.lease('w', 'running', 'builders');
    PERFORM wf_complete(t.lease('w', 'big', 'builders'), to_jsonb(repeat('x', 5000)));
    PERFORM wf_signal('w', 'big', 'back', '{"early": true}', 'key-1');
    PERFORM wf_complete(t.lease('w', 'decided', 'builders'), '{"small": 1}');
    PERFORM wf_decide(t.token('w', 'decided'), 'approved', 'ann');
    PERFORM wf_pause('w', 'paused', 'held');
    PERFORM wf_cancel('w', 'again', 'mistake');
    PERFORM wf_start('w', 'again', again => true);
    PERFORM wf_advance('w', 'post');
    PERFORM wf_complete(t.lease('w', 'post'), external_id => 'payment-1');
    PERFORM wf_complete(t.lease('part', 'parts~>w.parts.1'));
    PERFORM wf_start('w', 'theirs', tenant => 'north');
END
$$;

SELECT is_empty('SELECT * FROM wf_check()', 'items in every state are sound');

-- What wf_check says after the damage, which is then undone.
CREATE FUNCTION t.findings(damage text, reader text DEFAULT 'none') RETURNS text[]
LANGUAGE plpgsql AS $$
DECLARE
    findings text[];
BEGIN
    SET LOCAL session_replication_role = replica;
    EXECUTE damage;
    PERFORM set_config('role', reader, true);
    findings := ARRAY(SELECT concat_ws(': ', invariant, ref, problem) FROM wf_check());
    RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
    RETURN findings;
END
$$;

CREATE FUNCTION t.finds(damage text, finding text) RETURNS text LANGUAGE sql AS $$
    SELECT matches(array_to_string(t.findings(damage), E'\n'), '(?n)^' || finding, finding)
$$;

CREATE FUNCTION t.id(ref text) RETURNS bigint LANGUAGE sql AS $$
    SELECT min(item) FROM wfresume.runs WHERE ref = $1
$$;

SELECT t.finds(
    format('UPDATE wfresume.items SET %s WHERE id = t.id(%L)', change, ref),
    format('%s: %s: .*%s', invariant, ref, problem))
FROM (VALUES
    ('build', 'stage_no = 50', 'stage', 'does not have its stage'),
    ('build', $$stage = 'plain'$$, 'stage', 'does not have its stage'),
    ('build', 'version = 9', 'stage', 'does not have its stage'),
    ('build', 'state = 77', 'state', 'unknown'),
    ('build', 'state = 3', 'state', 'type of stage'),
    ('build', 'flags = flags | 1', 'state', 'not decided'),
    ('decided', $$outcome = 'maybe'$$, 'outcome', 'without an outcome'),
    ('decided', 'outcome = NULL', 'outcome', 'without an outcome'),
    ('running', 'worker = NULL', 'lease', 'lacks'),
    ('plain', 'ticket = NULL', 'token', 'no token'),
    ('plain', 'ticket = 99', 'token', 'cannot have issued'),
    ('out', 'ticket = 1', 'token', 'should have voided'),
    ('plain', $$votes = '[{"actor": "ann"}]'$$, 'votes', 'quorum met'),
    ('decided', 'deadline = now()', 'deadline', 'takes none'),
    ('nap', 'deadline = NULL', 'deadline', 'no end'),
    ('pay', 'effect_no = NULL', 'effect', 'no key'),
    ('build', 'flags = flags | 2048', 'effect', 'away from'),
    ('paused', 'paused_by = NULL', 'pause', 'half'),
    ('out', $$paused_at = now(), paused_by = 'ann'$$, 'pause', 'has ended'),
    ('plain', 'pin = 1', 'pin', 'not a gate'),
    ('plain', 'flags = flags | 8', 'pin', 'sealed'),
    ('build', $$lane = ascii('i')::bigint << 56$$, 'agenda', 'filed'),
    ('build', $$lane = lane + 1$$, 'agenda', 'filed'),
    ('plain', $$lane = lane + wfresume.lane_number('north', false)$$, 'agenda', 'filed'),
    ('pay', $$lane = ascii('i')::bigint << 56, due = since$$, 'agenda', 'filed'),
    ('out', $$lane = ascii('i')::bigint << 56$$, 'agenda', 'filed'),
    ('named', 'due = deadline', 'agenda', 'filed'),
    ('slow', $$progress_at = progress_at - interval '2 days'$$, 'agenda', 'filed'),
    ('paused', 'flags = flags | 64', 'agenda', 'filed'),
    ('slow', $$lane = ascii('i')::bigint << 56, due = since$$, 'agenda', 'filed'),
    ('running', $$due = due + '1 hour'$$, 'agenda', 'filed'),
    ('paused', $$due = 'infinity'$$, 'agenda', 'filed'),
    ('named', $$approvers = '{Ann}'$$, 'inbox', 'exactly'),
    ('named', $$deputies = '{bob}'$$, 'inbox', 'exactly'),
    ('build', 'seq = seq + 1', 'history', 'numbered'),
    ('running', $$journal = 'garbage'$$, 'history', 'unreadable'),
    ('build', 'state = 10', 'history', 'how it ended'),
    ('out', 'state = 14', 'history', 'how it ended'),
    ('build', 'run = 2', 'run', 'do not match'),
    ('again', 'state = 1', 'run', 'later run'),
    ('big', 'pending_signals = NULL', 'signals', 'account'),
    ('big', 'flags = flags & ~1024', 'signals', 'account'),
    ('big', 'flags = flags & ~32', 'results', 'does not know'),
    ('big', $$results = '{"build": 1}'$$, 'results', 'two results'),
    ('build', $$results = '[]'$$, 'results', 'not an object'),
    ('out', $$results = '{}'$$, 'results', 'has ended'),
    ('decided', 'context_bytes = context_bytes + 1', 'results', 'add up'),
    ('parts', 'open_children = 2', 'children', 'miscounts'),
    ('parts', 'flags = flags & ~8192', 'children', 'does not know'),
    ('parts~>w.parts.2', 'child_no = 7', 'children', 'not waiting'),
    ('parts~>w.parts.2', 'flags = flags | 512', 'children', 'goes on')
) AS damage (ref, change, invariant, problem);

-- Appends a copy of the item's last line of one event.
CREATE FUNCTION t.repeat_event(ref text, event text) RETURNS void LANGUAGE sql AS $$
    WITH lines AS (
        SELECT line FROM (
            SELECT entries FROM wfresume.history WHERE item = t.id($1)
            UNION ALL SELECT journal FROM wfresume.items WHERE id = t.id($1)
        ) AS page, string_to_table(page.entries, E'\n') AS line
        WHERE (SELECT e.event FROM wfresume.read_journal(nullif(line, '') || E'\n', 1) AS e) = $2
    )

    UPDATE wfresume.items SET seq = seq + 1, journal = concat(lines.line, E'\n', journal)
    FROM lines WHERE id = t.id($1)
$$;

SELECT t.finds(damage, finding)
FROM (VALUES
    ($$SELECT t.repeat_event('decided', 'decided')$$, 'history: decided: .*decided twice'),
    ($$SELECT t.repeat_event('post', 'confirmed')$$, 'history: post: .*confirmed twice'),
    ($$SELECT t.repeat_event('running', 'started')$$, 'history: running: .*one start'),
    ($$DELETE FROM wfresume.history WHERE item = t.id('big')$$, 'history: big: .*numbered'),
    ('UPDATE wfresume.history SET payload = NULL', 'history: big: .*lost its payload'),
    ('DELETE FROM wfresume.seats', 'inbox: slow:'),
    ($$UPDATE wfresume.seats SET deadline = now()$$, 'inbox: named:'),
    ($$INSERT INTO wfresume.seats VALUES (now(), t.id('build'), '', 'ann')$$, 'inbox: build:'),
    ('DELETE FROM wfresume.results', 'results: big: .*add up'),
    ($$DELETE FROM wfresume.runs WHERE ref = 'nap'$$, 'run: nap: .*do not match'),
    ($$DELETE FROM wfresume.items WHERE ref = 'nap'$$, 'run: nap: .*do not match'),
    ($$DELETE FROM wfresume.items WHERE ref LIKE '%parts.2'$$, 'children: parts: .*never report'),
    ($$DELETE FROM wfresume.items WHERE ref = 'parts'$$, 'stray: parts: wfresume.children'),
    ('UPDATE wfresume.history SET item = -item', 'stray: wfresume.history'),
    ('UPDATE wfresume.results SET item = -item', 'stray: wfresume.results'),
    ('UPDATE wfresume.signals SET item = -item', 'stray: wfresume.signals'),
    ($$INSERT INTO wfresume.definitions VALUES ('bad', 1, '{}', '{}', '', 'ann', now())$$,
        'definition: version 1 of ''bad'''),
    ('ALTER SEQUENCE wfresume.item_ids RESTART', 'sequence:'),
    ($$INSERT INTO wfresume.grants VALUES (current_user::regrole, 'king', '')$$, 'grant: .*king'),
    ('ALTER TABLE wfresume.history DISABLE TRIGGER ALL', 'guard: .*wfresume.history'),
    ('ALTER TABLE wfresume.items DISABLE TRIGGER ALL', 'guard: .*check_transition')
) AS damage (damage, finding);

CREATE ROLE check_north;
CALL t.run($$SELECT wf_grant('check_north', 'monitor', 'north')$$);
SELECT is(
    t.findings($$UPDATE wfresume.items SET lane = 0; UPDATE wfresume.signals SET item = 0$$,
        'check_north'),
    ARRAY['agenda: theirs: it is filed where or when the sweeps and claims will not look for it'],
    'a monitor hears only of its own tenant');

CALL t.travel('25 hours');
CALL t.run('SELECT wf_tick(), wf_expire(), wf_alert_orphans(''1 hour'')');
SELECT is_empty('SELECT * FROM wf_check()', 'items are sound after reminders and escalations');
CALL t.travel('3 days');
CALL t.run($$SELECT wf_expire(), wf_cancel('w', 'parts', 'enough'), wf_purge('1 day')$$);
SELECT is_empty('SELECT * FROM wf_check()', 'and after expiry, cancelling and a purge');

SELECT * FROM finish();
ROLLBACK;
