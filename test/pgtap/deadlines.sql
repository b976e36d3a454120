-- Gate deadlines, reminders and escalations follow the clock, whenever the sweep runs.
\ir helpers.psql

SELECT wf_define('plain', '{"stages": [{"name": "ask", "type": "gate", "timeout": "1 day"}]}');
SELECT wf_define('auto', '{"stages": [
    {"name": "ask", "type": "gate", "timeout": "1 day", "on_timeout": "approved", "quorum": 1},
    {"name": "pay", "type": "task"}]}');
SELECT wf_define('never', '{"stages": [{"name": "ask", "type": "gate", "timeout": "never"}]}');
SELECT wf_start('plain', ref) FROM unnest('{late,in time,advanced}'::text[]) AS ref;
SELECT wf_start('auto', ref) FROM unnest('{silent,answered}'::text[]) AS ref;
SELECT wf_start('never', '1');
SELECT t.token('plain', 'late') AS late, t.token('auto', 'silent') AS silent \gset

CALL t.travel('23 hours 50 minutes');
SELECT is(wf_expire(), 0, 'nothing expires early');
SELECT wf_decide(t.token('plain', 'in time'), 'approved', 'alice');
SELECT wf_decide(t.token('auto', 'answered'), 'approved', 'alice');

CALL t.travel('10 minutes');
CREATE FUNCTION t.too_late(token text, description text) RETURNS text LANGUAGE sql AS $$
    SELECT t.refuses(format($f$SELECT wf_decide(%L, 'rejected', 'bob')$f$, token), 'PT410', description)
$$;
SELECT t.too_late(:'late', 'PT410 from the moment the deadline passes');
SELECT t.too_late(:'silent', 'also where the gate decides itself');
SELECT is((wf_advance('plain', 'advanced')).state, 'manual_review', 'wf_advance expires one item');
SELECT is(wf_expire(1) || ' ' || wf_expire() || ' ' || wf_expire(), '1 1 0', 'wf_expire the others, up to max_items');
SELECT t.too_late(:'late', 'PT410 after the sweep');
SELECT t.too_late(:'silent', 'and after the automatic decision');
SELECT is(t.at('plain', 'late'), 'ask/manual_review/expired', 'without on_timeout it goes to review');
SELECT is(t.at('auto', 'silent'), 'pay/ready', 'with it, the sweep advances the item');
SELECT is((wf_advance('plain', 'in time')).state, 'completed', 'a decision in time outlasts the deadline');

SELECT results_eq(
    $$SELECT ref, event, source FROM wf_history
        WHERE workflow = 'auto' AND event IN ('expired', 'decided') ORDER BY ref, seq$$,
    $$VALUES ('answered', 'decided', 'person'), ('silent', 'expired', 'timeout'),
        ('silent', 'decided', 'timeout')$$,
    'history tells a timeout from a decision with no response'
);
SELECT results_eq(
    $$SELECT ref, results #>> '{ask,decision}', results #>> '{ask,actor}', results #> '{ask,timeout}'
        FROM wf_claim('auto', 'worker', 2, '1000 years') ORDER BY ref$$,
    $$VALUES ('answered', 'approved', 'alice', NULL), ('silent', 'approved', NULL, 'true'::jsonb)$$,
    'and so do the results'
);
CALL t.travel('100 years');
SELECT is(wf_expire(), 0, '"never" never expires');
CALL t.travel('-100 years');

SELECT wf_define('loop', '{"stages": [
    {"name": "ask", "type": "gate", "timeout": "1 day", "on": {"rejected": "ask"}}]}');
SELECT wf_start('loop', '1');
CALL t.travel('20 hours');
SELECT t.answer('loop', '1', 'rejected');
CALL t.travel('20 hours');
SELECT is(wf_expire(), 0, 'an old deadline never touches a later visit');
SELECT wf_cancel('loop', '1', 'done');

-- A whole year of starts, so that some of them cross a change of daylight saving time.
SET LOCAL timezone = 'Europe/Berlin';
SELECT wf_define('zones', '{"stages": [{"name": "ask", "type": "gate", "timeout": "40 days"}]}');
SAVEPOINT zones;
DO $$ BEGIN
    FOR month IN 1..12 LOOP
        PERFORM wf_start('zones', month::text);
        CALL t.travel('30 days');
    END LOOP;
END $$;
SELECT string_agg(DISTINCT (extract(EPOCH FROM deadline - since) / 3600)::int::text, ' ') AS hours
FROM wf_items WHERE workflow = 'zones' \gset
ROLLBACK TO zones;
SELECT is(:'hours', (40 * 24)::text, 'a day is 24 hours in every time zone');

SELECT wf_define('nag', '{"stages": [
    {"name": "ask", "type": "gate", "timeout": "10 days", "approvers": ["alice"], "remind": "1 day",
        "escalate": [{"after": "60 hours", "to": ["bob"]}, {"after": "108 hours", "to": ["group:board"]}]}]}');
SELECT wf_start('nag', ref) FROM unnest('{1,2}'::text[]) AS ref;
SELECT t.token('nag', '1') AS token \gset
SELECT count(*) FROM wf_take_notices();
CREATE FUNCTION t.sweep_after(distance interval) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    CALL t.travel(distance);
    PERFORM wf_expire();
    PERFORM wf_expire();
    RETURN (SELECT string_agg(kind || recipients::text, ' ' ORDER BY kind) FROM wf_take_notices() WHERE ref = '1');
END
$$;
SELECT is(t.sweep_after('23 hours'), NULL, 'no reminder before its time');
SELECT is(t.sweep_after('2 hours'), 'reminder{alice}', 'then one');
SELECT is(t.sweep_after('25 hours'), 'reminder{alice}', 'and one more each day');
SELECT t.refuses(format($$SELECT wf_decide(%L, 'approved', 'bob')$$, :'token'), 'PT403', 'bob cannot decide yet');
CALL t.travel('11 hours');
SELECT is(
    (wf_decide(t.token('nag', '2'), 'approved', 'bob')).state, 'decided',
    'he can once the escalation is due, swept or not'
);
SELECT is(t.sweep_after('0 hours'), 'escalation{bob}', 'the sweep tells him');
SELECT matches(
    t.sweep_after('5 days'), '^escalation\{group:board\} reminder\{[^}]*\}$',
    'a late sweep sends the missed escalation, and one reminder'
);
SELECT is(
    t.events('nag', '1') ~ '^started entered reminded reminded escalated (escalated reminded|reminded escalated)$',
    true, 'history has them all'
);
SELECT is(t.token('nag', '1'), :'token', 'the token stays the same');
SELECT is(deadline - since, '10 days', 'and so does the deadline') FROM wf_items WHERE workflow = 'nag' AND ref = '1';
SELECT doesnt_match(coalesce(t.sweep_after('5 days'), ''), 'reminder|escalation', 'nobody is reminded of an expired gate');
SELECT is(t.at('nag', '1'), 'ask/manual_review/expired', 'which is in review');

SELECT * FROM finish();
ROLLBACK;
