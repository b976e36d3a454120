-- Keeping version numbers alike. Shard 0 numbers every version and the others copy it, so neither an
-- outage nor a second router can give one number two meanings.

-- The current version, and those from a given one on.
SELECT wfresume.create_proxy(
    'versions', 'text, int', 'TABLE (version int, definition jsonb, defined_by text)',
    wfresume.reading($$(
        SELECT version, definition, defined_by FROM @extschema@.wf_workflows
        WHERE workflow = $5 AND (version >= $6 OR is_current))$$)
);

-- The division rolls the shard's transaction back if the version would get another number.
SELECT wfresume.create_proxy(
    'define_as', 'text, jsonb, int', 'int',
    wfresume.reading('(SELECT 1 / (@extschema@.wf_define($5, $6) = $7)::int)')
);

CREATE FUNCTION wfresume_router.copy_versions(shard int, workflow text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    caller text := current_user;
    login text := session_user;
    tenant text := wfresume_router.tenant();
    held record;
    original record;
    differs boolean;
    faults text;
BEGIN
    SELECT * INTO held FROM wfresume_router.versions(shard, caller, login, tenant, workflow, NULL);
    differs := held.version IS NOT NULL;
    FOR original IN
        SELECT * FROM wfresume_router.versions(0, caller, login, tenant, workflow, coalesce(held.version, 1)) AS v
        ORDER BY v.version
    LOOP
        IF original.version <= held.version THEN
            differs := (original.version, original.definition) <> (held.version, held.definition);
            CONTINUE;
        END IF;
        -- A SQL stage runs as its definer, so another role's copy would run with other rights.
        IF original.defined_by <> caller
            AND (original.definition @? '$.stages.function' OR original.definition @? '$.defaults.function')
        THEN
            RAISE 'shard % lacks a version that only its definer may copy', shard USING ERRCODE = 'PT409',
                DETAIL = format('Version %s of "%s" has SQL stages, and was defined by "%s".',
                    original.version, workflow, original.defined_by),
                HINT = 'Call wf_define with the current definition as that role.';
        END IF;
        BEGIN
            PERFORM wfresume_router.define_as(
                shard, caller, login, tenant, workflow, original.definition, original.version);
            differs := false;
        EXCEPTION
            WHEN division_by_zero THEN
                differs := true;
                EXIT;
            WHEN SQLSTATE 'PT422' THEN
                GET STACKED DIAGNOSTICS faults = PG_EXCEPTION_DETAIL;
                RAISE 'shard % refuses version % of the workflow', shard, original.version
                USING ERRCODE = 'PT422', DETAIL = faults,
                    HINT = 'Shard 0 has stored it. Create what it needs on every shard, and repeat the call.';
        END;
    END LOOP;
    IF differs THEN
        RAISE 'shard % numbers the versions differently from shard 0', shard USING ERRCODE = 'PT409',
            DETAIL = format('Workflow "%s" was defined there directly, or by two callers at once.', workflow),
            HINT = 'Repeat the call. If that fails, compare wf_workflows on the two shards, and define '
                'through the router a version numbered higher than either has.';
    END IF;
END
$$;
COMMENT ON FUNCTION wfresume_router.copy_versions IS
'Gives a shard the versions of a workflow that shard 0 has and it lacks.';

