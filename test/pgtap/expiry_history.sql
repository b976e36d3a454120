-- History and tokens tell of an expiry in the same way, whoever got to the item first.
\ir helpers.psql
\ir gates.psql

CALL t.gate('plain', '{}');
CALL t.open('plain', 'r');
CALL t.run($$SELECT wf_force_resume('plain', 'r', 'gate', 'expired', 'gone'), wf_advance('plain', 'r')$$);
CALL t.run($$SELECT wf_force_resume('plain', 'r', 'gate', 'approved', 'back')$$);
SELECT is(t.events('plain', 'r'), 'started entered expired decided', 'a forced expiry is no decision');

CALL t.gate('strict', '{"on_timeout": "rejected"}');
CALL t.open('strict', 'r');
SELECT t.token('strict', 'r') AS token \gset
CALL t.travel('2 days');
CALL t.run($$SELECT wf_amend('strict', 'r', '{"amount": 1}', actor => 'alice')$$);
SELECT is(t.events('strict', 'r'), 'started entered expired decided amended',
    'an amendment records the deadline that no sweep has seen');
SELECT t.refuses(format('SELECT wf_peek(%L)', :'token'), 'PT410', 'and the token says that it expired');

SELECT * FROM finish();
ROLLBACK;
