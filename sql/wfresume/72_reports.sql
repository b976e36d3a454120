-- What the reports share, and wf_stats.

-- The planner cannot see these bounds, so no stale statistics make it read the ended items.
CREATE VIEW wfresume.live_items AS
SELECT
    i.id, i.tenant, i.workflow, i.stage, i.since, i.lane, i.due,
    wfresume.state_name(i.state) AS state,
    wfresume.describe(i.*, 'situation') AS situation,
    wfresume.describe(i.*, 'owner') AS owner
FROM wfresume.items AS i
WHERE i.lane >= (SELECT 0) AND i.lane < (SELECT ascii('z')::bigint << 56);
COMMENT ON VIEW wfresume.live_items IS 'The items that have not ended, through the agenda index.';

CREATE VIEW wf_stats WITH (security_barrier) AS
SELECT
    i.tenant, i.workflow, i.stage, i.situation,
    count(*) AS items,
    date_part('epoch', wfresume.clock() - min(i.since)) AS oldest_seconds,
    round((date_part('epoch', wfresume.clock()) - avg(date_part('epoch', i.since)))::numeric, 6)::float8
        AS mean_seconds
FROM wfresume.live_items AS i
WHERE wfresume.require_duty('wf_stats') AND wfresume.in_scope('wf_stats', i.tenant)
GROUP BY i.tenant, i.workflow, i.stage, i.situation;
COMMENT ON VIEW wf_stats IS 'How many live items are in each situation, and how long at their stage.';

CREATE FUNCTION wfresume.require_version(workflow text, version int) RETURNS int
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    wanted int := coalesce(version, (
        SELECT max(d.version) FROM wfresume.definitions AS d WHERE d.workflow = $1), 1);
BEGIN
    IF workflow IS NULL OR wanted < 1 THEN
        RAISE 'invalid argument' USING ERRCODE = 'PT422',
            DETAIL = CASE WHEN workflow IS NULL THEN 'Argument "workflow" must not be NULL.'
                ELSE 'Versions are numbered from 1.' END,
            HINT = 'wf_workflows lists the workflows and their versions.';
    END IF;
    PERFORM FROM wfresume.stages(workflow, wanted);
    RETURN wanted;
END
$$;
COMMENT ON FUNCTION wfresume.require_version IS 'That version, or the latest; raises if there is none.';

-- A cause is how the route comes to be taken: 'outcome', or 'timeout' with nobody deciding, or
-- 'skip', 'amend' or 'force' (the expiry of a stage that never expires by itself).
CREATE FUNCTION wfresume.routes(workflow text, version int)
RETURNS TABLE (stage_no int, stage text, type text, place int, outcome text, cause text, target text)
LANGUAGE sql STABLE ROWS 30 SET search_path = pg_catalog, pg_temp AS $$
    WITH stages AS (
        SELECT s.*, lower(btrim(s.settings ->> 'on_timeout')) AS on_timeout
        FROM wfresume.stages($1, $2) AS s
    ),

    exits AS (
        SELECT s.*, e.outcome, e.target, e.place::int
        FROM stages AS s, unnest(s.outcomes, s.routes) WITH ORDINALITY AS e (outcome, target, place)
    )

    SELECT stage_no, stage, type, place, outcome, CASE
        WHEN outcome <> 'expired' OR type = 'task' THEN 'outcome'
        WHEN timeout IS NULL OR on_timeout IS NOT NULL THEN 'force'
        ELSE 'timeout' END, target
    FROM exits WHERE (type, outcome) <> ('handoff', 'skipped')
    UNION ALL
    SELECT stage_no, stage, type, place, 'timeout', 'timeout', target
    FROM exits WHERE timeout IS NOT NULL AND lower(outcome) = on_timeout
    UNION ALL
    SELECT stage_no, stage, type, place, 'skipped', 'skip', target
    FROM exits WHERE place = 1 AND settings ? 'when'
    UNION ALL
    SELECT gate.stage_no, gate.stage, gate.type, NULL, 'amended', 'amend', rework.stage
    FROM wfresume.definitions AS d
    INNER JOIN stages AS rework ON lower(rework.stage) = lower(btrim(d.definition ->> 'on_amend'))
    INNER JOIN stages AS gate ON gate.type = 'gate' AND NOT gate.settings @> '{"pin": false}'
    WHERE d.workflow = $1 AND d.version = $2
$$;
COMMENT ON FUNCTION wfresume.routes IS 'Every way out of every stage of a version.';
