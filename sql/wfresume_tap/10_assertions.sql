-- The assertions, and the clock.

CREATE FUNCTION wf_is_at(
    workflow text, ref text, stage text, situation text DEFAULT NULL, description text DEFAULT NULL,
    tenant text DEFAULT NULL
) RETURNS text LANGUAGE sql SET search_path FROM CURRENT AS $$
    SELECT wfresume_tap.verdict(
        wfresume_tap.folded(s.stage, s.situation)
            = wfresume_tap.folded($3, coalesce($4, nullif(s.situation, 'not_started'))),
        coalesce(description,
            wfresume_tap.inert(concat($1, ' ', $2, ' should be ', concat_ws(' ', $4, 'at ' || $3)))),
        wfresume_tap.comparison(
            concat_ws(' ', s.situation, 'at ' || s.stage), concat_ws(' ', $4, 'at ' || $3), s.message))
    FROM wf_status($1, $2, $6) AS s
$$;
COMMENT ON FUNCTION wf_is_at IS 'Asserts the stage of an item and, if given, its situation.';

CREATE FUNCTION wf_resumes_as(
    workflow text, ref text, action text, owner text DEFAULT NULL, description text DEFAULT NULL,
    tenant text DEFAULT NULL
) RETURNS text LANGUAGE sql SET search_path FROM CURRENT AS $$
    SELECT wfresume_tap.verdict(
        ARRAY[s.action, s.owner] = wfresume_tap.folded($3, coalesce($4, s.owner)),
        coalesce(description,
            wfresume_tap.inert(concat('resuming ', $1, ' ', $2, ' should ', $3, ' (' || $4 || ')'))),
        wfresume_tap.comparison(
            format('%s (%s)', s.action, s.owner), concat($3, ' (' || $4 || ')'), s.message))
    FROM wf_status($1, $2, $6) AS s
$$;
COMMENT ON FUNCTION wf_resumes_as IS 'Asserts what wf_resume would do, without calling it.';

CREATE FUNCTION wf_took_path(
    workflow text, ref text, stages text[], description text DEFAULT NULL, tenant text DEFAULT NULL
) RETURNS text LANGUAGE sql SET search_path FROM CURRENT AS $$
    SELECT wfresume_tap.verdict(
        s.run IS NOT NULL AND wfresume_tap.folded(VARIADIC path.entered) = wfresume_tap.folded(VARIADIC stages),
        coalesce(description, wfresume_tap.inert(
            concat($1, ' ', $2, ' should have gone through ', array_to_string(stages, ', ')))),
        wfresume_tap.comparison(path.entered::text, stages::text,
            concat('Skipped: ' || path.skipped || '. ', s.message)))
    FROM wf_status($1, $2, $5) AS s
    CROSS JOIN LATERAL (
        SELECT coalesce(array_agg(h.stage ORDER BY h.seq) FILTER (WHERE h.event = 'entered'), '{}'),
            string_agg(h.stage, ', ' ORDER BY h.seq) FILTER (WHERE h.event = 'skipped')
        FROM wf_history AS h
        WHERE (h.tenant, h.workflow, h.ref, h.run) = (s.tenant, s.workflow, s.ref, s.run)
    ) AS path (entered, skipped)
$$;
COMMENT ON FUNCTION wf_took_path IS 'Asserts the stages that an item has entered, in order.';

-- Going to manual review is the one move that has no event.
CREATE FUNCTION wfresume_tap.moves() RETURNS text[]
LANGUAGE sql SET search_path FROM CURRENT AS $$
    SELECT ARRAY(
        SELECT concat(workflow, ' ', ref, ' of ' || nullif(tenant, ''), ', run ', run, ': ', move)
        FROM (
            SELECT tenant, workflow, ref, run, seq, format('%s at %s (event %s)', event, stage, seq)
            FROM wf_history
            WHERE event IN (
                'started', 'imported', 'entered', 'skipped', 'requested', 'stalled', 'migrated', 'ended')
            UNION ALL
            SELECT tenant, workflow, ref, run, NULL, format('manual_review at %s (%s)', stage,
                to_json(since AT TIME ZONE 'UTC'))
            FROM wf_items WHERE live AND state = 'manual_review'
        ) AS m (tenant, workflow, ref, run, seq, move)
        ORDER BY tenant, workflow, ref, run, seq)
$$;
COMMENT ON FUNCTION wfresume_tap.moves IS 'Every start and move so far of the items that the caller sees.';

-- It has no search_path of its own, since the statement must run with the caller's.
CREATE FUNCTION wf_moves_nothing(sql text, description text DEFAULT NULL) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    before text[] := wfresume_tap.moves();
    title text := coalesce(description, 'the statement should neither start nor advance anything');
    moved text;
BEGIN
    BEGIN
        -- As in pgTAP, one word or a quoted name is a prepared statement.
        EXECUTE CASE WHEN sql ~ '^"|^[^[:space:]]+$' THEN 'EXECUTE ' || sql ELSE sql END;
    EXCEPTION WHEN OTHERS THEN
        RETURN wfresume_tap.verdict(false, title, format('    died: %s: %s', SQLSTATE, SQLERRM));
    END;
    SELECT string_agg('    ' || m.move, E'\n' ORDER BY m.place) INTO moved
    FROM unnest(wfresume_tap.moves()) WITH ORDINALITY AS m (move, place)
    WHERE NOT EXISTS (SELECT FROM unnest(before) AS b (move) WHERE b.move = m.move);
    RETURN wfresume_tap.verdict(moved IS NULL, title, moved);
END
$$;
COMMENT ON FUNCTION wf_moves_nothing IS
'Runs a statement, and asserts that it started no item, moved none and requested no effect.';

CREATE FUNCTION wf_is_sound(description text DEFAULT NULL) RETURNS text
LANGUAGE sql SET search_path FROM CURRENT AS $$
    SELECT wfresume_tap.verdict(
        count(*) = 0, coalesce(description, 'wf_check should find nothing'),
        string_agg(concat('    ', c.workflow || ' ' || c.ref || ': ', c.problem), E'\n'))
    FROM wf_check() AS c
$$;
COMMENT ON FUNCTION wf_is_sound IS 'Asserts that the stored data keeps every invariant.';

CREATE FUNCTION wf_travel(distance interval) RETURNS text
LANGUAGE plpgsql SET search_path FROM CURRENT SET intervalstyle = postgres AS $$
DECLARE
    total interval := distance
        + coalesce(upper(nullif(current_setting('wfresume.clock_offset', true), ''))::interval, '0');
BEGIN
    IF distance IS NULL THEN
        RAISE 'a required argument is missing' USING ERRCODE = 'PT422',
            HINT = 'Give an interval, such as ''3 days''.';
    END IF;
    -- The library checks the setting and who may change it, so it must be loaded first.
    PERFORM FROM wf_matrix LIMIT 1;
    PERFORM set_config('wfresume.clock_offset', total::text, true);
    RETURN diag(format('the clock is off by %s', total));
END
$$;
COMMENT ON FUNCTION wf_travel IS 'Moves the clock of wfresume further, until the transaction ends.';

