-- Tasks: claims, heartbeats, attempts, backoff and takeover.
\ir helpers.psql

SELECT wf_define('w', '{"stages": [
    {"name": "build", "type": "task"}, {"name": "test", "type": "task", "queue": "testers"}]}');
SELECT wf_start('w', n::text, jsonb_build_object('n', n)) FROM generate_series(1, 4) AS n;

CREATE TABLE t.jobs AS SELECT * FROM wf_claim('w', 'ann', 2);
SELECT results_eq(
    'SELECT workflow, ref, stage, mode, attempt, input, results, checkpoint, effect_key FROM t.jobs',
    $$SELECT 'w', n::text, 'build', 'run', 1, jsonb_build_object('n', n), '{}'::jsonb, NULL::jsonb, NULL
        FROM generate_series(1, 2) AS n$$,
    'a claim takes the oldest work, up to max_items'
);
SELECT is(j.lease_until - h.at, '5 minutes', 'a lease lasts five minutes')
FROM t.jobs AS j INNER JOIN wf_history AS h USING (ref) WHERE ref = '1' AND h.event = 'claimed';
SELECT is_empty($$SELECT * FROM wf_claim('testers', 'ann')$$, 'another queue has nothing yet');
SELECT is_empty($$SELECT * FROM wf_claim('testers', 'ann', 1, NULL, 'w', '4')$$, 'even by name');
SELECT is((SELECT ref FROM wf_claim('w', 'ann', 9, '1 hour', 'w', '4')), '4', 'a claim by name');
SELECT is((SELECT count(*) FROM wf_claim('w', 'bob', 9, '1 hour')), 1::bigint, 'no job goes out twice');
SELECT t.refuses('SELECT wf_claim(' || arguments || ')', 'PT422', 'claim ' || arguments)
FROM unnest(ARRAY[
    $$'w', ''$$, $$' ', 'ann'$$, $$'w', 'ann', -1$$, $$'w', 'ann', 1, '0 seconds'$$,
    $$'w', 'ann', 1, '-1 hour'$$, $$'w', 'ann', ref => '1'$$, $$'w', 'ann', takeover => true$$
]) AS arguments;

SELECT lease_token AS one FROM t.jobs WHERE ref = '1' \gset
SELECT lease_token AS two FROM t.jobs WHERE ref = '2' \gset
CALL t.travel('4 minutes');
SELECT cmp_ok(wf_heartbeat(:'one'), '>=', lease_until + '4 minutes', 'a heartbeat extends the lease')
FROM t.jobs WHERE ref = '1';
CALL t.travel('4 minutes');
SELECT is(t.at('w', '1') || ' ' || t.at('w', '2'), 'build/running build/abandoned', 'the other lapses');
SELECT t.refuses(
    format($$SELECT wf_complete(%L, outcome => 'dnoe')$$, :'one'), 'PT422', 'an unknown outcome', 'done'
);
SELECT is((wf_complete(:'one', '{"sha": "abc"}')).stage, 'test', 'completing advances');
SELECT t.refuses(format('SELECT wf_complete(%L)', :'one'), 'PT409', 'completing twice');
SELECT is(
    (SELECT results FROM wf_claim('testers', 'tess', 1, '1 year')), '{"build": {"sha": "abc"}}',
    'the next stage gets the result'
);

SELECT is((SELECT ref || '#' || attempt FROM wf_claim('w', 'bob')), '2#2', 'a claim takes a lapsed lease');
SELECT t.refuses(format('SELECT ' || call, :'two'), 'PT410', 'which voids the old one: ' || call)
FROM unnest(ARRAY['wf_complete(%L)', 'wf_heartbeat(%L)', $$wf_fail(%L, 'x')$$]) AS call;
SELECT lease_token AS taken FROM wf_claim('w', 'cy', 1, NULL, 'w', '2', takeover => true) \gset
SELECT is(
    t.events('w', '2'), 'started entered claimed lapsed claimed lapsed claimed',
    'a takeover does not wait for the lease'
);
CALL t.travel('6 minutes');
SELECT wf_tick();
SELECT is(t.at('w', '2'), 'build/manual_review/failed', 'a crash loop ends in manual review');
SELECT is((wf_complete(:'taken')).stage, 'test', 'a late result still counts if nothing voided it');

SELECT wf_define('flaky', '{"stages": [{"name": "try", "type": "task", "attempts": 12}]}');
SELECT wf_start('flaky', '1');
-- Fails one attempt, and returns how many seconds pass until the next can be claimed.
CREATE FUNCTION t.backoff() RETURNS numeric LANGUAGE plpgsql AS $$
DECLARE
    failed_at timestamptz := wfresume.clock();
    lease text := (SELECT lease_token FROM wf_claim('flaky', 'w', 1, '1 day', 'flaky', '1', true));
    waited numeric := 0;
BEGIN
    PERFORM wf_fail(lease, 'timeout');
    WHILE waited < 9000 LOOP
        BEGIN
            PERFORM FROM wf_claim('flaky', 'probe');
            IF FOUND THEN RAISE SQLSTATE 'UNDO1'; END IF;
        EXCEPTION WHEN SQLSTATE 'UNDO1' THEN
            RETURN extract(epoch FROM wfresume.clock() - failed_at);
        END;
        CALL t.travel((1 + waited / 50) * interval '1 second');
        waited := extract(epoch FROM wfresume.clock() - failed_at);
    END LOOP;
    RETURN waited;
END
$$;
CREATE TABLE t.waits AS SELECT n, t.backoff() AS seconds FROM generate_series(0, 10) AS n;
SELECT is_empty(
    $$SELECT * FROM t.waits
        WHERE seconds NOT BETWEEN least(10 * 2 ^ n, 3600) / 2 AND least(15 * 2 ^ n + 9, 3700)$$,
    'backoff starts near ten seconds, doubles, and stops at an hour'
);
SELECT is(
    (wf_fail(t.lease('flaky', '1'), 'still down')).state, 'manual_review', 'the last attempt fails the stage'
);
SELECT matches((wf_resume('flaky', '1')).message, 'still down', 'with its error');

SELECT wf_define('slow', '{"stages": [
    {"name": "copy", "type": "task", "attempts": 2, "backoff": "1 hour", "lease": "1 minute",
        "on": {"failed": "undo", "done": "@completed"}},
    {"name": "undo", "type": "task"}]}');
SELECT wf_start('slow', n::text) FROM generate_series(1, 20) AS n;
SELECT wf_fail(lease_token, 'busy') FROM wf_claim('slow', 'w', 20);
SELECT matches((wf_resume('slow', '1')).message, '\d{4}-\d\d-\d\d', 'resume reports a backoff');
SELECT is(t.lease('slow', '1'), NULL, 'and keeps it, even against a claim by name');
SELECT is((wf_retry('slow', '1', 'try now')).state, 'ready', 'wf_retry ends it');
SELECT t.lease('slow', '1') AS lease \gset
SELECT wf_heartbeat(:'lease', '{"row": 500}');
SELECT wf_heartbeat(:'lease');
CALL t.travel('2 minutes');
SELECT lease_token AS lease, checkpoint FROM wf_claim('slow', 'w', 1, NULL, 'slow', '1') \gset
SELECT is(:'checkpoint', '{"row": 500}'::jsonb, 'a new checkpoint resets the attempts and reaches the next');
SELECT wf_heartbeat(:'lease', '{"row": 500}');
SELECT wf_fail(:'lease', 'bad row');
SELECT wf_retry('slow', '1', 'try now');
SELECT t.lease('slow', '1') AS lease \gset
SELECT wf_heartbeat(:'lease', '{"row": 500}');
SELECT is((wf_fail(:'lease', 'bad row')).stage, 'undo', 'the same checkpoint is no progress');
SELECT results_eq(
    $$SELECT attempt, checkpoint, results FROM wf_claim('slow', 'w', 1, NULL, 'slow', '1')$$,
    $$VALUES (1, NULL::jsonb, '{"copy": {"error": "bad row"}}'::jsonb)$$,
    'the next stage starts afresh, and sees the error'
);
SELECT cmp_ok(
    (SELECT max(due - progress_at) - min(due - progress_at) FROM wfresume.items
        WHERE workflow = 'slow' AND ref <> '1'),
    '>', '10 seconds'::interval, 'items that failed together do not return together'
);

SELECT wf_define('after', '{"stages": [
    {"name": "ask", "type": "gate", "timeout": "never"}, {"name": "pay", "type": "task"}]}');
SELECT wf_start('after', '1');
SELECT wf_decide(t.token('after', '1'), 'approved', 'alice');
SELECT is((SELECT stage FROM wf_claim('after', 'w')), 'pay', 'a claim advances a decided item for its queue');
SELECT wf_start('after', '2');
SELECT wf_decide(t.token('after', '2'), 'rejected', 'alice');
SELECT is_empty($$SELECT * FROM wf_claim('after', 'w')$$, 'but never hands out rejected work');

SELECT * FROM finish();
ROLLBACK;
