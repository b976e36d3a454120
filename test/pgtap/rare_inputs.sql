-- Definitions and arguments that are seldom met, each of which has code of its own.
\ir helpers.psql

CREATE FUNCTION t.define(workflow text, stages jsonb, defaults jsonb DEFAULT '{}') RETURNS int
LANGUAGE sql AS $$
    SELECT wf_define(
        workflow, jsonb_build_object('stages', stages, 'defaults', '{"timeout": "9 days"}' || defaults)
    )
$$;

LOAD 'wfresume';
SELECT throws_ok($$SET wfresume.clock_offset = 'soon'$$, '22023', NULL, 'a clock offset is an interval');
SELECT throws_ok($$SET wfresume.clock_offset = '1001 years'$$, '22023', NULL, 'of at most 1000 years');

SELECT t.refuses(
    $$SELECT t.define('w', '[{"name": "g", "type": "gate", "timeout": "never", "on_timeout": "approved"}]')$$,
    'PT422', 'on_timeout on a gate that never times out', 'can never apply'
);

CREATE FUNCTION t.echo(jsonb) RETURNS jsonb RETURN $1 -> 'ref';
CREATE FUNCTION pg_temp.echo(jsonb) RETURNS jsonb RETURN $1;
SELECT t.define('typed', '[{"name": "s", "type": "task", "function": "t.echo(jsonb)"}]');
SELECT is((wf_start('typed', '1')).state, 'completed', 'a function may be named with its argument');
SELECT t.refuses(
    $$SELECT t.define('w', '[{"name": "s", "type": "task", "function": "pg_temp.echo"}]')$$,
    'PT422', 'a temporary function', 'does not outlast its session'
);

SELECT t.define('flags', $$[
    {"name": "lax", "type": "gate", "when": "lax $.input.urgent"},
    {"name": "quoted", "type": "gate", "when": "$.input.\"say \\\"$\\\"\" == 1"},
    {"name": "last", "type": "task"}]$$);
SELECT is(
    (wf_start('flags', '1', '{"say \"$\"": 1}')).stage, 'quoted',
    'a lax flag may be absent, and a key may hold quotes and a dollar'
);

SELECT t.define('twice', '[{"name": "first", "type": "gate"}, {"name": "second", "type": "gate"}]',
    '{"distinct_from": ["first"]}');
SELECT wf_start('twice', '1', actor => 'zoe');
SELECT is(t.answer('twice', '1', 'approved'), 'second/waiting', 'a default distinct_from spares its own gate');
SELECT t.refuses($$SELECT t.answer('twice', '1', 'approved')$$, 'PT403', 'and binds the other');

SELECT t.define('crowd', '[{"name": "g", "type": "gate", "approvers": ["$.input.people"]}]');
SELECT wf_start('crowd', n::text, jsonb_build_object('people', ARRAY(SELECT 'p' || generate_series(1, n))))
FROM unnest('{15,1000,1001}'::int[]) AS n;
SELECT matches((wf_resume('crowd', '15')).message, 'and 3 more', 'a message names twelve approvers');
SELECT is(t.at('crowd', '1000'), 'g/waiting', '1,000 approvers fit');
SELECT matches((wf_resume('crowd', '1001')).message, 'more than 1000 approvers', '1,001 stall the item');

SELECT t.define('late', '[{"name": "work", "type": "task"}, {"name": "hear", "type": "wait", "signal": "go"}]');
SELECT wf_start('late', ref) FROM unnest('{many,large}'::text[]) AS ref;
SELECT count(wf_signal('late', 'many', 'go')) FROM generate_series(1, 1000);
SELECT t.refuses($$SELECT wf_signal('late', 'many', 'go')$$, 'PT413', 'early signal 1,001', 'too many');
SELECT t.refuses(
    $$SELECT wf_signal('late', 'large', 'go', to_jsonb(repeat('x', 900000))) FROM generate_series(1, 40)$$,
    'PT413', 'early signals that would not fit the context together'
);

SELECT t.define('parent', '[{"name": "parts", "type": "children", "workflow": "typed", "each": "$.input.parts"}]');
SELECT wf_start('parent', repeat('r', 512), '{"parts": [{}]}');
SELECT matches((wf_resume('parent', repeat('r', 512))).message, 'would pass 512 bytes', 'a ref leaves no room for a child''s');

SELECT t.refuses($$SELECT wf_claim('late', 'w', workflow => 'lat')$$, 'PT404', 'a claim for a mistyped workflow');

SELECT t.define('pay', '[{"name": "send", "type": "effect"}]');
SELECT wf_start('pay', '1');
SELECT effect_key FROM wf_claim('pay', 'w', lease => '1 minute') \gset
CALL t.travel('2 minutes');
SELECT t.refuses(
    format($$SELECT wf_reconcile('pay', '1', %L, false, 'note', external_id => 'X-1')$$, :'effect_key'),
    'PT422', 'an external id for an effect that was not applied', 'yet there is a result'
);

CREATE TABLE t.orders (id text, amount int);
SELECT t.define('order', '[{"name": "g", "type": "gate"}]');
SELECT wf_watch('order', 't.orders', 'id', '{amount}');
INSERT INTO t.orders VALUES ('1', 5), ('1', 6);
SELECT t.refuses($$SELECT wf_start('order', '1')$$, 'PT409', 'a watched key with two rows', 'several rows');
SELECT lives_ok('TRUNCATE t.orders', 'a watched table without live items can be emptied');

SELECT t.define('board', '[{"name": "vote", "type": "gate", "approvers": ["ann", "bob"], "quorum": 2,
    "remind": "2 days", "escalate": [{"after": "5 days", "to": ["ceo"]}, {"after": "3 days", "to": ["cfo"]}]}]');
SELECT wf_start('board', '1');
SELECT wf_decide(t.token('board', '1'), 'approved', 'ann');
SELECT count(*) FROM wf_take_notices(1000);
CALL t.travel('4 days');
SELECT wf_expire();
SELECT results_eq(
    $$SELECT kind, recipients FROM wf_take_notices(1000) WHERE workflow = 'board' ORDER BY kind$$,
    $$VALUES ('escalation', '{cfo}'::text[]), ('reminder', '{bob}')$$,
    'escalations fall due in order of time, and a voter is not reminded'
);

SELECT is_empty('SELECT * FROM wf_check()', 'the data is sound');
SELECT * FROM finish();
ROLLBACK;
