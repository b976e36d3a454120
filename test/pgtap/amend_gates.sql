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

CALL t.run($$SELECT wf_import('plea', 'imported', 'plead', '{"amount": 500}', 'adopted')$$);
CALL t.finish('plea', 'imported', 'done');
CALL t.inflate('plea', 'imported');
SELECT is(t.at('plea', 'imported'), 'boss/waiting', 'and by an item imported on its way to the appeal');

CALL t.define('resubmit', '[
    {"name": "draft", "type": "task", "on": {"appeal": "board"}},
    {"name": "boss", "type": "gate", "on": {"approved": "pay", "rejected": "draft"}},
    {"name": "board", "type": "gate", "when": "lax $.results.boss.decision == \"rejected\""},
    {"name": "pay", "type": "effect", "queue": "pay"}]');
CALL t.open('resubmit', 'r', '{"amount": 500}');
CALL t.finish('resubmit', 'r', 'done');
CALL t.reject('resubmit', 'r');
CALL t.finish('resubmit', 'r', 'appeal');
CALL t.pass('resubmit', 'r', '{carol}');
CALL t.inflate('resubmit', 'r');
SELECT is(t.at('resubmit', 'r'), 'board/waiting', 'an appeal chosen before the first gate is heard again');

CALL t.define('fixed', '[
    {"name": "boss", "type": "gate", "on": {"approved": "pay", "rejected": "fix"}},
    {"name": "fix", "type": "task", "on": {"done": "boss", "appeal": "board"}},
    {"name": "board", "type": "gate"},
    {"name": "pay", "type": "effect", "queue": "pay"}]');
CALL t.run($$SELECT wf_import('fixed', 'imported', 'fix', '{"amount": 500}', 'adopted')$$);
CALL t.finish('fixed', 'imported', 'appeal');
CALL t.inflate('fixed', 'imported');
SELECT is(t.at('fixed', 'imported'), 'boss/waiting', 'an item imported in rework remembers the gate');

CALL t.open('fixed', 'moved', '{"amount": 500}');
CALL t.reject('fixed', 'moved');
CALL t.run($$SELECT wf_define('fixed', jsonb_insert(definition, '{stages,0}', '{"name": "security", "type": "gate"}'))
    FROM wfresume.definitions WHERE workflow = 'fixed'$$);
CALL t.run($$SELECT wf_migrate('fixed', 'moved', 2, 'waived', 'fix')$$);
CALL t.finish('fixed', 'moved', 'done');
CALL t.inflate('fixed', 'moved');
SELECT is(t.at('fixed', 'moved'), 'security/waiting', 'a gate added before it during rework comes first');

CALL t.define('flagged', '[
    {"name": "draft", "type": "task", "on": {"resubmit": "legal"}},
    {"name": "boss", "type": "gate"},
    {"name": "screen", "type": "task", "on": {"done": "pay", "flagged": "legal"}},
    {"name": "legal", "type": "gate", "on": {"rejected": "draft"}},
    {"name": "pay", "type": "effect", "queue": "pay"}]');
CREATE PROCEDURE t.fail_review(ref text) LANGUAGE plpgsql AS $$
BEGIN
    CALL t.open('flagged', ref, '{"amount": 500}');
    CALL t.finish('flagged', ref, 'done');
    CALL t.pass('flagged', ref, '{bob}');
    CALL t.finish('flagged', ref, 'flagged');
    CALL t.reject('flagged', ref);
END
$$;

CALL t.fail_review('early');
CALL t.inflate('flagged', 'early');
CALL t.finish('flagged', 'early', 'resubmit');
SELECT is(t.at('flagged', 'early'), 'boss/waiting', 'an optional review does not take the place of the gate before it');

CALL t.fail_review('late');
CALL t.finish('flagged', 'late', 'resubmit');
CALL t.inflate('flagged', 'late');
SELECT is(t.at('flagged', 'late'), 'boss/waiting', 'once it is resubmitted either');
CALL t.pass('flagged', 'late', '{bob}');
SELECT ok(NOT results ? 'legal', 'and its verdict on the old record is gone')
FROM wf_claim('flagged', 'w', workflow => 'flagged', ref => 'late');

CALL t.run($$SELECT wf_import('flagged', 'imported', 'legal', '{"amount": 500}', 'adopted',
    '{"boss": {"decision": "approved"}}')$$);
CALL t.inflate('flagged', 'imported');
SELECT is(t.at('flagged', 'imported'), 'boss/waiting', 'nor for an item imported at the review');

CALL t.define('asks', '[
    {"name": "boss", "type": "gate", "on": {"approved": "pay", "rejected": "tell"}},
    {"name": "tell", "type": "effect"},
    {"name": "board", "type": "gate", "decisions": ["approved", "more"], "on": {"more": "tell"}},
    {"name": "pay", "type": "effect", "queue": "pay"}]');
CALL t.open('asks', 'r', '{"amount": 500}');
CALL t.reject('asks', 'r');
CALL t.finish('asks', 'r', 'confirmed');
CALL t.run($$SELECT t.answer('asks', 'r', 'more', 'bob')$$);
CALL t.finish('asks', 'r', 'confirmed');
SELECT lives_ok($$CALL t.inflate('asks', 'r')$$, 'an appeal that asks for more leaves the record open');

CALL t.define('told', '[
    {"name": "boss", "type": "gate", "on": {"rejected": "@next"}},
    {"name": "tell", "type": "effect"},
    {"name": "sort", "type": "task", "on": {"again": "boss"}},
    {"name": "pay", "type": "effect", "queue": "pay"}]');
CALL t.open('told', 'r', '{"amount": 500}');
CALL t.reject('told', 'r');
CALL t.finish('told', 'r', 'confirmed');
SELECT lives_ok($$CALL t.inflate('told', 'r')$$, 'an effect that follows either verdict does not seal a rejected record');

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
    {"name": "quote", "type": "task", "on": {"same": "audit"}},
    {"name": "cfo", "type": "gate", "on": {"rejected": "triage"}},
    {"name": "audit", "type": "task", "on": {"redo": "triage", "requote": "quote"}},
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

CALL t.open('either', 'shrunk', '{"amount": 20000}');
CALL t.send_to_cfo('shrunk');
CALL t.pass('either', 'shrunk', '{bob}');
CALL t.finish('either', 'shrunk', 'redo');
CALL t.inflate('either', 'shrunk');
SELECT is(t.at('either', 'shrunk'), 'triage/ready', 'back where the gate is chosen it is in rework, whichever that was');

CALL t.open('either', 'requoted', '{"amount": 20000}');
CALL t.send_to_cfo('requoted');
CALL t.pass('either', 'requoted', '{bob}');
CALL t.finish('either', 'requoted', 'requote');
CALL t.inflate('either', 'requoted');
CALL t.finish('either', 'requoted', 'same');
SELECT is(t.at('either', 'requoted'), 'cfo/waiting', 'rework that goes round both keeps the choice');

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

CALL t.run($$SELECT wf_import('either', 'approved', 'audit', '{"amount": 20000}', 'adopted',
    '{"cfo": {"decision": "approved"}}')$$);
CALL t.inflate('either', 'approved');
SELECT is(t.at('either', 'approved'), 'cfo/waiting', 'as does an imported approval');

CREATE FUNCTION t.size(context jsonb) RETURNS jsonb LANGUAGE sql AS $$
    SELECT CASE WHEN (context #>> '{input,amount}')::int > 1000 THEN '{"outcome": "large"}'::jsonb END
$$;
CALL t.run($$SELECT wf_define('sized', '{"defaults": {"timeout": "1 day"}, "on_amend": "triage", "stages": [
    {"name": "triage", "type": "task", "function": "t.size", "on": {"large": "cfo"}},
    {"name": "lead", "type": "gate", "on": {"approved": "@completed"}},
    {"name": "cfo", "type": "gate"}]}')$$);
CALL t.open('sized', 'r', '{"amount": 20000}');
CALL t.inflate('sized', 'r');
SELECT lives_ok(
    $$SELECT wf_amend('sized', 'r', '{"amount": 1}', actor => 'alice')$$,
    'a SQL stage that chooses the gate again does not seal the record'
);

SELECT is_empty('SELECT * FROM wf_check()', 'the stored data is sound');
SELECT * FROM finish();
ROLLBACK;
