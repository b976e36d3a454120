-- Force, retry, cancel, pause and unpause, one item at a time and in bulk.
\ir helpers.psql

SELECT wf_define('w', '{"stages": [
    {"name": "ask", "type": "gate", "timeout": "1 day", "approvers": ["alice", "bob"], "quorum": 2,
        "remind": "20 hours"},
    {"name": "pay", "type": "task", "attempts": 1},
    {"name": "file", "type": "task"}]}');
CREATE PROCEDURE t.to_task(ref text) LANGUAGE sql AS $$
    SELECT wf_start('w', ref);
    SELECT wf_force_resume('w', ref, 'ask', 'approved', 'setting up');
    SELECT wf_advance('w', ref);
$$;

SELECT wf_start('w', 'forced');
SELECT t.token('w', 'forced') AS token \gset
SELECT t.refuses(format($$SELECT wf_force_resume('w', 'forced', %s, 'note')$$, arguments), state, description, pattern)
FROM (
    VALUES
    ($$'pay', 'done'$$, 'PT409', 'forcing a stage the item is not at', 'ask'),
    ($$'ask', 'done'$$, 'PT422', 'forcing an outcome the stage lacks', 'approved')
) AS cases (arguments, state, description, pattern);
SELECT results_eq(
    $$SELECT stage, state, outcome
        FROM wf_force_resume('w', 'forced', ' Ask', 'APPROVED', 'by phone', '{"ticket": 7}', 'olga')$$,
    $$VALUES ('ask', 'decided', 'approved')$$, 'a force passes approvers and quorum, and only records'
);
SELECT results_eq(
    $$SELECT stage, outcome, actor, db_role, note FROM wf_history WHERE source = 'forced'$$,
    $$VALUES ('ask', 'approved', 'olga', current_user::text COLLATE "default", 'by phone')$$,
    'history shows who forced what, and why'
);
SELECT t.refuses(
    format($$SELECT wf_decide(%L, 'rejected', 'alice')$$, :'token'), 'PT409', 'an approver is told', 'olga'
);
SELECT lease_token AS lease, results -> 'ask' AS result FROM wf_claim('w', 'ann') \gset
SELECT ok(:'result'::jsonb @> '{"forced": true, "actor": "olga", "response": {"ticket": 7}}', 'the result is marked');
SELECT wf_force_resume('w', 'forced', 'pay', 'done', 'paid by hand', '{"receipt": 1}');
SELECT t.refuses(format('SELECT wf_complete(%L)', :'lease'), 'PT410', 'forcing a task voids its lease');
SELECT is(
    (SELECT results #>> '{pay,receipt}' FROM wf_claim('w', 'ann', 1, '1 year')), '1', 'and gives its result'
);

CALL t.to_task('failed');
SELECT wf_fail(t.lease('w', 'failed'), 'bank closed');
SELECT is((wf_retry('w', 'failed', 'bank is open', 'olga')).state, 'ready', 'a reviewed task is retried');
SELECT is((SELECT attempt FROM wf_claim('w', 'ann', 1, '1 year')), 1, 'with fresh attempts');
SELECT is(actor || ': ' || note, 'olga: bank is open', 'on the record') FROM wf_history WHERE event = 'retried';

SELECT wf_start('w', ref) FROM unnest('{reopened,reviewed}'::text[]) AS ref;
SELECT t.token('w', 'reopened') AS token \gset
SELECT wf_decide(:'token', 'approved', 'alice');
CALL t.travel('2 days');
SELECT wf_expire();
SELECT is((wf_retry('w', 'reopened', 'ask again')).state, 'waiting', 'an expired gate is reopened');
SELECT t.refuses(format('SELECT wf_peek(%L)', :'token'), 'PT410', 'as a new visit');
SELECT is(t.answer('w', 'reopened', 'approved', 'bob'), 'ask/waiting', 'without the old votes');
SELECT wf_force_resume('w', 'reviewed', 'ask', 'rejected', 'no answer');
SELECT is((wf_advance('w', 'reviewed')).state, 'rejected', 'or settled by force');
SELECT wf_cancel('w', 'reopened', 'tidying');

CALL t.to_task('cancelled');
SELECT t.lease('w', 'cancelled') AS lease \gset
SELECT is((wf_cancel('w', 'cancelled', 'withdrawn', 'olga')).state, 'cancelled', 'a cancel ends the item');
SELECT t.refuses(format('SELECT wf_heartbeat(%L)', :'lease'), 'PT410', 'its worker is told', 'cancelled');
SELECT is(concat_ws(' ', outcome, actor, note), 'cancelled olga withdrawn', 'history says who and why')
FROM wf_history WHERE ref = 'cancelled' AND event = 'ended';

SELECT wf_start('w', 'gate');
CALL t.to_task('ready');
CALL t.to_task('running');
SELECT t.lease('w', 'running') AS lease \gset
CALL t.travel('1 minute');
SELECT wf_pause('w', ref, 'audit', 'olga') FROM unnest('{gate,ready,running}'::text[]) AS ref;
SELECT results_eq(
    format('SELECT stage, state FROM wf_complete(%L)', :'lease'), $$VALUES ('pay', 'decided')$$,
    'a paused item records an outcome, and stays'
);
CALL t.travel('10 days');
SELECT is_empty($$SELECT * FROM wf_claim('w', 'ann', 9)$$, 'nothing paused is claimed');
SELECT is(wf_tick() + wf_expire(), 0, 'advanced, reminded or expired');
SELECT wf_unpause('w', ref, 'audit over') FROM unnest('{gate,ready,running}'::text[]) AS ref;
SELECT bag_eq(
    $$SELECT ref || '/' || stage FROM wf_claim('w', 'ann', 9, '1 year')$$, ARRAY['ready/pay', 'running/file'],
    'work goes on after the pause'
);
CALL t.travel('19 hours');
SELECT is(wf_expire(), 0, 'the pause stopped the reminder''s clock');
CALL t.travel('4 hours');
SELECT is(t.at('w', 'gate'), 'ask/waiting', 'and the deadline''s');
CALL t.travel('1 hour');
SELECT is(t.at('w', 'gate'), 'ask/overdue', 'by as long as it lasted');
SELECT wf_pause('w', 'gate', 'too late');
CALL t.travel('1 day');
SELECT wf_unpause('w', 'gate', 'over');
SELECT is(t.at('w', 'gate'), 'ask/overdue', 'a pause does not undo a deadline that has passed');

SELECT wf_define('queue', '{"stages": [{"name": "work", "type": "task"}]}');
SELECT wf_start('queue', n::text) FROM generate_series(1, 2) AS n;
SELECT wf_retry('queue', '1', 'hurry');
SELECT lease_token AS lease, ref FROM wf_claim('queue', 'ann') \gset
SELECT is(:'ref', '1'::text, 'retrying work that is ready keeps its place in the queue');
SELECT is((wf_fail(:'lease', '')).state, 'ready', 'an error without a message is still a failure');

SELECT wf_define('review', '{"stages": [
    {"name": "ask", "type": "gate", "timeout": "never", "on": {"rejected": "@review"}}]}');
SELECT wf_start('review', '1');
SELECT t.answer('review', '1', 'rejected');
SELECT wf_force_resume('review', '1', 'ask', 'approved', 'overruled');
SELECT is(
    t.events('review', '1'), 'started entered decided entered decided',
    'overruling a decision under review is a visit of its own'
);

SELECT wf_define('bulk', '{"stages": [{"name": "ask", "type": "gate", "timeout": "never"}]}');
SELECT wf_start('bulk', n::text) FROM generate_series(1, 500) AS n;
SELECT t.answer('bulk', '250', 'rejected');
SELECT wf_cancel('bulk', '251', 'withdrawn');
SET LOCAL client_min_messages = error;
CREATE FUNCTION t.skips(call text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    skipped text;
BEGIN
    EXECUTE format(
        'SELECT string_agg(p.ref || ''='' || p.state, '' '') FROM generate_series(1, 500) AS n, '
        '%s, skip_conflicts => true) AS p WHERE p.skipped <> ''''', call) INTO skipped;
    RETURN skipped;
END
$$;
SELECT t.refuses(
    $$SELECT wf_pause('bulk', n::text, 'all') FROM generate_series(1, 500) AS n$$, 'PT409',
    'one moved item rolls a bulk fix back'
);
SELECT is(t.skips(call), '250=rejected 251=cancelled', 'skip_conflicts reports each skip: ' || call)
FROM unnest(ARRAY[
    $$wf_pause('bulk', n::text, 'all'$$, $$wf_unpause('bulk', n::text, 'all'$$,
    $$wf_force_resume('bulk', n::text, 'ask', 'approved', 'all'$$, $$wf_cancel('bulk', n::text, 'all'$$
]) AS call;
SELECT is(count(*), 499::bigint, 'and does the rest') FROM wf_items WHERE workflow = 'bulk' AND state = 'cancelled';
SELECT isnt((wf_retry('bulk', '1', 'all', skip_conflicts => true)).skipped, NULL, 'wf_retry takes it too');
SELECT t.refuses(
    $$SELECT wf_cancel('bulk', '501', 'all', skip_conflicts => true)$$, 'PT404', 'a mistyped ref is no conflict'
);

SELECT * FROM finish();
ROLLBACK;
