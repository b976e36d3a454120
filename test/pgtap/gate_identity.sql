-- A person stays the same person through a role they set, a child item or an invisible character.
\ir helpers.psql
\ir gates.psql

CREATE ROLE t_identity_managers;
CREATE ROLE t_identity_bob IN ROLE t_identity_managers;
CALL t.run($$SELECT wf_grant('t_identity_managers', 'approver')$$);

CREATE TABLE bills AS SELECT 1 AS id, 500 AS amount;
GRANT ALL ON bills TO t_identity_managers;
CALL t.gate('bill', '{}');
CALL t.run($$SELECT wf_watch('bill', 'bills', 'id', '{amount}')$$);
CALL t.open('bill', '1');
SET SESSION AUTHORIZATION t_identity_bob;
SET ROLE t_identity_managers;
UPDATE bills SET amount = 50000;
RESET SESSION AUTHORIZATION;
CALL t.run($$SELECT wf_advance('bill', '1')$$);
SELECT is(t.vote('bill', '1', 't_identity_bob'), 'PT403', 'an approver who edited the row as a group');

CALL t.gate('pair', '{"quorum": 2}');
CALL t.open('pair', 'r');
CALL t.run($$SELECT wf_grant('t_identity_bob', 'admin', 'sandbox')$$);
SELECT t.token('pair', 'r') AS token \gset
SET SESSION AUTHORIZATION t_identity_bob;
SELECT is(state, 'waiting', 'an approver who is admin of another tenant has one vote')
FROM wf_decide(:'token', 'approved');
SET ROLE t_identity_managers;
SELECT t.refuses(format($$SELECT wf_decide(%L, 'approved')$$, :'token'), 'PT409', 'and no second');
RESET SESSION AUTHORIZATION;

CALL t.define('batch', '[{"name": "all", "type": "children", "workflow": "pair", "each": "$.input.lines[*]"}]');
SET ROLE t_gates_app;
SELECT t.refuses($$SELECT wf_start('batch', 'r', '{"lines": [{}]}')$$, 'PT422',
    'an application names who starts an item whose children have gates', 'actor');
RESET ROLE;

SELECT is(t.vote('pair', 'r', chr(code) || 'alice' || chr(code)), 'PT403', 'alice within U+' || to_hex(code))
FROM unnest(ARRAY[x'200E'::int, x'200F'::int, x'202A'::int, x'202C'::int, x'2060'::int]) AS code;

SELECT * FROM finish();
ROLLBACK;
