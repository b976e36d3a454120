-- The controller: routes, conditions, stalls and the handoff.
\ir helpers.psql

SELECT wf_define('routes', '{"stages": [
    {"name": "fork", "type": "task", "on": {
        "next": "@next", "completed": "@completed", "rejected": "@rejected", "expired": "@expired",
        "cancelled": "@cancelled", "review": "@review", "jump": "last", "repeat": "fork"}},
    {"name": "middle", "type": "task"},
    {"name": "last", "type": "task"}]}');
CREATE FUNCTION t.route(outcome text) RETURNS text LANGUAGE sql AS $$
    SELECT wf_start('routes', $1);
    SELECT p.stage || '/' || p.state FROM wf_complete(t.lease('routes', $1), outcome => $1) AS p;
$$;
SELECT is(t.route(outcome), place, 'the outcome ' || outcome) FROM (
    VALUES
    ('done', 'middle/ready'), ('next', 'middle/ready'), (' JUMP ', 'last/ready'),
    ('repeat', 'fork/ready'), ('failed', 'fork/manual_review'), ('review', 'fork/manual_review'),
    ('completed', 'fork/completed'), ('rejected', 'fork/rejected'), ('expired', 'fork/expired'),
    ('cancelled', 'fork/cancelled')
) AS cases (outcome, place);
SELECT is((wf_complete(t.lease('routes', ' JUMP '))).state, 'completed', 'past the last stage');

-- A missing, null or mistyped field never skips an approval.
CREATE FUNCTION t.judge(condition text, input jsonb) RETURNS text LANGUAGE sql AS $$
    SELECT wf_define('when', jsonb_set('{"stages": [
        {"name": "ask", "type": "gate", "timeout": "never"}, {"name": "after", "type": "task"}]}',
        '{stages,0,when}', to_jsonb(condition)));
    SELECT CASE state WHEN 'waiting' THEN 'asks' WHEN 'ready' THEN 'skips' ELSE state END
    FROM wf_start('when', condition || input, input, 'sam');
$$;
SELECT is(t.judge(condition, input::jsonb), verdict, format('%s on %s', condition, input)) FROM (
    VALUES
    ('$.input.risk > 3', '{"risk": 4}', 'asks'),
    ('$.input.risk > 3', '{"risk": 3}', 'skips'),
    ('$.input.risk > 3', '{}', 'stalled'),
    ('$.input.risk > 3', '{"Risk": 9}', 'stalled'),
    ('$.input.risk > 3', '{"risk": null}', 'stalled'),
    ('$.input.risk > 3', '{"risk": "9"}', 'stalled'),
    ('$.input.risk > 3', '{"risk": true}', 'stalled'),
    ('$.input.risk > 3', '{"risk": []}', 'stalled'),
    ('$.input.risk > 3', '{"risk": [1]}', 'stalled'),
    ('$.input.risk > 3', '{"risk": {}}', 'stalled'),
    ('strict $.input.risk > 3', '{}', 'stalled'),
    ('$.input.tier == "gold"', '{"tier": null}', 'stalled'),
    ('$.input.tier == "gold"', '{"tier": 1}', 'stalled'),
    ('!($.input.tier != "gold")', '{"tier": null}', 'stalled'),
    ('$.input.a.b > 3', '{"a": null}', 'stalled'),
    ('$.input.lines[*] > 3', '{"lines": [1, null]}', 'stalled'),
    ('$.input.lines[*].price > 3', '{"lines": [{"price": 1}, {"price": null}]}', 'stalled'),
    ('$.input.lines[*].price > 3', '{"lines": [{"price": 1}, {"price": 5}]}', 'asks'),
    ('$.input.a > 3 || $.input.b > 3', '{"a": 1}', 'stalled'),
    ('$.input.a / $.input.b > 3', '{"a": 1, "b": 0}', 'stalled'),
    ('$.input.name like_regex "^x"', '{"name": 1}', 'stalled'),
    ('$.input.a.datetime() < $.input.b.datetime()', '{"a": "2020-01-01", "b": "2020-01-01 00:00:00+00"}', 'stalled'),
    ('$.input.urgent', '{"urgent": true}', 'asks'),
    ('$.input.urgent', '{"urgent": false}', 'skips'),
    ('$.input.urgent', '{"urgent": "false"}', 'stalled'),
    ('$.input.urgent', '{"urgent": 0}', 'stalled'),
    ('$.results.absent.decision == "approved"', '{}', 'stalled'),
    ('$.started_by == "sam" && $.ref starts with "$"', '{}', 'asks'),
    ('lax $.input.risk > 3', '{}', 'skips'),
    (' LAX $.input.risk > 3', '{}', 'skips'),
    ('lax $.input.risk > 3', '{"risk": null}', 'skips'),
    ('lax $.input.risk > 3', '{"risk": "9"}', 'stalled'),
    ('lax exists($.input.lines[*] ? (@ > 3))', '{"lines": [1, 5]}', 'asks'),
    ('lax exists($.input.lines[*] ? (@ > 3))', '{"lines": [1]}', 'skips')
) AS cases (condition, input, verdict);

-- A decision whose continuation fails is kept.
SELECT wf_define('w', '{"defaults": {"timeout": "never", "pin": false}, "stages": [
    {"name": "first", "type": "gate"},
    {"name": "second", "type": "gate", "when": "$.input.risk > 3"},
    {"name": "work", "type": "task"}]}');
SELECT wf_start('w', '1', actor => 'sam');
SELECT alike(t.answer('w', '1', 'approved'), 'second/stalled%', 'it stalls at the doubtful stage');
SELECT alike(reason, '%$.input.risk > 3%', 'and names the condition') FROM wf_items WHERE workflow = 'w';
SELECT is((wf_retry('w', '1', 'as it is')).state, 'stalled', 'a retry without a fix stalls again');
SELECT wf_amend('w', '1', '{"risk": 1}', actor => 'sam');
SELECT is((wf_retry('w', '1', 'risk filled in')).stage, 'work', 'after a fix it carries on');
SELECT is(
    t.events('w', '1'),
    'started entered decided stalled retried stalled amended retried skipped entered',
    'and nobody decided twice'
);
SELECT is(
    (SELECT results FROM wf_claim('w', 'worker')),
    '{"first": {"decision": "approved", "actor": "alice", "comment": null, "response": null}}',
    'a gate has a result, and a skipped stage none'
);

SELECT wf_define('loop', '{"stages": [
    {"name": "a", "type": "task", "when": "$.input.stop"},
    {"name": "b", "type": "task", "when": "$.input.stop", "on": {"done": "a", "out": "@completed"}}]}');
SELECT is((wf_start('loop', '1', '{"stop": false}')).state, 'stalled', 'an endless loop stalls');
SELECT matches((wf_status('loop', '1')).message, '1,?000', 'after 1,000 steps');
SELECT is(wf_tick(), 0, 'and the sweep does not spin on it');

SELECT wf_define('hand', '{"notices": [], "stages": [
    {"name": "accept", "type": "gate", "timeout": "never"},
    {"name": "merge", "type": "handoff", "to": "routes"}]}');
SELECT wf_start('hand', 'over');
SELECT is(t.answer('hand', 'over', 'approved'), 'merge/handed_off', 'acceptance stops at the handoff');
SELECT wf_tick();
SELECT is((SELECT count(*) FROM wf_items WHERE ref = 'over'), 1::bigint, 'which starts nothing');
SELECT is_empty($$SELECT * FROM wf_take_notices() WHERE ref = 'over'$$, 'and tells nobody');

SELECT * FROM finish();
ROLLBACK;
