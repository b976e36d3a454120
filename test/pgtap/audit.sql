-- wf_audit: its rows and its findings. wf_test_matrix holds the rows against real items.
\ir helpers.psql

CREATE FUNCTION t.post(context jsonb) RETURNS jsonb LANGUAGE sql AS $$ SELECT context $$;
CALL t.run($$SELECT wf_define('order', '{"stages": [
    {"name": "approve", "type": "gate", "approvers": ["ann"], "timeout": "1 day"},
    {"name": "reserve", "type": "effect", "recovery": "lookup", "when": "$.input.stocked == true"},
    {"name": "pay", "type": "effect", "queue": "bank", "on": {"failed": "@rejected"}},
    {"name": "post", "type": "task", "function": "t.post"}]}')$$);

SELECT results_eq(
    $$SELECT situation, action, owner, next_action FROM wf_audit('order') WHERE stage = 'approve'$$,
    $$VALUES
        ('waiting', 'present', 'approver', 'wf_decide: approved or rejected'),
        ('overdue', 'defer', 'controller', 'wf_advance'),
        ('decided', 'defer', 'controller',
            'wf_advance: approved to reserve, rejected to @rejected, expired to @review'),
        ('manual_review', 'escalate', 'admin', 'wf_force_resume or wf_retry'),
        ('paused', 'escalate', 'admin', 'wf_unpause'),
        ('cancelled', 'report', 'none', NULL),
        ('rejected', 'report', 'none', NULL)$$,
    'a gate has a row for each of its situations');
SELECT results_eq(
    $$SELECT stage, situation, owner, last_effect, next_action FROM wf_audit('order')
    WHERE situation IN ('not_started', 'uncertain', 'completed', 'stalled')
        OR (stage, situation) IN (('post', 'ready'), ('pay', 'rejected'))$$,
    $$VALUES
        (NULL, 'not_started', 'none', NULL, 'wf_start'),
        ('reserve', 'uncertain', 'worker', NULL, 'wf_claim on queue "order"'),
        ('reserve', 'stalled', 'admin', NULL, 'wf_retry'),
        ('pay', 'uncertain', 'admin', 'reserve or none', 'wf_reconcile'),
        ('pay', 'rejected', 'none', 'reserve or none', NULL),
        ('post', 'ready', 'controller', 'pay', 'wf_advance'),
        ('post', 'completed', 'none', 'pay', NULL)$$,
    'owners follow the stage, and the last effect follows the routes');
SELECT is_empty(
    $$SELECT * FROM wf_audit('order') WHERE findings IS NOT NULL$$, 'a careful workflow has no findings');

-- The findings for a gate with these keys, followed by an effect and these further stages.
CREATE FUNCTION t.findings(gate jsonb, effect jsonb DEFAULT '{}', more jsonb DEFAULT '[]')
RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(a.stage || ': ' || finding, ' ')
    FROM wf_audit('risky', wf_define('risky', jsonb_build_object('stages', jsonb_build_array(
        jsonb_strip_nulls('{"name": "g", "type": "gate", "approvers": ["ann"], "timeout": "1 day"}' || gate),
        '{"name": "e", "type": "effect"}' || effect) || more))) AS a, unnest(a.findings) AS finding
$$;

SELECT matches(t.findings(gate::jsonb, effect::jsonb, more::jsonb), finding, finding)
FROM (VALUES
    ('{"timeout": "never"}', '{}', '[]', '^g: It can wait forever[^.]*\.$'),
    ('{}', '{}', '[{"name": "w", "type": "wait", "signal": "s", "timeout": "never"}]', '^w: It can wait forever'),
    ('{"when": "$.input.big == true"}', '{}', '[]', '^e: .* without passing a gate, if "g" is skipped\.$'),
    ('{"on": {"rejected": "e"}}', '{}', '[]', '^e: .* without passing a gate, if "g" is rejected\.$'),
    ('{"decisions": ["yes", "no"], "on": {"no": "e"}}', '{}', '[]', '^e: .* a gate, if "g" is no\.$'),
    ('{"on": {"expired": "e"}}', '{}', '[]', '^e: .* without passing a gate, if "g" times out\.$'),
    ('{"on_timeout": "Approved"}', '{}', '[]', '^g: Its timeout lets the item through.* e: .* times out\.$'),
    ('{}', '{}', '[{"name": "t", "type": "task", "on": {"failed": "g"}}]', '^e: A route leads back'),
    ('{}', '{"recovery": "retry"}', '[]', '^e: .* must deduplicate'),
    ('{"approvers": null}', '{}', '[]', '^g: It names no approvers'),
    ('{"approvers": ["$.input.boss"]}', '{}', '[]', '^g: Its approvers come from the input'),
    ('{"escalate": [{"after": "1 hour", "to": ["bob", "$.input.boss"]}]}', '{}', '[]', '^g: Its approvers come from'),
    ('{"allow_self": true}', '{}', '[]', '^g: Whoever starts'),
    ('{"pin": false}', '{}', '[]', '^g: Its approval stands'),
    ('{"when": "lax $.input.big == true"}', '{}', '[]', '^g: Its condition is lax'),
    ('{"remind": "p2d"}', '{}', '[]', '^g: It times out before its first reminder'),
    ('{"escalate": [{"after": "1 day", "to": ["bob"]}]}', '{}', '[]', '^g: It times out before an escalation'),
    ('{}', '{}', '[{"name": "c", "type": "children", "workflow": "none", "each": "$.input.a"}]',
        '^c: The workflow "none" is not defined')
) AS risk (gate, effect, more, finding);
SELECT is(t.findings('{"on_timeout": "rejected", "on": {"expired": "e"}, "remind": "1 hour"}'), NULL,
    'a route that only an operator can take is no finding');

-- Each of these workflows has one stage of children, after a gate or not.
CREATE FUNCTION t.parent(workflow text, child text, is_gated boolean DEFAULT false) RETURNS text[]
LANGUAGE sql AS $$
    SELECT findings FROM wf_audit(workflow, wf_define(workflow, jsonb_build_object('stages',
        CASE WHEN is_gated THEN '[{"name": "g", "type": "gate", "timeout": "1 day"}]' ELSE '[]' END::jsonb
        || jsonb_build_object('name', 'c', 'type', 'children', 'workflow', child, 'each', '$.input.a'))))
    WHERE situation = 'sleeping'
$$;
CALL t.run($$SELECT wf_define('payout', '{"stages": [{"name": "pay", "type": "effect"}]}')$$);
SELECT is(t.parent(workflow, child), '{An effect of its children can be reached without passing a gate.}',
    'an ungated effect shows in its ' || workflow)
FROM (VALUES ('parent', 'payout'), ('grandparent', 'parent')) AS family (workflow, child);
SELECT is(t.parent('gated', 'payout', true), NULL, 'but not behind a gate of the parent');
SELECT is(t.parent('trusting', 'order'), NULL, 'nor behind one of the child');
SELECT is(t.parent('tree', 'tree'), NULL, 'a workflow may be its own child');

CALL t.run($$SELECT wf_define('order', '{"stages": [{"name": "pay", "type": "effect"}]}')$$);
SELECT is((SELECT findings FROM wf_audit('order') WHERE situation = 'ready'),
    ARRAY['The effect can be reached without passing a gate.'], 'the latest version is the default');
DROP FUNCTION t.post;
SET LOCAL session_replication_role = replica;
DELETE FROM wfresume.definers;
RESET session_replication_role;
SELECT is((SELECT findings FROM wf_audit('order', 1) WHERE stage = 'post' AND situation = 'ready'),
    ARRAY['The function t.post no longer exists.', 'The role that its function runs as is gone.'],
    'an older version can be named, and its SQL stages are checked');

SELECT t.refuses($$SELECT wf_audit(NULL)$$, 'PT422', 'a workflow is required');
SELECT t.refuses($$SELECT wf_audit('ordre')$$, 'PT404', 'an unknown workflow', 'nearest is "order"');
SELECT t.refuses($$SELECT wf_audit('order', 3)$$, 'PT404', 'an unknown version');
SELECT t.refuses($$SELECT wf_audit('order', 0)$$, 'PT422', 'an impossible version');

SELECT * FROM finish();
ROLLBACK;
