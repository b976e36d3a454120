-- The outbox.
\ir helpers.psql
\ir situations.psql

CALL t.reach_all();
SELECT wf_tick(), wf_expire();
SELECT bag_eq(
    'SELECT kind, ref FROM wf_take_notices()',
    $$VALUES ('stalled', 'stalled'), ('manual_review', 'manual_review'), ('manual_review', 'overdue'),
        ('manual_review', 'overdue:sleeping'), ('uncertain', 'uncertain'), ('uncertain', 'uncertain:lapsed')$$,
    'whatever needs an admin has a notice, and nothing else unless asked'
);
SELECT is_empty('SELECT * FROM wf_take_notices()', 'a notice is taken once');

SELECT wf_define('w', '{"notices": ["gate_opened", "ended"], "stages": [
    {"name": "ask", "type": "gate", "timeout": "1 day", "approvers": ["alice", "group:finance"]}]}');
SELECT wf_start('w', n::text) FROM generate_series(1, 3) AS n;

SAVEPOINT sending;
SELECT count(*) FROM wf_take_notices();
ROLLBACK TO sending;
CREATE TABLE t.taken AS SELECT * FROM wf_take_notices(2);
SELECT results_eq(
    'SELECT kind, tenant, workflow, ref, stage, recipients, token, at FROM t.taken',
    $$SELECT 'gate_opened', '', 'w', ref, 'ask', '{alice,group:finance}'::text[], t.token('w', ref), since
        FROM wf_items WHERE workflow = 'w' AND ref < '3' ORDER BY ref$$,
    'after a failed send they are all there: oldest first, up to max_items, with recipients and token'
);

SELECT wf_decide(token, 'rejected', 'alice') FROM t.taken WHERE ref = '1';
SELECT wf_tick();
SELECT wf_cancel('w', '2', 'withdrawn');
SELECT wf_purge('0 seconds');
SELECT results_eq(
    'SELECT kind, ref, token IS NULL FROM wf_take_notices()',
    $$VALUES ('gate_opened', '3', false), ('ended', '1', true), ('ended', '2', true)$$,
    'every ending has a notice, which outlasts a purge'
);

SAVEPOINT starting;
SELECT wf_start('w', 'undone');
ROLLBACK TO starting;
SELECT is_empty('SELECT * FROM wf_take_notices()', 'work that was rolled back tells nobody');

SELECT * FROM finish();
ROLLBACK;
