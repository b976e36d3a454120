-- Children under a pause, a retry or a force, and paths that give exactly one element.
\ir helpers.psql
\ir jobs.psql

CREATE TABLE t.posted (ref text);
CREATE FUNCTION t.post(context jsonb) RETURNS jsonb LANGUAGE sql AS $$
    INSERT INTO t.posted VALUES (context ->> 'ref') RETURNING NULL::jsonb
$$;

-- Defines a workflow of one children stage, named "all".
CREATE PROCEDURE t.fan_out(name text, child text, path text) LANGUAGE sql AS $$
    SELECT wf_define($1, jsonb_build_object('stages', jsonb_build_array(jsonb_build_object(
        'name', 'all', 'type', 'children', 'workflow', $2, 'each', $3))))
$$;

CALL t.run($$SELECT wf_define('entry', '{"stages": [{"name": "post", "type": "task", "function": "t.post"}]}');
    SELECT wf_define('line', '{"stages": [
    {"name": "pay", "type": "effect", "on": {"failed": "@rejected"}},
    {"name": "mail", "type": "task", "on": {"failed": "@rejected"}}]}')$$);

CALL t.fan_out('batch', 'entry', '$.input.lnies');
CALL t.run($$SELECT wf_start('batch', 'held', '{"lines": [{}]}'); SELECT wf_pause('batch', 'held', 'fraud?')$$);
CALL t.fan_out('batch', 'entry', '$.input.lines');
CALL t.run($$SELECT wf_migrate('batch', 'held', 2, 'fix the path'); SELECT wf_tick()$$);

SELECT is(t.at('entry', 'held~>batch.all.1'), 'post/paused', 'a child that starts under a pause is paused');
SELECT is_empty('TABLE t.posted', 'before its SQL stage can run');
SELECT t.refuses(
    $$SELECT wf_unpause('entry', 'held~>batch.all.1', 'go')$$, 'PT409',
    'a child is not released while its parent is paused', 'parent'
);
CALL t.run($$SELECT wf_unpause('batch', 'held', 'cleared'); SELECT wf_tick()$$);
SELECT is(t.at('batch', 'held'), 'all/completed/done', 'releasing the parent lets it finish');

CALL t.fan_out('order', 'line', '$.input.lines');
CALL t.fan_out('orders', 'order', '$.input.orders');
CALL t.run($$SELECT wf_start('order', r, '{"lines": [{}]}') FROM unnest('{paid,refused,forced}'::text[]) AS r;
    SELECT wf_start('orders', 'deep', '{"orders": [{"lines": [{}]}]}');
    SELECT wf_complete(t.lease('line', r)), wf_complete(t.lease('line', r), outcome => 'failed')
    FROM unnest('{paid~>order.all.1,deep~>orders.all.1~>order.all.1}'::text[]) AS r;
    SELECT wf_cancel('order', 'deep~>orders.all.1', 'given up');
    SELECT wf_fail(t.lease('line', 'refused~>order.all.1'), 'declined', retry => false, applied => false)$$);

SELECT t.refuses(
    $$SELECT wf_retry('order', 'paid', 'again')$$, 'PT409',
    'a retry does not repeat the confirmed effect of a child'
);
SELECT t.refuses($$SELECT wf_retry('orders', 'deep', 'again')$$, 'PT409', 'or of a grandchild');
SELECT is(t.pos(wf_retry('order', 'refused', 'again')), 'all/sleeping', 'one that was not applied runs again');

CALL t.run($$SELECT wf_force_resume('order', 'forced', 'all', 'failed', 'stuck');
    SELECT wf_advance('order', 'forced')$$);
SELECT is_empty('SELECT * FROM wf_check()', 'a parent that is forced into review is sound');

CALL t.fan_out('members', 'entry', '$.input.parts.keyvalue()');
CALL t.fan_out('skus', 'entry', 'lax $.input.lines.sku');
SELECT is(
    t.pos(wf_start('members', 'one', '{"parts": {"a": 1}}')), 'all/completed/done',
    'an object of one member gives one child'
);
SELECT is(
    t.pos(wf_start('skus', 'one', '{"lines": [{"sku": 1}]}')), 'all/completed/done',
    'and so does a lax path through an array of one'
);
SELECT is(count(*), 2::bigint, 'both ran') FROM t.posted WHERE ref LIKE 'one~>%';

SELECT * FROM finish();
ROLLBACK;
