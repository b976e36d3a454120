-- Finding the items nobody remembers, and forgetting the ones that ended.
\ir helpers.psql
\ir situations.psql
CALL t.reach_all();

SELECT is_empty('SELECT * FROM wf_orphans()', 'nothing is an orphan in its first week');
CALL t.travel('8 days');
SELECT t.fingerprint() AS untouched \gset
SELECT bag_eq(
    'SELECT ref FROM wf_orphans()',
    $$SELECT ref FROM t.ways
        WHERE ref ~ '^(ready|abandoned|decided|uncertain|stalled|manual_review|paused)'$$,
    'an orphan is live, in any situation that no deadline will move'
);
SELECT is(t.fingerprint(), :'untouched', 'listing them writes nothing');
SELECT is_empty(
    $$SELECT * FROM wf_orphans() WHERE num_nulls(tenant, stage, state, since, reason, next_call) > 0$$,
    'each has a reason and a next call'
);
SELECT is_empty($$SELECT * FROM wf_orphans('9 days')$$, 'older_than sets the age');

SELECT count(*) AS orphans FROM wf_orphans() \gset
SELECT count(*) FROM wf_take_notices();
SELECT is(wf_alert_orphans(), :orphans, 'each orphan is alerted');
SELECT bag_eq(
    $$SELECT ref FROM wf_take_notices() WHERE kind = 'orphan'$$, 'SELECT ref FROM wf_orphans()',
    'with one notice, and stays an orphan'
);
CALL t.travel('8 days');
SELECT is(wf_alert_orphans(), 0, 'once for each visit, not for each run');

SELECT is(wf_purge('17 days'), 0, 'a purge keeps what ended lately');
SELECT is(wf_purge('15 days', 2), 2, 'stops at max_items');
SELECT is(wf_purge('0 seconds'), 3, 'and takes the other endings');
SELECT bag_eq(
    'SELECT ref FROM wf_items',
    $$SELECT ref FROM t.ways INNER JOIN wf_matrix ON situation = split_part(ref, ':', 1)
        WHERE action NOT IN ('report', 'refuse')$$,
    'live items stay, however old'
);
SELECT is_empty(
    'SELECT item FROM wfresume.history UNION SELECT item FROM wfresume.runs EXCEPT SELECT id FROM wfresume.items',
    'nothing of a purged item is left'
);

SELECT wf_define('w', '{"defaults": {"timeout": "never"}, "stages": [
    {"name": "first", "type": "gate", "remind": "1 day", "quorum": 2}, {"name": "second", "type": "gate"}]}');
SELECT wf_start('w', ref) FROM unnest('{read,voted}'::text[]) AS ref;
CALL t.travel('6 days');
SELECT wf_resume('w', 'read'), wf_peek(t.token('w', 'read')), wf_expire();
SELECT wf_decide(t.token('w', 'voted'), 'approved', 'alice');
CALL t.travel('2 days');
SELECT bag_eq(
    $$SELECT ref FROM wf_orphans() WHERE workflow = 'w'$$, ARRAY['read'],
    'a vote is progress; reads, resumes and reminders are not'
);
SELECT wf_alert_orphans();
SELECT t.answer('w', 'read', 'approved', actor) FROM unnest('{alice,bob}'::text[]) AS actor;
CALL t.travel('8 days');
SELECT wf_alert_orphans();
SELECT results_eq(
    $$SELECT stage FROM wf_history WHERE workflow = 'w' AND ref = 'read' AND event = 'alerted' ORDER BY seq$$,
    ARRAY['first', 'second'], 'the next visit gets its own alert'
);

SELECT wf_define('timer', '{"stages": [{"name": "nap", "type": "wait", "for": "1 year"}]}');
SELECT wf_define('deaf', '{"stages": [{"name": "hear", "type": "wait", "signal": "x", "timeout": "never"}]}');
SELECT wf_start('timer', 'nap'), wf_start('deaf', 'nap');
CALL t.travel('8 days');
SELECT bag_eq($$SELECT workflow FROM wf_orphans() WHERE ref = 'nap'$$, ARRAY['deaf'], 'a long timer is no orphan');

SELECT wf_cancel('w', 'read', 'over');
CALL t.travel('8 days');
SELECT wf_start('w', 'read', again => true);
SELECT is(wf_purge('1 day'), 1, 'an earlier run is purged by itself');
SELECT is((wf_resume('w', 'read')).run, 2, 'and the live one stays');
SELECT is((wf_start('w', 'read')).run, 2, 'also for a repeated start');

SELECT * FROM finish();
ROLLBACK;
