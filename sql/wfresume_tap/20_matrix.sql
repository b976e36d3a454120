-- wf_test_matrix: walks scratch items through a workflow, and holds what wf_resume says in each
-- situation against wf_audit. Every probe is a subtransaction that is rolled back by raising WFUND;
-- what was seen survives in variables, and becomes tests only at the end.

CREATE TYPE wfresume_tap.sighting AS (
    stage text, situation text, action text, owner text, last_effect text,
    problem text, -- fails the test
    obstacle text, -- why the situation was not reached
    remark text
);
COMMENT ON TYPE wfresume_tap.sighting IS 'What a scratch item showed in one situation.';

CREATE FUNCTION wfresume_tap.look(workflow text, ref text) RETURNS wfresume_tap.sighting
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    status wf_continuation := wf_status(workflow, ref);
    events bigint := wfresume_tap.count_events(status);
    first wf_continuation := wf_resume(workflow, ref);
    again wf_continuation := wf_resume(workflow, ref);
    written bigint := wfresume_tap.count_events(status) - events;
    -- The one write that resuming makes is to record a lapsed lease.
    lapses int := (status.situation = 'abandoned')::int;
BEGIN
    RETURN ROW(status.stage, status.situation, status.action, status.owner,
        status.last_effect ->> 'stage',
        CASE
            WHEN (first.run, first.stage) <> (status.run, status.stage) THEN 'wf_resume moved the item'
            WHEN written <> lapses THEN format('wf_resume wrote %s events', written)
            WHEN first IS DISTINCT FROM again THEN 'a second wf_resume gave another answer'
            WHEN lapses = 0 AND (first.action, first.owner) <> (status.action, status.owner) THEN
                'wf_resume and wf_status disagree'
            WHEN (first.token IS NOT NULL) <> (status.situation = 'waiting') THEN
                'only an open gate has a token, and it always does'
        END, NULL::text, NULL::text)::wfresume_tap.sighting;
END
$$;
COMMENT ON FUNCTION wfresume_tap.look IS 'Resumes an item twice, and notes what that said and did.';

CREATE FUNCTION wfresume_tap.count_events(item wf_continuation) RETURNS bigint
LANGUAGE sql SET search_path FROM CURRENT AS $$
    SELECT count(*) FROM wf_history AS h
    WHERE (h.tenant, h.workflow, h.ref) = (item.tenant, item.workflow, item.ref)
$$;
COMMENT ON FUNCTION wfresume_tap.count_events IS 'The length of the history of every run of an item.';

CREATE FUNCTION wfresume_tap.lease(item wf_continuation, stage wf_stages) RETURNS wf_job
LANGUAGE sql SET search_path FROM CURRENT AS $$
    SELECT * FROM wf_claim(stage.queue, 'wf_test_matrix', workflow => item.workflow, ref => item.ref)
$$;
COMMENT ON FUNCTION wfresume_tap.lease IS 'Claims the item.';

-- Forcing stands in for approvers, workers and callbacks alike; only an effect needs a real claim.
CREATE FUNCTION wfresume_tap.leave(item wf_continuation, stage wf_stages, outcome text, results jsonb)
RETURNS wf_position LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    result jsonb := CASE WHEN outcome = stage.outcomes[1] THEN results -> stage.stage END;
BEGIN
    IF stage.type = 'effect' AND outcome = 'confirmed' AND item.situation = 'ready' THEN
        RETURN wf_complete((wfresume_tap.lease(item, stage)).lease_token, result);
    END IF;
    PERFORM wf_force_resume(item.workflow, item.ref, item.stage, outcome, 'test', result);
    RETURN wf_advance(item.workflow, item.ref);
END
$$;
COMMENT ON FUNCTION wfresume_tap.leave IS 'Ends the stage with that outcome, and advances.';

CREATE FUNCTION wfresume_tap.probe(item wf_continuation, stage wf_stages, situation text)
RETURNS wfresume_tap.sighting LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    deadline timestamptz := item.deadline;
    seen wfresume_tap.sighting;
BEGIN
    IF situation IN ('running', 'abandoned', 'requested', 'uncertain') THEN
        deadline := (wfresume_tap.lease(item, stage)).lease_until;
    ELSIF situation = 'decided' THEN
        PERFORM wf_force_resume(item.workflow, item.ref, item.stage, stage.outcomes[1], 'test');
    ELSIF situation = 'paused' THEN
        PERFORM wf_pause(item.workflow, item.ref, 'test');
    ELSIF situation = 'cancelled' THEN
        PERFORM wf_cancel(item.workflow, item.ref, 'test');
    END IF;
    IF situation IN ('abandoned', 'uncertain', 'overdue') THEN
        PERFORM set_config('wfresume.clock_offset', '', true);
        PERFORM wf_travel(deadline - clock_timestamp() + interval '1 second');
    END IF;
    seen := wfresume_tap.look(item.workflow, item.ref);
    IF (seen.stage, seen.situation) <> (item.stage, situation) THEN
        seen.problem := format('the item was %s at %s instead', seen.situation, seen.stage);
        seen.stage := item.stage;
        seen.situation := situation;
    END IF;
    RAISE SQLSTATE 'WFUND';
EXCEPTION
    WHEN SQLSTATE 'WFUND' THEN
        RETURN seen;
    WHEN OTHERS THEN
        seen.stage := item.stage;
        seen.situation := situation;
        IF SQLSTATE = '42501' THEN
            seen.obstacle := SQLERRM;
        ELSE
            seen.problem := format('died: %s: %s', SQLSTATE, SQLERRM);
        END IF;
        RETURN seen;
END
$$;
COMMENT ON FUNCTION wfresume_tap.probe IS 'Puts a resting item in a situation, looks, and undoes it.';

CREATE FUNCTION wfresume_tap.situations_from(item wf_continuation, stage wf_stages) RETURNS text[]
LANGUAGE sql IMMUTABLE SET search_path FROM CURRENT AS $$
    SELECT ARRAY['paused', 'cancelled']
        || CASE WHEN stage.type <> 'handoff' THEN ARRAY['decided'] END
        || CASE
            WHEN item.situation = 'ready' AND stage.type = 'effect' THEN ARRAY['requested', 'uncertain']
            WHEN item.situation = 'ready' AND stage.function IS NULL THEN ARRAY['running', 'abandoned']
            WHEN item.situation IN ('waiting', 'sleeping') AND item.deadline IS NOT NULL THEN ARRAY['overdue']
        END
$$;
COMMENT ON FUNCTION wfresume_tap.situations_from IS 'The situations that one step leads to.';

-- It loops along each stage's first outcome and recurses for the others, which keeps it shallow.
CREATE FUNCTION wfresume_tap.explore(
    workflow text, ref text, stages wf_stages[], results jsonb, INOUT seen wfresume_tap.sighting[]
) LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    item wf_continuation;
    here wf_stages;
    sighting wfresume_tap.sighting;
    outcome text;
BEGIN
    LOOP
        item := wf_status(workflow, ref);
        EXIT WHEN EXISTS (
            SELECT FROM unnest(seen) AS s WHERE (s.stage, s.situation) = (item.stage, item.situation));
        SELECT * INTO here FROM unnest(stages) AS s WHERE s.stage = item.stage;
        sighting := wfresume_tap.look(workflow, ref);
        IF item.situation = 'stalled' OR (item.situation = 'ready' AND item.deadline IS NOT NULL) THEN
            sighting.remark := item.message;
        END IF;
        seen := seen || sighting;
        EXIT WHEN item.action = 'report' OR item.situation = 'manual_review';
        seen := seen || ARRAY(
            SELECT wfresume_tap.probe(item, here, s) FROM unnest(wfresume_tap.situations_from(item, here)) AS s);
        EXIT WHEN here.type = 'handoff';
        FOREACH outcome IN ARRAY here.outcomes[2:] LOOP
            BEGIN
                PERFORM wfresume_tap.leave(item, here, outcome, results);
                seen := wfresume_tap.explore(workflow, ref, stages, results, seen);
                RAISE SQLSTATE 'WFUND';
            EXCEPTION WHEN SQLSTATE 'WFUND' THEN
                NULL;
            END;
        END LOOP;
        PERFORM wfresume_tap.leave(item, here, here.outcomes[1], results);
    END LOOP;
    -- The controller runs through a SQL stage, so it is noted for an import to rest at later.
    FOR here IN
        SELECT * FROM unnest(stages) AS s
        WHERE s.function IS NOT NULL AND s.stage IN (
            SELECT h.stage FROM wf_history AS h
            WHERE (h.tenant, h.workflow, h.ref, h.run, h.event)
                = (item.tenant, item.workflow, item.ref, item.run, 'entered'))
    LOOP
        sighting := NULL;
        sighting.stage := here.stage;
        sighting.situation := 'passed';
        seen := array_remove(seen, sighting) || sighting;
    END LOOP;
END
$$;
COMMENT ON FUNCTION wfresume_tap.explore IS 'Adds all that can be reached from where the item is.';

CREATE FUNCTION wfresume_tap.survey(
    workflow text, ref text, input jsonb, results jsonb, stages wf_stages[]
) RETURNS wfresume_tap.sighting[] LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    seen wfresume_tap.sighting[];
    begin_at text; -- NULL for a start
BEGIN
    LOOP
        BEGIN
            IF begin_at IS NULL THEN
                PERFORM wf_start(workflow, ref, input, 'wf_test_matrix');
            ELSE
                PERFORM wf_import(workflow, ref, begin_at, input, 'test', nullif(results, '{}'));
            END IF;
            seen := wfresume_tap.explore(workflow, ref, stages, results, seen);
            RAISE SQLSTATE 'WFUND';
        EXCEPTION WHEN SQLSTATE 'WFUND' THEN
            NULL;
        END;
        SELECT s.stage INTO begin_at FROM unnest(seen) AS s
        WHERE s.situation = 'passed'
            AND (s.stage, 'ready') NOT IN (SELECT o.stage, o.situation FROM unnest(seen) AS o)
        LIMIT 1;
        EXIT WHEN begin_at IS NULL;
    END LOOP;
    RETURN ARRAY(SELECT s FROM unnest(seen) AS s WHERE s.situation <> 'passed');
END
$$;
COMMENT ON FUNCTION wfresume_tap.survey IS 'All that items with one input show; it leaves none behind.';

CREATE FUNCTION wfresume_tap.look_at_nothing(workflow text, ref text) RETURNS wfresume_tap.sighting
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    status wf_continuation := wf_status(workflow, ref);
    seen wfresume_tap.sighting;
BEGIN
    IF status.situation <> 'not_started' THEN
        RAISE 'the ref is in use' USING ERRCODE = 'PT409', DETAIL = status.message,
            HINT = 'Scratch items need a ref that no item has.';
    END IF;
    seen.situation := status.situation;
    seen.action := status.action;
    seen.owner := status.owner;
    PERFORM wf_resume(workflow, ref);
    seen.problem := 'wf_resume did not refuse an unknown ref';
    RETURN seen;
EXCEPTION WHEN SQLSTATE 'PT404' THEN
    RETURN seen;
END
$$;
COMMENT ON FUNCTION wfresume_tap.look_at_nothing IS 'What resuming shows before the item exists.';

CREATE FUNCTION wfresume_tap.sightings(workflow text, ref text, samples jsonb, results jsonb)
RETURNS wfresume_tap.sighting[] LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    stages wf_stages[] := ARRAY(
        SELECT s FROM wf_stages AS s INNER JOIN wf_workflows AS w USING (workflow, version)
        WHERE s.workflow = $1 AND w.is_current);
    seen wfresume_tap.sighting[] := ARRAY[wfresume_tap.look_at_nothing(workflow, ref)];
    sample jsonb;
BEGIN
    FOR sample IN SELECT jsonb_array_elements(samples) LOOP
        seen := seen || wfresume_tap.survey(workflow, ref, sample, results, stages);
    END LOOP;
    -- With no input and no results, whatever depends on them stalls.
    RETURN seen || ARRAY(
        SELECT (s.stage, s.situation, s.action, s.owner, s.last_effect, s.problem, s.obstacle, NULL)
            ::wfresume_tap.sighting
        FROM unnest(wfresume_tap.survey(workflow, ref, '{}', '{}', stages)) AS s);
END
$$;
COMMENT ON FUNCTION wfresume_tap.sightings IS 'All that the samples show.';

CREATE FUNCTION wf_test_matrix(
    workflow text, input jsonb DEFAULT '{}', results jsonb DEFAULT '{}', ref text DEFAULT NULL,
    tenant text DEFAULT NULL
) RETURNS SETOF text LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    samples jsonb := CASE jsonb_typeof(input) WHEN 'array' THEN input ELSE jsonb_build_array(input) END;
    stages text[] := ARRAY(SELECT DISTINCT a.stage FROM wf_audit(workflow) AS a WHERE a.stage <> '');
    outer_tenant text := coalesce(current_setting('wfresume.tenant', true), '');
    seen wfresume_tap.sighting[];
    test record;
BEGIN
    IF samples = '[]' OR samples @? 'strict $[*] ? (@.type() != "object")' THEN
        RAISE 'invalid input' USING ERRCODE = 'PT422', HINT = 'Give an object, or an array of objects.';
    ELSIF jsonb_typeof(results) IS DISTINCT FROM 'object' THEN
        RAISE 'invalid results' USING ERRCODE = 'PT422', HINT = 'Give an object with a key for a stage.';
    ELSIF results - stages <> '{}' THEN
        RAISE 'no such stage' USING ERRCODE = 'PT422', DETAIL = format('Unused: %s.', results - stages),
            HINT = 'Spell the keys of the results as wf_stages spells the stages.';
    END IF;
    PERFORM set_config('wfresume.tenant', coalesce(tenant, outer_tenant), true);
    seen := wfresume_tap.sightings(workflow, coalesce(ref, gen_random_uuid()::text), samples, results);
    PERFORM set_config('wfresume.tenant', outer_tenant, true);

    FOR test IN
        SELECT wfresume_tap.inert(concat_ws(' ', $1 || ':', situation, 'at ' || nullif(stage, ''))) AS cell,
            min(format('%s (%s)', a.action, a.owner)) AS want,
            bool_or(s.action IS NOT NULL OR s.problem IS NOT NULL) AS is_reached,
            coalesce(min(s.obstacle), 'no sample leads there') AS obstacle, min(s.remark) AS remark,
            min(CASE
                WHEN s.problem IS NOT NULL THEN '    ' || s.problem
                WHEN a.action IS NULL THEN '    wf_audit does not list this situation'
                WHEN (s.action, s.owner) <> (a.action, a.owner) THEN wfresume_tap.comparison(
                    format('%s (%s)', s.action, s.owner), format('%s (%s)', a.action, a.owner), NULL)
                WHEN strpos(coalesce(a.last_effect, ''), s.last_effect) = 0 THEN wfresume_tap.comparison(
                    s.last_effect, coalesce(a.last_effect, 'none'), 'The last confirmed effect differs.')
            END) AS problem
        FROM (
            SELECT coalesce(r.stage, '') AS stage, r.situation, r.action, r.owner, r.last_effect, r.ordinality
            FROM wf_audit($1) WITH ORDINALITY AS r
        ) AS a
        FULL JOIN (
            SELECT coalesce(r.stage, '') AS stage, r.situation, r.action, r.owner, r.last_effect, r.problem,
                r.obstacle, r.remark
            FROM unnest(seen) AS r
        ) AS s USING (stage, situation)
        GROUP BY stage, situation ORDER BY min(a.ordinality), stage, situation
    LOOP
        IF test.is_reached THEN
            RETURN NEXT wfresume_tap.verdict(
                test.problem IS NULL, format('%s resumes as %s', test.cell, test.want), test.problem)
                || coalesce(E'\n' || diag(test.remark), '');
        ELSE
            RETURN NEXT skip(
                regexp_replace(format('%s was not reached: %s', test.cell, test.obstacle), E'[\n\r]', ' ', 'g'), 1);
        END IF;
    END LOOP;
END
$$;
COMMENT ON FUNCTION wf_test_matrix IS
'One test for each stage and situation of a workflow, from scratch items that it leaves no trace of.';
