-- wf_migrate and its preview, from every situation of the matrix.
\ir helpers.psql
\ir jobs.psql
-- skip_conflicts warns.
SET LOCAL client_min_messages = error;

-- Version 2 shifts every stage's position and appends one; version 3 puts a gate before them all.
CREATE FUNCTION t.define(before jsonb, after jsonb) RETURNS int LANGUAGE sql AS $$
    SELECT wf_define('flow', jsonb_build_object('stages', before || '[
        {"name": "build", "type": "task"},
        {"name": "review", "type": "gate", "timeout": "1 day"},
        {"name": "extra", "type": "gate", "timeout": "1 day", "when": "$.input.risk > 3"},
        {"name": "order", "type": "effect"},
        {"name": "arrival", "type": "wait", "signal": "go", "timeout": "9 days"}]' || after))
$$;
CALL t.run($$SELECT t.define('[]', '[]');
    SELECT wf_start('flow', situation, CASE situation WHEN 'stalled' THEN '{}' ELSE '{"risk": 1}' END::jsonb)
    FROM wf_matrix
    WHERE action NOT IN ('refuse', 'report') OR situation = 'cancelled'$$);

CREATE PROCEDURE t.each(command text, VARIADIC refs text[]) LANGUAGE plpgsql AS $$
DECLARE
    ref text;
BEGIN
    FOREACH ref IN ARRAY refs LOOP
        EXECUTE 'SELECT ' || command USING 'flow', ref;
    END LOOP;
END
$$;

CALL t.each('wf_complete(t.lease($1, $2))', 'overdue');
CALL t.each('t.claim($1, $2)', 'abandoned');
CALL t.travel('2 days');
CALL t.each(
    $$wf_complete(t.lease($1, $2), '{"built": true}')$$,
    'waiting', 'decided', 'requested', 'uncertain', 'sleeping', 'stalled', 'paused'
);
CALL t.each($$t.answer($1, $2, 'approved')$$, 'requested', 'uncertain', 'sleeping', 'stalled');
CALL t.each($$wf_decide(t.token($1, $2), 'approved', 'alice')$$, 'decided');
CALL t.each('t.claim($1, $2)', 'running', 'requested', 'uncertain', 'sleeping', 'manual_review');
CALL t.each($$wf_fail(t.held($2), 'broken', retry => false)$$, 'uncertain', 'manual_review');
CALL t.each('wf_complete(t.held($2))', 'sleeping');
CALL t.each($$wf_pause($1, $2, 'hold')$$, 'paused');
CALL t.each($$wf_cancel($1, $2, 'stop')$$, 'cancelled');
CALL t.run($$SELECT t.define('[{"name": "intake", "type": "task"}]', '[{"name": "file", "type": "task"}]');
    SELECT t.define('[{"name": "legal", "type": "gate", "timeout": "1 day"}]', '[]')$$);

CREATE TABLE t.before AS SELECT * FROM wf_items WHERE live;
CREATE TABLE t.history AS SELECT * FROM wf_history;
SELECT set_eq(
    'SELECT situation FROM t.before WHERE situation = ref',
    $$SELECT situation FROM wf_matrix WHERE action NOT IN ('refuse', 'report')$$,
    'there is an item in every live situation'
);
SELECT t.token('flow', 'waiting') AS token, t.fingerprint() AS fingerprint \gset

-- Refusals.
SELECT t.refuses(
    format($$SELECT wf_migrate('flow', %L, 3, 'n')$$, ref), 'PT409',
    format('%s does not pass a new gate', ref), CASE WHEN stage <> 'order' THEN 'legal' ELSE '' END
) FROM t.before;
SELECT results_eq(
    $$SELECT verdict, count(reason) FROM wf_migration_preview('flow', 1, 3) GROUP BY 1$$,
    $$SELECT 'refused', count(*) FROM t.before$$, 'as the preview says, with reasons'
);
SELECT t.refuses(
    format($$SELECT wf_migrate('flow', %L, 2, 'n', %L)$$, ref, target), 'PT409',
    format('%s stays, whatever stage is named (%L)', ref, target), 'effect'
) FROM unnest('{requested,uncertain}'::text[]) AS ref, unnest('{NULL,file}'::text[]) AS target;
SELECT t.refuses($$SELECT wf_migrate('flow', 'cancelled', 2, 'n')$$, 'PT410', 'cancelled is gone');
SELECT t.refuses($$SELECT wf_migrate('flow', 'not_started', 2, 'n')$$, 'PT404', 'not_started is not found');
SELECT set_eq(
    $$SELECT ref, situation, verdict FROM wf_migration_preview('flow', 1, 2)$$,
    $$SELECT ref, situation, CASE
        WHEN stage = 'order' THEN 'refused' WHEN ref = 'stalled' THEN 'entered' ELSE 'kept' END
      FROM t.before$$, 'the preview lists each live item'
);
SELECT is(t.fingerprint(), :'fingerprint', 'refusals and previews write nothing');

-- To a named stage. Raising undoes the move, so that the item can be used again below.
CREATE FUNCTION t.try_stage(ref text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM wf_migrate('flow', ref, 3, 'n', 'legal');
    IF ref = 'paused' THEN
        ASSERT t.at('flow', ref) ~ '/paused';
        PERFORM wf_unpause('flow', ref, 'n'), wf_advance('flow', ref);
    END IF;
    RAISE '%', t.answer('flow', ref, 'approved');
EXCEPTION WHEN raise_exception THEN
    RETURN SQLERRM;
END
$$;
SELECT is(t.try_stage(ref), 'build/ready', format('%s goes to the new gate when it is named', ref))
FROM t.before WHERE stage <> 'order';

-- By stage name.
CREATE TABLE t.moved AS
SELECT m.* FROM t.before AS b, wf_migrate('flow', b.ref, 2, 'why', skip_conflicts => true) AS m;
CREATE TABLE t.after AS SELECT * FROM wf_items WHERE live;
SELECT set_eq(
    'SELECT ref FROM t.moved WHERE skipped IS NOT NULL', ARRAY['requested', 'uncertain'],
    'a bulk migration reports what it skipped'
);
SELECT is(
    (a.version, a.stage, a.situation, a.outcome, a.deadline, a.since)::text,
    (2, b.stage, b.situation, b.outcome, b.deadline, b.since)::text,
    format('%s changes its version and nothing else', ref)
) FROM t.before AS b INNER JOIN t.after AS a USING (ref)
WHERE ref NOT IN ('requested', 'uncertain', 'decided', 'stalled', 'overdue', 'abandoned');
SELECT set_has('SELECT * FROM wf_history', 'SELECT * FROM t.history', 'history is kept');
SELECT set_eq(
    $$SELECT ref FROM wf_history WHERE event = 'migrated' AND note ~ 'why'$$,
    'SELECT ref FROM t.moved WHERE skipped IS NULL', 'and says who was migrated, and why'
);

-- Each carries on from where it was.
SELECT is(t.pos(wf_complete(t.lease('flow', 'ready'))), 'review/waiting', 'ready is claimed');
SELECT is(t.pos(wf_complete(t.held('running'))), 'review/waiting', 'running keeps its lease');
SELECT is(t.claim('flow', 'abandoned'), 'run', 'abandoned is reclaimed');
SELECT is((t.job('abandoned')).attempt, 2, 'as its second attempt');
SELECT is(outcome, 'approved', 'waiting keeps its token') FROM wf_decide(:'token', 'approved', 'alice');
SELECT is(t.pos(wf_advance('flow', 'overdue')), 'review/manual_review/expired', 'overdue expires');
SELECT is(t.claim('flow', 'decided'), 'run', 'decided follows its decision');
SELECT is(
    (t.job('decided')).results #- '{review,comment}' #- '{review,response}',
    '{"build": {"built": true}, "review": {"decision": "approved", "actor": "alice"}}', 'with its results'
);
CALL t.run($$SELECT wf_signal('flow', 'sleeping', 'go')$$);
SELECT is(t.pos(wf_advance('flow', 'sleeping')), 'file/ready', 'sleeping goes on to the new stage');
SELECT is(t.at('flow', 'stalled'), 'extra/stalled/approved', 'stalled stalls again on the same fault');
SELECT is(t.pos(wf_retry('flow', 'manual_review', 'n')), 'build/ready', 'manual_review is retried');
SELECT is(t.pos(wf_unpause('flow', 'paused', 'n')), 'review/waiting', 'paused is released');

SELECT * FROM finish();
ROLLBACK;
