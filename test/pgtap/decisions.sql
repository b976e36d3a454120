-- wf_decide records one answer for one visit.
\ir helpers.psql

SELECT wf_define('w', '{"defaults": {"timeout": "1 day"}, "stages": [
    {"name": "build", "type": "task"},
    {"name": "design", "type": "gate", "approvers": ["Alice", "sam", "group:Architects"],
        "decisions": ["approved", "rejected", "rework"], "on": {"rework": "build"}},
    {"name": "ship", "type": "task"}]}');
SELECT wf_start('w', '1', actor => 'Sam', record_version => 'v1');
SELECT wf_complete(t.lease('w', '1'));
SELECT t.token('w', '1') AS first \gset

SELECT t.refuses(format('SELECT wf_decide(%L, %s)', :'first', arguments), state, description, pattern)
FROM (
    VALUES
    ($$'approve', 'alice'$$, 'PT422', 'an unknown decision lists the known ones', 'rework'),
    ($$'', 'alice'$$, 'PT422', 'an empty decision', ''),
    ($$'expired', 'alice'$$, 'PT422', 'the clock''s outcome is no decision', ''),
    ($$'approved', ' '$$, 'PT422', 'a blank actor', ''),
    ($$'approved', 'eve'$$, 'PT403', 'someone who is not listed', ''),
    ($$'approved', 'eve', '{sales}'$$, 'PT403', 'another group', ''),
    ($$'approved', 'eve', '{alice}'$$, 'PT403', 'a group named like an approver', ''),
    ($$'approved', 'architects'$$, 'PT403', 'an actor named like the group', ''),
    ($$'approved', 'group:architects'$$, 'PT403', 'or like its entry', ''),
    ($$'approved', ' SAM ', '{architects}'$$, 'PT403', 'whoever started the item', ''),
    ($$'approved', 'alice', record_version => 'v0'$$, 'PT412', 'another version of the record', '')
) AS cases (arguments, state, description, pattern);
SELECT is((wf_resume('w', '1', 'eve')).token, NULL, 'resume gives an outsider no token');
SELECT is((wf_resume('w', '1', 'sam')).token, NULL, 'nor the starter');
SELECT is((wf_resume('w', '1', 'eve', '{" ARCHITECTS"}')).token, :'first', 'but a member of the group');

SELECT results_eq(
    format(
        $$SELECT stage, state, outcome FROM wf_decide(%L, ' Rework', 'ALICE ', NULL, 'too big', '{"max": 3}')$$,
        :'first'
    ),
    $$VALUES ('design', 'decided', 'rework')$$, 'a decision stays at its stage'
);
SELECT results_eq(
    $$SELECT outcome, lower(actor), source, note, record_version FROM wf_history WHERE event = 'decided'$$,
    $$VALUES ('rework', 'alice', 'person', 'too big', 'v1')$$,
    'history has who decided what, on which version'
);
SELECT t.refuses(
    format($$SELECT wf_decide(%L, 'approved', 'bob', '{architects}')$$, :'first'), 'PT409',
    'a second decision is told the first', '(?i)^(?=.*rework)(?=.*alice)(?=.*\d{4}-\d\d-\d\d)'
);
SELECT t.refuses(format($$SELECT wf_decide(%L, 'rework', 'alice')$$, :'first'), 'PT409', 'so is a double click');

SELECT lease_token AS lease, results -> 'design' AS result FROM wf_claim('w', 'worker') \gset
SELECT is(
    lower(:'result')::jsonb,
    '{"decision": "rework", "actor": "alice", "comment": "too big", "response": {"max": 3}}',
    'the worker sees why it came back'
);
SELECT wf_complete(:'lease');
SELECT isnt(t.token('w', '1'), :'first', 'the second visit has its own token');
SELECT t.refuses(
    format($$SELECT wf_decide(%L, 'approved', 'alice')$$, :'first'), 'PT409',
    'the first still tells its own decision', 'rework'
);
SELECT is(t.at('w', '1'), 'design/waiting', 'and the second visit stays open');
SELECT is(t.answer('w', '1', 'approved'), 'ship/ready', 'until it is decided');

SELECT wf_define('own', '{"stages": [
    {"name": "confirm", "type": "gate", "timeout": "never", "allow_self": true, "decisions": ["yes", "no"],
        "on": {"no": "@cancelled"}}]}');
SELECT wf_start('own', '1', actor => 'sam');
SELECT alike(t.answer('own', '1', 'yes', 'sam'), '%/completed/%', 'allow_self; the first decision goes on');

SELECT wf_define('three', '{"defaults": {"timeout": "1 day"}, "stages": [
    {"name": "a", "type": "gate"}, {"name": "b", "type": "gate", "on": {"rejected": "@next"}},
    {"name": "c", "type": "gate", "on": {"expired": "@expired"}}]}');
SELECT wf_start('three', '1');
SELECT is(t.answer('three', '1', 'approved'), 'b/waiting', 'no gate inherits an approval');
SELECT is(t.answer('three', '1', 'rejected'), 'c/waiting', 'or a rejection');
CALL t.travel('25 hours');
SELECT wf_expire();
SELECT results_eq(
    $$SELECT stage, event, outcome FROM wf_history
        WHERE workflow = 'three' AND event IN ('decided', 'expired') ORDER BY seq$$,
    $$VALUES ('a', 'decided', 'approved'), ('b', 'decided', 'rejected'), ('c', 'expired', 'expired')$$,
    'three gates, three outcomes'
);

SELECT * FROM finish();
ROLLBACK;
