-- wf_health and wf_stats. Bloat needs commits, so test/cluster/test_reports.py has it.
\ir helpers.psql

CREATE FUNCTION t.ailments() RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(concat_ws(' ', check_name, status, items), ', ')
    FROM wf_health() WHERE status <> 'ok' AND check_name <> 'bloat'
$$;
CREATE PROCEDURE t.cure(ailment text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE (SELECT next_call FROM wf_health() WHERE check_name = ailment);
END
$$;
CALL t.run($$SELECT
    wf_define('gate', '{"stages": [{"name": "approve", "type": "gate", "timeout": "1 hour"}]}'),
    wf_define('task', '{"stages": [{"name": "work", "type": "task", "when": "$.input.go == true"}]}'),
    wf_define('pay', '{"stages": [{"name": "pay", "type": "effect"}]}'),
    wf_define('ask', '{"stages": [{"name": "ask", "type": "effect", "recovery": "lookup"}]}')$$);

SELECT results_eq('SELECT check_name FROM wf_health()', ARRAY[
    'sweep_lag', 'overdue_gates', 'stalled', 'manual_review', 'uncertain', 'orphans',
    'unserved_queues', 'unread_notices', 'bloat'], 'every check has a row');

CALL t.run($$SELECT wf_start('gate', 'a'), wf_start('gate', 'b')$$);
CALL t.travel('61 minutes');
SELECT is(t.ailments(), NULL, 'a deadline that the next sweep will meet is no alarm');
SELECT is((SELECT items FROM wf_health(lag => '0') WHERE check_name = 'overdue_gates'), 2::bigint,
    'unless no lag is allowed');
CALL t.travel('5 minutes');
SELECT is(t.ailments(), 'sweep_lag critical 2, overdue_gates warning 2', 'a missed sweep shows');
SELECT results_eq(
    $$SELECT workflow, stage, situation, items, round(oldest_seconds / 600), round(mean_seconds / 600) FROM wf_stats$$,
    $$VALUES ('gate', 'approve', 'overdue', 2::bigint, 7::float8, 7::float8)$$,
    'wf_stats reads situations and ages against the clock');
CALL t.cure('overdue_gates');
SELECT is(t.ailments(), 'manual_review warning 2', 'its next_call expires the gates');
CALL t.travel('11 minutes');
SELECT is(t.ailments(), 'manual_review warning 2, unread_notices warning 2', 'unread notices show');
CALL t.cure('unread_notices');
CALL t.travel('8 days');
SELECT is(t.ailments(), 'manual_review warning 2, orphans warning 2', 'orphans show');
SELECT lives_ok($$CALL t.cure('orphans')$$, 'and their next_call runs');
CALL t.run($$SELECT wf_cancel(workflow, ref, 'enough') FROM wf_items$$);
SELECT is(t.ailments(), NULL, 'ended items trouble nobody');
SELECT is_empty('SELECT * FROM wf_stats', 'and are not counted');

CALL t.run($$SELECT wf_start('task', 'a'), wf_start('task', 'b'), wf_take_notices()$$);
SELECT is(t.ailments(), 'stalled critical 2', 'stalls show');
CALL t.run($$SELECT wf_amend('task', ref, '{"go": true}') FROM unnest('{a,b}'::text[]) AS ref$$);
CALL t.cure('stalled');
CALL t.run('SELECT wf_take_notices()');
SELECT is(t.ailments(), NULL, 'their next_call retries them all');
CALL t.travel('11 minutes');
SELECT is(t.ailments(), 'unserved_queues critical 2', 'a queue that nobody serves shows');
SELECT matches((SELECT detail FROM wf_health() WHERE check_name = 'unserved_queues'),
    '"a" of "task" at "work" on queue "task", for 00:11', 'with its oldest item');
CALL t.cure('unserved_queues');
SELECT is(t.ailments(), NULL, 'a backlog with a worker on it does not');
CALL t.travel('8 minutes');
SELECT is(t.ailments(), 'sweep_lag critical 1, unserved_queues critical 1', 'a lapsed lease is no worker');
CALL t.cure('sweep_lag');
SELECT is(t.ailments(), 'unserved_queues critical 1', 'wf_maintain catches up');
CALL t.run($$SELECT wf_cancel(workflow, ref, 'enough') FROM wf_items WHERE live$$);

CALL t.run($$SELECT wf_start('ask', 'a'), wf_fail(t.lease('ask', 'a'), 'timeout')$$);
SELECT is(t.ailments(), 'uncertain warning 1', 'a doubt that a worker will settle is a warning');
CALL t.run($$SELECT wf_start('pay', 'a'), wf_fail(t.lease('pay', 'a'), 'timeout')$$);
SELECT is(t.ailments(), 'uncertain critical 2', 'one that needs a person is critical');
SELECT matches((SELECT next_call FROM wf_health() WHERE check_name = 'uncertain'),
    'wf_reconcile\(''pay'', ''a''', 'and comes first');

CREATE ROLE health_north;
CREATE ROLE health_worker;
CALL t.run($$SELECT wf_grant('health_north', 'monitor', 'north'), wf_grant('health_worker', 'worker'),
    wf_start('task', 'theirs', '{"secret": "hunter2"}', tenant => 'north')$$);
CALL t.travel('8 days');
SET LOCAL ROLE health_north;
SELECT is(t.ailments(), 'stalled critical 1, orphans warning 1, unread_notices warning 1',
    'a monitor sees the health of its own tenant');
SELECT results_eq('SELECT tenant, items FROM wf_stats', $$VALUES ('north', 1::bigint)$$, 'and its counts');
SELECT is_empty($$SELECT * FROM wf_health() AS h WHERE h::text ~ 'hunter2'$$, 'without payloads');
SET LOCAL ROLE health_worker;
SELECT t.refuses('SELECT * FROM ' || report, 'PT403', 'a worker may not read ' || report)
FROM unnest(ARRAY['wf_health()', 'wf_stats', 'wf_check()', $$wf_audit('pay')$$, $$wf_diagram('pay')$$]) AS report;
RESET ROLE;
SET LOCAL wfresume.tenant = 'south';
SELECT is(t.ailments(), NULL, 'the setting narrows it to one tenant');

SELECT t.refuses(format('SELECT wf_health(%s)', argument), 'PT422', 'refuses ' || argument)
FROM unnest(ARRAY['lag => NULL', 'idle => ''-1 day''', 'orphans_after => ''9000 years''']) AS argument;

SELECT * FROM finish();
ROLLBACK;
