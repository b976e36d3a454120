-- Wait stages: signals, and timers by "for" and "until".
\ir helpers.psql
\ir jobs.psql

CALL t.run($$SELECT wf_define('ship', '{"stages": [
    {"name": "pack", "type": "task"},
    {"name": "arrival", "type": "wait", "signal": "delivered", "timeout": "3 days"},
    {"name": "inspect", "type": "task", "on": {"damaged": "pack"}}]}')$$);

CREATE FUNCTION t.work(ref text, outcome text DEFAULT NULL) RETURNS text LANGUAGE sql AS $$
    SELECT t.pos(wf_complete(t.lease('ship', $1), outcome => $2))
$$;

-- The payload that the stage after the wait is given.
CREATE FUNCTION t.heard(ref text) RETURNS jsonb LANGUAGE sql AS $$
    SELECT t.claim('ship', $1);
    SELECT (t.job($1)).results -> 'arrival';
$$;

CALL t.run($$SELECT wf_start('ship', r)
    FROM unnest('{plain,early,twice,surplus,late,paused,cancelled}'::text[]) AS r$$);

SELECT is(t.work('plain'), 'arrival/sleeping', 'an item sleeps on a signal');
SELECT is(t.move('ship', 'plain'), 'sleeping/wait/controller', 'which is its row of the matrix');
SELECT matches(message, 'delivered', 'wf_resume says on what') FROM wf_resume('ship', 'plain');
SELECT is(deadline - since, '3 days', 'and until when') FROM wf_items WHERE ref = 'plain';
SELECT t.refuses(
    $$SELECT wf_signal('ship', 'plain', 'deliverd')$$, 'PT422', 'an undeclared name is refused', 'delivered'
);
SELECT t.refuses($$SELECT wf_signal('ship', 'plain', NULL)$$, 'PT422', 'so is no name');
SELECT t.refuses($$SELECT wf_signal('ship', 'nobody', 'delivered')$$, 'PT404', 'and an unknown ref');
SELECT t.refuses(
    $$SELECT wf_signal('ship', 'plain', 'delivered', to_jsonb(repeat('x', 1100000)))$$, 'PT413',
    'and a payload past the limit'
);
SELECT is(
    t.pos(wf_signal('ship', 'plain', ' Delivered ', '{"dock": 4}', 'k1')), 'arrival/decided/signalled',
    'a signal records the outcome, and moves nothing'
);
SELECT is(t.heard('plain'), '{"dock": 4}', 'its payload is the result');
SELECT is(state, 'completed', 'the item ends') FROM wf_complete(t.held('plain'));
SELECT t.fingerprint() AS before \gset
SELECT is(state, 'completed', 'a redelivery after the ending is harmless')
FROM wf_signal('ship', 'plain', 'delivered', key => 'k1');
SELECT is(t.fingerprint(), :'before', 'and writes nothing');
SELECT t.refuses(
    $$SELECT wf_signal('ship', 'plain', 'delivered', key => 'k2')$$, 'PT409', 'a new signal is refused'
);
CALL t.run($$SELECT wf_cancel('ship', 'cancelled', 'n')$$);
SELECT t.refuses($$SELECT wf_signal('ship', 'cancelled', 'delivered')$$, 'PT410', 'as gone, if cancelled');
CALL t.run($$SELECT wf_start('ship', 'plain', again => true), t.work('plain')$$);
SELECT is(outcome, 'signalled', 'keys belong to a run')
FROM wf_signal('ship', 'plain', 'delivered', key => 'k1');

-- Early signals.
CALL t.run($$SELECT t.claim('ship', 'early')$$);
SELECT is(
    t.pos(wf_signal('ship', 'early', 'delivered', '{"n": 1}', 'k')), 'pack/running',
    'an early signal leaves the item where it is'
);
CALL t.run($$SELECT wf_signal('ship', 'early', 'delivered', '{"n": 2}', 'k')$$);
SELECT is(t.pos(wf_complete(t.held('early'))), 'inspect/ready', 'and the wait passes at once');
SELECT is(t.heard('early'), '{"n": 1}', 'on the first payload of a repeated key');
CALL t.run($$SELECT wf_complete(t.held('early'), outcome => 'damaged')$$);
SELECT is(t.work('early'), 'arrival/sleeping', 'it is used once');
SELECT is(
    t.pos(wf_signal('ship', 'early', 'delivered', key => 'k')), 'arrival/sleeping',
    'and its key does not wake a later visit'
);

CALL t.run($$SELECT wf_signal('ship', 'surplus', 'delivered', to_jsonb(n), n::text)
    FROM generate_series(1, 3) AS n$$);
SELECT is(t.work('surplus'), 'inspect/ready', 'three early signals pass the wait');
SELECT is(t.heard('surplus'), '1', 'with the oldest');
CALL t.run($$SELECT wf_complete(t.held('surplus'), outcome => 'damaged')$$);
SELECT is(t.work('surplus'), 'arrival/sleeping', 'the surplus is dropped when the item is routed back');
SELECT is(
    t.pos(wf_signal('ship', 'surplus', 'delivered', key => '2')), 'arrival/sleeping',
    'and a dropped one is not revived by its redelivery'
);

CALL t.run($$SELECT t.work('twice'), wf_signal('ship', 'twice', 'delivered', '1');
    SELECT wf_signal('ship', 'twice', 'delivered', '2')$$);
SELECT is(t.heard('twice'), '1', 'a second signal does not replace a recorded one');
CALL t.run($$SELECT wf_complete(t.held('twice'), outcome => 'damaged');
    SELECT wf_signal('ship', 'twice', 'delivered', '3'), t.work('twice')$$);
SELECT is(t.heard('twice'), '3', 'a signal sent during rework is kept');

CALL t.run($$SELECT wf_define('legs', '{"defaults": {"timeout": "never"}, "stages": [
    {"name": "go", "type": "task"},
    {"name": "first", "type": "wait", "signal": "scan"},
    {"name": "second", "type": "wait", "signal": "scan"},
    {"name": "paid", "type": "wait", "signal": "paid"},
    {"name": "end", "type": "task"}]}');
    SELECT wf_start('legs', 'legs');
    SELECT wf_signal('legs', 'legs', 'paid', '"p"', 'k'), wf_signal('legs', 'legs', 'scan', '1', 'k');
    SELECT wf_signal('legs', 'legs', 'scan', '2'), wf_complete(t.lease('legs', 'legs'));
    SELECT t.claim('legs', 'legs')$$);
SELECT is(
    (t.job('legs')).results - 'go', '{"first": 1, "second": 2, "paid": "p"}',
    'signals that come out of order each reach their own wait'
);

-- The deadline.
CALL t.run($$SELECT t.work('late'), t.work('paused'), wf_pause('ship', 'paused', 'strike')$$);
CALL t.travel('4 days');
SELECT is(t.move('ship', 'late'), 'overdue/defer/controller', 'past its deadline a wait is overdue');
SELECT t.refuses($$SELECT wf_signal('ship', 'late', 'delivered')$$, 'PT410', 'and too late for a signal');
CALL t.run('SELECT wf_expire()');
SELECT is(t.at('ship', 'late'), 'arrival/manual_review/expired', 'the sweep takes it to review');
SELECT t.refuses($$SELECT wf_signal('ship', 'late', 'delivered')$$, 'PT410', 'with the same verdict');
SELECT is(t.pos(wf_retry('ship', 'late', 'wait longer')), 'arrival/sleeping', 'wf_retry waits again');
SELECT is(
    t.pos(wf_force_resume('ship', 'late', 'arrival', 'signalled', 'by phone', '{"dock": 1}')),
    'arrival/decided/signalled', 'an operator can stand in for the signal'
);
SELECT is(t.heard('late'), '{"dock": 1}', 'and for its payload');
SELECT is(outcome, 'signalled', 'a paused wait does not expire, and records its signal')
FROM wf_signal('ship', 'paused', 'delivered');
SELECT is(t.claim('ship', 'paused'), 'nothing', 'but does not move');

-- Timers.
CALL t.run($$SELECT wf_define('cool', '{"stages": [
    {"name": "off", "type": "wait", "for": "2 days"}, {"name": "go", "type": "task"}]}');
    SELECT wf_start('cool', r) FROM unnest('{swept,advanced,held}'::text[]) AS r$$);
SELECT is(deadline - since, '2 days', '"for" counts from entry') FROM wf_items WHERE ref = 'swept';
CALL t.travel('47 hours');
CALL t.run($$SELECT wf_expire(), wf_tick(), wf_pause('cool', 'held', 'n')$$);
SELECT is(t.pos(wf_advance('cool', 'swept')), 'off/sleeping', 'nothing wakes a timer early');
SELECT is_empty($$SELECT FROM wf_orphans('1 hour') WHERE ref = 'swept'$$, 'a timer is no orphan');
SELECT t.refuses($$SELECT wf_signal('cool', 'swept', 'off')$$, 'PT422', 'and takes no signal');
CALL t.travel('2 hours');
SELECT is(t.at('cool', 'advanced'), 'off/overdue', 'a due timer is overdue');
SELECT is(t.pos(wf_advance('cool', 'advanced')), 'go/ready', 'wf_advance moves it');
CALL t.run($$SELECT wf_unpause('cool', 'held', 'n'), wf_expire()$$);
SELECT is(t.at('cool', 'swept'), 'go/ready', 'so does wf_expire');
SELECT isnt_empty($$SELECT FROM wf_history WHERE ref = 'swept' AND outcome = 'elapsed'$$, 'as elapsed');
SELECT is(t.at('cool', 'held'), 'off/sleeping', 'a pause stops the timer');

CALL t.run($$SELECT wf_define('embargo', '{"stages": [
    {"name": "hold", "type": "wait", "until": "$.input.at"}, {"name": "go", "type": "task"}]}')$$);
SET LOCAL timezone = 'Asia/Tokyo';
SELECT is(
    (wf_status('embargo', (wf_start('embargo', at, jsonb_build_object('at', at))).ref)).deadline,
    '2100-01-01 12:00+00', format('"until" reads %s', at)
) FROM unnest(ARRAY[
    '2100-01-01T12:00:00Z', '2100-01-01T12:00:00.000Z', '2100-01-01T14:00:00+02:00',
    '2100-01-01 07:00:00-05'
]) AS at;
SELECT is(
    t.pos(wf_start('embargo', 'past', '{"at": "2001-01-01T00:00:00Z"}')), 'go/ready',
    'a time in the past does not hold the item'
);
SELECT is(
    t.pos(wf_start('embargo', input::text, input)), 'hold/stalled', format('%s stalls the item', input)
) FROM unnest(ARRAY[
    '{}', '{"at": null}', '{"at": 5}', '{"at": "2100-01-01T12:00:00"}', '{"at": "2100-01-01"}',
    '{"at": "tomorrow"}', '{"at": "now"}', '{"at": "infinity"}', '{"at": "2100-13-01T12:00:00Z"}',
    '{"at": "01/02/2100 12:00 +00"}'
]::jsonb[]) AS input;
SELECT matches(message, '\$\."?input"?\."?at', 'the stall names the path') FROM wf_resume('embargo', '{}');
CALL t.run($$SELECT wf_amend('embargo', '{}', '{"at": "2100-01-01T12:00:00Z"}')$$);
SELECT is(t.pos(wf_retry('embargo', '{}', 'dated')), 'hold/sleeping', 'an amend and a retry cure it');
CALL t.run($$SELECT wf_pause('embargo', '{}', 'n')$$);
CALL t.travel('1 day');
CALL t.run($$SELECT wf_unpause('embargo', '{}', 'n')$$);
SELECT is(deadline, '2100-01-01 12:00+00', 'a pause does not shift a date') FROM wf_status('embargo', '{}');
CALL t.run($$SELECT wf_amend('embargo', '{}', '{"at": "2101-01-01T12:00:00Z"}')$$);
SELECT is(deadline, '2101-01-01 12:00+00', 'an amend of the date does') FROM wf_status('embargo', '{}');
SELECT t.refuses($$SELECT wf_amend('embargo', '{}', '{"at": "soon"}')$$, 'PT422', 'but only to a date');

SELECT t.refuses(
    format($$SELECT wf_define('bad', '{"stages": [{"name": "w", "type": "wait"%s}]}')$$, keys), 'PT422',
    format('a wait with {%s} is refused', keys)
) FROM unnest(ARRAY[
    '', ', "signal": "s"', ', "for": "1 day", "until": "$.input.at"', ', "for": "5"', ', "for": "-1 day"',
    ', "for": "1 day", "signal": "s", "timeout": "1 day"', ', "until": "tomorrow at noon"',
    ', "for": "1 day", "timeout": "2 days"'
]) AS keys;

SELECT * FROM finish();
ROLLBACK;
