-- A migration takes no item past a gate, or past its rules, unless an admin says so.
\ir helpers.psql
\ir jobs.psql

-- Makes the next version by setting one value in the current one.
CREATE PROCEDURE t.revise(name text, path text[], value jsonb) LANGUAGE sql AS $$
    SELECT wf_define($1, jsonb_set(w.definition, $2, $3)) FROM wf_workflows AS w
    WHERE w.workflow = $1 AND w.is_current
$$;

CALL t.run($$SELECT wf_define('rework', '{"defaults": {"timeout": "1 day"}, "stages": [
    {"name": "manager", "type": "gate"},
    {"name": "finance", "type": "gate", "on": {"rejected": "fix"}},
    {"name": "pay", "type": "effect", "on": {"confirmed": "@completed"}},
    {"name": "fix", "type": "task", "on": {"done": "manager", "minor": "finance"}}]}');
    SELECT wf_start('rework', r, '{"amount": 5}', 'bob'), t.answer('rework', r, 'approved'),
        t.answer('rework', r, 'rejected')
    FROM unnest('{before,after}'::text[]) AS r;
    SELECT wf_amend('rework', 'before', '{"amount": 50000}', actor => 'bob')$$);
CALL t.revise('rework', '{stages,0,title}', '"Line manager"');
CALL t.run($$SELECT wf_migrate('rework', r, 2, 'a new title') FROM unnest('{before,after}'::text[]) AS r$$);

SELECT is(
    t.pos(wf_complete(t.lease('rework', 'before'), outcome => 'minor')), 'manager/waiting',
    'an approval that was voided in rework stays void'
);
SELECT is(
    t.pos(wf_amend('rework', 'after', '{"amount": 6}', actor => 'bob')), 'fix/ready',
    'and an item in rework can still be amended where it is'
);

CALL t.run($$SELECT wf_define('limit', '{"stages": [
    {"name": "triage", "type": "task", "on": {"petty": "pay"}},
    {"name": "cfo", "type": "gate", "timeout": "1 day", "when": "$.input.amount > 10000"},
    {"name": "pay", "type": "effect"}]}');
    SELECT wf_start('limit', ref, jsonb_build_object('amount', amount), 'bob'),
        wf_complete(t.lease('limit', ref), outcome => outcome)
    FROM (VALUES ('large', 5000, 'done'), ('small', 50, 'done'), ('petty', 5000, 'petty'))
        AS v (ref, amount, outcome)$$);
CALL t.revise('limit', '{stages,1,when}', '"$.input.amount > 1000"');

SELECT t.refuses(
    $$SELECT wf_migrate('limit', 'large', 2, 'a lower limit')$$, 'PT409',
    'a way round a gate does not excuse an item that skipped it', 'cfo'
);
SELECT is(t.pos(wf_migrate('limit', 'small', 2, 'a lower limit')), 'pay/ready', 'one that would still skip it moves');
SELECT is(t.pos(wf_migrate('limit', 'petty', 2, 'a lower limit')), 'pay/ready', 'and so does one that went round');

CALL t.revise('limit', '{stages,1}', '{"name": "log", "type": "task"}');
CALL t.revise('limit', '{stages,1}', '{"name": "cfo", "type": "task", "when": "$.input.amount > 10000"}');
CALL t.run($$SELECT wf_migrate('limit', 'large', 3, 'no gate'); SELECT wf_migrate('limit', 'large', 1, 'back', 'pay')$$);
SELECT t.refuses(
    $$SELECT wf_migrate('limit', 'large', 2, 'a lower limit')$$, 'PT409',
    'a stay in a version without the gate does not excuse it either', 'cfo'
);
CALL t.run($$SELECT wf_start('limit', 'task', '{"amount": 5000}', 'bob'); SELECT wf_complete(t.lease('limit', 'task'));
    SELECT wf_migrate('limit', 'task', 1, 'now a gate', 'pay')$$);
SELECT t.refuses(
    $$SELECT wf_migrate('limit', 'task', 2, 'a lower limit')$$, 'PT409',
    'nor does having skipped it when it was a task', 'cfo'
);

CALL t.run($$SELECT wf_start('limit', 'waived', '{"amount": 50000}', 'bob');
    SELECT wf_migrate('limit', 'waived', 1, 'to the gate', 'cfo'); SELECT wf_migrate('limit', 'waived', 1, 'waived', 'pay')$$);
SELECT t.refuses(
    $$SELECT wf_migrate('limit', 'waived', 2, 'a lower limit')$$, 'PT409',
    'nor does a waiver under the old condition', 'cfo'
);

CALL t.run($$SELECT wf_define('eyes', '{"defaults": {"timeout": "1 day"}, "stages": [
    {"name": "Manager", "type": "gate"}, {"name": "finance", "type": "gate", "distinct_from": ["manager"]}]}');
    SELECT wf_start('eyes', 'respelled', '{}', 'bob'); SELECT t.answer('eyes', 'respelled', 'approved')$$);
CALL t.revise('eyes', '{stages,0,name}', '"manager"');
CALL t.run($$SELECT wf_migrate('eyes', 'respelled', 2, 'lower case')$$);

SELECT t.refuses(
    $$SELECT t.answer('eyes', 'respelled', 'approved')$$, 'PT403',
    'four eyes hold when a gate is spelled in another case'
);

CALL t.run($$SELECT wf_define('timed', '{"stages": [
    {"name": "check", "type": "gate", "timeout": "1 hour"},
    {"name": "cfo", "type": "gate", "timeout": "9 days", "on_timeout": "approved"}]}');
    SELECT wf_start('timed', r, '{"amount": 1}', 'bob') FROM unnest('{late,last}'::text[]) AS r$$);
CALL t.revise(
    'timed', '{stages,0}', '{"name": "review", "type": "gate", "timeout": "1 hour", "when": "$.input.amount > 5"}'
);
CALL t.travel('2 hours');

SELECT is(
    t.pos(wf_migrate('timed', 'late', 2, 'renamed', 'review')), 'cfo/waiting',
    'the deadline of a renamed gate that is skipped does not decide the next one'
);

CALL t.revise('timed', '{stages,1,when}', '"$.input.amount > 5"');
SELECT is(state, 'completed', 'a migration that skips every stage ends the item')
FROM wf_migrate('timed', 'last', 3, 'renamed', 'review');

SELECT is_empty('SELECT * FROM wf_check()', 'the stored data is sound');
SELECT * FROM finish();
ROLLBACK;
