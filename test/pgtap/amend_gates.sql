-- Of several pinned gates, an amendment goes back to the first that the item came to.
\ir helpers.psql
\ir gates.psql
\ir amending.psql

CREATE PROCEDURE t.reject(workflow text, ref text) LANGUAGE sql AS $$
    SELECT t.answer(workflow, ref, 'rejected', 'bob');
$$;

CALL t.define('overrule', '[
    {"name": "boss", "type": "gate", "on": {"rejected": "appeal"}},
    {"name": "appeal", "type": "gate", "when": "lax $.results.boss.decision == \"rejected\""},
    {"name": "pay", "type": "effect", "queue": "pay"}]');
CALL t.open('overrule', 'r', '{"amount": 500}');
CALL t.reject('overrule', 'r');
CALL t.inflate('overrule', 'r');
SELECT is(t.at('overrule', 'r'), 'boss/waiting', 'amended at an appeal that only a rejection opens');

CALL t.define('plea', '[
    {"name": "boss", "type": "gate", "on": {"approved": "pay", "rejected": "plead"}},
    {"name": "plead", "type": "task"},
    {"name": "board", "type": "gate", "on": {"rejected": "plead"}},
    {"name": "pay", "type": "effect", "queue": "pay"}]');
CALL t.open('plea', 'r', '{"amount": 400}');
CALL t.reject('plea', 'r');
CALL t.finish('plea', 'r', 'done');
CALL t.reject('plea', 'r');
CALL t.run($$SELECT wf_amend('plea', 'r', '{"amount": 500}', actor => 'alice')$$);
SELECT is(t.at('plea', 'r'), 'plead/ready', 'two rejections leave it in rework');
CALL t.run($$SELECT wf_define('plea', jsonb_insert(definition, '{stages,0}', '{"name": "log", "type": "task"}'))
    FROM wfresume.definitions WHERE workflow = 'plea'$$);
CALL t.run($$SELECT wf_migrate('plea', 'r', 2, 'other stage numbers')$$);
CALL t.finish('plea', 'r', 'done');
CALL t.pass('plea', 'r', '{carol}');
CALL t.inflate('plea', 'r');
SELECT is(t.at('plea', 'r'), 'boss/waiting', 'the first gate is remembered through rework and a migration');

CALL t.define('waved', '[
    {"name": "boss", "type": "gate", "on": {"rejected": "fix"}},
    {"name": "pay", "type": "effect", "queue": "pay", "on": {"confirmed": "@completed"}},
    {"name": "fix", "type": "task", "on": {"done": "boss", "minor": "pay"}}]');
CALL t.open('waved', 'r', '{"amount": 500}');
CALL t.reject('waved', 'r');
CALL t.finish('waved', 'r', 'minor');
CALL t.inflate('waved', 'r');
SELECT is(t.at('waved', 'r'), 'boss/waiting', 'a rejected item that rejoins the approved way is past the gate');
CALL t.reject('waved', 'r');
CALL t.finish('waved', 'r', 'minor');
CALL t.run($$SELECT t.lease('waved', 'r', 'pay')$$);
SELECT t.refuses(
    $$SELECT wf_amend('waved', 'r', '{"amount": 1}', actor => 'alice')$$, 'PT412', 'and its effect seals the record'
);

CALL t.define('checked', '[
    {"name": "boss", "type": "gate"},
    {"name": "audit", "type": "task", "on": {"redo": "rework"}},
    {"name": "pay", "type": "effect", "queue": "pay", "on": {"confirmed": "@completed"}},
    {"name": "rework", "type": "task"},
    {"name": "peer", "type": "gate", "when": "$.input.amount < 1000"},
    {"name": "file", "type": "task", "on": {"done": "boss", "minor": "pay"}}]');
CALL t.open('checked', 'r', '{"amount": 500}');
CALL t.pass('checked', 'r', '{bob}');
CALL t.finish('checked', 'r', 'redo');
CALL t.inflate('checked', 'r');
CALL t.finish('checked', 'r', 'done');
CALL t.finish('checked', 'r', 'minor');
SELECT is(t.at('checked', 'r'), 'boss/waiting', 'a gate in rework does not stand in for the one that approved');

CALL t.define('either', '[
    {"name": "triage", "type": "task", "on": {"large": "quote"}},
    {"name": "lead", "type": "gate", "on": {"approved": "audit", "rejected": "triage"}},
    {"name": "quote", "type": "task"},
    {"name": "cfo", "type": "gate", "on": {"rejected": "triage"}},
    {"name": "audit", "type": "task", "on": {"redo": "triage"}},
    {"name": "pay", "type": "effect", "queue": "pay"}]');
CREATE PROCEDURE t.send_to_cfo(ref text) LANGUAGE plpgsql AS $$
BEGIN
    CALL t.finish('either', ref, 'large');
    CALL t.finish('either', ref, 'done');
END
$$;

CALL t.open('either', 'direct', '{"amount": 20000}');
CALL t.send_to_cfo('direct');
CALL t.inflate('either', 'direct');
SELECT is(t.at('either', 'direct'), 'cfo/waiting', 'of two gates to choose from, it goes back to the one chosen');

CALL t.open('either', 'again', '{"amount": 20000}');
CALL t.finish('either', 'again', 'done');
CALL t.reject('either', 'again');
CALL t.send_to_cfo('again');
CALL t.inflate('either', 'again');
SELECT is(t.at('either', 'again'), 'cfo/waiting', 'chosen last');

CALL t.open('either', 'grown', '{"amount": 500}');
CALL t.finish('either', 'grown', 'done');
CALL t.pass('either', 'grown', '{bob}');
CALL t.finish('either', 'grown', 'redo');
CALL t.inflate('either', 'grown');
CALL t.finish('either', 'grown', 'large');
SELECT is(t.at('either', 'grown'), 'quote/ready', 'a record amended in rework may be sent to the other');

CALL t.open('either', 'moved', '{"amount": 20000}');
CALL t.send_to_cfo('moved');
CALL t.pass('either', 'moved', '{bob}');
CALL t.run($$SELECT wf_define('either', definition || '{"notices": ["ended"]}')
    FROM wfresume.definitions WHERE workflow = 'either'$$);
CALL t.run($$SELECT wf_migrate('either', 'moved', 2, 'a notice')$$);
CALL t.inflate('either', 'moved');
SELECT is(t.at('either', 'moved'), 'cfo/waiting', 'a migration keeps the choice');

CALL t.run($$SELECT wf_import('either', 'imported', 'cfo', '{"amount": 20000}', 'adopted')$$);
CALL t.inflate('either', 'imported');
SELECT is(t.at('either', 'imported'), 'cfo/waiting', 'and an import at the gate makes it');

SELECT is_empty('SELECT * FROM wf_check()', 'the stored data is sound');
SELECT * FROM finish();
ROLLBACK;
