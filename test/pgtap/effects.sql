-- Effects: requested, confirmed and uncertain are three facts, and by default nothing is repeated.
\ir helpers.psql
\ir jobs.psql
-- skip_conflicts warns.
SET LOCAL client_min_messages = error;

CALL t.run($$SELECT wf_define('buy', '{"stages": [
    {"name": "order", "type": "effect"},
    {"name": "pay", "type": "effect"},
    {"name": "file", "type": "task"}]}')$$);

-- The plain path.
SELECT is(t.pos(wf_start('buy', 'plain', '{"amount": 5}')), 'order/ready', 'an effect begins ready');
SELECT is(t.effects('plain'), NULL, 'and is not in wf_effects before its claim');
SELECT is(t.claim('buy', 'plain'), 'run', 'its first job is a run');
SELECT is((t.job('plain')).input, '{"amount": 5}', 'with the input');
SELECT is((t.job('plain')).attempt, 1, 'as attempt 1');
SELECT matches(t.key('plain'), '^[A-Za-z0-9_.:-]{16,64}$', 'the key fits a header or a reference field');
SELECT is(t.move('buy', 'plain'), 'requested/wait/worker', 'the claim makes it requested');
SELECT ok(
    strpos(message, t.key('plain')) > 0 AND message ~ 'worker-1', 'wf_resume says who, and the key'
) FROM wf_resume('buy', 'plain');
SELECT is(last_effect, NULL, 'a request is not a last effect') FROM wf_resume('buy', 'plain');
SELECT is(t.effects('plain'), 'order:requested', 'wf_effects shows the request');
SELECT is(t.claim('buy', 'plain'), 'nothing', 'nobody else gets it');
SELECT t.refuses(
    $$SELECT wf_claim('buy', 'w2', workflow => 'buy', ref => 'plain', takeover => true)$$,
    'PT409', 'not even by takeover'
);
CALL t.travel('4 minutes');
CALL t.run($$SELECT wf_heartbeat(t.held('plain'))$$);
CALL t.travel('4 minutes');
SELECT is(t.at('buy', 'plain'), 'order/requested', 'a heartbeat keeps it requested');
SELECT t.refuses(
    $$SELECT wf_complete(t.held('plain'), outcome => 'done')$$, 'PT422', 'done is not an outcome of it'
);
SELECT is(
    t.pos(wf_complete(t.held('plain'), '{"po": 7}', external_id => 'PO-7')), 'pay/ready',
    'wf_complete confirms and advances'
);
SELECT is(
    t.events('buy', 'plain'), 'started entered requested confirmed entered', 'each fact is an event'
);
SELECT results_eq(
    $$SELECT effect_key, state, attempts, external_id, requested_at < confirmed_at
      FROM wf_effects WHERE ref = 'plain'$$,
    $$VALUES (t.key('plain'), 'confirmed', 1, 'PO-7', true)$$, 'wf_effects shows the confirmation'
);
SELECT is(
    last_effect - 'at',
    jsonb_build_object('stage', 'order', 'effect_key', t.key('plain'), 'external_id', 'PO-7'),
    'so does last_effect'
) FROM wf_resume('buy', 'plain');
SELECT is(
    (last_effect ->> 'at')::timestamptz, (SELECT confirmed_at FROM wf_effects WHERE ref = 'plain'),
    'with its time'
) FROM wf_resume('buy', 'plain');
SELECT t.refuses($$SELECT wf_complete(t.held('plain'))$$, 'PT409', 'an attempt confirms once');

-- The worker is lost during the second effect.
SELECT is(t.claim('buy', 'plain'), 'run', 'the second effect is claimed');
SELECT is((t.job('plain')).results, '{"order": {"po": 7}}', 'with the result of the first');
SELECT isnt(t.key('plain'), t.key('plain', 1), 'under a key of its own');
CALL t.travel('6 minutes');
SELECT is(t.at('buy', 'plain'), 'pay/uncertain', 'a lapsed lease reads as uncertain before any sweep');
SELECT is(t.effects('plain'), 'order:confirmed pay:uncertain', 'in wf_effects too');
SELECT is(t.move('buy', 'plain'), 'uncertain/reconcile/admin', 'and is an admin''s to settle');
SELECT ok(
    strpos(message, t.key('plain')) > 0 AND strpos(next_call, t.key('plain')) > 0
    AND next_call ~ 'wf_reconcile', 'wf_resume gives the same key, and names wf_reconcile'
) FROM wf_resume('buy', 'plain');
SELECT is(last_effect ->> 'stage', 'order', 'the last effect is still the confirmed one')
FROM wf_resume('buy', 'plain');
CALL t.travel('30 days');
CALL t.run($$SELECT wf_tick(), wf_expire(), wf_advance('buy', 'plain'), wf_tick()$$);
SELECT is(t.claim('buy', 'plain'), 'nothing', 'no claim by name repeats it');
SELECT is_empty($$SELECT * FROM wf_claim('buy', 'w2', 10)$$, 'nor does a claim from the queue');
SELECT t.refuses($$SELECT wf_retry('buy', 'plain', 'again')$$, 'PT409', 'nor wf_retry', 'wf_reconcile');
SELECT is(
    t.events('buy', 'plain'), 'started entered requested confirmed entered requested lapsed uncertain',
    'it became uncertain once'
);
SELECT is(t.notices('plain'), 'uncertain', 'with one notice');
SELECT results_eq($$SELECT ref FROM wf_orphans('0 seconds')$$, ARRAY['plain'], 'and is an orphan');

-- Reconciling.
SELECT t.refuses(
    $$SELECT wf_reconcile('buy', 'plain', t.key('plain', 1), true, 'n')$$, 'PT409',
    'the key of another effect settles nothing'
);
SELECT t.refuses(
    $$SELECT wf_reconcile('buy', 'plain', t.key('plain'), NULL, 'n')$$, 'PT422', 'an answer is required'
);
SELECT t.refuses(
    $$SELECT wf_reconcile('buy', 'plain', t.key('plain'), true, NULL)$$, 'PT422', 'so is a note'
);
SELECT is(
    t.pos(wf_reconcile('buy', 'plain', t.key('plain'), false, 'not at the bank')), 'pay/ready',
    '"not applied" puts it back on its queue'
);
SELECT is(t.effects('plain'), 'order:confirmed pay:not_applied', 'and wf_effects says so');
SELECT is(t.claim('buy', 'plain'), 'run', 'it is run again');
SELECT is(t.key('plain'), t.key('plain', 1), 'under the same key');
SELECT t.refuses(
    $$SELECT wf_reconcile('buy', 'plain', t.key('plain'), false, 'n')$$, 'PT409',
    'a request with a live lease cannot be reconciled'
);
CALL t.travel('6 minutes');
SELECT is(
    t.pos(wf_reconcile('buy', 'plain', t.key('plain'), true, 'seen', '{"tx": 1}', 'TX-1', 'olga')),
    'pay/decided/confirmed', '"applied" records the outcome, even before the lapse is swept'
);
SELECT results_eq(
    $$SELECT actor, note FROM wf_history WHERE ref = 'plain' AND event = 'reconciled' ORDER BY seq$$,
    $$VALUES (current_user::text COLLATE "default", 'not at the bank'), ('olga', 'seen')$$,
    'history has both answers'
);
SELECT is(last_effect ->> 'external_id', 'TX-1', 'it is now the last effect')
FROM wf_resume('buy', 'plain');
SELECT is(t.effects('plain'), 'order:confirmed pay:confirmed', 'and confirmed');
SELECT t.refuses(
    $$SELECT wf_reconcile('buy', 'plain', t.key('plain'), false, 'n')$$, 'PT409', 'it is settled once'
);
SELECT isnt(skipped, NULL, 'skip_conflicts reports that instead')
FROM wf_reconcile('buy', 'plain', t.key('plain'), false, 'n', skip_conflicts => true);
SELECT is(t.claim('buy', 'plain'), 'run', 'a claim alone carries it on');
SELECT is((t.job('plain')).results -> 'pay', '{"tx": 1}', 'with the reconciled result');
SELECT is(t.key('plain'), NULL, 'a task has no effect key');

-- wf_fail.
CALL t.run($$SELECT wf_start('buy', r), t.claim('buy', r)
    FROM unnest('{unknown,applied,refused,final}'::text[]) AS r$$);
SELECT is(t.pos(wf_fail(t.held('unknown'), 'timeout')), 'order/uncertain', 'a failure is uncertain');
SELECT is(
    t.pos(wf_fail(t.held('applied'), 'no reply', applied => true)), 'order/uncertain',
    'also with applied => true'
);
SELECT matches(reason, 'timeout', 'the error is kept') FROM wf_items WHERE ref = 'unknown';
SELECT is(
    t.pos(wf_fail(t.held('final'), '400', retry => false, applied => false)),
    'order/manual_review/failed', 'a final refusal fails the stage'
);
SELECT is(
    t.pos(wf_fail(t.held('refused'), '503', applied => false)), 'order/ready',
    'any other refusal is back on the queue'
);
SELECT is(t.claim('buy', 'refused'), 'nothing', 'after a backoff');
CALL t.run($$DO $do$ BEGIN FOR attempt IN 2..3 LOOP
    CALL t.travel('1 hour');
    PERFORM t.claim('buy', 'refused');
    PERFORM wf_fail(t.held('refused'), '503', applied => false);
END LOOP; END $do$ $$);
SELECT is(t.at('buy', 'refused'), 'order/manual_review/failed', 'until the attempts are spent');
SELECT is(t.effects('refused'), 'order:not_applied', 'and then it is known not to have happened');
SELECT is(t.pos(wf_retry('buy', 'refused', 'ERP is back')), 'order/ready', 'wf_retry requeues it');
SELECT is(t.claim('buy', 'refused'), 'run', 'to be run');
SELECT results_eq(
    $$SELECT count(*)::int, count(DISTINCT (job).effect_key)::int FROM t.jobs
      WHERE (job).ref = 'refused'$$,
    $$VALUES (4, 1)$$, 'one key spans the attempts and wf_retry'
);

-- An open effect bars whatever would lose track of it.
CALL t.run($$SELECT wf_define('buy', '{"stages": [{"name": "order", "type": "effect"}]}')$$);
SELECT t.refuses(format(command, ref), 'PT409', format(command, ref), 'effect')
FROM unnest('{refused,unknown}'::text[]) AS ref
CROSS JOIN unnest(ARRAY[
    $$SELECT wf_cancel('buy', %L, 'n')$$,
    $$SELECT wf_force_resume('buy', %L, 'order', 'confirmed', 'n')$$,
    $$SELECT wf_migrate('buy', %L, 2, 'n')$$
]) AS command;
CALL t.run($$SELECT wf_pause('buy', 'unknown', 'hold'), wf_pause('buy', 'refused', 'hold')$$);
SELECT is(t.at('buy', 'unknown'), 'order/uncertain', 'uncertain outranks paused');
SELECT is(
    t.pos(wf_complete(t.held('refused'))), 'order/decided/confirmed',
    'a paused item records a confirmation, and stays'
);
CALL t.run($$SELECT wf_reconcile('buy', 'applied', t.key('applied'), false, 'absent')$$);
SELECT is(state, 'cancelled', 'once it is settled the item can be cancelled')
FROM wf_cancel('buy', 'applied', 'n');

-- A key names one visit of one run of one item.
CALL t.run($$SELECT wf_define('loop', '{"stages": [
    {"name": "send", "type": "effect"},
    {"name": "check", "type": "gate", "timeout": "never", "on": {"rejected": "send"}}]}');
    SELECT wf_start('loop', 'l', actor => 'bob');
    SELECT t.claim('loop', 'l'), wf_complete(t.held('l')), t.answer('loop', 'l', 'rejected');
    SELECT t.claim('loop', 'l'), wf_complete(t.held('l')), t.answer('loop', 'l', 'approved');
    SELECT wf_start('loop', 'l', again => true);
    SELECT t.claim('loop', 'l'), wf_complete(t.held('l')), t.answer('loop', 'l', 'approved');
    SELECT wf_purge('0 seconds');
    SELECT wf_start('loop', 'l'), t.claim('loop', 'l')$$);
SELECT is(count(DISTINCT (job).effect_key)::int, 4, 'a revisit, a next run and a reused ref get new keys')
FROM t.jobs WHERE (job).ref = 'l';

CALL t.run($$SELECT wf_define('audit', '{"stages": [
    {"name": "send", "type": "effect", "on": {"confirmed": "@review", "failed": "@rejected"}}]}');
    SELECT wf_start('audit', 'a'), t.claim('audit', 'a'), wf_complete(t.held('a'))$$);
SELECT t.refuses($$SELECT wf_retry('audit', 'a', 'n')$$, 'PT409', 'wf_retry repeats no confirmed effect');

-- Compensation.
CALL t.run($$SELECT wf_define('trip', '{"stages": [
    {"name": "reserve", "type": "effect"},
    {"name": "charge", "type": "effect", "on": {"confirmed": "@completed", "failed": "release"}},
    {"name": "release", "type": "effect", "on": {"confirmed": "@rejected"}}]}');
    SELECT wf_start('trip', 't'), t.claim('trip', 't'), wf_complete(t.held('t'), '{"seat": "4A"}');
    SELECT t.claim('trip', 't'), wf_fail(t.held('t'), 'no answer', retry => false)$$);
SELECT is(t.at('trip', 't'), 'charge/uncertain', 'an unknown outcome never takes the failed route');
CALL t.run($$SELECT wf_reconcile('trip', 't', t.key('t'), false, 'no charge'), t.claim('trip', 't')$$);
SELECT is(
    t.pos(wf_fail(t.held('t'), 'declined', retry => false, applied => false)), 'release/ready',
    'a known failure does'
);
CALL t.run($$SELECT t.claim('trip', 't')$$);
SELECT is(
    (t.job('t')).results, '{"reserve": {"seat": "4A"}, "charge": {"error": "declined"}}',
    'the compensation is told what to undo, and why'
);
SELECT is(state, 'rejected', 'and ends the item') FROM wf_complete(t.held('t'));
SELECT is(t.effects('t'), 'reserve:confirmed charge:not_applied release:confirmed', 'all are on record');

SELECT * FROM finish();
ROLLBACK;
