-- Quorums, at which one person never counts twice.
\ir helpers.psql
\ir gates.psql

CALL t.gate('two', '{"quorum": 2, "approvers": ["group:a", "group:b", "zoë"]}');
CALL t.open('two', 'r');
SELECT is(t.vote('two', 'r', 'Zoë'), 'waiting', 'one vote of two leaves the gate open');
SELECT is(t.vote('two', 'r', spelling), 'PT409', format('%L has voted', spelling))
FROM unnest(ARRAY['Zoë', 'zoë', 'ZOË', ' zoë ', E'zoë\t']) AS spelling;
SELECT is(t.vote('two', 'r', 'zoë', '{a}'), 'PT409', 'a group gives her no second vote');
SELECT is(t.vote('two', 'r', 'zoë', decision => 'rejected'), 'PT409', 'nor does another decision');
SELECT is_empty($$SELECT FROM wf_inbox('ZOË', '{a,b}')$$, 'the gate has left her inbox');
SELECT is((wf_resume('two', 'r', 'zoë')).token, NULL, 'and she gets no token');
SELECT is(t.vote('two', 'r', 'bob', '{a}'), 'decided', 'a second person meets the quorum');
SELECT results_eq(
    $$SELECT event, lower(actor), outcome FROM wf_history
      WHERE workflow = 'two' AND event IN ('voted', 'decided') ORDER BY seq$$,
    $$VALUES ('voted', 'zoë', 'approved'), ('decided', 'bob', 'approved')$$,
    'history has each vote once');

CALL t.open('two', 'groups');
SELECT is(t.vote('two', 'groups', 'bob', '{a,b}'), 'waiting', 'being in two groups is one vote');
SELECT is(t.vote('two', 'groups', 'bob', '{b}'), 'PT409', 'also when they are named in turn');
SELECT is(t.vote('two', 'groups', 'carol', '{b}', 'rejected'), 'decided', 'one vote rejects');
SELECT is((wf_advance('two', 'groups')).state, 'rejected', 'whatever was approved before');

CALL t.open('two', 'reassigned');
SELECT is(t.vote('two', 'reassigned', 'bob', '{a}'), 'waiting', 'bob votes');
SELECT is(t.reassign('two', 'reassigned', '{BOB,group:c}', 'carol', '{a}'), 'waiting', 'and is named');
SELECT is(t.vote('two', 'reassigned', 'bob', '{c}'), 'PT409', 'reassignment gives no second vote');
SELECT is(t.vote('two', 'reassigned', 'dave', '{c}'), 'decided', 'and loses no vote');
CALL t.open('two', 'shrunk');
SELECT is(t.reassign('two', 'shrunk', '{bob,BOB}', 'bob', '{a}'), 'PT422',
    'reassigning to one person does not lower the quorum');

CALL t.gate('escalated', '{"quorum": 2, "approvers": ["bob", "carol"],
    "escalate": [{"after": "1 hour", "to": ["Bob", "group:chiefs"]}]}');
CALL t.open('escalated', 'r');
SELECT is(t.vote('escalated', 'r', 'dave', '{chiefs}'), 'PT403', 'a chief must wait for escalation');
SELECT is(t.vote('escalated', 'r', 'bob'), 'waiting', 'bob votes before it');
CALL t.travel('2 hours');
CALL t.run('SELECT wf_expire()');
SELECT is(t.vote('escalated', 'r', 'bob', '{chiefs}'), 'PT409', 'escalation gives no second vote');
SELECT is(t.vote('escalated', 'r', 'dave', '{chiefs}'), 'decided', 'and loses no vote');

CALL t.gate('all', '{"quorum": "all", "approvers": ["group:legal", "group:finance"]}');
CALL t.open('all', 'both');
SELECT is(t.vote('all', 'both', 'bob', '{legal,finance}'), 'waiting', 'one person fills one entry');
SELECT is(t.vote('all', 'both', 'carol', '{legal}'), 'decided', 'whichever the next leaves him');
CALL t.open('all', 'other');
SELECT is(t.vote('all', 'other', 'bob', '{legal,finance}'), 'waiting', 'the same again');
SELECT is(t.vote('all', 'other', 'carol', '{finance}'), 'decided', 'with the other entry');
CALL t.open('all', 'same');
SELECT is(t.vote('all', 'same', 'bob', '{legal}'), 'waiting', 'one lawyer');
SELECT isnt(t.vote('all', 'same', 'carol', '{legal}'), 'decided', 'two lawyers are not finance');
SELECT is(t.vote('all', 'same', 'dave', '{finance}'), 'decided', 'finance is');

CALL t.open('all', 'passed on');
SELECT is(t.vote('all', 'passed on', 'bob', '{legal}'), 'waiting', 'legal approves');
SELECT is(t.reassign('all', 'passed on', '{bob}', 'carol', '{finance}'), 'PT422',
    'and cannot be made to stand for finance too');

CALL t.gate('chain', '{"quorum": "all", "approvers": ["group:a", "group:b", "group:c"]}');
CALL t.open('chain', 'r');
SELECT is(t.vote('chain', 'r', 'bob', '{a,b}'), 'waiting', 'bob could fill a or b');
SELECT is(t.vote('chain', 'r', 'carol', '{b,c}'), 'waiting', 'carol b or c');
SELECT is(t.vote('chain', 'r', 'dave', '{a}'), 'decided', 'dave fills a, and both move along');

CALL t.gate('paths', '{"quorum": "all", "approvers": ["$.input.manager", "$.input.owner"]}');
CALL t.open('paths', 'two', '{"manager": "bob", "owner": "carol"}');
SELECT is(t.vote('paths', 'two', 'bob'), 'waiting', 'each path is an entry');
SELECT is(t.vote('paths', 'two', 'carol'), 'decided', 'and all are needed');
CALL t.open('paths', 'one', '{"manager": "bob", "owner": "BOB"}');
SELECT is(t.at('paths', 'one'), 'gate/stalled', 'one person in both entries cannot meet it');
CALL t.open('paths', 'missing', '{"manager": "bob"}');
SELECT is(t.at('paths', 'missing'), 'gate/stalled', 'a missing entry does not lower it');

CALL t.gate('list', '{"quorum": 2, "approvers": ["$.input.reviewers"]}');
CALL t.open('list', 'twice', '{"reviewers": ["bob", "Bob "]}');
SELECT is(t.at('list', 'twice'), 'gate/stalled', 'one person listed twice cannot meet it');
SELECT t.refuses($$CALL t.gate('bad', '{"quorum": 2, "approvers": ["bob", "BOB"]}')$$, 'PT422',
    'nor in a definition');

CALL t.define('rework', '[
    {"name": "write", "type": "task"},
    {"name": "gate", "type": "gate", "quorum": 2, "on": {"rejected": "write"}}]');
CALL t.open('rework', 'r');
CALL t.run($$SELECT wf_complete(t.lease('rework', 'r'))$$);
SELECT t.token('rework', 'r') AS first_token \gset
SELECT is(t.vote('rework', 'r', 'bob'), 'waiting', 'a vote at the first visit');
SELECT is(t.answer('rework', 'r', 'rejected', 'carol'), 'write/ready', 'which ends in rework');
CALL t.run($$SELECT wf_complete(t.lease('rework', 'r'))$$);
SELECT t.refuses(format($$SELECT wf_decide(%L, 'approved', 'dave')$$, :'first_token'), 'PT409',
    'the first token is dead at the second visit');
SELECT is(t.vote('rework', 'r', 'carol'), 'waiting', 'the old vote does not count there');
SELECT is(t.vote('rework', 'r', 'bob'), 'decided', 'and its voter may vote again');

SELECT * FROM finish();
ROLLBACK;
