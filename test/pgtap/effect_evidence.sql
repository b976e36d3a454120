-- What people and late workers report of an effect reaches wf_effects, or someone who can act on it.
\ir helpers.psql
\ir jobs.psql

CALL t.run($$SELECT wf_define('buy', '{"stages": [{"name": "order", "type": "effect", "recovery": "lookup"}]}');
    SELECT wf_start('buy', r) FROM unnest('{twice,once,forced,uuid}'::text[]) AS r;
    SELECT t.claim('buy', r) FROM unnest('{twice,once,uuid}'::text[]) AS r$$);
CALL t.travel('1 hour');
CALL t.run($$SELECT t.claim('buy', 'twice'), wf_fail(t.held('twice'), 'absent', applied => false);
    SELECT t.claim('buy', 'twice'), wf_complete(t.held('twice'), external_id => 'B');
    SELECT t.claim('buy', 'once'), wf_complete(t.held('once'), external_id => 'A');
    SELECT wf_take_notices()$$);

CALL t.run($$SELECT wf_complete(t.held('twice', 2), external_id => 'A')$$);
SELECT is(t.notices('twice'), 'uncertain', 'a late completion with another external id is a duplicate, and is told');
CALL t.run($$SELECT wf_complete(t.held('once', 1), external_id => 'A')$$);
SELECT is(t.notices('once'), '', 'one with the same id is not');

CALL t.run($$SELECT wf_fail(t.lease('buy', 'forced'), 'declined', retry => false, applied => false);
    SELECT wf_force_resume('buy', 'forced', 'order', 'confirmed', 'ordered by phone')$$);
SELECT is(t.effects('forced'), 'order:confirmed', 'a failed effect that an operator confirms is confirmed');
SELECT is(last_effect ->> 'stage', 'order', 'and is the last effect') FROM wf_status('buy', 'forced');

SELECT is(
    t.pos(wf_reconcile('buy', 'uuid', upper(t.key('uuid')::uuid::text), true, 'in the ERP')),
    'order/decided/confirmed', 'an effect key may come back spelled as a UUID'
);

SELECT is_empty('SELECT * FROM wf_check()', 'the stored data is sound');
SELECT * FROM finish();
ROLLBACK;
