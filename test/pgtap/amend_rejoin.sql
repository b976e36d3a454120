-- Wherever rework rejoins, it cannot carry the old record's approval past the gate.
\ir helpers.psql
\ir gates.psql
\ir amending.psql

CALL t.define('adjacent', '[
    {"name": "boss", "type": "gate", "on": {"approved": "audit"}},
    {"name": "rework", "type": "task", "on": {"done": "boss", "minor": "audit"}},
    {"name": "audit", "type": "task", "on": {"redo": "rework"}},
    {"name": "pay", "type": "effect", "queue": "pay"}]');

CALL t.open('adjacent', 'early', '{"amount": 500}');
CALL t.pass('adjacent', 'early', '{bob}');
CALL t.finish('adjacent', 'early', 'redo');
CALL t.inflate('adjacent', 'early');
CALL t.finish('adjacent', 'early', 'minor');
SELECT is(t.at('adjacent', 'early'), 'boss/waiting', 'amended in rework that rejoins at the next stage');

CALL t.open('adjacent', 'late', '{"amount": 500}');
CALL t.pass('adjacent', 'late', '{bob}');
CALL t.finish('adjacent', 'late', 'redo');
CALL t.finish('adjacent', 'late', 'minor');
CALL t.finish('adjacent', 'late', 'done');
SELECT is(t.at('adjacent', 'late'), 'pay/ready', 'rework that changed nothing keeps the approval');
CALL t.inflate('adjacent', 'late');
SELECT is(t.at('adjacent', 'late'), 'boss/waiting', 'until the record is amended');

CALL t.define('ending', '[
    {"name": "draft", "type": "task", "on": {"typo": "@completed"}},
    {"name": "boss", "type": "gate"},
    {"name": "audit", "type": "task", "on": {"redo": "draft"}}]');
CALL t.open('ending', 'r', '{"amount": 500}');
CALL t.finish('ending', 'r', 'done');
CALL t.pass('ending', 'r', '{bob}');
CALL t.finish('ending', 'r', 'redo');
CALL t.inflate('ending', 'r');
CALL t.finish('ending', 'r', 'typo');
SELECT is(t.at('ending', 'r'), 'boss/waiting', 'amended in rework that would complete the item');

CALL t.define('appeal', '[
    {"name": "boss", "type": "gate", "on": {"approved": "pay", "rejected": "plead"}},
    {"name": "plead", "type": "task", "on": {"minor": "pay"}},
    {"name": "board", "type": "gate"},
    {"name": "audit", "type": "task", "on": {"redo": "plead"}},
    {"name": "pay", "type": "effect", "queue": "pay"}]');
CREATE PROCEDURE t.win_appeal(ref text) LANGUAGE plpgsql AS $$
BEGIN
    CALL t.open('appeal', ref, '{"amount": 500}');
    PERFORM t.answer('appeal', ref, 'rejected', 'bob');
    CALL t.finish('appeal', ref, 'done');
    CALL t.pass('appeal', ref, '{carol}');
    CALL t.finish('appeal', ref, 'redo');
END
$$;

CALL t.win_appeal('early');
CALL t.inflate('appeal', 'early');
SELECT is(t.at('appeal', 'early'), 'boss/waiting', 'amended after a rejection was overruled');

CALL t.win_appeal('late');
CALL t.finish('appeal', 'late', 'minor');
SELECT is(t.at('appeal', 'late'), 'pay/ready', 'the second gate''s approval stands');
CALL t.inflate('appeal', 'late');
SELECT is(t.at('appeal', 'late'), 'boss/waiting', 'until the record is amended');

SELECT * FROM finish();
ROLLBACK;
