-- Recovery by lookup and by retry, and answers that come late.
\ir helpers.psql
\ir jobs.psql

CALL t.run($$SELECT wf_define(recovery, jsonb_build_object('stages', jsonb_build_array(
    jsonb_build_object('name', 'order', 'type', 'effect', 'recovery', recovery),
    '{"name": "check", "type": "gate", "timeout": "never", "on": {"rejected": "order"}}'::jsonb)))
    FROM unnest('{manual,lookup,retry}'::text[]) AS recovery$$);

-- Claims an item, starting it if need be, and lets the lease lapse. Returns the job's mode.
CREATE FUNCTION t.lose(workflow text, ref text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    mode text;
BEGIN
    PERFORM wf_start(workflow, ref);
    mode := t.claim(workflow, ref);
    CALL t.travel('2 hours');
    RETURN mode;
END
$$;

CREATE FUNCTION t.next_job(workflow text, ref text) RETURNS wf_job LANGUAGE plpgsql AS $$
DECLARE
    job wf_job;
BEGIN
    EXECUTE (wf_resume(workflow, ref)).next_call INTO STRICT job;
    INSERT INTO t.jobs (job) VALUES (job);
    RETURN job;
END
$$;

-- Lookup.
SELECT is(t.lose('lookup', 'found'), 'run', 'a run is lost');
SELECT is(t.move('lookup', 'found'), 'uncertain/reconcile/worker', 'a worker owns the recovery');
SELECT is(mode, 'lookup', 'next_call hands out a lookup') FROM t.next_job('lookup', 'found');
SELECT is(t.key('found'), t.key('found', 1), 'for the same key');
SELECT is(t.at('lookup', 'found'), 'order/requested', 'which is with a worker');
SELECT is(
    t.pos(wf_complete(t.held('found'), external_id => 'PO-1')), 'check/waiting', '"found" confirms it'
);
SELECT is(
    t.events('lookup', 'found'), 'started entered requested lapsed uncertain requested confirmed entered',
    'history shows the doubt'
);

SELECT is(t.lose('lookup', 'absent'), 'run', 'another run is lost');
SELECT is(mode, 'lookup', 'a plain claim hands out the lookup with no sweep')
FROM wf_claim('lookup', 'w2');
CALL t.travel('2 hours');
SELECT is(t.claim('lookup', 'absent'), 'lookup', 'a lost lookup is looked up again, not run');
SELECT is(
    t.pos(wf_fail(t.held('absent'), 'no such order', applied => false)), 'order/ready',
    '"absent" requeues it, even from the last attempt'
);
SELECT is(t.claim('lookup', 'absent'), 'run', 'to be run at once');
SELECT is(t.key('absent'), t.key('absent', 2), 'under the same key');
CALL t.run($$SELECT wf_complete(t.held('absent'))$$);

CALL t.run($$SELECT wf_start('lookup', 'down'), t.claim('lookup', 'down')$$);
SELECT is(t.pos(wf_fail(t.held('down'), 'timeout')), 'order/uncertain', 'a run fails');
SELECT is(t.claim('lookup', 'down'), 'nothing', 'its lookup waits for the backoff');
CALL t.travel('1 hour');
SELECT is(t.claim('lookup', 'down'), 'lookup', 'and then comes');
SELECT is(t.pos(wf_fail(t.held('down'), 'timeout')), 'order/uncertain', 'a failed lookup is not "absent"');
CALL t.travel('1 hour');
SELECT is(t.lose('lookup', 'down'), 'lookup', 'so it is looked up again');
SELECT is(t.move('lookup', 'down'), 'uncertain/reconcile/admin', 'with attempts spent, an admin owns it');
SELECT is(t.claim('lookup', 'down'), 'nothing', 'and no worker gets it');
SELECT matches(t.notices('down'), 'uncertain', 'the admin is told');
CALL t.run($$SELECT wf_reconcile('lookup', 'down', t.key('down'), false, 'absent')$$);
SELECT is(t.claim('lookup', 'down'), 'run', 'reconciled as absent, it is run');
SELECT is((t.job('down')).attempt, 1, 'with fresh attempts');
CALL t.run($$SELECT wf_fail(t.held('down'), 'garbled', retry => false)$$);
SELECT is(t.move('lookup', 'down'), 'uncertain/reconcile/admin', 'retry => false asks for an admin');

-- A worker that dies in every run, while every lookup says "absent".
CALL t.run($$DO $do$ BEGIN FOR round IN 1..10 LOOP
    PERFORM t.lose('lookup', 'poison');
    IF t.claim('lookup', 'poison') = 'lookup' THEN
        PERFORM wf_fail(t.held('poison'), 'absent', applied => false);
    END IF;
END LOOP; END $do$ $$);
SELECT is(owner, 'admin', 'a crash loop ends with an admin') FROM wf_resume('lookup', 'poison');
SELECT is(count(*)::int, 3, 'after as many runs as it has attempts')
FROM t.jobs WHERE (job).ref = 'poison' AND (job).mode = 'run';

-- Retry.
SELECT is(t.lose('retry', 'again'), 'run', 'a run is lost');
SELECT is(t.move('retry', 'again'), 'uncertain/reconcile/worker', 'a worker owns the recovery');
SELECT results_eq(
    $$SELECT mode, attempt, effect_key FROM t.next_job('retry', 'again')$$,
    format($$VALUES ('run', 2, %L)$$, t.key('again')), 'it is run again under the same key'
);
CALL t.travel('2 hours');
SELECT is(t.lose('retry', 'again'), 'run', 'and again');
SELECT is(t.claim('retry', 'again'), 'nothing', 'until the attempts are spent');
SELECT is(t.move('retry', 'again'), 'uncertain/reconcile/admin', 'which leaves it uncertain, not failed');

-- A refused retry says nothing about the attempt before it.
CALL t.run($$SELECT t.lose('retry', 'masked'), t.lose('retry', 'masked'), t.claim('retry', 'masked');
    SELECT wf_fail(t.held('masked'), 'connection refused', applied => false)$$);
SELECT is(t.at('retry', 'masked'), 'order/uncertain', 'a refused last retry leaves earlier runs in doubt');
CALL t.run($$SELECT t.lose('retry', 'doubt'), t.claim('retry', 'doubt');
    SELECT wf_fail(t.held('doubt'), 'connection refused', applied => false)$$);
SELECT t.refuses($$SELECT wf_cancel('retry', 'doubt', 'n')$$, 'PT409', 'and the doubt still bars a cancel');
SELECT is(t.effects('doubt'), 'order:uncertain', 'shows in wf_effects');
SELECT is(outcome, 'confirmed', 'and can be settled')
FROM wf_reconcile('retry', 'doubt', t.key('doubt'), true, 'seen');

-- Late answers.
CALL t.run($$SELECT t.lose('manual', 'late'), wf_tick()$$);
SELECT is(
    t.pos(wf_complete(t.held('late'), external_id => 'PO-2')), 'check/waiting',
    'a late wf_complete confirms an uncertain effect'
);
CALL t.run($$SELECT t.lose('manual', 'late-no'), wf_tick()$$);
SELECT is(
    t.pos(wf_fail(t.held('late-no'), 'refused', applied => false)), 'order/ready',
    'a late "not applied" requeues it'
);
SELECT is(state, 'cancelled', 'and leaves no doubt') FROM wf_cancel('manual', 'late-no', 'n');

CALL t.run($$SELECT t.lose('lookup', 'overtaken'), t.claim('lookup', 'overtaken')$$);
SELECT t.refuses($$SELECT wf_heartbeat(t.held('overtaken', 1))$$, 'PT410', 'a lookup voids the lost lease');
SELECT t.refuses(
    $$SELECT wf_fail(t.held('overtaken', 1), 'e', applied => false)$$, 'PT410', 'for wf_fail too'
);
SELECT is(
    t.pos(wf_complete(t.held('overtaken', 1), external_id => 'PO-3')), 'check/waiting',
    'but its wf_complete confirms'
);
SELECT isnt(state, 'ok', 'the lookup can no longer say "absent"')
FROM t.attempt($$SELECT wf_fail(t.held('overtaken'), 'absent', applied => false)$$);
SELECT is(t.effects('overtaken'), 'order:confirmed', 'so the effect stays confirmed');

CALL t.run($$SELECT t.lose('lookup', 'missed'), t.claim('lookup', 'missed');
    SELECT wf_fail(t.held('missed'), 'absent', applied => false)$$);
SELECT is(
    t.pos(wf_complete(t.held('missed', 1))), 'check/waiting',
    'a late wf_complete takes a requeued effect off its queue'
);

CALL t.run($$SELECT t.lose('retry', 'twice'), t.claim('retry', 'twice');
    SELECT wf_complete(t.held('twice'), '{"n": 2}', external_id => 'second')$$);
SELECT is(
    t.pos(wf_complete(t.held('twice', 1), '{"n": 1}', external_id => 'first')), 'check/waiting',
    'after the confirmation it moves nothing'
);
SELECT results_eq(
    $$SELECT external_id, payload FROM wf_history
      WHERE ref = 'twice' AND external_id IS NOT NULL ORDER BY seq$$,
    $$VALUES ('second', '{"n": 2}'::jsonb), ('first', '{"n": 1}')$$, 'but is recorded'
);
SELECT is(last_effect ->> 'external_id', 'second', 'the confirmation stands')
FROM wf_resume('retry', 'twice');

CALL t.run($$SELECT t.lose('retry', 'visit'), t.claim('retry', 'visit'), wf_complete(t.held('visit'));
    SELECT t.answer('retry', 'visit', 'rejected'), t.claim('retry', 'visit')$$);
SELECT is(
    t.pos(wf_complete(t.held('visit', 2))), 'order/requested',
    'it never confirms the effect of a later visit'
);
SELECT is(t.effects('visit'), 'order:confirmed order:requested', 'which stays open');

CALL t.run($$SELECT t.lose('manual', 'gone');
    SELECT wf_reconcile('manual', 'gone', t.key('gone'), false, 'absent');
    SELECT wf_cancel('manual', 'gone', 'not needed')$$);
SELECT is(state, 'cancelled', 'it does not raise on a cancelled item')
FROM wf_complete(t.held('gone'), external_id => 'PO-4');
SELECT results_eq(
    $$SELECT state, external_id FROM wf_effects WHERE ref = 'gone'$$, $$VALUES ('confirmed', 'PO-4')$$,
    'whose effect is then known to have happened'
);

CALL t.run($$SELECT t.lose('manual', 'review');
    SELECT wf_reconcile('manual', 'review', t.key('review'), false, 'absent');
    SELECT t.claim('manual', 'review'), wf_fail(t.held('review'), 'duplicate', false, false)$$);
SELECT is(t.at('manual', 'review'), 'order/manual_review/failed', 'a failed effect is in review');
CALL t.run($$SELECT wf_complete(t.held('review', 1)), t.attempt($q$SELECT wf_retry('manual', 'review', 'n')$q$)$$);
SELECT is(t.claim('manual', 'review'), 'nothing', 'once confirmed late, wf_retry cannot repeat it');

CALL t.run($$SELECT wf_define('then', '{"stages": [
    {"name": "order", "type": "effect"}, {"name": "pack", "type": "task"}]}')$$);
CALL t.run($$SELECT wf_start('then', 'void'), t.claim('then', 'void')$$);
CALL t.travel('1 hour');
CALL t.run($$SELECT wf_reconcile('then', 'void', t.key('void'), true, 'seen'), t.claim('then', 'void')$$);
CALL t.run($$SELECT wf_complete(t.held('void', 1)), wf_force_resume('then', 'void', 'pack', 'done', 'by hand')$$);
SELECT t.refuses(
    $$SELECT wf_complete(t.held('void'))$$, 'PT410', 'an effect''s late result is not that of a later lease'
);

SELECT * FROM finish();
ROLLBACK;
