-- Reading the lanes of the agenda: two names that share one, and a claim that reads two.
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

CREATE FUNCTION t.hold_next(context jsonb) RETURNS jsonb LANGUAGE sql AS $$
    SELECT to_jsonb(wf_pause('relay', 'next', 'the one before it failed'))
$$;
CALL t.run($$SELECT wf_define('relay', '{"stages": [
    {"name": "work", "type": "task", "attempts": 1, "on": {"done": "@completed", "failed": "hold"}},
    {"name": "hold", "type": "task", "function": "t.hold_next"}]}');
    SELECT wf_start('relay', 'lapsed'); SELECT wf_claim('relay', 'ann')$$);
CALL t.travel('1 hour');
CALL t.run($$SELECT wf_start('relay', 'next'); SELECT wf_start('relay', 'last')$$);
SELECT results_eq(
    $$SELECT ref FROM wf_claim('relay', 'bob')$$, ARRAY['last'],
    'a claim sees what its own SQL stage did to the head of the other lane'
);
SELECT is(t.at('relay', 'next'), 'work/paused', 'which stays as the stage left it');

SELECT is_empty('SELECT * FROM wf_check()', 'the stored data is sound');
SELECT * FROM finish();
ROLLBACK;
