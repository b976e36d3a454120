-- What wf_migrate keeps, cures and refuses as a definition changes.
\ir helpers.psql
\ir jobs.psql

-- Defines the next version of a workflow from its stages.
CREATE PROCEDURE t.define(workflow text, stages jsonb) LANGUAGE sql AS $$
    SELECT wf_define($1, jsonb_build_object('defaults', '{"timeout": "5 days"}'::jsonb, 'stages', $2))
$$;

-- Migrates the item 'x' to version 2. Returns the preview's verdict, then the position or SQLSTATE.
CREATE FUNCTION t.migrate(flow text, target text DEFAULT NULL) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    verdict text := (SELECT p.verdict FROM wf_migration_preview(flow, 1, 2, target) AS p WHERE p.ref = 'x');
BEGIN
    RETURN verdict || ': ' || t.pos(wf_migrate(flow, 'x', 2, 'new process', target));
EXCEPTION WHEN SQLSTATE 'PT409' THEN
    RETURN verdict || ': PT409';
END
$$;

-- Publishing moves nobody.
CALL t.define('stay', '[{"name": "review", "type": "gate"}, {"name": "file", "type": "task"}]');
CALL t.run($$SELECT wf_start('stay', r) FROM unnest('{x,y,z}'::text[]) AS r$$);
CALL t.define('stay', '[{"name": "ship", "type": "task"}]');
CALL t.run($$SELECT wf_purge('0 seconds')$$);
SELECT is(t.answer('stay', 'y', 'approved'), 'file/ready', 'an item goes on by its own version');
SELECT is(state, 'completed', 'to the end') FROM wf_complete(t.lease('stay', 'y'));
SELECT t.refuses($$SELECT wf_migrate('stay', 'y', 2, 'n')$$, 'PT409', 'an ended item is not migrated');
SELECT is(t.migrate('stay'), 'refused: PT409', 'nor is one whose stage is gone');
SELECT t.token('stay', 'x') AS token \gset
SELECT is(t.migrate('stay', 'ship'), 'entered: ship/ready', 'unless a stage is named');
SELECT matches(state, 'PT409|PT410', 'which kills the token')
FROM t.attempt(format($$SELECT wf_decide(%L, 'approved', 'alice')$$, :'token'));
SELECT results_eq($$SELECT ref FROM wf_inbox('alice')$$, ARRAY['z'], 'and leaves the inbox');
SELECT is(t.pos(wf_migrate('stay', 'x', 1, 'undo', 'review')), 'review/waiting', 'it can go back');
SELECT t.refuses('SELECT ' || call, state, what || ' is refused')
FROM (VALUES
    ($$wf_migrate('stay', 'z', 9, 'n')$$, 'PT404', 'an unknown version'),
    ($$wf_migrate('stay', 'z', NULL, 'n')$$, 'PT422', 'a NULL version'),
    ($$wf_migrate('stay', 'z', 2, NULL, 'ship')$$, 'PT422', 'a NULL note'),
    ($$wf_migrate('stay', 'z', 2, 'n', 'nope')$$, 'PT422', 'an unknown stage'),
    ($$wf_migration_preview('stay', 1, 9)$$, 'PT404', 'a preview to an unknown version'),
    ($$wf_migration_preview('stay', 9, 1)$$, 'PT404', 'a preview from an unknown version'),
    ($$wf_migration_preview('stay', 1, 2, 'nope')$$, 'PT422', 'a preview to an unknown stage')
) AS cases (call, state, what);

-- A gate with one of two votes, before and after each kind of change.
CREATE FUNCTION t.change_gate(change jsonb, kept boolean) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    flow text := change;
    gate jsonb := '{"name": "review", "type": "gate", "quorum": 2, "approvers": ["ann", "ben", "cy"]}';
    before wf_continuation;
BEGIN
    CALL t.define(flow, jsonb_build_array(gate));
    PERFORM wf_start(flow, 'x');
    before := wf_resume(flow, 'x');
    PERFORM wf_decide(before.token, 'approved', 'ann');
    CALL t.travel('1 day');
    CALL t.define(flow, jsonb_build_array(gate || change) || '{"name": "file", "type": "task"}');
    RETURN NEXT is(
        t.migrate(flow), CASE WHEN kept THEN 'kept' ELSE 'reopened' END || ': review/waiting', flow);
    RETURN NEXT is((wf_status(flow, 'x')).deadline, before.deadline, flow || ' keeps the deadline');
    RETURN NEXT is(t.token(flow, 'x') = before.token, kept, flow || ' and the token');
    RETURN NEXT is(
        (SELECT count(*)::int FROM wf_inbox('ben') AS i WHERE i.workflow = flow), 1, flow || ' is listed once');
    RETURN NEXT is(
        t.answer(flow, 'x', 'approved', 'ben'), CASE WHEN kept THEN 'file/ready' ELSE 'review/waiting' END,
        flow || ' and the vote');
END
$$;
SELECT t.change_gate(change::jsonb, kept) FROM (VALUES
    ('{}', true), ('{"timeout": "9 days"}', true), ('{"on": {"rejected": "file"}}', true),
    ('{"approvers": ["ben", "dee"]}', false), ('{"quorum": 3}', false),
    ('{"decisions": ["approved", "rejected", "later"], "on": {"later": "review"}}', false)
) AS cases (change, kept);

-- The cure for a wrong "when".
CALL t.define('typo', '[{"name": "risk", "type": "gate", "when": "$.input.rsik > 3"}, {"name": "file", "type": "task"}]');
SELECT is(t.pos(wf_start('typo', 'x', '{"risk": 5}')), 'risk/stalled', 'a wrong "when" stalls');
CALL t.run($$SELECT wf_start('typo', 'low', '{"risk": 1}')$$);
CALL t.define('typo', '[{"name": "risk", "type": "gate", "when": "$.input.risk > 3"}, {"name": "file", "type": "task"}]');
SELECT is(t.migrate('typo'), 'entered: risk/waiting', 'migrating judges the new one');
SELECT is(t.pos(wf_migrate('typo', 'low', 2, 'n')), 'file/ready', 'either way');

-- An item that passed "manager", skipped "finance" and is ready at "ship", under each new version.
CREATE FUNCTION t.reshape(names text, target text DEFAULT NULL) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    flow text := concat(names, ' to ', target);
    parts jsonb := '{
        "manager": {"type": "gate"},
        "finance": {"type": "gate", "when": "$.input.amount > 100"},
        "ship": {"type": "task"},
        "legal": {"type": "gate"},
        "rare": {"type": "gate", "when": "$.input.amount > 9000"},
        "broken": {"type": "gate", "when": "$.input.missing > 1"},
        "finance_for_all": {"name": "finance", "type": "gate"},
        "prepare": {"type": "task"},
        "ship_as_gate": {"name": "ship", "type": "gate"},
        "to_appeal": {"name": "manager", "type": "gate", "on": {"approved": "ship", "rejected": "appeal"}},
        "appeal": {"type": "gate"},
        "to_detour": {"name": "manager", "type": "gate", "on": {"approved": "detour", "rejected": "ship"}},
        "ship_last": {"name": "ship", "type": "task", "on": {"done": "@completed"}},
        "detour": {"type": "gate", "on": {"approved": "ship"}}}';
    list text;
    stages jsonb;
BEGIN
    FOREACH list IN ARRAY ARRAY['manager finance ship', names] LOOP
        SELECT jsonb_agg(jsonb_build_object('name', name) || (parts -> name)) INTO stages
        FROM string_to_table(list, ' ') AS name;
        CALL t.define(flow, stages);
        IF list <> names THEN
            PERFORM wf_start(flow, 'x', '{"amount": 50}'), t.answer(flow, 'x', 'approved');
        END IF;
    END LOOP;
    RETURN t.migrate(flow, target);
END
$$;
SELECT is(t.reshape(names, target), expected, what) FROM (VALUES
    ('manager legal ship', NULL, 'refused: PT409', 'a new gate before the item refuses'),
    ('legal manager ship', NULL, 'refused: PT409', 'also ahead of a gate that it passed'),
    ('manager finance_for_all ship', NULL, 'refused: PT409', 'so does a skipped gate that now applies'),
    ('manager broken ship', NULL, 'refused: PT409', 'and a gate whose "when" cannot be judged'),
    ('to_detour ship_last detour', NULL, 'refused: PT409', 'and one that is earlier only by its routes'),
    ('manager legal ship', 'legal', 'entered: legal/waiting', 'naming the gate sends the item there'),
    ('manager legal ship', 'ship', 'kept: ship/ready', 'naming its own stage waives the gate'),
    ('manager rare ship', NULL, 'refused: PT409', 'a new gate refuses whatever its "when" says'),
    ('manager ship legal', NULL, 'kept: ship/ready', 'a later gate is no obstacle'),
    ('prepare manager ship', NULL, 'kept: ship/ready', 'nor an earlier task'),
    ('to_appeal appeal ship', NULL, 'refused: PT409', 'a new gate on any route to the item refuses'),
    ('manager ship_as_gate', NULL, 'refused: PT409', 'so does a stage that became a gate'),
    ('manager ship_as_gate', 'ship', 'entered: ship/waiting', 'which opens when it is named')
) AS cases (names, target, expected, what);

-- A decision counts only for the gate that took it, and only if it let the item through.
CALL t.define('redo', '[{"name": "review", "type": "gate", "on": {"approved": "@completed", "rejected": "ship"}},
    {"name": "ship", "type": "task"}]');
CALL t.run($$SELECT wf_start('redo', 'x'), t.answer('redo', 'x', 'rejected')$$);
CALL t.define('redo', '[{"name": "review", "type": "gate"}, {"name": "ship", "type": "task"}]');
SELECT is(t.migrate('redo'), 'refused: PT409', 'a rejection does not pass a gate');

CALL t.define('branch', '[{"name": "triage", "type": "task", "on": {"done": "ship", "risky": "legal"}},
    {"name": "legal", "type": "gate"}, {"name": "ship", "type": "task"}]');
CALL t.run($$SELECT wf_start('branch', 'x'), wf_complete(t.lease('branch', 'x'))$$);
CALL t.define('branch', '[{"name": "triage", "type": "task"},
    {"name": "legal", "type": "gate"}, {"name": "ship", "type": "task"}]');
SELECT is(t.migrate('branch'), 'refused: PT409', 'nor does having gone round it');
CALL t.define('branch', '[{"name": "triage", "type": "task", "on": {"done": "ship", "risky": "legal"}},
    {"name": "legal", "type": "gate"}, {"name": "ship", "type": "task", "attempts": 5}]');
SELECT is(t.pos(wf_migrate('branch', 'x', 3, 'n')), 'ship/ready', 'unless the new version goes round too');

CALL t.define('turned', '[{"name": "review", "type": "task"}, {"name": "ship", "type": "task"}]');
CALL t.run($$SELECT wf_start('turned', 'x'), wf_complete(t.lease('turned', 'x'), '{"decision": "approved"}')$$);
CALL t.define('turned', '[{"name": "review", "type": "gate"}, {"name": "ship", "type": "task"}]');
SELECT is(t.migrate('turned'), 'refused: PT409', 'nor does the result of a task of that name');

CALL t.define('pending', '[{"name": "review", "type": "gate", "decisions": ["yes", "no"], "on": {"no": "@rejected"}}]');
CALL t.run($$SELECT wf_start('pending', 'x'), wf_decide(t.token('pending', 'x'), 'no', 'alice')$$);
CALL t.define('pending', '[{"name": "review", "type": "gate"}]');
SELECT is(t.migrate('pending'), 'refused: PT409', 'a recorded decision with no new route is not lost');

CALL t.define('adopted', '[{"name": "review", "type": "gate"}, {"name": "ship", "type": "task"}]');
CALL t.run($$SELECT wf_import('adopted', 'x', 'ship', '{}', 'n')$$);
CALL t.define('adopted', '[{"name": "review", "type": "gate"}, {"name": "ship", "type": "task", "attempts": 5}]');
SELECT is(t.migrate('adopted'), 'kept: ship/ready', 'a gate that was passed before an import stays passed');

-- Deadlines.
CALL t.define('held', '[{"name": "review", "type": "gate"}]');
CALL t.run($$SELECT wf_start('held', 'x'), wf_pause('held', 'x', 'n')$$);
CALL t.travel('10 days');
CALL t.define('held', '[{"name": "review", "type": "gate", "quorum": 2}]');
CALL t.run($$SELECT t.migrate('held'), wf_unpause('held', 'x', 'n')$$);
SELECT is(t.at('held', 'x'), 'review/waiting', 'reopening a gate does not lose the time it was paused');

CALL t.define('date', '[{"name": "hold", "type": "wait", "until": "$.input.a"}]');
CALL t.run($$SELECT wf_start('date', 'x', '{"a": "2100-01-01T00:00:00Z", "b": "2200-01-01T00:00:00Z"}')$$);
CALL t.define('date', '[{"name": "hold", "type": "wait", "until": "$.input.b"}]');
CALL t.run($$SELECT t.migrate('date')$$);
SELECT is(deadline, '2200-01-01 00:00+00', 'a changed "until" is read afresh') FROM wf_status('date', 'x');

CALL t.define('rename', '[{"name": "review", "type": "gate"}]');
SELECT (wf_status('rename', (wf_start('rename', 'x')).ref)).deadline \gset
CALL t.travel('1 day');
CALL t.define('rename', '[{"name": "approve", "type": "gate"}]');
CALL t.run($$SELECT t.migrate('rename', 'approve')$$);
SELECT is(deadline, :'deadline', 'a renamed gate keeps the deadline') FROM wf_status('rename', 'x');
CALL t.travel('5 days');
CALL t.define('rename', '[{"name": "legal", "type": "gate", "on_timeout": "approved"},
    {"name": "approve", "type": "gate"}]');
SELECT is(
    t.pos(wf_migrate('rename', 'x', 3, 'n', 'legal')), 'legal/waiting',
    'another gate does not inherit one that has passed'
);

-- Work in hand.
CALL t.define('work', '[{"name": "build", "type": "task"}, {"name": "hear", "type": "wait", "signal": "go"},
    {"name": "order", "type": "effect"}]');
CALL t.run($$SELECT wf_start('work', r), wf_signal('work', r, 'go') FROM unnest('{x,leased,keyed}'::text[]) AS r;
    SELECT t.claim('work', 'leased'), wf_complete(t.lease('work', 'keyed'));
    SELECT t.claim('work', 'keyed'), wf_fail(t.held('keyed'), '503', applied => false)$$);
CALL t.define('work', '[{"name": "first", "type": "task"}, {"name": "build", "type": "task", "queue": "new"},
    {"name": "hear", "type": "wait", "signal": "go"}, {"name": "order", "type": "effect"}]');
CALL t.run($$SELECT t.migrate('work')$$);
SELECT is(
    (SELECT t.pos(wf_complete(lease_token)) FROM wf_claim('new', 'w')), 'order/ready',
    'a task moves to its new queue, and an early signal comes along'
);
CALL t.run($$SELECT wf_migrate('work', 'leased', 2, 'n', 'first')$$);
SELECT t.refuses($$SELECT wf_complete(t.held('leased'))$$, 'PT410', 'leaving a stage voids its lease');
CALL t.run($$SELECT wf_migrate('work', 'keyed', 2, 'n')$$);
CALL t.travel('2 hours');
SELECT is(t.claim('work', 'keyed'), 'run', 'an effect between attempts is migrated');
SELECT is(t.key('keyed'), t.key('keyed', 1), 'and keeps its key');

-- Pins follow the new version.
CALL t.define('pin', '[{"name": "review", "type": "gate"}, {"name": "order", "type": "effect"}, {"name": "file", "type": "task"}]');
CALL t.run($$SELECT wf_start('pin', r), t.answer('pin', r, 'approved') FROM unnest('{x,ordered}'::text[]) AS r;
    SELECT wf_complete(t.lease('pin', 'ordered'))$$);
CALL t.define('pin', '[{"name": "intake", "type": "task"}, {"name": "review", "type": "gate"},
    {"name": "order", "type": "effect"}, {"name": "file", "type": "task"}]');
CALL t.run($$SELECT wf_migrate('pin', r, 2, 'n') FROM unnest('{x,ordered}'::text[]) AS r;
    SELECT wf_amend('pin', 'x', '{"amount": 2}', actor => 'bob')$$);
SELECT is(t.pos(wf_advance('pin', 'x')), 'review/waiting', 'an amend still returns to the gate');
SELECT t.refuses(
    $$SELECT wf_amend('pin', 'ordered', '{"amount": 2}', actor => 'bob')$$, 'PT412',
    'and is still refused after an effect'
);

CREATE ROLE acme_admin;
CALL t.run($$SELECT wf_grant('acme_admin', 'admin', 'acme'), wf_start('pin', 'theirs', tenant => 'acme')$$);
SET LOCAL ROLE acme_admin;
SELECT results_eq(
    $$SELECT ref FROM wf_migration_preview('pin', 2, 1)$$, ARRAY['theirs'], 'the preview keeps to a tenant'
);
SELECT t.refuses($$SELECT wf_migrate('pin', 'x', 1, 'n', tenant => '')$$, 'PT404', 'so does wf_migrate');
RESET ROLE;

CALL t.run($$SELECT wf_define('rerouted', '{"stages": [
    {"name": "a", "type": "task"}, {"name": "b", "type": "task"},
    {"name": "pay", "type": "effect", "on": {"failed": "b"}}]}');
    SELECT wf_import('rerouted', 'r', 'b', '{}', 'adopted');
    SELECT wf_define('rerouted', '{"stages": [
    {"name": "a", "type": "task", "on": {"failed": "pay"}}, {"name": "b", "type": "task"},
    {"name": "pay", "type": "effect", "on": {"failed": "b"}}]}')$$);
SELECT lives_ok($$SELECT wf_migrate('rerouted', 'r', 2, 'note')$$, 'a new route for a failure moves no effect');

SET LOCAL transaction_read_only = on;
SELECT is(count(*)::int, 3, 'the preview works read-only') FROM wf_migration_preview('pin', 2, 1);

SELECT * FROM finish();
ROLLBACK;
