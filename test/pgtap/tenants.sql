-- Which tenant a call is in, and as whom a duty acts.
\ir helpers.psql
\ir gates.psql

-- Like t.result, as a role and with this value of wfresume.tenant.
CREATE FUNCTION t.as(role text, command text, setting text DEFAULT '') RETURNS text
LANGUAGE plpgsql SET role = none SET wfresume.tenant = '' AS $$
BEGIN
    PERFORM set_config('wfresume.tenant', setting, true), set_config('role', role, true);
    RETURN t.result(command);
END
$$;

CREATE ROLE t_one;
CREATE ROLE t_two;
CREATE ROLE t_any;
CREATE ROLE t_oncall;
CREATE ROLE t_worker;
CREATE ROLE t_mixed;
CREATE ROLE t_chief;
CREATE ROLE t_managers;
CREATE ROLE t_seniors IN ROLE t_managers;
CREATE ROLE t_bob IN ROLE t_seniors;
CREATE ROLE t_eve;
CALL t.run($$
    SELECT wf_grant(role, duty, tenant) FROM (VALUES
        ('t_one', 'app', 'a'), ('t_two', 'app', 'a'), ('t_two', 'app', 'b'), ('t_any', 'app', '*'),
        ('t_oncall', 'operator', '*'), ('t_worker', 'worker', '*'), ('t_chief', 'admin', 'a'),
        ('t_mixed', 'app', 'a'), ('t_mixed', 'monitor', 'b'), ('t_mixed', 'approver', 'c'),
        ('t_managers', 'approver', 'a'), ('t_eve', 'approver', 'a')
    ) AS grants (role, duty, tenant)$$);
CALL t.gate('flow', '{"approvers": ["group:t_managers"]}');
CALL t.define('job', '[{"name": "work", "type": "task"}]');
CALL t.run($$
    SELECT wf_start(w, 'r', jsonb_build_object('secret', tenant), 'alice', tenant => tenant)
    FROM unnest('{flow,job}'::text[]) AS w, unnest('{"",a,b,c}'::text[]) AS tenant$$);

SELECT is(
    t.as(role, format($$SELECT tenant FROM wf_resume('flow', 'r', tenant => %L)$$, argument), setting),
    expected, description)
FROM (VALUES
    ('t_two', 'a', 'b', 'a', 'the argument comes first'),
    ('t_two', NULL, 'b', 'b', 'then the setting'),
    ('t_one', NULL, '', 'a', 'then the only tenant'),
    ('t_two', NULL, '', 'PT403', 'then the empty one, which must be held'),
    ('t_one', NULL, 'b', 'PT404', 'the setting gives no access'),
    ('t_one', 'A', '', 'PT404', 'tenants are compared exactly'),
    ('t_any', 'c', '', 'c', '* covers any tenant'),
    ('t_any', NULL, '', 'PT403', 'but an app must name one'),
    ('t_oncall', NULL, '', '', 'while an operator defaults to the empty one')
) AS cases (role, argument, setting, expected, description);

SELECT is(
    t.as(role, $$SELECT array_agg(tenant ORDER BY tenant) FROM wf_items WHERE workflow = 'flow'$$, setting),
    expected, description)
FROM (VALUES
    ('t_one', '', '{a}', 'a view shows the only tenant'),
    ('t_any', 'b', '{b}', 'or the named one'),
    ('t_any', '', 'PT403', 'an app with * must name one there too'),
    ('t_oncall', '', '{"",a,b,c}', 'an operator with * sees all'),
    ('t_oncall', 'b', '{b}', 'unless it names one')
) AS cases (role, setting, expected, description);
SELECT is(t.as('t_any', 'SELECT count(*) FROM wf_inbox(''bob'')'), 'PT403', 'and in the inbox');
SELECT is(t.as('t_worker', $$SELECT count(*) FROM wf_claim('job', 'w', 9, tenant => 'c')$$), '1',
    'a worker with * claims from the tenant it names');
SELECT is(
    t.as('t_worker', $$SELECT count(wf_complete(lease_token)) FROM wf_claim('job', 'w', 9)$$), '3',
    'or from all, and completes without naming any');
SELECT is(t.as('t_any', $$SELECT wf_start('flow', 'x', '{}', 'alice', tenant => '*')$$), 'PT422',
    '* is not the name of a tenant');

SELECT token AS a FROM wf_resume('flow', 'r', tenant => 'a') \gset
SELECT token AS b FROM wf_resume('flow', 'r', tenant => 'b') \gset
SELECT token AS c FROM wf_resume('flow', 'r', tenant => 'c') \gset
SELECT is(t.as('t_any', format('SELECT ref FROM wf_peek(%L)', :'a'), 'b'), 'PT404',
    'a token of one tenant is nothing in a request for another');
SELECT is(t.as('t_any', format('SELECT ref FROM wf_peek(%L)', :'a')), 'PT403',
    'and does not name the tenant for an app');

SELECT is(t.as('t_mixed', $$SELECT input FROM wf_items WHERE workflow = 'flow'$$, 'a'),
    '{"secret": "a"}', 'a role has payloads where it is an app');
SELECT is(t.as('t_mixed', $$SELECT count(*) - count(input) FROM wf_items$$, 'b'), '2',
    'but not where it is a monitor');
SELECT matches(
    t.as('t_mixed', format($$SELECT wf_decide(%L, 'approved', 'bob', '{t_managers}')$$, :'b'), 'b'),
    '^PT40[34]$', 'where it cannot decide either');
SELECT is(
    t.as('t_mixed', format($$SELECT wf_decide(%L, 'approved', 'bob', '{t_managers}')$$, :'c'), 'c'),
    'PT403', 'nor name actors where it is an approver');

SELECT is(t.as('t_one', command), 'PT422', 'an app must name the actor: ' || left(command, 17))
FROM unnest(ARRAY[
    $$SELECT wf_start('flow', 'x')$$, $$SELECT wf_start('flow', 'x', actor => ' ')$$,
    $$SELECT wf_amend('flow', 'r', '{"n": 1}')$$, format($$SELECT wf_decide(%L, 'approved')$$, :'a')
]) AS command;
SELECT is(t.as('t_one', $$SELECT state FROM wf_start('job', 'x')$$), 'ready', 'unless no gate cares');
SELECT is(started_by, 't_one', 'and then its role is the actor') FROM wf_items WHERE ref = 'x';

SELECT is(t.as('t_bob', 'SELECT token FROM wf_inbox()'), :'a', 'memberships are an approver''s groups');
SELECT is(t.as('t_eve', 'SELECT count(*) FROM wf_inbox()'), '0', 'another approver has an empty inbox');
SELECT is(t.as('t_eve', format(command, :'a')), 'PT403', 'and cannot pose: ' || command)
FROM unnest(ARRAY[
    $$SELECT wf_decide(%L, 'approved')$$,
    $$SELECT wf_decide(%L, 'approved', 't_bob')$$,
    $$SELECT wf_decide(%L, 'approved', groups => '{t_managers}')$$,
    $$SELECT wf_reassign(%L, '{t_eve}', 'mine')$$,
    $$SELECT wf_reassign(%L, '{t_eve}', 'mine', 't_bob', '{t_managers}')$$,
    $$SELECT wf_inbox('t_bob', '{t_managers}')$$,
    $$SELECT wf_resume('flow', 'r', 't_bob', '{t_managers}')$$
]) AS command;
SELECT doesnt_match(t.as('t_eve', command), 'secret|' || :'a', 'or see payload or token: ' || left(command, 24))
FROM unnest(ARRAY[
    $$SELECT r FROM wf_resume('flow', 'r') AS r$$, $$SELECT r FROM wf_resume('job', 'r') AS r$$,
    format('SELECT p FROM wf_peek(%L) AS p', :'a')
]) AS command;
SELECT matches(t.as('t_bob', format('SELECT prompt FROM wf_peek(%L)', :'a')), 'secret', 'the approver does');
SELECT is(t.as('t_bob', format($$SELECT state FROM wf_decide(%L, 'approved')$$, :'a')), 'decided',
    'and decides as itself');
SELECT results_eq(
    $$SELECT actor, db_role, source FROM wf_history WHERE event = 'decided'$$,
    $$VALUES ('t_bob', 't_bob', 'person')$$, 'which history shows');

SELECT is(t.as('t_oncall', $$SELECT token FROM wf_resume('flow', 'r')$$, 'b'), NULL,
    'an operator who names nobody gets no token');
SELECT is(t.as('t_oncall', format($$SELECT state FROM wf_reassign(%L, '{dave}', 'sick')$$, :'b'), 'b'),
    'waiting', 'but reassigns without being an approver');

SELECT is(t.as('t_chief', format($$SELECT wf_grant('t_eve', 'app', %L)$$, tenant)), expected,
    format('the admin of a grants in %L: %s', tenant, expected))
FROM (VALUES ('a', 'true'), ('b', 'PT403'), ('', 'PT403'), ('*', 'PT403')) AS cases (tenant, expected);
SELECT is(wf_grant('t_eve', ' APP', 'a'), false, 'a repeated grant says so');
SELECT is(wf_revoke('t_eve', 'app', 'a'), true, 'a duty is revoked');
SELECT is(wf_revoke('t_eve', 'app', 'a'), false, 'once');
SELECT is(t.as('t_eve', 'SELECT count(*) FROM wf_items'), 'PT403', 'and is gone at once');
SELECT is(t.as('t_eve', 'SELECT count(*) FROM wf_inbox()'), '0', 'while the other stays');
SELECT t.refuses($$SELECT wf_grant('t_eve', 'boss')$$, 'PT422', 'there are six duties', 'approver');
SELECT t.refuses($$SELECT wf_grant('t_eve', 'app', NULL)$$, 'PT422', 'NULL is not a tenant');
SELECT matches(t.result(format($$SELECT wf_grant(%L, 'app')$$, role)), '^PT4(04|22)$', role || ' is no role')
FROM unnest('{t_missing,public}'::text[]) AS role;
REVOKE t_seniors FROM t_bob;
SELECT matches(t.as('t_bob', 'SELECT count(*) FROM wf_inbox()'), '^(PT403|42501)$',
    'a duty goes with the membership that gave it');

SELECT * FROM finish();
ROLLBACK;
