-- The invariants that tie an item to rows of other tables, and wf_check, which reports them all.

CREATE FUNCTION wfresume.run_faults() RETURNS SETOF wfresume.fault
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(i.id, r.item), 'run', 'its rows in wfresume.runs and wfresume.items do not match'
    FROM wfresume.items AS i FULL JOIN wfresume.runs AS r ON i.id = r.item
    WHERE (i.tenant, i.workflow, i.ref, i.run) IS DISTINCT FROM (r.tenant, r.workflow, r.ref, r.run)
    UNION ALL
    SELECT i.id, 'run', 'it is live, but a later run has its ref'
    FROM wfresume.items AS i
    WHERE i.state < 10 AND EXISTS (
        SELECT FROM wfresume.runs AS r
        WHERE (r.tenant, r.workflow, r.ref) = (i.tenant, i.workflow, i.ref) AND r.run > i.run)
$$;
COMMENT ON FUNCTION wfresume.run_faults IS 'Items that their address does not lead to.';

CREATE FUNCTION wfresume.payload_faults() RETURNS SETOF wfresume.fault
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT i.id, rule.invariant, rule.problem
    FROM wfresume.checked_items AS i
    LEFT JOIN (
        SELECT item, count(*) FILTER (WHERE NOT used) AS pending FROM wfresume.signals GROUP BY item
    ) AS signals ON i.id = signals.item
    LEFT JOIN (
        SELECT item, array_agg(stage) AS stages FROM wfresume.results GROUP BY item
    ) AS spilled ON i.id = spilled.item
    CROSS JOIN LATERAL (VALUES
        ('signals', coalesce(i.pending_signals, 0) <> coalesce(signals.pending, 0)
            OR (signals.item IS NOT NULL AND NOT i.was_signalled),
            'its row does not account for its kept signals'),
        ('results', spilled.item IS NOT NULL AND NOT i.results_spilled,
            'it has results that its row does not know of'),
        ('results', i.results ?| spilled.stages, 'one stage has two results'),
        ('results', jsonb_typeof(i.results) <> 'object', 'its results are not an object'),
        ('results', i.ended AND (i.results IS NOT NULL OR i.results_spilled),
            'it has ended, but keeps results outside its history')
    ) AS rule (invariant, broken, problem)
    WHERE rule.broken
    UNION ALL
    -- A path query makes a plain copy, whose size is the one that the limit counts.
    SELECT i.id, 'results', 'its input and results do not add up to the size on record'
    FROM wfresume.items AS i INNER JOIN wfresume.runs AS r ON i.id = r.item
    WHERE i.state < 10 AND i.context_bytes <> (
        SELECT sum(octet_length(part.key) + pg_column_size(jsonb_path_query_first(part.value, '$')))
        FROM (
            SELECT '', coalesce(r.amended_input, r.input)
            UNION ALL
            SELECT * FROM jsonb_each(CASE WHEN jsonb_typeof(i.results) = 'object' THEN i.results END)
            UNION ALL
            SELECT stage, result FROM wfresume.results WHERE item = i.id
        ) AS part (key, value))
$$;
COMMENT ON FUNCTION wfresume.payload_faults IS 'Items whose results or signals are astray.';

CREATE FUNCTION wfresume.family_faults() RETURNS SETOF wfresume.fault
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH items AS (
        SELECT id, parent, child_no, open_children, type, state_name, ended, disowned, to_cancel,
            has_children
        FROM wfresume.checked_items
    ),

    broods AS (
        SELECT link.parent, count(*) FILTER (WHERE link.summary IS NULL) AS open,
            bool_or(link.summary IS NULL AND (child.ended OR child.disowned) IS NOT FALSE) AS has_lost
        FROM wfresume.children AS link LEFT JOIN items AS child ON link.child = child.id
        GROUP BY link.parent
    )

    SELECT i.id, 'children', rule.problem
    FROM items AS i
    LEFT JOIN broods AS b ON i.id = b.parent
    LEFT JOIN wfresume.children AS link
        ON (link.parent, link.child_no, link.child) = (i.parent, i.child_no, i.id)
    CROSS JOIN LATERAL (VALUES
        (coalesce(i.open_children, 0) <> coalesce(b.open, 0), 'it miscounts its open children'),
        (b.parent IS NOT NULL AND (i.ended OR NOT i.has_children),
            'it has children that its row does not know of'),
        (b.has_lost AND i.state_name = 'sleeping', 'it waits for a child that will never report'),
        (i.parent IS NOT NULL AND NOT i.ended AND NOT i.disowned
            AND (link.child IS NULL OR link.summary IS NOT NULL), 'its parent is not waiting for it'),
        (i.disowned AND NOT i.ended AND NOT i.to_cancel, 'its parent has let go of it, but it goes on')
    ) AS rule (broken, problem)
    WHERE rule.broken
$$;
COMMENT ON FUNCTION wfresume.family_faults IS 'Parents and children that disagree.';

CREATE FUNCTION wfresume.installation_faults() RETURNS SETOF wfresume.fault
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT stray.item, 'stray', format('wfresume.%s has rows of item %s, which is gone', name, item)
    FROM (
        SELECT 'history', item FROM wfresume.history
        UNION ALL SELECT 'results', item FROM wfresume.results
        UNION ALL SELECT 'signals', item FROM wfresume.signals
        UNION ALL SELECT 'children', parent FROM wfresume.children
    ) AS stray (name, item)
    WHERE NOT EXISTS (SELECT FROM wfresume.items AS i WHERE i.id = stray.item)
    UNION
    SELECT NULL, 'definition', format('version %s of %L is not a valid definition', version, workflow)
    FROM wfresume.definitions
    WHERE NOT wfresume.is_readable(workflow, version)
    UNION
    SELECT NULL, 'sequence', 'wfresume.item_ids would give out a number that is in use'
    FROM wfresume.item_ids
    WHERE last_value - (NOT is_called)::int < (SELECT max(item) FROM wfresume.runs)
    UNION
    SELECT NULL, 'grant', format('role %s holds the unknown duty %L', role, duty)
    FROM wfresume.grants
    WHERE duty NOT IN (SELECT rule.duty FROM wfresume.duty_rules() AS rule)
    UNION
    SELECT NULL, 'guard', format('the trigger for %s on %s is missing or disabled', guard, c.oid::regclass)
    FROM pg_class AS c, unnest('{wfresume.refuse_write,wfresume.check_transition}'::regproc[]) AS guard
    WHERE c.relnamespace = 'wfresume'::regnamespace AND c.relkind = 'r'
        AND (guard = 'wfresume.refuse_write'::regproc OR c.relname = 'items')
        AND NOT EXISTS (
            SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgfoid = guard AND tgenabled IN ('O', 'A'))
$$;
COMMENT ON FUNCTION wfresume.installation_faults IS 'Faults that belong to no item that exists.';

CREATE FUNCTION wfresume."check"()
RETURNS TABLE (invariant text, tenant text, workflow text, ref text, run int, problem text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off
SET standard_conforming_strings = on AS $$
BEGIN
    RETURN QUERY
    SELECT f.invariant, coalesce(r.tenant, i.tenant), coalesce(r.workflow, i.workflow),
        coalesce(r.ref, i.ref), coalesce(r.run, i.run), f.problem
    FROM (
        SELECT * FROM wfresume.row_faults()
        UNION ALL SELECT * FROM wfresume.agenda_faults()
        UNION ALL SELECT * FROM wfresume.seat_faults()
        UNION ALL SELECT * FROM wfresume.history_faults()
        UNION ALL SELECT * FROM wfresume.run_faults()
        UNION ALL SELECT * FROM wfresume.payload_faults()
        UNION ALL SELECT * FROM wfresume.family_faults()
        UNION ALL SELECT * FROM wfresume.installation_faults()
    ) AS f
    LEFT JOIN wfresume.runs AS r ON f.item = r.item
    LEFT JOIN wfresume.items AS i ON f.item = i.id
    -- What belongs to no tenant is for those who see every tenant.
    WHERE wfresume.in_scope('wf_check', coalesce(r.tenant, i.tenant, '*'))
    ORDER BY 2, 3, 4, 5, 1, 6;
END
$$;
COMMENT ON FUNCTION wfresume."check" IS 'The body of wf_check.';

CREATE FUNCTION wf_check()
RETURNS TABLE (invariant text, tenant text, workflow text, ref text, run int, problem text)
AS 'MODULE_PATHNAME', 'wf_delegate' LANGUAGE c STABLE ROWS 10;
COMMENT ON FUNCTION wf_check IS 'Tests the stored data against every invariant; no rows is good.';
