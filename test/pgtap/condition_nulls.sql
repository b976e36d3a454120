-- However a condition reaches a null, the null skips no approval.
\ir helpers.psql
\ir gates.psql

SELECT t.refuses($$CALL t.gate('po', '{"when": "lax $.input.po == null"}')$$, 'PT422',
    'a comparison with null, which could never be true', 'stages\[0\]\.when');
SELECT lives_ok($$CALL t.gate('word', '{"when": "$.input.\"null\" == \"null\""}')$$,
    'the word in a key or a string is no such comparison');

CALL t.gate('po', '{"when": "lax !exists($.input.po)"}');
CALL t.open('po', 'null', '{"po": null}');
SELECT is(t.at('po', 'null'), 'gate/waiting', 'a null field is absent');

CALL t.gate('costs', '{"when": "$.input.costs.* > 100"}');
CALL t.open('costs', 'null', '{"costs": {"hotel": 5, "flight": null}}');
CALL t.open('costs', 'small', '{"costs": {"hotel": 5, "flight": 50}, "memo": null}');
SELECT is(t.at('costs', 'null'), 'gate/stalled', 'a null under a wildcard stalls the item');
SELECT is(t.at('costs', 'small'), 'gate/completed', 'a null elsewhere does not');

SELECT * FROM finish();
ROLLBACK;
