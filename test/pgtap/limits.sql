-- Whatever is past a limit is refused at that call, and the item can still go on.
\ir helpers.psql

CREATE FUNCTION t.blob(bytes int) RETURNS jsonb LANGUAGE sql AS $$
    SELECT jsonb_build_object('x', repeat('x', bytes))
$$;
CREATE FUNCTION t.tasks(count int) RETURNS jsonb LANGUAGE sql AS $$
    SELECT jsonb_agg(jsonb_build_object('name', 's' || n, 'type', 'task'))
    FROM generate_series(1, count) AS n
$$;
CREATE FUNCTION t.define(workflow text, stages jsonb) RETURNS int LANGUAGE sql AS $$
    SELECT wf_define(workflow, jsonb_build_object('stages', stages))
$$;

SELECT is(t.define('long', t.tasks(1000)), 1, '1,000 stages fit');
SELECT t.refuses($$SELECT t.define('long', t.tasks(1001))$$, 'PT413', '1,001 do not');
SELECT is(t.define(repeat('é', 256), t.tasks(1)), 1, 'a name of 512 bytes fits');
SELECT t.refuses($$SELECT t.define(repeat('é', 257), t.tasks(1))$$, 'PT413', 'bytes count, not letters');
SELECT
    t.refuses(
        format($$SELECT t.define('w', jsonb_set(t.tasks(1), '{0,%s}', to_jsonb(repeat('x', 513))))$$, key),
        'PT413', 'a stage''s ' || key || ' of 513 bytes'
    )
FROM unnest('{name,queue}'::text[]) AS key;

-- Text that does not compress, so the longest names must fit an index entry as they are.
SELECT string_agg(md5(n::text), '') AS longest FROM generate_series(1, 16) AS n \gset
SELECT t.define(:'longest', jsonb_build_array(
    jsonb_build_object('name', :'longest', 'type', 'task'),
    jsonb_build_object('name', 'g', 'type', 'gate', 'timeout', 'never', 'approvers', ARRAY[:'longest'])
));
SELECT wf_start(:'longest', :'longest', tenant => :'longest');
SELECT is(
    (wf_complete(lease_token, tenant => :'longest')).state, 'waiting', 'every name at its longest'
) FROM wf_claim(:'longest', :'longest', tenant => :'longest');

SELECT t.define('w', '[
    {"name": "work", "type": "task"}, {"name": "ask", "type": "gate", "timeout": "1 day"},
    {"name": "hear", "type": "wait", "signal": "paid", "timeout": "never"}]');
SELECT is((wf_start('w', 'task', t.blob(1048000))).state, 'ready', 'an input just under 1 MiB fits');
SELECT t.lease('w', 'task') AS lease \gset
SELECT wf_start('w', 'gate');
SELECT wf_complete(t.lease('w', 'gate'));
SELECT t.token('w', 'gate') AS token \gset

SELECT t.refuses(format('SELECT ' || call, :'lease', :'token', 't.blob(1048577)'), 'PT413', call)
FROM unnest(ARRAY[
    $$wf_start('w', repeat('x', 513))$$,
    $$wf_start('w', 'x', actor => repeat('x', 513))$$,
    $$wf_start('w', 'x', %3$s)$$,
    $$wf_claim('w', repeat('x', 513))$$,
    $$wf_complete(%1$L, %3$s)$$,
    $$wf_heartbeat(%1$L, %3$s)$$,
    $$wf_decide(%2$L, 'approved', 'alice', response => %3$s)$$,
    $$wf_decide(%2$L, 'approved', 'alice', comment => %3$s::text)$$,
    $$wf_signal('w', 'gate', 'paid', %3$s)$$,
    $$wf_amend('w', 'gate', %3$s)$$,
    $$wf_force_resume('w', 'gate', 'ask', 'approved', 'note', %3$s)$$
]) AS call;
SELECT throws_ok(format('SELECT wf_complete(%L, %L)', :'lease', result), state::char(5))
FROM (VALUES ('"\u0000"', '22P05'), ('NaN', '22P02'), ('"\ud800"', '22P02')) AS cases (result, state);
SELECT is((wf_complete(:'lease', t.blob(1048000))).stage, 'ask', 'the lease is still good');
SELECT is((wf_decide(:'token', 'approved', 'alice')).state, 'decided', 'and so is the token');

-- Payloads that fit alone but not together.
SELECT t.define('big', t.tasks(7) || '[
    {"name": "more", "type": "task"},
    {"name": "ask", "type": "gate", "timeout": "1 day", "on_timeout": "rejected"}]');
CREATE PROCEDURE t.fill(ref text) LANGUAGE sql AS $$
    SELECT wf_start('big', ref, t.blob(1048000));
    SELECT wf_complete(t.lease('big', ref), t.blob(1048000)) FROM generate_series(1, 7);
$$;
-- Completes the stage with the largest result that is accepted.
CREATE FUNCTION t.top_up(lease text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    FOR bytes IN REVERSE 5000..0 BY 16 LOOP
        BEGIN
            RETURN (wf_complete(lease, t.blob(bytes))).state;
        EXCEPTION WHEN SQLSTATE 'PT413' THEN
            CONTINUE;
        END;
    END LOOP;
    RETURN 'nothing fits';
END
$$;
CALL t.fill('expiring');
CALL t.fill('cancelled');
CALL t.fill('failing');
SELECT t.lease('big', 'expiring') AS lease \gset
SELECT t.refuses(
    format('SELECT wf_complete(%L, t.blob(1048000))', :'lease'), 'PT413', 'a context past 8 MiB'
);
SELECT is(t.top_up(:'lease'), 'waiting', 'the same lease stores a smaller result');
SELECT t.top_up(t.lease('big', 'cancelled'));
SELECT t.refuses(
    $$SELECT wf_decide(t.token('big', 'expiring'), 'approved', 'alice', response => t.blob(9000))$$,
    'PT413', 'a response that would overfill the context'
);
SELECT is(
    (wf_fail(t.lease('big', 'failing'), repeat('x', 100000), retry => false)).state,
    'manual_review', 'a full item can fail'
);
SELECT is((wf_cancel('big', 'cancelled', 'too big')).state, 'cancelled', 'be cancelled');
CALL t.travel('2 days');
SELECT wf_expire();
SELECT is(t.at('big', 'expiring'), 'ask/rejected/rejected', 'and expire');

SELECT * FROM finish();
ROLLBACK;
