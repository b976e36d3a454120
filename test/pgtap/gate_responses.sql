-- What a decision must come with: comment_required, check and form.
\ir helpers.psql
\ir gates.psql

CALL t.define('ask', '[
    {"name": "gate", "type": "gate", "title": "Budget", "comment_required": ["Rejected"],
     "check": "$.budget > 0", "form": {"budget": {"type": "number"}}},
    {"name": "use", "type": "task"}]');
CALL t.open('ask', 'yes', '{"amount": 500}');
CALL t.open('ask', 'no');

SELECT ok(
    prompt @> '{"title": "Budget", "form": {"budget": {"type": "number"}}, "input": {"amount": 500}}',
    'the prompt has the title, the form and the input')
FROM wf_peek(t.token('ask', 'yes'));
SELECT is(
    (wf_resume('ask', 'yes', 'bob')).prompt, (wf_peek(t.token('ask', 'yes'))).prompt,
    'resume shows the same prompt');

SELECT t.fingerprint() AS before \gset
SELECT is(t.vote('ask', 'yes', 'bob', response => response::jsonb), 'PT422',
    format('the check refuses the response %L', response))
FROM unnest(ARRAY[
    NULL, 'null', '{}', '{"budget": 0}', '{"budget": null}', '{"budget": "9"}', '{"budget": [9, -1]}'
]) AS response;
SELECT is(t.vote('ask', 'no', 'bob', NULL, 'rejected', comment, '{"budget": 1}'), 'PT422',
    format('%L is not a comment', comment))
FROM unnest(ARRAY[NULL, '', '  ']) AS comment;
SELECT is(t.vote('ask', 'no', 'bob', decision => 'expired'), 'PT422', 'expired is not a decision');
SELECT is(t.vote('ask', 'no', 'bob', decision => 'amended'), 'PT422', 'nor is amended');
SELECT is(t.fingerprint(), :'before', 'a refused vote writes nothing');

SELECT is(t.vote('ask', 'no', 'bob', NULL, 'rejected', 'too dear'), 'decided',
    'a rejection needs its comment, but not the form of an approval');
SELECT is(t.vote('ask', 'yes', 'bob', response => '{"budget": 9}'), 'decided',
    'an approval needs its response, but no comment');
SELECT is(
    results -> 'gate',
    '{"decision": "approved", "actor": "bob", "comment": null, "response": {"budget": 9}}',
    'the next stage gets the response')
FROM wf_claim('ask', 'worker-1');

CALL t.gate('pair', '{"quorum": 2, "comment_required": ["approved"], "check": "$.n > 0"}');
CALL t.open('pair', 'r');
SELECT is(t.vote('pair', 'r', 'bob', comment => 'fine'), 'PT422', 'every vote is checked');
SELECT is(t.vote('pair', 'r', 'bob', NULL, 'approved', 'one', '{"n": 1}'), 'waiting', 'a first vote');
SELECT is(t.vote('pair', 'r', 'eve', NULL, 'approved', 'two', '{"n": 2}'), 'decided', 'a second');
SELECT results_eq(
    $$SELECT actor, note, jsonb_path_query_first(payload, 'strict $.**.n') FROM wf_history
      WHERE workflow = 'pair' AND event IN ('voted', 'decided') ORDER BY seq$$,
    $$VALUES ('bob', 'one', '1'::jsonb), ('eve', 'two', '2')$$,
    'history keeps the comment and the response of each');

CALL t.open('ask', 'link');
SELECT t.token('ask', 'link') AS token, t.fingerprint() AS before \gset
SAVEPOINT writable;
SET LOCAL transaction_read_only = on;
SELECT count(*) AS opened FROM generate_series(1, 100) AS n, wf_peek(left(:'token', 1000 + n)) AS p
WHERE p.situation = 'waiting' \gset
RELEASE writable;
SELECT is(:opened, 100, 'a link opens 100 times in a read-only transaction');
SELECT is(t.token('ask', 'link'), :'token', 'the token stays the same');
SELECT is(t.fingerprint(), :'before', 'and nothing was written');

SELECT * FROM finish();
ROLLBACK;
