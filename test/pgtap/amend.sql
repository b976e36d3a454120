-- Record versions: an approval holds only for the record as it was shown.
\ir helpers.psql
\ir gates.psql

-- Amends as alice and advances. Returns where the item then is, or the SQLSTATE.
CREATE FUNCTION t.amend(workflow text, ref text, input jsonb, version text DEFAULT NULL)
RETURNS text LANGUAGE sql AS $$
    SELECT t.result(format(
        'SELECT t.at(a.workflow, a.ref) FROM wf_amend(%L, %L, %L, %L, ''alice'') AS m, '
        'wf_advance(m.workflow, m.ref) AS a', workflow, ref, input, version))
$$;

CALL t.define('buy', '[
    {"name": "draft", "type": "task"},
    {"name": "boss", "type": "gate", "on": {"rejected": "draft"}},
    {"name": "cfo", "type": "gate", "when": "$.input.amount > 1000", "quorum": 2,
     "on": {"rejected": "draft"}},
    {"name": "pack", "type": "task"},
    {"name": "pay", "type": "effect"},
    {"name": "file", "type": "task"}]');
CREATE PROCEDURE t.submit(ref text, amount int) LANGUAGE sql AS $$
    SELECT wf_start('buy', ref, jsonb_build_object('amount', amount, 'what', 'pens'), 'alice', 'v1');
    SELECT wf_complete(t.lease('buy', ref));
$$;

CALL t.open('buy', 'early', '{"amount": 1, "to": {"name": "A", "iban": "1"}, "what": "pens"}');
SELECT t.lease('buy', 'early') AS lease \gset
SELECT is(t.amend('buy', 'early', '{"amount": 2, "to": {"iban": "2"}}'), 'draft/running',
    'before the first pinned gate an amendment moves nothing');
SELECT is(input, '{"amount": 2, "to": {"iban": "2"}, "what": "pens"}', 'it replaces top-level keys')
FROM wf_items WHERE ref = 'early';
SELECT is((wf_complete(:'lease')).stage, 'boss', 'and the lease stays good');
SELECT lives_ok(
    $$CALL t.open('buy', 'early', '{"amount": 1, "to": {"name": "A", "iban": "1"}, "what": "pens"}')$$,
    'the original start can still be repeated');

CALL t.submit('shown', 500);
SELECT token, record_version FROM wf_resume('buy', 'shown') \gset
SELECT is(:'record_version'::text, 'v1', 'the prompt names the version');
SELECT t.fingerprint() AS before \gset
SELECT is(t.amend('buy', 'shown', '{"amount": 500}', 'v1'), 'boss/waiting', 'no change voids nothing');
SELECT is(t.fingerprint(), :'before', 'and writes nothing');
SELECT t.refuses(format($$SELECT wf_decide(%L, 'approved', 'bob', record_version => 'v0')$$, :'token'),
    'PT412', 'a decision on another version is refused');
SELECT results_eq(
    $$SELECT stage, state, outcome FROM wf_amend('buy', 'shown', NULL, 'v2', 'alice')$$,
    $$VALUES ('boss', 'decided', 'amended')$$, 'a new version alone records amended, and moves nothing');
SELECT t.refuses(format($$SELECT wf_decide(%L, 'approved', 'bob')$$, :'token'), 'PT412',
    'the token is void at once');
SELECT is((wf_advance('buy', 'shown')).state, 'waiting', 'the gate opens again');
SELECT t.refuses(format(call, :'token'), 'PT412', 'the token stays void: ' || call)
FROM unnest(ARRAY[
    $$SELECT wf_peek(%L)$$, $$SELECT wf_decide(%L, 'approved', 'bob', record_version => 'v2')$$,
    $$SELECT wf_reassign(%L, '{carol}', 'away', 'bob')$$]) AS call;
SELECT is(t.amend('buy', 'shown', NULL, 'v1'), 'boss/waiting', 'the record changes back');
SELECT t.refuses(format('SELECT wf_peek(%L)', :'token'), 'PT412', 'which revives no token');
SELECT is(t.amend('buy', 'shown', NULL, 'v3'), 'boss/waiting', 'and changes again');
CALL t.pass('buy', 'shown', '{bob}');
SELECT results_eq(
    $$SELECT record_version FROM wf_history WHERE ref = 'shown' AND event = 'decided'$$,
    $$VALUES ('v3')$$, 'the decision stores the version that it approved');

SELECT t.lease('buy', 'shown') AS lease \gset
SELECT is(t.amend('buy', 'shown', '{"amount": 50000}', 'v4'), 'boss/waiting',
    'past the gate, the item goes back to it');
SELECT t.refuses(format('SELECT wf_complete(%L)', :'lease'), 'PT410', 'the lease is void');
SELECT is(t.answer('buy', 'shown', 'approved', 'bob'), 'cfo/waiting', 'a skipped gate is judged again');
SELECT is(t.vote('buy', 'shown', 'carol'), 'waiting', 'one vote of two');
SELECT is(t.amend('buy', 'shown', '{"amount": 60000}', 'v5'), 'boss/waiting', 'another amendment');
CALL t.pass('buy', 'shown', '{bob}');
SELECT is(t.vote('buy', 'shown', 'dave'), 'waiting', 'voids that vote');
SELECT is(t.vote('buy', 'shown', 'carol'), 'decided', 'so its voter may vote again');
SELECT is(t.amend('buy', 'shown', '{"amount": 5}', 'v6'), 'boss/waiting',
    'a decision not yet advanced is void');
CALL t.pass('buy', 'shown', '{bob}');
CALL t.run($$SELECT wf_complete(t.lease('buy', 'shown'))$$);
SELECT lease_token AS lease, input, results FROM wf_claim('buy', 'w', 1, NULL, 'buy', 'shown') \gset
SELECT is(:'input'::jsonb -> 'amount', '5', 'the effect gets the approved input');
SELECT ok(NOT :'results'::jsonb ? 'cfo', 'and no result of a gate that is now skipped');

SELECT is(t.amend('buy', 'shown', '{"amount": 6}'), 'PT412', 'a requested effect freezes the record');
CALL t.run(format($$SELECT wf_fail(%L, 'bank closed', applied => false)$$, :'lease'));
SELECT is(t.amend('buy', 'shown', '{"amount": 6}'), 'PT412', 'also between attempts');
CALL t.travel('1 minute');
CALL t.run($$SELECT wf_complete(t.lease('buy', 'shown'))$$);
SELECT is(t.amend('buy', 'shown', NULL, 'v7'), 'PT412', 'and once it is confirmed');
CALL t.run($$SELECT wf_complete(t.lease('buy', 'shown'))$$);
SELECT is(t.amend('buy', 'shown', '{"amount": 6}'), 'PT409', 'an ended item cannot be amended');

CALL t.submit('rework', 5000);
CALL t.pass('buy', 'rework', '{bob}');
SELECT is(t.answer('buy', 'rework', 'rejected', 'carol'), 'draft/ready', 'sent back for rework');
SELECT is(t.amend('buy', 'rework', '{"amount": 4000}'), 'draft/ready', 'an amendment leaves it there');

CALL t.submit('paused', 500);
CALL t.pass('buy', 'paused', '{bob}');
CALL t.run($$SELECT wf_pause('buy', 'paused', 'hold')$$);
SELECT is(t.amend('buy', 'paused', '{"amount": 9}'), 'pack/paused/amended', 'a pause records it');
CALL t.run($$SELECT wf_unpause('buy', 'paused', 'go')$$);
SELECT is((wf_advance('buy', 'paused')).stage, 'boss', 'and the item goes back afterwards');

CALL t.submit('forced', 500);
CALL t.run($$SELECT wf_force_resume('buy', 'forced', 'boss', 'approved', 'by phone')$$);
SELECT is(t.amend('buy', 'forced', '{"amount": 9}'), 'boss/waiting', 'a forced approval is void too');
CALL t.run($$SELECT wf_import('buy', 'imported', 'pack', '{"amount": 5}', 'old', started_by => 'alice')$$);
SELECT is(t.amend('buy', 'imported', '{"amount": 9}'), 'boss/waiting', 'and one given before an import');
SELECT is(t.amend('buy', 'forced', '[1]'), 'PT422', 'the input is an object');
SELECT is(t.amend('buy', 'forced', NULL), 'PT422', 'something must be given');

-- A later gate sends the item back to a stage that lies past an approval that still stands.
CALL t.define('loop', '[
    {"name": "boss", "type": "gate"},
    {"name": "build", "type": "task"},
    {"name": "accept", "type": "gate", "on": {"rejected": "build"}}]');
CALL t.open('loop', 'r');
CALL t.pass('loop', 'r', '{bob}');
CALL t.run($$SELECT wf_complete(t.lease('loop', 'r'))$$);
SELECT is(t.answer('loop', 'r', 'rejected', 'carol'), 'build/ready', 'rework under an approval');
SELECT is(t.amend('loop', 'r', '{"n": 1}'), 'boss/waiting', 'an amendment voids that approval');

-- The order of the list is not the order of the path.
CALL t.define('jump', '[
    {"name": "in", "type": "task", "on": {"done": "boss"}},
    {"name": "pay", "type": "effect", "on": {"confirmed": "@completed"}},
    {"name": "boss", "type": "gate", "on": {"approved": "pay"}}]');
CALL t.open('jump', 'r');
CALL t.run($$SELECT wf_complete(t.lease('jump', 'r'))$$);
SELECT is(t.answer('jump', 'r', 'approved', 'bob'), 'pay/ready', 'an approval leads up the list');
SELECT is(t.amend('jump', 'r', '{"n": 1}'), 'boss/waiting', 'and is void all the same');

CALL t.define('small', '[
    {"name": "cfo", "type": "gate", "when": "$.input.amount > 1000"},
    {"name": "pay", "type": "effect"}]');
CALL t.open('small', 'r', '{"amount": 500}');
SELECT is(t.amend('small', 'r', '{"amount": 50000}'), 'cfo/waiting', 'a skipped gate counts as passed');
SELECT is(t.amend('small', 'r', '{"amount": 500}'), 'pay/ready', 'and may be skipped again');

CALL t.define('loose', '[
    {"name": "quote", "type": "effect"},
    {"name": "triage", "type": "gate", "pin": false},
    {"name": "price", "type": "task"},
    {"name": "boss", "type": "gate"}]', '{"on_amend": "price"}');
CALL t.open('loose', 'r');
CALL t.run($$SELECT wf_complete(t.lease('loose', 'r'))$$);
SELECT t.token('loose', 'r') AS token \gset
SELECT is(t.amend('loose', 'r', '{"n": 1}'), 'triage/waiting', 'an earlier effect freezes nothing');
SELECT is((wf_decide(:'token', 'approved', 'bob')).state, 'decided', 'an unpinned token stays good');
CALL t.run($$SELECT wf_complete(t.lease('loose', 'r'))$$);
SELECT is(t.amend('loose', 'r', '{"n": 2}'), 'price/ready', 'on_amend names where to go back to');

CREATE FUNCTION t.book(context jsonb) RETURNS jsonb LANGUAGE sql AS 'SELECT context';
CALL t.define('books', '[
    {"name": "boss", "type": "gate"},
    {"name": "book", "type": "task", "function": "t.book"},
    {"name": "file", "type": "task"}]');
CALL t.open('books', 'r');
CALL t.pass('books', 'r', '{bob}');
SELECT is(t.amend('books', 'r', '{"n": 1}'), 'PT412', 'a SQL stage that has run freezes the record');

CALL t.define('payment', '[{"name": "pay", "type": "effect"}]');
CALL t.define('batch', '[
    {"name": "boss", "type": "gate"},
    {"name": "pay", "type": "children", "workflow": "payment", "each": "$.input.lines"}]');
CALL t.open('batch', 'r', '{"lines": [{"amount": 500}]}');
CALL t.pass('batch', 'r', '{bob}');
SELECT is(t.amend('batch', 'r', '{"lines": [{"amount": 600}]}'), 'boss/waiting', 'a parent goes back');
SELECT is_empty($$SELECT FROM wf_claim('payment', 'w')$$, 'and its children are not paid');
CALL t.pass('batch', 'r', '{bob}');
SELECT is((wf_claim('payment', 'w')).input, '{"amount": 600}', 'until it is approved again');
SELECT is(t.amend('batch', 'r', '{"lines": []}'), 'PT412', 'the effect of a child freezes the record');

SELECT * FROM finish();
ROLLBACK;
