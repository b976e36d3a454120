-- Two names that share a lane of the agenda stay apart.
\ir helpers.psql

SELECT is(
    wfresume.lane_number('fj4w3jm2oivb', TRUE), wfresume.lane_number('sv5p4locfd5b', FALSE),
    'the names have the same number'
);

CALL t.run($$SELECT wf_define('ask', '{"stages": [{"name": "ask", "type": "gate", "timeout": "1 day"}]}');
    SELECT wf_define(n, '{"stages": [{"name": "work", "type": "task"}]}'), wf_start(n, n),
        wf_start('ask', n, actor => 'sam', tenant => n)
    FROM unnest('{fj4w3jm2oivb,sv5p4locfd5b}'::text[]) AS n$$);

SELECT results_eq(
    $$SELECT ref FROM wf_inbox('ann', tenant => 'sv5p4locfd5b')$$, ARRAY['sv5p4locfd5b'],
    'an inbox shows only its own tenant'
);
SELECT results_eq(
    $$SELECT ref FROM wf_claim('sv5p4locfd5b', 'ann', 10)$$, ARRAY['sv5p4locfd5b'],
    'a claim takes only from its own queue'
);
SELECT is_empty(
    $$SELECT wf_claim('fj4w3jm2oivb', 'bob', workflow => 'sv5p4locfd5b', ref => 'sv5p4locfd5b', takeover => true)$$,
    'and so does a takeover'
);
SELECT is((wf_status('sv5p4locfd5b', 'sv5p4locfd5b')).state, 'running', 'which leaves the lease alone');

SELECT is_empty('SELECT * FROM wf_check()', 'the stored data is sound');
SELECT * FROM finish();
ROLLBACK;
