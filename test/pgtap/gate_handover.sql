-- Getting a gate to someone who can decide it, without losing anyone's say.
\ir helpers.psql
\ir gates.psql

CREATE ROLE t_handover_operator;
CREATE ROLE t_handover_pool;
CALL t.run($$SELECT wf_grant('t_handover_operator', 'operator'), wf_grant('t_handover_pool', 'app', '*')$$);

CALL t.gate('managed', '{"approvers": ["$.input.manager"]}');
CALL t.open('managed', 'own', '{"manager": "alice"}');
CALL t.open('managed', 'sound', '{"manager": "bob"}');
SET ROLE t_handover_operator;
SELECT is(t.token('managed', 'sound'), NULL, 'an operator gets no token for a gate that can be decided');
SELECT lives_ok(replace(next_call, '<approvers>', '{carol}'), 'but can reassign one that nobody may decide')
FROM wf_resume('managed', 'own');
RESET ROLE;
SELECT is(t.vote('managed', 'own', 'carol'), 'decided', 'to someone who may');

SET ROLE t_handover_pool;
CALL t.run($$SELECT wf_start('managed', 'r', '{"manager": "bob"}', 'alice', tenant => 'acme')$$);
SELECT is(t.result(replace(replace(next_call, '<decision>', 'approved'), '<actor>', 'bob')), 'managed',
    'a pool for every tenant can run the next call of a gate')
FROM wf_resume('managed', 'r', tenant => 'acme');
RESET ROLE;

CALL t.gate('both', '{"approvers": ["group:legal", "group:security"], "quorum": "all"}');
CALL t.open('both', 'r');
SELECT is(t.vote('both', 'r', actor, '{legal}'), 'waiting', actor || ' votes for legal')
FROM unnest(ARRAY['lea', 'leo']) AS actor;
SELECT is(t.reassign('both', 'r', '{lou}', 'lou', '{legal}'), 'PT403', 'legal cannot drop security');
SELECT is(t.reassign('both', 'r', '{lou,group:security}', 'lou', '{legal}'), 'waiting', 'but can keep it');
SELECT is(t.vote('both', 'r', 'lou'), 'waiting', 'and then its spare votes do not count for security');
SELECT is(t.vote('both', 'r', 'sam', '{security}'), 'decided', 'which has the last word');

SELECT * FROM finish();
ROLLBACK;
