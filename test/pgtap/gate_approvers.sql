-- Who may decide a gate: approvers, self-approval and distinct_from.
\ir helpers.psql
\ir gates.psql

CALL t.gate('named', '{"approvers": ["Bob", "group:Finance"]}');
CALL t.open('named', 'actor');
SELECT is(t.vote('named', 'actor', 'carol'), 'PT403', 'someone who is not listed is refused');
SELECT is(t.vote('named', 'actor', 'finance'), 'PT403', 'an actor named like the group is refused');
SELECT is(t.vote('named', 'actor', 'carol', '{bob}'), 'PT403', 'so is a group named like the actor');
SELECT isnt(t.vote('named', 'actor', 'group:finance'), 'decided', 'an actor never meets a group');
SELECT is(t.vote('named', 'actor', '  BOB '), 'decided', 'an actor matches without case or spaces');
CALL t.open('named', 'group');
SELECT is(t.vote('named', 'group', 'carol', '{sales," FINANCE "}'), 'decided', 'so does a group');

CALL t.gate('paths', '{"approvers": ["$.input.manager"]}');
CALL t.open('paths', 'one', '{"manager": " Bob"}');
SELECT is(t.vote('paths', 'one', 'carol'), 'PT403', 'a path admits only whom it finds');
SELECT is(t.vote('paths', 'one', '$.input.manager'), 'PT403', 'the path is not itself an actor');
SELECT is(t.vote('paths', 'one', 'bob'), 'decided', 'a path finds an actor');
CALL t.open('paths', 'many', '{"manager": ["bob", "carol"]}');
SELECT is(t.vote('paths', 'many', 'carol'), 'decided', 'a path finds an array of actors');
CALL t.open('paths', 'group', '{"manager": "group:sales"}');
SELECT is(t.vote('paths', 'group', 'dave', '{sales}'), 'decided', 'a path finds a group');
CALL t.open('paths', 'nested', '{"manager": "$.input.other", "other": "dave"}');
SELECT isnt(t.vote('paths', 'nested', 'dave'), 'decided', 'what a path finds is not a path');

SELECT is(
    (wf_start('paths', input, input::jsonb, 'alice')).state, 'stalled',
    'approvers that resolve to nobody stall: ' || input)
FROM unnest(ARRAY[
    '{}', '{"manager": null}', '{"manager": []}', '{"manager": " "}', '{"manager": {"id": "bob"}}'
]) AS input;
SELECT matches(
    (wf_status('paths', '{}')).message, '\$\.input\.manager', 'the stall names the path');
CALL t.run($$SELECT wf_amend('paths', '{}', '{"manager": "bob"}', actor => 'alice')$$);
CALL t.run($$SELECT wf_advance('paths', '{}')$$);
SELECT is(t.vote('paths', '{}', 'bob'), 'decided', 'amending the input cures the stall');

CALL t.define('routed', '[
    {"name": "route", "type": "task"},
    {"name": "gate", "type": "gate", "approvers": ["$.results.route.owner"]}]');
CALL t.open('routed', 'r');
CALL t.run($$SELECT wf_complete(t.lease('routed', 'r'), '{"owner": "erin"}')$$);
SELECT is(t.vote('routed', 'r', 'erin'), 'decided', 'a path reads an earlier result');

CALL t.gate('anyone', '{}');
CALL t.open('anyone', 'started');
SELECT is(t.vote('anyone', 'started', ' ALICE'), 'PT403', 'the starter may not approve');
SELECT is(t.vote('anyone', 'started', 'alice', decision => 'rejected'), 'PT403', 'or reject');
CALL t.run($$SELECT wf_amend('anyone', 'started', '{"n": 1}', actor => 'Bob')$$);
CALL t.run($$SELECT wf_amend('anyone', 'started', '{"n": 2}', actor => 'carol')$$);
CALL t.run($$SELECT wf_advance('anyone', 'started')$$);
SELECT is(t.vote('anyone', 'started', actor), 'PT403', actor || ' started or amended it')
FROM unnest('{alice,bob,carol}'::text[]) AS actor;
SELECT is(t.vote('anyone', 'started', 'dave'), 'decided', 'anyone else may decide');

CALL t.gate('own', '{"allow_self": true}');
CALL t.open('own', 'r');
SELECT is(t.vote('own', 'r', 'alice'), 'decided', 'allow_self lets the starter decide');

CALL t.define('eyes', '[
    {"name": "first", "type": "gate", "quorum": 2},
    {"name": "second", "type": "gate", "distinct_from": ["first"], "on": {"rejected": "first"}}]');
CALL t.open('eyes', 'r');
CALL t.pass('eyes', 'r', '{bob,carol}');
SELECT is(t.vote('eyes', 'r', 'BOB'), 'PT403', 'distinct_from bars the first voter');
SELECT is(t.vote('eyes', 'r', 'carol'), 'PT403', 'and the one who met the quorum');
SELECT is(t.answer('eyes', 'r', 'rejected', 'dave'), 'first/waiting', 'another may decide');
CALL t.pass('eyes', 'r', '{dave,erin}');
SELECT is(t.vote('eyes', 'r', 'dave'), 'PT403', 'a second visit bars its own voters');
SELECT is(t.vote('eyes', 'r', 'bob'), 'decided', 'and no longer those of the first');

-- Someone who is barred finds no second route past the rule.
CALL t.define('barred', '[
    {"name": "first", "type": "gate"},
    {"name": "second", "type": "gate", "approvers": ["group:staff"], "distinct_from": ["first"],
     "escalate": [{"after": "1 hour", "to": ["alice", "bob"]}]}]');
CALL t.open('barred', 'r');
CALL t.pass('barred', 'r', '{bob}');
CALL t.travel('2 hours');
CALL t.run('SELECT wf_expire()');
CREATE TEMP VIEW barred(actor, groups) AS
VALUES ('alice', '{staff}'::text[]), ('bob', '{staff}'), ('mallory', '{sales}');
SELECT is(t.vote('barred', 'r', actor, groups), 'PT403', actor || ' cannot decide, escalated or not')
FROM barred;
SELECT is((wf_resume('barred', 'r', actor, groups)).token, NULL, actor || ' gets no token')
FROM barred;
SELECT ok('barred' <> ALL (ARRAY(SELECT workflow FROM wf_inbox(actor, groups))),
    actor || ' does not find it in the inbox')
FROM barred;
SELECT is(t.reassign('barred', 'r', '{accomplice}', actor, groups), 'PT403',
    actor || ' cannot choose the approver')
FROM barred;
SELECT t.refuses(
    format($$SELECT wf_complete(%L, outcome => 'approved')$$, t.token('barred', 'r')), 'PT404',
    'a gate token is not a lease');
SELECT t.refuses($$SELECT wf_signal('barred', 'r', 'approved')$$, 'PT422', 'a signal is no decision');
SELECT is(t.reassign('barred', 'r', '{alice,bob,carol}', 'dave', '{staff}'), 'waiting',
    'an approver reassigns to them');
SELECT is(t.vote('barred', 'r', actor), 'PT403', 'which lifts no bar on ' || actor)
FROM unnest('{alice,bob}'::text[]) AS actor;
SELECT is(t.at('barred', 'r'), 'second/waiting', 'the gate is still open');

SELECT * FROM finish();
ROLLBACK;
