-- Cancel, pause, force, amend and migrate reach down to children and grandchildren.
\ir helpers.psql
\ir jobs.psql
-- skip_conflicts warns.
SET LOCAL client_min_messages = error;

CALL t.run($$SELECT wf_define('leaf', '{"stages": [
    {"name": "review", "type": "gate", "timeout": "2 days", "on": {"expired": "@expired"}},
    {"name": "order", "type": "effect"}]}');
    SELECT wf_define('mid', '{"stages": [
    {"name": "leaves", "type": "children", "workflow": "leaf", "each": "$.input.leaves"}]}');
    SELECT wf_define('top', '{"stages": [
    {"name": "approve", "type": "gate", "timeout": "never"},
    {"name": "mids", "type": "children", "workflow": "mid", "each": "$.input.mids"},
    {"name": "file", "type": "task"}]}')$$);

CREATE PROCEDURE t.plant(ref text) LANGUAGE sql AS $$
    SELECT wf_start('top', $1, '{"mids": [{"leaves": [{}, {}]}]}', 'bob'), t.answer('top', $1, 'approved')
$$;

CREATE FUNCTION t.leaf(ref text, n int) RETURNS text LANGUAGE sql AS $$
    SELECT format('%s~>top.mids.1~>mid.leaves.%s', $1, $2)
$$;

-- The situations of a top item, its child and its two grandchildren.
CREATE FUNCTION t.family(ref text) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(i.situation, ' ' ORDER BY i.ref COLLATE "C", i.run)
    FROM wf_items AS i
    WHERE split_part(i.ref, '~>', 1) = $1
$$;

-- Cancel.
CALL t.plant('c');
SELECT is(t.family('c'), 'sleeping sleeping waiting waiting', 'three levels');
SELECT t.refuses(
    $$SELECT wf_decide(t.token('leaf', t.leaf('c', 1)), 'approved', 'bob')$$, 'PT403',
    'the parent''s starter cannot approve below it'
);
SELECT t.token('leaf', t.leaf('c', 2)) AS token \gset
CALL t.run($$SELECT t.answer('leaf', t.leaf('c', 1), 'rejected'), wf_cancel('top', 'c', 'withdrawn', 'olga')$$);
SELECT is(t.family('c'), 'cancelled cancelled rejected cancelled', 'a cancel ends all that are live');
SELECT t.refuses(format($$SELECT wf_decide(%L, 'approved', 'al')$$, :'token'), 'PT410', 'and their tokens');
SELECT matches(note, 'its parent', 'history says why')
FROM wf_history WHERE ref = t.leaf('c', 2) AND event = 'ended';

-- An open effect below.
CALL t.plant('e');
CALL t.run($$SELECT t.answer('leaf', t.leaf('e', 2), 'approved'), t.claim('leaf', t.leaf('e', 2));
    SELECT wf_define('top', (SELECT jsonb_set(definition, '{stages,2,queue}', '"clerks"')
        FROM wf_workflows WHERE workflow = 'top'))$$);
CREATE FUNCTION t.barred(why text) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT t.refuses('SELECT ' || call, 'PT409', format('%s bars %s', why, call), 'effect')
    FROM unnest(ARRAY[
        $q$wf_cancel('top', 'e', 'n')$q$, $q$wf_force_resume('top', 'e', 'mids', 'done', 'n')$q$,
        $q$wf_migrate('top', 'e', 2, 'n')$q$
    ]) AS call
$$;
SELECT t.barred('a requested grandchild');
SELECT t.refuses(
    $$SELECT wf_amend('top', 'e', '{"x": 1}', actor => 'bob')$$, 'PT412', 'it also bars an amend'
);
CALL t.run($$SELECT wf_fail(t.held(t.leaf('e', 2)), 'timeout')$$);
SELECT t.barred('an uncertain grandchild');
SELECT is(verdict, 'refused', 'the preview agrees') FROM wf_migration_preview('top', 1, 2);
SELECT isnt(skipped, NULL, 'a skipped cancel') FROM wf_cancel('top', 'e', 'n', skip_conflicts => true);
SELECT is(t.family('e'), 'sleeping sleeping waiting uncertain', 'cancels no part of the family');
CALL t.run($$SELECT wf_complete(t.held(t.leaf('e', 2)))$$);
SELECT t.refuses(
    $$SELECT wf_amend('top', 'e', '{"x": 1}', actor => 'bob')$$, 'PT412',
    'a confirmed effect below still bars an amend'
);

-- Migrate.
CALL t.run($$SELECT wf_migrate('top', 'e', 2, 'n')$$);
SELECT is(t.family('e'), 'sleeping sleeping waiting completed', 'a migrated parent keeps its children');
CALL t.run($$SELECT t.answer('leaf', t.leaf('e', 1), 'approved'), wf_complete(t.lease('leaf', t.leaf('e', 1)));
    SELECT wf_tick()$$);
SELECT results_eq($$SELECT ref FROM wf_claim('clerks', 'w')$$, ARRAY['e'], 'and joins on its new version');
CALL t.plant('m');
CALL t.run($$SELECT wf_migrate('top', 'm', 1, 'n', 'file')$$);
SELECT is(t.family('m'), 'ready cancelled cancelled cancelled', 'one moved elsewhere leaves none live');

-- Force and amend.
CALL t.plant('f');
CALL t.run($$SELECT wf_force_resume('top', 'f', 'mids', 'done', 'enough'), wf_tick()$$);
SELECT is(t.family('f'), 'ready cancelled cancelled cancelled', 'nor does a forced one');
CALL t.plant('r');
CALL t.run($$SELECT wf_force_resume('top', 'r', 'mids', 'failed', 'n'), wf_advance('top', 'r');
    SELECT wf_retry('top', 'r', 'n')$$);
CALL t.run($$SELECT t.answer('leaf', t.leaf('r', n), 'approved'), wf_complete(t.lease('leaf', t.leaf('r', n)))
    FROM generate_series(1, 2) AS n$$);
SELECT is(t.at('top', 'r'), 'file/ready', 'a stage that was forced to fail can be retried');
CALL t.plant('a');
CALL t.run($$SELECT wf_amend('top', 'a', '{"mids": [{"leaves": [{}]}]}', actor => 'bob'), wf_tick()$$);
SELECT is(t.family('a'), 'waiting cancelled cancelled cancelled', 'an amend leaves none live');
CALL t.run($$SELECT t.answer('top', 'a', 'approved')$$);
SELECT is(count(*)::int, 3, 'which fans out afresh') FROM wf_items WHERE ref ~ '^a(~|$)' AND live;

CALL t.plant('gap');
CALL t.run($$SELECT t.answer('leaf', t.leaf('gap', 1), 'approved');
    SELECT wf_amend('top', 'gap', '{"x": 1}', actor => 'bob')$$);
SELECT is(
    t.claim('leaf', t.leaf('gap', 1)), 'nothing', 'no effect below is requested between an amend and its advance'
);

-- Pause.
CALL t.plant('p');
SELECT t.token('leaf', t.leaf('p', 1)) AS token \gset
CALL t.run($$SELECT wf_pause('top', 'p', 'audit')$$);
SELECT is(t.family('p'), 'paused paused paused paused', 'a pause holds every level');
CALL t.travel('10 days');
CALL t.run(format($$SELECT wf_expire(), wf_decide(%L, 'approved', 'alice'), wf_tick()$$, :'token'));
SELECT is(t.claim('leaf', t.leaf('p', 1)), 'nothing', 'nothing below is claimed');
CALL t.run($$SELECT wf_unpause('top', 'p', 'cleared'), wf_tick(), wf_expire()$$);
SELECT is(t.family('p'), 'sleeping sleeping ready waiting', 'or expired, and a decision is kept');

CALL t.plant('own');
CALL t.run($$SELECT wf_pause('leaf', t.leaf('own', 1), 'disputed'), wf_pause('top', 'own', 'audit');
    SELECT wf_unpause('top', 'own', 'cleared')$$);
SELECT is(t.family('own'), 'sleeping sleeping paused waiting', 'a child''s own pause outlasts the parent''s');
CALL t.run($$SELECT wf_pause('top', 'own', 'audit'), wf_cancel('top', 'own', 'n')$$);
SELECT is(t.family('own'), 'cancelled cancelled cancelled cancelled', 'a paused family can be cancelled');

-- Tenants, and import.
CALL t.run($$SELECT wf_import('top', 'i', 'mids', '{"mids": [{"leaves": [{}, {}]}]}', 'n', tenant => 'acme')
    FROM generate_series(1, 2)$$);
SELECT is(t.family('i'), 'sleeping sleeping waiting waiting', 'an import at the stage fans out once');
SELECT is(count(*)::int, 4, 'in the parent''s tenant') FROM wf_items WHERE tenant = 'acme';

CALL t.run($$SELECT wf_define('held part', '{"stages": [{"name": "work", "type": "task"}]}'),
    wf_define('held', '{"stages": [{"name": "s", "type": "children", "workflow": "held part", "each": "$.input.a"}]}')$$);
CALL t.run($$SELECT wf_start('held', 'h', '{"a": [{}]}'), wf_pause('held', 'h', 'audit')$$);
SELECT lives_ok(next_call, 'the next call of a child whose parent is paused runs')
FROM wf_resume('held part', 'h~>held.s.1');
SELECT is((wf_status('held part', 'h~>held.s.1')).situation, 'ready', 'and releases it');

SELECT * FROM finish();
ROLLBACK;
