-- wf_inbox and wf_reassign.
\ir helpers.psql
\ir gates.psql

CREATE FUNCTION t.inbox(actor text, groups text[] DEFAULT NULL) RETURNS text LANGUAGE sql AS $$
    SELECT coalesce(string_agg(i.ref, ' '), '') FROM wf_inbox(actor, groups) AS i
$$;

-- The refs of a whole inbox, read in pages of this size.
CREATE FUNCTION t.paged(actor text, groups text[], size int) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
    refs text[] := '{}';
    gate record;
    last_key text;
BEGIN
    FOR page IN 1..200 LOOP
        FOR gate IN SELECT * FROM wf_inbox(actor, groups, size, after => last_key) LOOP
            refs := refs || gate.ref;
            last_key := gate.page_key;
        END LOOP;
        EXIT WHEN NOT FOUND;
    END LOOP;
    RETURN refs;
END
$$;

CALL t.gate('never', '{"approvers": ["bob"], "timeout": "never"}');
CALL t.gate('late', '{"approvers": ["bob", "group:a", "group:b"], "timeout": "9 days"}');
CALL t.gate('open', '{"timeout": "5 days"}');
CALL t.gate('nagging', '{"timeout": "7 days", "remind": "1 hour"}');
CALL t.gate('soon', '{"approvers": ["group:a"], "timeout": "2 days",
    "escalate": [{"after": "1 day", "to": ["erin"]}]}');
CALL t.run($$SELECT wf_start(w, w, '{}', 'alice') FROM unnest('{never,late,open,nagging,soon}'::text[]) w$$);

SELECT is(t.inbox(' BOB', '{A,b,a}'), 'soon open nagging late never',
    'each gate once, soonest deadline first');
SELECT is(t.inbox('carol', '{b}'), 'open nagging late', 'only what this person can decide');
SELECT is(t.inbox('alice', '{a}'), '', 'not what she started');
SELECT is(
    to_jsonb(i) - 'page_key', to_jsonb(wf_resume(i.workflow, i.ref, 'bob', '{a}')) - 'page_key',
    'a row is what wf_resume says of ' || i.ref)
FROM wf_inbox('bob', '{a}') AS i;

CALL t.travel('25 hours');
CALL t.run('SELECT wf_expire()');
SELECT is(t.inbox('erin'), 'soon open nagging', 'escalation brings a gate into an inbox');
SELECT is(t.inbox('dave', '{a}'), 'soon open nagging late', 'takes it out of none, and keeps the order');
CALL t.travel('24 hours');
SELECT is(t.inbox('dave', '{a}'), 'open nagging late', 'an overdue gate is gone before any sweep');
CALL t.run($$SELECT wf_pause('late', 'late', 'hold'), wf_pause('open', 'open', 'hold')$$);
SELECT is(t.inbox('bob'), 'nagging never', 'paused gates are gone');
CALL t.travel('3 days');
CALL t.run($$SELECT wf_unpause('late', 'late', 'go'), wf_unpause('open', 'open', 'go')$$);
SELECT is(t.inbox('bob'), 'nagging open late never', 'and come back by their new deadlines');
SELECT is(t.vote('open', 'open', 'carol'), 'decided', 'someone else decides one');
CALL t.run($$SELECT wf_cancel('nagging', 'nagging', 'withdrawn')$$);
CALL t.run($$SELECT wf_amend('never', 'never', '{"n": 1}', actor => 'alice')$$);
SELECT is(t.inbox('bob'), 'late', 'decided, cancelled and amended gates are gone');

SELECT token, deadline FROM wf_resume('late', 'late') \gset
SELECT is(t.reassign('late', 'late', '{mallory}', 'mallory'), 'PT403', 'a stranger cannot take a gate');
SELECT is(t.reassign('late', 'late', approvers, 'bob'), 'PT422', format('%L are no approvers', approvers))
FROM (VALUES (NULL::text[]), ('{}'), ('{NULL}'), ('{" "}'), ('{group:}')) AS bad (approvers);
SELECT t.refuses(format($$SELECT wf_reassign(%L, '{carol}', ' ', 'bob')$$, :'token'), 'PT422',
    'a note is required');
SELECT is(t.reassign('late', 'late', '{Carol,group:c}', 'dave', '{a}'), 'waiting', 'an approver passes it on');
SELECT is(t.inbox('bob', '{a,b}'), '', 'it leaves the old inboxes');
SELECT is(t.inbox('carol') || t.inbox('erin', '{c}'), 'latelate', 'and reaches the new ones');
SELECT is(t.vote('late', 'late', 'bob'), 'PT403', 'the old approvers cannot decide');
SELECT ok(token = :'token' AND deadline = :'deadline', 'token and deadline stay')
FROM wf_resume('late', 'late');
SELECT results_eq(
    $$SELECT actor, note, db_role FROM wf_history WHERE event = 'reassigned'$$,
    $$VALUES ('dave', 'away', 't_gates_app')$$, 'history says who reassigned it and why');
SELECT is(t.vote('late', 'late', 'carol'), 'decided', 'a new approver decides');
SELECT t.refuses(format($$SELECT wf_reassign(%L, '{bob}', 'back', 'carol')$$, :'token'), 'PT409',
    'a decided gate cannot be reassigned');

CALL t.gate('again', '{"approvers": ["bob"], "on": {"rejected": "gate"}}');
CALL t.open('again', 'r');
SELECT is(t.reassign('again', 'r', '{carol}', 'bob'), 'waiting', 'one visit is reassigned');
SELECT is(t.answer('again', 'r', 'rejected', 'carol'), 'gate/waiting', 'and another follows');
SELECT is(t.vote('again', 'r', 'carol'), 'PT403', 'which has the approvers of the definition');
CALL t.run($$SELECT wf_cancel(workflow, ref, 'tidy', skip_conflicts => true) FROM wf_items WHERE live$$);

-- Imports share one deadline, so that pages must break ties.
CALL t.run($$
    SELECT wf_import(w, w || n, 'gate', '{}', 'old', since => now() + interval '4 days', started_by => 'alice')
    FROM unnest('{never,late,open,nagging,soon}'::text[]) AS w, generate_series(1, 25) AS n$$);
SELECT is(count(*), 100::bigint, 'a page is 100 gates by default') FROM wf_inbox('bob', '{a,b}');
SELECT is(count(DISTINCT ref), 125::bigint, 'max_items gives more') FROM wf_inbox('bob', '{a,b}', 999);
SELECT is(t.paged('bob', '{a,b}', size), ARRAY(SELECT ref FROM wf_inbox('bob', '{a,b}', 999)),
    format('pages of %s miss and repeat nothing', size))
FROM unnest('{1,7,25,125}'::int[]) AS size;
SELECT page_key FROM wf_inbox('bob', '{a}', 10) OFFSET 9 \gset
SELECT ref AS eleventh FROM wf_inbox('bob', '{a}', 11) OFFSET 10 \gset
CALL t.run($$SELECT wf_decide(token, 'approved', 'bob', '{a}') FROM wf_inbox('bob', '{a}', 10)$$);
SELECT is(ref, :'eleventh', 'deciding a page does not shift the next')
FROM wf_inbox('bob', '{a}', 1, :'page_key');
SELECT t.refuses($$SELECT wf_inbox('bob', after => 'page 2')$$, 'PT422', 'after must be a page key');
SELECT t.refuses($$SELECT wf_inbox('bob', max_items => -1)$$, 'PT422', 'max_items is not negative');

SELECT * FROM finish();
ROLLBACK;
