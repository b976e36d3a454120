-- No route through a definition lets an amended record keep the verdict on the old one.
\ir helpers.psql
\ir gates.psql

CREATE PROCEDURE t.inflate(workflow text, ref text) LANGUAGE sql AS $$
    SELECT t.attempt(format(
        'SELECT wf_amend(%L, %L, ''{"amount": 50000}'', actor => ''alice'')', workflow, ref));
    SELECT wf_advance(workflow, ref);
$$;

CREATE FUNCTION t.paid() RETURNS text LANGUAGE sql AS $$
    SELECT coalesce(string_agg(input ->> 'amount', ' '), 'nothing') FROM wf_claim('pay', 'w', 9)
$$;

CALL t.define('around', '[
    {"name": "triage", "type": "task", "on": {"small": "pay"}},
    {"name": "cfo", "type": "gate"},
    {"name": "pay", "type": "effect", "queue": "pay"}]');
CALL t.open('around', 'r', '{"amount": 500}');
CALL t.run($$SELECT wf_complete(t.lease('around', 'r'), outcome => 'small')$$);
CALL t.inflate('around', 'r');
SELECT is(t.paid(), 'nothing', 'a gate that the old amount was routed around');
SELECT is(t.at('around', 'r'), 'cfo/waiting', 'counts as passed');

CALL t.define('shortcut', '[
    {"name": "draft", "type": "task", "on": {"typo": "audit"}},
    {"name": "boss", "type": "gate"},
    {"name": "audit", "type": "task", "on": {"redo": "draft"}},
    {"name": "pay", "type": "effect", "queue": "pay"}]');
CALL t.open('shortcut', 'r', '{"amount": 500}');
CALL t.run($$SELECT wf_complete(t.lease('shortcut', 'r'))$$);
CALL t.pass('shortcut', 'r', '{bob}');
CALL t.run($$SELECT wf_complete(t.lease('shortcut', 'r'), outcome => 'redo')$$);
CALL t.inflate('shortcut', 'r');
CALL t.run($$SELECT wf_complete(lease_token, outcome => 'typo') FROM wf_claim('shortcut', 'w')$$);
CALL t.run($$SELECT wf_complete(lease_token) FROM wf_claim('shortcut', 'w')$$);
SELECT is(t.paid(), 'nothing', 'rework that can rejoin past the gate');

CALL t.define('once', '[
    {"name": "draft", "type": "task"},
    {"name": "boss", "type": "gate", "when": "lax !($.results.boss.decision == \"approved\")"},
    {"name": "audit", "type": "task", "on": {"redo": "draft"}},
    {"name": "pay", "type": "effect", "queue": "pay"}]');
CALL t.open('once', 'r', '{"amount": 500}');
CALL t.run($$SELECT wf_complete(t.lease('once', 'r'))$$);
CALL t.pass('once', 'r', '{bob}');
CALL t.run($$SELECT wf_complete(t.lease('once', 'r'), outcome => 'redo')$$);
CALL t.inflate('once', 'r');
CALL t.run($$SELECT wf_complete(t.lease('once', 'r'))$$);
SELECT is(t.at('once', 'r'), 'boss/waiting', 'a gate that is skipped once it has approved');

CALL t.define('payment', '[{"name": "pay", "type": "effect", "queue": "pay"}]');
CALL t.define('batch', '[
    {"name": "boss", "type": "gate"},
    {"name": "pay", "type": "children", "workflow": "payment", "each": "$.input.lines"}]');
CALL t.open('batch', 'r', '{"lines": [{"amount": 500}]}');
CALL t.pass('batch', 'r', '{bob}');
CALL t.inflate('payment', 'r~>batch.pay.1');
SELECT doesnt_match(t.paid(), '50000', 'a child of an approved parent');

CREATE TABLE batches AS SELECT 'w' AS id, '[{"amount": 500}]'::jsonb AS lines;
CALL t.run($$SELECT wf_watch('batch', 'batches', 'id', '{lines}')$$);
CALL t.open('batch', 'w');
SET LOCAL session_replication_role = replica;
UPDATE batches SET lines = '[{"amount": 50000}]';
RESET session_replication_role;
CALL t.pass('batch', 'w', '{bob}');
SELECT is(t.paid(), 'nothing', 'a watched row is read again before children act on it');

CALL t.define('detour', '[
    {"name": "triage", "type": "task", "on": {"trivial": "review"}},
    {"name": "build", "type": "task"},
    {"name": "review", "type": "gate", "on": {"rejected": "build"}}]');
CALL t.run($$SELECT wf_import('detour', 'r', 'build', '{"amount": 500}', 'adopted')$$);
CALL t.inflate('detour', 'r');
SELECT is(t.at('detour', 'r'), 'build/ready', 'an item imported before the gate does not jump to it');

SELECT * FROM finish();
ROLLBACK;
