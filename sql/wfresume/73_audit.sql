-- wf_audit: what a definition allows, worked out before any item runs.

-- Only a gate's first decision needs its quorum, so no other counts as passing it.
CREATE FUNCTION wfresume.ungated(workflow text, version int)
RETURNS TABLE (stage text, type text, child text, how text)
LANGUAGE sql STABLE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE stages AS (SELECT * FROM wfresume.stages($1, $2)),

    routes AS (SELECT * FROM wfresume.routes($1, $2) WHERE cause <> 'force'),

    reached (stage, how) AS (
        SELECT stage, '' FROM stages WHERE stage_no = 1
        UNION
        SELECT r.target, CASE WHEN r.type <> 'gate' THEN u.how ELSE format(
            ', if "%s" %s', r.stage, CASE r.cause WHEN 'timeout' THEN 'times out' ELSE 'is ' || r.outcome END
        ) END
        FROM reached AS u INNER JOIN routes AS r USING (stage)
        WHERE r.type <> 'gate' OR r.cause <> 'outcome' OR r.place <> 1
    )

    SELECT s.stage, s.type, btrim(s.settings ->> 'workflow'), min(r.how)
    FROM stages AS s INNER JOIN reached AS r USING (stage) GROUP BY 1, 2, 3
$$;
COMMENT ON FUNCTION wfresume.ungated IS
'Where an item gets without anyone letting it through, and the last gate that it went round.';

CREATE FUNCTION wfresume.findings(workflow text, version int)
RETURNS TABLE (stage text, finding text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE stages AS (SELECT * FROM wfresume.stages($1, $2)),

    routes AS (SELECT * FROM wfresume.routes($1, $2) WHERE cause <> 'force'),

    ungated AS (SELECT * FROM wfresume.ungated($1, $2)),

    ungated_below (stage, type, child) AS (
        SELECT stage, type, child FROM ungated
        UNION
        SELECT b.stage, u.type, u.child
        FROM ungated_below AS b, wfresume.ungated(b.child, (
            SELECT max(d.version) FROM wfresume.definitions AS d WHERE d.workflow = b.child)) AS u
        WHERE b.child IS NOT NULL
    ),

    after_effect (effect, stage) AS (
        SELECT stage, target FROM routes WHERE type = 'effect' AND outcome = 'confirmed'
        UNION
        SELECT a.effect, r.target FROM after_effect AS a INNER JOIN routes AS r USING (stage)
        WHERE r.cause <> 'amend'
    )

    SELECT s.stage, f.finding
    FROM stages AS s
    LEFT JOIN ungated USING (stage)
    CROSS JOIN LATERAL (VALUES
        (1, (s.type = 'gate' OR s.settings ? 'signal') AND s.timeout IS NULL,
            'It can wait forever: its timeout is "never".'),
        (2, s.type = 'effect' AND ungated.how IS NOT NULL,
            format('The effect can be reached without passing a gate%s.', ungated.how)),
        (2, s.type = 'children' AND s.stage IN (SELECT stage FROM ungated_below WHERE type = 'effect'),
            format('An effect of its children can be reached without passing a gate%s.', ungated.how)),
        (3, (s.stage, s.stage) IN (SELECT * FROM after_effect),
            'A route leads back to the effect once it is confirmed, and repeats it under a new key.'),
        (4, s.recovery = 'retry',
            'An uncertain attempt is repeated, so the destination must deduplicate on the effect key.'),
        (5, s.stage IN (SELECT stage FROM routes WHERE cause = 'timeout' AND place = 1),
            'Its timeout lets the item through with nobody deciding.'),
        (6, s.type = 'gate' AND NOT s.settings ? 'approvers',
            'It names no approvers, so anyone with the duty may decide.'),
        (7, jsonb_build_array(s.settings -> 'approvers', jsonb_path_query_array(s.settings, '$.escalate.to[*]'))
            @? '$[*][*] ? (@ like_regex "\\$\\.\"?input")',
            'Its approvers come from the input, which whoever starts the item supplies.'),
        (8, s.settings @> '{"allow_self": true}', 'Whoever starts or amends the item may decide it.'),
        (9, s.settings @> '{"pin": false}', 'Its approval stands even if the record changes afterwards.'),
        (10, s.type = 'gate' AND s.settings ->> 'when' ~* '^\s*lax\M',
            'Its condition is lax, so a missing field can skip the gate.'),
        (11, upper(s.settings ->> 'remind')::interval >= s.timeout,
            'It times out before its first reminder.'),
        (12, EXISTS (
            SELECT FROM jsonb_array_elements(s.settings -> 'escalate') AS step
            WHERE upper(step ->> 'after')::interval >= s.timeout), 'It times out before an escalation.'),
        (13, s.type = 'children' AND btrim(s.settings ->> 'workflow') NOT IN (
            SELECT d.workflow FROM wfresume.definitions AS d),
            format('The workflow "%s" is not defined, so items stall here.', s.settings ->> 'workflow')),
        (14, s.function IS NOT NULL AND to_regprocedure(s.function || '(jsonb)') IS NULL,
            format('The function %s no longer exists.', s.function)),
        (15, s.function IS NOT NULL AND NOT EXISTS (
            SELECT FROM wfresume.definers AS d INNER JOIN pg_roles AS r ON d.role = r.oid
            WHERE d.workflow = $1 AND d.version = $2), 'The role that its function runs as is gone.')
    ) AS f (place, applies, finding)
    WHERE f.applies
    ORDER BY s.stage_no, f.place
$$;
COMMENT ON FUNCTION wfresume.findings IS 'What a reviewer should know of each stage of a version.';

-- An effect of '' is none. A situation comes once for each effect that may be the last confirmed.
CREATE FUNCTION wfresume.situations(workflow text, version int)
RETURNS TABLE (stage text, situation text, effect text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE stages AS (SELECT * FROM wfresume.stages($1, $2)),

    routes AS (
        SELECT *, CASE WHEN type = 'effect' AND outcome = 'confirmed' THEN stage END AS confirms
        FROM wfresume.routes($1, $2)
    ),

    arrivals (stage, effect) AS (
        SELECT stage, '' FROM stages WHERE stage_no = 1
        UNION
        SELECT r.target, coalesce(r.confirms, a.effect)
        FROM arrivals AS a INNER JOIN routes AS r USING (stage)
    ),

    -- An item that skips its way to an ending stays at the last stage that it entered.
    departures (stage, target, effect) AS (
        SELECT r.stage, r.target, coalesce(r.confirms, a.effect)
        FROM arrivals AS a INNER JOIN routes AS r USING (stage)
        WHERE r.cause <> 'skip' OR r.stage_no = 1
        UNION
        SELECT d.stage, r.target, d.effect
        FROM departures AS d INNER JOIN routes AS r ON d.target = r.stage AND r.cause = 'skip'
    ),

    traits AS (
        SELECT s.*, s.settings ?| '{when,until,each}'
            OR s.settings @? '$.approvers[*] ? (@ like_regex "^\\s*((lax|strict)\\W.*)?\\$" flag "i")'
            OR ((s.type = 'effect' OR s.function IS NOT NULL)
                AND $1 IN (SELECT w.workflow FROM wfresume.watches() AS w)) AS can_stall
        FROM stages AS s
    )

    SELECT s.stage, kind.situation, coalesce(a.effect, '')
    FROM traits AS s
    LEFT JOIN arrivals AS a USING (stage)
    CROSS JOIN LATERAL (VALUES
        ('ready', s.type IN ('task', 'effect')),
        ('running', s.type = 'task' AND s.function IS NULL),
        ('abandoned', s.type = 'task' AND s.function IS NULL),
        ('requested', s.type = 'effect'),
        ('uncertain', s.type = 'effect'),
        ('waiting', s.type = 'gate'),
        ('sleeping', s.type IN ('wait', 'children')),
        ('overdue', s.timeout IS NOT NULL OR s.settings ?| '{for,until}'),
        ('decided', s.type <> 'handoff'),
        ('stalled', s.can_stall),
        ('paused', s.type <> 'handoff' OR s.can_stall),
        ('cancelled', s.type <> 'handoff' OR s.can_stall)
    ) AS kind (situation, applies)
    WHERE kind.applies
    UNION
    SELECT stage, unnest('{decided,paused,cancelled}'::text[]), stage FROM stages WHERE type = 'effect'
    UNION
    SELECT stage, CASE target WHEN '@review' THEN 'manual_review' ELSE substr(target, 2) END, effect
    FROM departures WHERE target LIKE '@%'
$$;
COMMENT ON FUNCTION wfresume.situations IS 'The situations that each stage of a version allows.';

CREATE FUNCTION wfresume.audit(workflow text, version int) RETURNS TABLE (
    stage text, type text, situation text, action text, owner text, last_effect text,
    next_action text, findings text[]
)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off
SET standard_conforming_strings = on AS $$
DECLARE
    audited int := wfresume.require_version(workflow, version);
BEGIN
    RETURN QUERY
    WITH cells AS (
        SELECT c.stage, c.situation,
            nullif(array_agg(c.effect ORDER BY c.effect = '', c.effect), '{""}') AS effects
        FROM wfresume.situations(workflow, audited) AS c GROUP BY c.stage, c.situation
        UNION ALL
        SELECT NULL, 'not_started', NULL
    ),

    notes AS (
        SELECT f.stage, array_agg(f.finding) AS findings
        FROM wfresume.findings(workflow, audited) AS f GROUP BY f.stage
    )

    SELECT s.stage, s.type, m.situation, m.action, mover.owner,
        array_to_string(array_replace(c.effects, '', 'none'), ' or '),
        CASE
            WHEN m.situation = 'not_started' THEN 'wf_start'
            WHEN m.situation IN ('running', 'requested') THEN 'wf_heartbeat, wf_complete or wf_fail'
            WHEN mover.owner = 'worker' THEN format('wf_claim on queue "%s"', s.queue)
            WHEN m.situation = 'waiting' THEN
                'wf_decide: ' || array_to_string(array_remove(s.outcomes, 'expired'), ' or ')
            WHEN m.situation = 'decided' THEN 'wf_advance: ' || (
                SELECT string_agg(e.outcome || ' to ' || e.target, ', ')
                FROM unnest(s.outcomes, s.routes) AS e (outcome, target))
            WHEN m.situation = 'sleeping' THEN CASE
                WHEN s.settings ? 'signal' THEN format('wf_signal "%s"', s.settings ->> 'signal')
                WHEN s.type = 'children' THEN 'none until its children end'
                ELSE 'none until its timer ends' END
            WHEN mover.owner = 'controller' THEN 'wf_advance'
            WHEN m.situation = 'uncertain' THEN 'wf_reconcile'
            WHEN m.situation = 'stalled' THEN 'wf_retry'
            WHEN m.situation = 'manual_review' THEN 'wf_force_resume or wf_retry'
            WHEN m.situation = 'paused' THEN 'wf_unpause'
        END,
        CASE WHEN m.situation IN ('ready', 'waiting', 'sleeping') THEN n.findings END
    FROM cells AS c
    INNER JOIN wfresume.matrix() AS m ON c.situation = m.situation
    LEFT JOIN wfresume.stages(workflow, audited) AS s ON c.stage = s.stage
    LEFT JOIN notes AS n ON c.stage = n.stage
    CROSS JOIN LATERAL (SELECT CASE
        WHEN m.situation = 'ready' AND s.function IS NOT NULL THEN 'controller'
        WHEN m.situation = 'uncertain' AND s.recovery <> 'manual' AND NOT s.settings @> '{"attempts": 1}'
            THEN 'worker'
        ELSE m.owner END) AS mover (owner)
    ORDER BY s.stage_no NULLS FIRST, array_position('{ready, running, abandoned, requested, uncertain,
        waiting, sleeping, overdue, decided, stalled, manual_review, paused}', m.situation), m.situation;
END
$$;
COMMENT ON FUNCTION wfresume.audit IS 'The body of wf_audit.';

CREATE FUNCTION wf_audit(workflow text, version int DEFAULT NULL) RETURNS TABLE (
    stage text, type text, situation text, action text, owner text, last_effect text,
    next_action text, findings text[]
)
AS 'MODULE_PATHNAME', 'wf_delegate' LANGUAGE c ROWS 50;
COMMENT ON FUNCTION wf_audit IS 'What resuming would do at each stage in each situation, and the risks.';
