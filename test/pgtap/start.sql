-- wf_start: once for each ref, and again only when asked.
\ir helpers.psql

SELECT wf_define('w', '{"stages": [{"name": "ask", "type": "gate", "timeout": "1 day"}]}');

SELECT results_eq(
    $$SELECT workflow, ref, run, stage, state, outcome
        FROM wf_start('w', 'PO-1', '{"n": 1, "m": 2}', ' Sam ', 'v1')$$,
    $$VALUES ('w', 'PO-1', 1, 'ask', 'waiting', NULL)$$, 'a start returns the position'
);
SELECT results_eq(
    'SELECT tenant, version, lower(started_by), input, record_version FROM wf_items',
    $$VALUES ('', 1, 'sam', '{"n": 1, "m": 2}'::jsonb, 'v1')$$, 'wf_items shows the item'
);
SELECT results_eq(
    'SELECT seq, event, db_role FROM wf_history ORDER BY seq',
    $$VALUES (1, 'started', current_user::text COLLATE "default"), (2, 'entered', current_user)$$,
    'history begins with the start'
);

SELECT t.fingerprint() AS untouched \gset
SELECT is((wf_start('w', 'PO-1', '{"m": 2, "n": 1.0}')).state, 'waiting', 'equal input is a repeat');
SELECT is(
    (wf_start('w', 'PO-1', '{"m": 2, "n": 1}', again => true)).run, 1,
    'so is "again" while the item is live'
);
SELECT is(t.fingerprint(), :'untouched', 'repeats write nothing');
SELECT t.refuses($$SELECT wf_start('w', 'PO-1', '{"n": 2}')$$, 'PT409', 'other input is a conflict');
SELECT t.refuses($$SELECT wf_start('v', 'PO-1')$$, 'PT404', 'an unknown workflow');
SELECT t.refuses($$SELECT wf_start('w', '')$$, 'PT422', 'an empty ref');
SELECT t.refuses(format($$SELECT wf_start('w', 'x', %L)$$, input), 'PT422', 'input of ' || input)
FROM unnest(ARRAY['[]', '"{}"', '1', 'null']) AS input;

SELECT wf_amend('w', 'PO-1', '{"n": 5}', actor => 'sam');
SELECT is((wf_start('w', 'PO-1', '{"n": 1, "m": 2}')).run, 1, 'a repeat means the original input');
SELECT wf_advance('w', 'PO-1');
SELECT t.token('w', 'PO-1') AS old_token \gset
SELECT t.answer('w', 'PO-1', 'rejected');
SELECT t.fingerprint() AS untouched \gset
SELECT is((wf_start('w', 'PO-1', '{"n": 1, "m": 2}')).state, 'rejected', 'a repeat after the ending');
SELECT is(t.fingerprint(), :'untouched', 'writes nothing either');

SELECT wf_define('w', '{"stages": [{"name": "ask", "type": "gate", "timeout": "2 days"}]}');
SELECT is((wf_start('w', 'PO-1', '{"n": 3}', again => true)).run, 2, '"again" starts the next run');
SELECT results_eq(
    'SELECT run, version, state FROM wf_items ORDER BY run',
    $$VALUES (1, 1, 'rejected'), (2, 2, 'waiting')$$, 'on the current version, keeping the first'
);
SELECT is((wf_resume('w', 'PO-1')).run, 2, 'the ref now means the latest run');
SELECT t.refuses(
    format($$SELECT wf_decide(%L, 'approved', 'bob')$$, :'old_token'), 'PT409',
    'a token of the first run does not decide the second'
);
SELECT is((wf_start('w', 'po-1')).run, 1, 'a ref in another case is another item');
SELECT is(
    (SELECT started_by FROM wf_items WHERE ref = 'po-1'), current_user::text,
    'a missing actor is the current role'
);

SELECT * FROM finish();
ROLLBACK;
