-- Children stages: the fan-out and the join. Races are in test_children_races.py.
\ir helpers.psql
\ir jobs.psql

CALL t.run($$SELECT wf_define('part', '{"stages": [
    {"name": "check", "type": "task", "on": {"bad": "@rejected", "away": "pass"}},
    {"name": "pass", "type": "handoff", "to": "lab", "when": "lax exists($.input.away)"}]}');
    SELECT wf_define('batch', '{"stages": [
    {"name": "parts", "type": "children", "workflow": "part", "each": "$.input.parts"},
    {"name": "sum", "type": "task", "on": {"again": "parts"}}]}')$$);

CREATE FUNCTION t.child(ref text, n int) RETURNS text LANGUAGE sql AS $$
    SELECT format('%s~>batch.parts.%s', $1, $2)
$$;

CREATE FUNCTION t.end_child(ref text, n int, outcome text DEFAULT NULL) RETURNS text LANGUAGE sql AS $$
    SELECT wf_complete(t.lease('part', t.child($1, $2)), to_jsonb($2), $3);
    SELECT t.pos(wf_advance('batch', $1));
$$;

SELECT is(
    t.pos(wf_start('batch', 'b', '{"parts": [{"n": 1}, {"n": 2, "away": 1}, {"n": 3}]}', 'bob')),
    'parts/sleeping', 'a parent sleeps on its children'
);
SELECT results_eq(
    $$SELECT ref, input, parent_workflow, parent_ref, started_by, state FROM wf_items
      WHERE workflow = 'part' ORDER BY ref$$,
    $$SELECT t.child('b', n::int), part, 'batch', 'b', 'bob', 'ready'
      FROM jsonb_array_elements('[{"n": 1}, {"n": 2, "away": 1}, {"n": 3}]') WITH ORDINALITY AS p (part, n)$$,
    'one for each element, linked to it, and with its starter'
);
SELECT is(t.move('batch', 'b'), 'sleeping/wait/controller', 'the controller owns the join');
SELECT is(t.end_child('b', 3), 'parts/sleeping', 'the last child ends first');
SELECT ok(
    strpos(message, t.child('b', 1)) > 0 AND strpos(message, t.child('b', 2)) > 0
    AND strpos(message, t.child('b', 3)) = 0, 'wf_resume names those that hold the parent up'
) FROM wf_resume('batch', 'b');
CALL t.run($$SELECT wf_purge('0 seconds')$$);
SELECT is(t.end_child('b', 1), 'parts/sleeping', 'then the first, after a purge');
CALL t.run($$SELECT wf_complete(t.lease('part', t.child('b', 2)), '2', 'away')$$);
SELECT is(t.claim('batch', 'b'), 'run', 'when all have ended, a claim alone carries the parent on');
SELECT results_eq(
    $$SELECT child ->> 'ref', child ->> 'state', child #> '{results,check}'
      FROM jsonb_array_elements((t.job('b')).results -> 'parts') AS child$$,
    $$VALUES (t.child('b', 1), 'completed', '1'::jsonb), (t.child('b', 2), 'handed_off', '2'),
        (t.child('b', 3), 'completed', '3')$$, 'with the results in the order of the elements'
);
SELECT is(t.pos(wf_complete(t.held('b'), outcome => 'again')), 'parts/sleeping', 'a revisit');
SELECT is(count(*)::int, 3, 'has children of its own') FROM wf_items WHERE parent_ref = 'b' AND live;
SELECT is(
    t.end_child('b', 1, 'bad') || ' ' || t.end_child('b', 2), 'parts/sleeping parts/sleeping',
    'a rejected child does not end the wait'
);
SELECT is(t.end_child('b', 3), 'parts/manual_review/failed', 'but fails the stage at the join');
SELECT is(t.pos(wf_retry('batch', 'b', 'again')), 'parts/sleeping', 'wf_retry');
SELECT results_eq(
    $$SELECT ref FROM wf_items WHERE parent_ref = 'b' AND live$$, $$SELECT t.child('b', 1)$$,
    'runs only the child that failed'
);
SELECT is(t.end_child('b', 1), 'sum/ready', 'and then joins');

SELECT is(t.pos(wf_start('batch', 'none', '{"parts": []}')), 'sum/ready', 'no elements is done at once');
CALL t.run($$SELECT t.claim('batch', 'none')$$);
SELECT is((t.job('none')).results, '{"parts": []}', 'with an empty result');
SELECT is(t.pos(wf_start('batch', input::text, input)), 'parts/stalled', format('%s stalls', input))
FROM unnest('{"{}", "{\"parts\": null}"}'::jsonb[]) AS input;

CALL t.run($$SELECT wf_start('batch', 'one', '{"parts": [{}]}'), wf_cancel('part', t.child('one', 1), 'n')$$);
SELECT is(t.pos(wf_advance('batch', 'one')), 'parts/manual_review/failed', 'a cancelled child fails it');
CALL t.run($$SELECT wf_start('batch', 'stuck', '{"parts": [{}]}');
    SELECT wf_fail(t.lease('part', t.child('stuck', 1)), 'broken', retry => false)$$);
SELECT is(t.pos(wf_advance('batch', 'stuck')), 'parts/sleeping', 'a child in review has not ended');

-- A ref that is taken is not adopted, and no child is left behind.
CALL t.run($$SELECT wf_start('part', t.child('clash', 2))$$);
SELECT is(t.pos(wf_start('batch', 'clash', '{"parts": [{}, {}]}')), 'parts/stalled', 'a taken ref stalls');
SELECT is_empty($$SELECT FROM wf_items WHERE parent_ref = 'clash'$$, 'before any child exists');

-- Children that end within the fan-out, and paths that give a sequence.
CREATE FUNCTION t.double(jsonb) RETURNS jsonb LANGUAGE sql AS $$
    SELECT to_jsonb(2 * ($1 -> 'input')::int)
$$;
CALL t.run($$SELECT wf_define('double', '{"stages": [{"name": "double", "type": "task", "function": "t.double"}]}');
    SELECT wf_define('map', '{"stages": [
        {"name": "all", "type": "children", "workflow": "double", "each": "$.input.rows[*].n"},
        {"name": "sum", "type": "task"}]}');
    SELECT wf_start('map', 'm', (SELECT jsonb_build_object('rows', jsonb_agg(jsonb_build_object('n', n)))
        FROM generate_series(1, 10000) AS n));
    SELECT wf_tick(), t.claim('map', 'm')$$);
SELECT is(
    jsonb_path_query_array((t.job('m')).results, '$.all[*].results.double'),
    (SELECT jsonb_agg(2 * n) FROM generate_series(1, 10000) AS n), '10,000 children that never wait join in order'
);

-- Limits.
SELECT is(state, 'stalled', '10,001 children are too many')
FROM wf_start('batch', 'many', jsonb_build_object('parts', array_fill(1, ARRAY[10001])));
SELECT is_empty($$SELECT FROM wf_items WHERE parent_ref = 'many'$$, 'and none is started');
CALL t.run($$SELECT wf_define('tree', '{"stages": [{"name": "leaf", "type": "task"}]}');
    SELECT wf_define('tree', '{"stages": [
        {"name": "down", "type": "children", "workflow": "tree", "each": "$.input.below"}]}')$$);
CREATE FUNCTION t.tree(depth int) RETURNS jsonb LANGUAGE sql AS $$
    SELECT (repeat('{"below": [', depth + 1) || repeat(']}', depth + 1))::jsonb
$$;
CALL t.run($$SELECT wf_start('tree', 'eight', t.tree(8)), wf_start('tree', 'nine', t.tree(9));
    SELECT wf_tick() FROM generate_series(1, 10)$$);
SELECT matches(t.at('tree', 'eight'), 'completed', 'eight levels join');
SELECT is(count(*)::int, 1, 'a ninth stalls the item that would start it')
FROM wf_items WHERE ref ~ '^nine' AND state = 'stalled';

CALL t.run($$SELECT wf_start('batch', 'big', jsonb_build_object('parts', array_fill(1, ARRAY[9])));
    SELECT wf_complete(t.lease('part', t.child('big', n)), to_jsonb(repeat('x', 1000000)))
    FROM generate_series(1, 9) AS n$$);
SELECT is(t.at('batch', 'big'), 'parts/stalled', 'results that fit alone but not together stall the parent');
SELECT is(state, 'cancelled', 'which can be cancelled') FROM wf_cancel('batch', 'big', 'too big');

SELECT * FROM finish();
ROLLBACK;
