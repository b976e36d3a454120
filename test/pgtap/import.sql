-- wf_import adopts work that is under way elsewhere.
\ir helpers.psql
\ir jobs.psql

CREATE TABLE t.ran (ref text, stage text);
CREATE FUNCTION t.reserve(jsonb) RETURNS jsonb LANGUAGE sql AS $$
    INSERT INTO t.ran VALUES ($1 ->> 'ref', 'reserve') RETURNING '{}'::jsonb
$$;

CALL t.run($$SELECT wf_define('po', '{"notices": ["gate_opened"], "stages": [
    {"name": "reserve", "type": "task", "function": "t.reserve"},
    {"name": "manager", "type": "gate", "timeout": "5 days", "on": {"rejected": "reserve"}},
    {"name": "finance", "type": "gate", "timeout": "5 days", "when": "$.input.amount > 100",
     "distinct_from": ["manager"]},
    {"name": "order", "type": "effect", "recovery": "lookup"},
    {"name": "arrival", "type": "wait", "signal": "delivered", "timeout": "10 days"},
    {"name": "cooling", "type": "wait", "for": "3 days"},
    {"name": "file", "type": "task"},
    {"name": "archive", "type": "handoff", "to": "records"}]}')$$);

CREATE FUNCTION t.adopt(ref text, stage text, age interval DEFAULT NULL, results jsonb DEFAULT NULL)
RETURNS text LANGUAGE sql AS $$
    SELECT t.pos(wf_import('po', $1, $2, '{"amount": 500}', 'from the old table', $4, now() - $3, 'bob'))
$$;

-- At a gate.
SELECT is(t.adopt('gate', 'finance', '2 days'), 'finance/waiting', 'an item begins at its stage');
SELECT results_eq(
    $$SELECT since, deadline, started_by, input FROM wf_items WHERE ref = 'gate'$$,
    $$VALUES (now() - interval '2 days', now() + interval '3 days', 'bob', '{"amount": 500}'::jsonb)$$,
    'with its original deadline'
);
SELECT is(t.events('po', 'gate'), 'imported entered', 'history invents nothing');
SELECT is(note, 'from the old table', 'and has the note')
FROM wf_history WHERE ref = 'gate' AND event = 'imported';
SELECT t.refuses(
    $$SELECT wf_decide(t.token('po', 'gate'), 'approved', 'bob')$$, 'PT403', 'its starter cannot approve'
);
SELECT is(t.answer('po', 'gate', 'approved'), 'order/ready', 'someone else can');
SELECT t.fingerprint() AS before \gset
SELECT is(t.adopt('gate', 'finance', '2 days'), 'order/ready', 'a second import gives the position');
SELECT is(t.pos(wf_start('po', 'gate', '{"amount": 500}')), 'order/ready', 'so does wf_start');
SELECT is(t.fingerprint(), :'before', 'and neither writes');
SELECT t.refuses(
    $$SELECT wf_import('po', 'gate', 'finance', '{"amount": 6}', 'n')$$, 'PT409', 'other input conflicts'
);
CALL t.run($$SELECT wf_cancel('po', 'gate', 'n')$$);
SELECT matches(t.adopt('gate', 'finance'), 'cancelled', 'an ended item is not revived');

SELECT is(t.adopt('old', 'manager', '6 days'), 'manager/waiting', 'a gate past its deadline is adopted');
SELECT is(t.at('po', 'old'), 'manager/overdue', 'as overdue');
SELECT is(
    t.pos(wf_import('po', 'small', 'finance', '{"amount": 5}', 'n')), 'finance/waiting',
    'a "when" does not skip the gate that an item is said to be at'
);

-- Results from the old system.
CALL t.run($$SELECT t.adopt('voted', 'finance', results => '{"manager": {"decision": "approved", "actor": "mia"}}')$$);
SELECT is(t.events('po', 'voted'), 'imported entered', 'given results are not events');
SELECT t.refuses(
    $$SELECT wf_decide(t.token('po', 'voted'), 'approved', 'mia')$$, 'PT403', 'distinct_from sees them'
);
SELECT is(t.adopt('task', 'file', results => '{"order": {"po": 7}}'), 'file/ready', 'a task is queued');
CALL t.run($$SELECT t.claim('po', 'task')$$);
SELECT is((t.job('task')).results, '{"order": {"po": 7}}', 'with the given results and no others');
SELECT is(last_effect, NULL, 'no effect is said to be confirmed') FROM wf_resume('po', 'task');

-- The other types.
SELECT is(t.adopt('signal', 'arrival', '4 days'), 'arrival/sleeping', 'a wait sleeps');
SELECT is(t.adopt('timer', 'cooling', '1 day'), 'cooling/sleeping', 'so does a timer');
SELECT results_eq(
    $$SELECT deadline - now() FROM wf_items WHERE ref IN ('signal', 'timer') ORDER BY ref$$,
    ARRAY[interval '6 days', '2 days'], 'for what is left of their time'
);
SELECT is(t.adopt('done', 'archive'), 'archive/handed_off', 'a handoff ends the item');
SELECT is(t.adopt('effect', 'order'), 'order/uncertain', 'an effect begins uncertain');
SELECT is(t.effects('effect'), 'order:uncertain', 'in wf_effects too');
SELECT is(t.claim('po', 'effect'), 'lookup', 'and is looked up, not run');
CALL t.run($$SELECT wf_define(recovery, jsonb_build_object('stages', jsonb_build_array(
    jsonb_build_object('name', 'order', 'type', 'effect', 'recovery', recovery)))),
    wf_import(recovery, recovery, 'order', '{}', 'n') FROM unnest('{manual,retry}'::text[]) AS recovery$$);
SELECT is(
    t.move(recovery, recovery) || '/' || t.claim(recovery, recovery), 'uncertain/reconcile/admin/nothing',
    format('with recovery %s it waits for an admin', recovery)
) FROM unnest('{manual,retry}'::text[]) AS recovery;
SELECT is(t.pos(wf_reconcile(workflow, ref, effect_key, false, 'absent')), 'order/ready', 'who settles it')
FROM wf_effects WHERE ref = 'retry';

CALL t.run('SELECT wf_tick()');
SELECT is_empty('SELECT * FROM t.ran', 'no earlier SQL stage has run');
CALL t.run($$SELECT t.adopt('sql', 'reserve'), wf_tick(), t.adopt('sql', 'reserve'), wf_tick()$$);
SELECT results_eq('SELECT ref FROM t.ran', ARRAY['sql'], 'an item adopted at a SQL stage runs it once');

-- Approvals given elsewhere are pinned all the same.
CALL t.run($$SELECT t.adopt('changed', 'finance'), wf_amend('po', 'changed', '{"amount": 9000}', actor => 'bob')$$);
SELECT is(t.pos(wf_advance('po', 'changed')), 'manager/waiting', 'an amend goes back to the first gate');
SELECT t.refuses(
    format($$SELECT wf_amend('po', %L, '{"amount": 9000}', actor => 'bob')$$, ref), 'PT412',
    format('and is refused %s an effect', place)
) FROM (VALUES ('effect', 'at'), ('signal', 'past')) AS cases (ref, place);

SELECT t.refuses('SELECT wf_import(' || arguments || ')', state, what || ' is refused')
FROM (VALUES
    ($$'nope', 'x', 'file', '{}', 'n'$$, 'PT404', 'an unknown workflow'),
    ($$'po', 'x', 'nope', '{}', 'n'$$, 'PT422', 'an unknown stage'),
    ($$'po', 'x', NULL, '{}', 'n'$$, 'PT422', 'a NULL stage'),
    ($$'po', NULL, 'file', '{}', 'n'$$, 'PT422', 'a NULL ref'),
    ($$'po', 'x', 'file', NULL, 'n'$$, 'PT422', 'a NULL input'),
    ($$'po', 'x', 'file', '{}', NULL$$, 'PT422', 'a NULL note'),
    ($$'po', 'x', 'file', '{}', 'n', '[1]'$$, 'PT422', 'results that are no object'),
    ($$'po', 'x', 'file', '{}', 'n', '{"nope": 1}'$$, 'PT422', 'a result of no stage'),
    ($$'po', 'x', 'manager', '{}', 'n', since => '-infinity'$$, 'PT422', 'an infinite since'),
    ($$'po', 'x', 'manager', '{}', 'n', since => now() + '1 day'$$, 'PT422', 'a since in the future')
) AS cases (arguments, state, what);

SELECT * FROM finish();
ROLLBACK;
