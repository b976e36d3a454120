-- Each recorder, called right before a SQL stage and right before an effect, runs neither.
\ir helpers.psql
\ir jobs.psql

-- A sequence also counts a run that was rolled back.
CREATE SEQUENCE t.runs MINVALUE 0 START 0;
CALL t.run($$SELECT nextval('t.runs')$$);
CREATE FUNCTION t.post(jsonb) RETURNS jsonb LANGUAGE sql AS $$ SELECT to_jsonb(nextval('t.runs')) $$;

CREATE FUNCTION t.check(name text, first jsonb, arrange text, recorder text, second jsonb)
RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    is_sql boolean := second ? 'function';
    flow text := format('%s before %s', name, CASE WHEN is_sql THEN 'a SQL stage' ELSE 'an effect' END);
    runs bigint := currval('t.runs');
BEGIN
    PERFORM wf_define(flow, jsonb_build_object('stages', jsonb_build_array(
        first || '{"name": "first"}', second || '{"name": "second"}')));
    PERFORM wf_start(flow, flow);
    EXECUTE arrange USING flow;
    EXECUTE recorder USING flow;
    RETURN NEXT matches(t.at(flow, flow), '^first/decided/', flow || ': the stage is unchanged');
    RETURN NEXT ok(
        currval('t.runs') = runs
        AND NOT EXISTS (SELECT FROM wf_history AS h WHERE h.workflow = flow AND h.stage = 'second'),
        flow || ': nothing is run or requested');
    IF is_sql THEN
        PERFORM wf_tick();
        RETURN NEXT is(currval('t.runs'), runs + 1, flow || ': the controller then runs it once');
    ELSE
        PERFORM t.claim(flow, flow);
        RETURN NEXT is(t.at(flow, flow), 'second/requested', flow || ': a claim then requests it');
    END IF;
END
$$;

SELECT t.check(c.name, c.first::jsonb, c.arrange, c.recorder, second)
FROM (VALUES
    (
        'wf_resume', '{"type": "gate", "timeout": "1 day"}',
        $$SELECT wf_decide(t.token($1, $1), 'approved', 'alice')$$,
        $$SELECT wf_resume($1, $1) FROM generate_series(1, 3)$$
    ),
    (
        'wf_decide', '{"type": "gate", "timeout": "1 day"}', 'SELECT',
        $$SELECT wf_decide(t.token($1, $1), 'approved', 'alice')$$
    ),
    (
        'wf_force_resume of a gate', '{"type": "gate", "timeout": "1 day"}', 'SELECT',
        $$SELECT wf_force_resume($1, $1, 'first', 'approved', 'by phone')$$
    ),
    (
        'wf_force_resume of a review', '{"type": "task"}',
        $$SELECT wf_fail(t.lease($1, $1), 'broken', retry => false)$$,
        $$SELECT wf_force_resume($1, $1, 'first', 'done', 'by hand')$$
    ),
    (
        'wf_signal', '{"type": "wait", "signal": "go", "timeout": "1 day"}', 'SELECT',
        $$SELECT wf_signal($1, $1, 'go')$$
    ),
    (
        'wf_reconcile', '{"type": "effect"}',
        $$SELECT t.claim($1, $1), wf_fail(t.held($1), 'timeout')$$,
        $$SELECT wf_reconcile($1, $1, t.key($1), true, 'seen')$$
    )
) AS c (name, first, arrange, recorder)
CROSS JOIN unnest('{"{\"type\": \"task\", \"function\": \"t.post\"}", "{\"type\": \"effect\"}"}'::jsonb[])
    AS second;

-- The same holds at the stage itself, when its work is due.
CREATE FUNCTION t.flaky(jsonb) RETURNS jsonb LANGUAGE sql AS $$
    SELECT to_jsonb(1 / (nextval('t.runs') * 0))
$$;
CALL t.run($$SELECT wf_define('due', '{"stages": [
    {"name": "post", "type": "task", "function": "t.flaky"},
    {"name": "order", "type": "effect", "recovery": "retry"},
    {"name": "paid", "type": "wait", "signal": "paid", "timeout": "never"}]}');
    SELECT wf_start('due', 'd')$$);
SELECT currval('t.runs') AS runs \gset
CALL t.travel('2 hours');
SELECT is(t.move('due', 'd'), 'ready/delegate/controller', 'wf_resume delegates a due SQL stage');
SELECT is(t.pos(wf_signal('due', 'd', 'paid')), 'post/ready', 'an early signal leaves it due');
SELECT is(
    t.pos(wf_force_resume('due', 'd', 'post', 'done', 'by hand')), 'post/decided/done',
    'forcing it records the outcome'
);
SELECT is(currval('t.runs'), :'runs', 'and none of them ran it');
CALL t.run($$SELECT t.claim('due', 'd')$$);
CALL t.travel('2 hours');
CALL t.run($$SELECT wf_resume('due', 'd'), wf_signal('due', 'd', 'paid');
    SELECT wf_reconcile('due', 'd', t.key('d'), false, 'absent'), wf_resume('due', 'd')$$);
SELECT is(attempts, 1, 'nor does any of them request an effect again') FROM wf_effects WHERE ref = 'd';

SELECT * FROM finish();
ROLLBACK;
