-- A route back drops only surplus signals: one that its wait has not had yet is kept.
\ir helpers.psql
\ir jobs.psql

CALL t.run($$SELECT wf_define('dunning', '{"stages": [
    {"name": "send", "type": "task", "on": {"failed": "chase"}},
    {"name": "payment", "type": "wait", "signal": "paid", "timeout": "1 day",
     "on": {"expired": "chase"}},
    {"name": "book", "type": "task", "on": {"done": "@completed", "bounced": "payment"}},
    {"name": "chase", "type": "task", "on": {"done": "payment"}}]}');
    SELECT wf_start('dunning', r) FROM unnest('{chased,early}'::text[]) AS r;
    SELECT wf_complete(t.lease('dunning', 'chased'))$$);
CALL t.travel('25 hours');
CALL t.run($$SELECT wf_expire(); SELECT wf_signal('dunning', 'chased', 'paid', to_jsonb(n), n::text)
    FROM generate_series(1, 2) AS n$$);

SELECT is(
    t.pos(wf_complete(t.lease('dunning', 'chased'))), 'book/ready',
    'a signal that comes between two visits wakes the second'
);
SELECT is(t.claim('dunning', 'chased'), 'run', 'the next stage is claimed');
SELECT is((t.job('chased')).results -> 'payment', '1', 'with the oldest payload');
SELECT is(
    t.pos(wf_complete(t.held('chased'), outcome => 'bounced')), 'payment/sleeping',
    'the other is surplus, and is dropped by the next route back'
);

CALL t.run($$SELECT wf_signal('dunning', 'early', 'paid');
    SELECT wf_complete(t.lease('dunning', 'early'), outcome => 'failed')$$);
SELECT is(
    t.pos(wf_complete(t.lease('dunning', 'early'))), 'book/ready',
    'an early signal outlasts a route that first reaches its wait from a later stage'
);

CALL t.run($$SELECT wf_define('twice', '{"stages": [
    {"name": "send", "type": "task", "on": {"failed": "chase"}},
    {"name": "payment", "type": "wait", "signal": "paid", "timeout": "1 day"},
    {"name": "book", "type": "task", "on": {"done": "@completed", "wrong": "send"}},
    {"name": "chase", "type": "task", "on": {"done": "payment"}}]}');
    SELECT wf_start('twice', r), wf_signal('twice', r, 'paid'), wf_complete(t.lease('twice', r)),
        wf_complete(t.lease('twice', r), outcome => 'wrong'), wf_signal('twice', r, 'paid'),
        wf_complete(t.lease('twice', r), outcome => 'failed')
    FROM unnest('{stays,moves}'::text[]) AS r;
    SELECT wf_define('twice', jsonb_insert(definition, '{stages,0}', '{"name": "draft", "type": "task"}'))
    FROM wf_workflows WHERE workflow = 'twice';
    SELECT wf_migrate('twice', 'moves', 2, 'a first stage')$$);
CREATE TEMP TABLE scans AS SELECT pg_stat_get_xact_numscans('wfresume.history_pkey'::regclass) AS n;
SELECT is(
    t.pos(wf_complete(t.lease('twice', 'stays'))), 'book/ready',
    'so does one for a wait that had its signal before the item was sent back'
);
SELECT is(t.pos(wf_complete(t.lease('twice', 'moves'))), 'book/ready', 'even if the stages are renumbered');
SELECT is(
    pg_stat_get_xact_numscans('wfresume.history_pkey'::regclass), (SELECT n FROM scans),
    'which takes no reading of the history'
);
CALL t.run($$SELECT wf_signal('twice', 'stays', 'paid');
    SELECT wf_complete(t.lease('twice', 'stays'), outcome => 'wrong')$$);
SELECT is(
    t.pos(wf_complete(t.lease('twice', 'stays'))), 'payment/sleeping',
    'once the second visit has had its signal, another is surplus again'
);

CALL t.run($$SELECT wf_define('shuffled', '{"stages": [
    {"name": "send", "type": "task", "on": {"done": "payment"}},
    {"name": "book", "type": "task", "on": {"done": "@completed", "wait": "payment", "resend": "send"}},
    {"name": "payment", "type": "wait", "signal": "paid", "timeout": "1 day", "on": {"signalled": "book"}}]}');
    SELECT wf_start('shuffled', r), wf_signal('shuffled', r, 'paid'), wf_complete(t.lease('shuffled', r)),
        wf_signal('shuffled', r, 'paid')
    FROM unnest('{waits,resent,answered}'::text[]) AS r;
    SELECT wf_complete(t.lease('shuffled', r), outcome => 'resend') FROM unnest('{resent,answered}'::text[]) AS r;
    SELECT wf_signal('shuffled', 'answered', 'paid')$$);
SELECT is(
    t.pos(wf_complete(t.lease('shuffled', 'waits'), outcome => 'wait')), 'payment/sleeping',
    'a route back to a wait that is listed later drops the surplus too'
);
SELECT is(t.pos(wf_complete(t.lease('shuffled', 'resent'))), 'payment/sleeping', 'as does one to a stage before it');
SELECT is(t.pos(wf_complete(t.lease('shuffled', 'answered'))), 'book/ready', 'but not a signal that comes afterwards');

CALL t.run($$SELECT wf_define('entries', '{"on_amend": "redraft", "stages": [
    {"name": "order", "type": "gate", "timeout": "1 day", "decisions": ["invoiced", "card"], "on": {"card": "payment"}},
    {"name": "invoice", "type": "task"},
    {"name": "payment", "type": "wait", "signal": "paid", "timeout": "1 day"},
    {"name": "book", "type": "task", "on": {"done": "@completed", "bounced": "invoice"}},
    {"name": "redraft", "type": "task", "on": {"done": "invoice"}}]}');
    SELECT wf_start('entries', r, actor => 'bob'), t.answer('entries', r, 'card'), wf_signal('entries', r, 'paid'),
        wf_advance('entries', r)
    FROM unnest('{bounced,amended}'::text[]) AS r;
    SELECT wf_complete(t.lease('entries', 'bounced'), outcome => 'bounced'), wf_signal('entries', 'bounced', 'paid');
    SELECT wf_signal('entries', 'amended', 'paid'), wf_amend('entries', 'amended', '{"amount": 1}', actor => 'bob'),
        wf_complete(t.lease('entries', 'amended'))$$);
SELECT is(t.pos(wf_complete(t.lease('entries', 'bounced'))), 'book/ready', 'nor in a loop with two ways in');
SELECT is(t.pos(wf_complete(t.lease('entries', 'amended'))), 'payment/sleeping', 'an amendment is a route back');

CALL t.run($$SELECT wf_define('aside', '{"stages": [
    {"name": "charge", "type": "task", "on": {"pending": "callback"}},
    {"name": "check", "type": "task", "on": {"done": "@completed", "declined": "charge"}},
    {"name": "callback", "type": "wait", "signal": "paid", "timeout": "1 day", "on": {"signalled": "check"}}]}');
    SELECT wf_start('aside', 'r'), wf_signal('aside', 'r', 'paid'), wf_complete(t.lease('aside', 'r'), outcome => 'pending'),
        wf_complete(t.lease('aside', 'r'), outcome => 'declined'), wf_signal('aside', 'r', 'paid')$$);
SELECT is(
    t.pos(wf_complete(t.lease('aside', 'r'), outcome => 'pending')), 'check/ready',
    'a signal is early again for a wait that is off the main way'
);

SELECT is_empty('SELECT * FROM wf_check()', 'the stored data is sound');
SELECT * FROM finish();
ROLLBACK;
