-- A watch is stored as triggers on the user's table, which dumps and renames already carry along.
-- The column list of the marker trigger is: key, tenant (if any), the other watched columns. Its
-- arguments are: workflow, whether there is a tenant, and the input key of each column ('' for none).
-- The trigger that does the work has no column list, which would miss changes made by other triggers.

CREATE FUNCTION wfresume.watch_marker() RETURNS trigger
AS 'MODULE_PATHNAME', 'wf_watch_marker' LANGUAGE c;
COMMENT ON FUNCTION wfresume.watch_marker IS 'Does nothing; its trigger lists the watched columns.';

CREATE FUNCTION wfresume.watch_changes() RETURNS trigger
AS 'MODULE_PATHNAME', 'wf_watch_changes' LANGUAGE c;
COMMENT ON FUNCTION wfresume.watch_changes IS 'Amends the live item of a watched row.';

CREATE FUNCTION wfresume.has_equality(type oid) RETURNS boolean
AS 'MODULE_PATHNAME', 'wf_has_equality' LANGUAGE c STABLE STRICT;
COMMENT ON FUNCTION wfresume.has_equality IS 'Whether rows can be found by a value of this type.';

CREATE FUNCTION wfresume.watch_triggers()
RETURNS TABLE (workflow text, relation regclass, name name, input_keys jsonb)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT given.arguments[1], t.tgrelid, t.tgname, (
        SELECT jsonb_object_agg(a.attname, nullif(given.arguments[2 + listed.n], ''))
        FROM unnest(t.tgattr) WITH ORDINALITY AS listed (attnum, n)
        INNER JOIN pg_attribute AS a ON a.attrelid = t.tgrelid AND listed.attnum = a.attnum
    )
    FROM pg_trigger AS t
    -- A zero byte ends each argument.
    CROSS JOIN LATERAL (
        SELECT array_agg(convert_from(decode(m.hex[1], 'hex'), getdatabaseencoding()) ORDER BY m.n)
        FROM regexp_matches(encode(t.tgargs, 'hex'), '((?:[^0].|0[^0])*)00', 'g')
            WITH ORDINALITY AS m (hex, n)
    ) AS given (arguments)
    WHERE
        t.tgparentid = 0
        AND t.tgfoid IN ('wfresume.watch_marker'::regproc, 'wfresume.watch_changes'::regproc)
$$;
COMMENT ON FUNCTION wfresume.watch_triggers IS
'The triggers that wf_watch has made; for a marker, with the input key of each column.';

-- A new partition copies the triggers, which takes the privilege to execute their functions.
CREATE FUNCTION wfresume.align_watch_privileges() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    change record;
BEGIN
    FOR change IN
        SELECT coalesce(needs.role, has.role)::regrole AS role, has.role IS NULL AS is_grant
        FROM (
            SELECT DISTINCT c.relowner AS role
            FROM wfresume.watch_triggers() AS t INNER JOIN pg_class AS c ON t.relation = c.oid
        ) AS needs
        FULL JOIN (
            SELECT a.grantee AS role, a.grantee IN (0, p.proowner) AS stays
            FROM pg_proc AS p, aclexplode(p.proacl) AS a
            WHERE p.oid = 'wfresume.watch_marker'::regproc
        ) AS has ON needs.role = has.role
        WHERE has.role IS NULL OR (needs.role IS NULL AND NOT has.stays)
    LOOP
        EXECUTE format(
            CASE WHEN change.is_grant THEN 'GRANT %s TO %s' ELSE 'REVOKE %s FROM %s' END,
            'EXECUTE ON FUNCTION wfresume.watch_marker, wfresume.watch_changes', change.role);
    END LOOP;
END
$$;
COMMENT ON FUNCTION wfresume.align_watch_privileges IS
'Lets the owners of watched tables, and no others, copy the triggers.';

CREATE FUNCTION wfresume.drop_watch(workflow text, relation regclass) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    watch record;
BEGIN
    FOR watch IN
        SELECT t.name, t.relation FROM wfresume.watch_triggers() AS t
        WHERE t.workflow = drop_watch.workflow
            AND t.relation = coalesce(drop_watch.relation, t.relation)
    LOOP
        EXECUTE format('DROP TRIGGER %I ON %s', watch.name, watch.relation);
    END LOOP;
    RETURN FOUND;
END
$$;
COMMENT ON FUNCTION wfresume.drop_watch IS 'Drops the triggers of a watch; false if there were none.';

CREATE FUNCTION wfresume.find_column(relation regclass, typed text) RETURNS name
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    matches name[] := ARRAY(
        SELECT a.attname FROM pg_attribute AS a
        WHERE a.attrelid = relation AND a.attnum > 0 AND NOT a.attisdropped
            AND lower(a.attname) = lower(btrim(typed) COLLATE "C"));
BEGIN
    IF typed = ANY (matches) THEN
        RETURN typed;
    ELSIF cardinality(matches) = 1 THEN
        RETURN matches[1];
    END IF;
    RAISE 'no such column' USING ERRCODE = 'PT422',
        DETAIL = format('%s has no column %L.', relation, typed),
        HINT = 'Name the columns as the table does, without quotes.';
END
$$;
COMMENT ON FUNCTION wfresume.find_column IS 'The column that a typed name means.';

CREATE FUNCTION wfresume.watch(
    workflow text, relation regclass, key_column text, columns text[], tenant_column text
) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    prefix text := 'wf_watch_' || left(encode(sha256(convert_to(workflow, 'UTF8')), 'hex'), 12);
    watched name[];
    listed name[];
    table_owner regrole;
    old_keys jsonb;
    input_keys text[];
BEGIN
    IF num_nulls(workflow, relation, key_column) > 0 OR coalesce(cardinality(columns), 0) = 0 THEN
        RAISE 'a required argument is missing' USING ERRCODE = 'PT422',
            HINT = 'Name a workflow, a table, its key column and at least one column to watch.';
    ELSIF NOT EXISTS (SELECT FROM wfresume.definitions AS d WHERE d.workflow = watch.workflow) THEN
        RAISE 'no such workflow' USING ERRCODE = 'PT404',
            DETAIL = format('There is no workflow %L.', workflow),
            HINT = 'Call wf_define first.';
    END IF;
    SELECT c.relowner INTO table_owner FROM pg_class AS c
    WHERE c.oid = relation AND c.relkind IN ('r', 'p') AND c.relpersistence <> 't'
        AND c.relnamespace NOT IN ('wfresume'::regnamespace, 'pg_catalog'::regnamespace)
        AND (c.relkind = 'p' OR NOT EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid));
    IF NOT FOUND THEN
        RAISE 'this relation cannot be watched' USING ERRCODE = 'PT422',
            DETAIL = format('%s is not a lasting table of your own, or has inheritors.', relation),
            HINT = 'Watch an ordinary or a partitioned table.';
    ELSIF NOT pg_has_role(wfresume.caller(), table_owner, 'USAGE') AND (
        NOT has_table_privilege(wfresume.caller(), relation, 'SELECT')
        OR NOT has_table_privilege(wfresume.caller(), relation, 'TRIGGER')
        OR (SELECT c.relrowsecurity FROM pg_class AS c WHERE c.oid = relation)
    ) THEN
        RAISE 'permission denied to watch this table' USING ERRCODE = 'PT403',
            DETAIL = format('A watch copies the rows of %s into items.', relation),
            HINT = 'Own the table or, if it has no row security, hold SELECT and TRIGGER on it.';
    ELSIF EXISTS (
        SELECT FROM wfresume.watch_triggers() AS t
        WHERE t.workflow = watch.workflow AND t.relation <> watch.relation
    ) THEN
        RAISE 'the workflow already watches another table' USING ERRCODE = 'PT409',
            HINT = 'A workflow watches one table. Call wf_unwatch first.';
    END IF;

    watched := ARRAY(SELECT wfresume.find_column(relation, c) FROM unnest(columns) AS c);
    listed := ARRAY[wfresume.find_column(relation, key_column)];
    IF tenant_column IS NOT NULL THEN
        listed := listed || wfresume.find_column(relation, tenant_column);
    END IF;
    IF listed[1] = listed[2] THEN
        RAISE 'the key and the tenant are the same column' USING ERRCODE = 'PT422',
            HINT = 'Leave tenant_column out, or name another column.';
    ELSIF EXISTS (
        SELECT FROM pg_attribute AS a
        WHERE a.attrelid = relation AND a.attname = ANY (listed)
            AND (a.attgenerated = 'v' OR NOT wfresume.has_equality(a.atttypid))
    ) THEN
        RAISE 'rows cannot be found by this key or tenant column' USING ERRCODE = 'PT422',
            HINT = 'Name a stored column, of a type that has an equality operator.';
    END IF;
    listed := listed || ARRAY(SELECT DISTINCT c FROM unnest(watched) AS c WHERE c <> ALL (listed));

    -- A renamed column keeps its key, or conditions would go on reading the value it last had.
    SELECT t.input_keys INTO old_keys FROM wfresume.watch_triggers() AS t
    WHERE t.workflow = watch.workflow AND t.input_keys IS NOT NULL;
    input_keys := ARRAY(
        SELECT CASE WHEN c = ANY (watched) THEN coalesce(old_keys ->> c, c) ELSE '' END
        FROM unnest(listed) AS c);
    IF EXISTS (SELECT FROM unnest(input_keys) AS k WHERE k <> '' GROUP BY k HAVING count(*) > 1) THEN
        RAISE 'two columns would have the same key in the input' USING ERRCODE = 'PT422',
            DETAIL = 'A renamed column keeps its old key, which is the name of another.',
            HINT = 'Rename the other column, or call wf_unwatch to let go of the old keys.';
    END IF;

    PERFORM wfresume.drop_watch(workflow, relation);
    EXECUTE format(
        'CREATE TRIGGER %I AFTER UPDATE OF %s ON %s FOR EACH ROW '
        'EXECUTE FUNCTION wfresume.watch_marker(%L, %L, %s)',
        prefix || '_columns',
        (SELECT string_agg(quote_ident(c), ', ') FROM unnest(listed) AS c),
        relation, workflow, tenant_column IS NOT NULL,
        (SELECT string_agg(quote_literal(k), ', ') FROM unnest(input_keys) AS k));
    EXECUTE format(
        'CREATE TRIGGER %I AFTER UPDATE OR DELETE ON %s FOR EACH ROW '
        'EXECUTE FUNCTION wfresume.watch_changes(%L)', prefix || '_rows', relation, workflow);
    EXECUTE format(
        'CREATE TRIGGER %I BEFORE TRUNCATE ON %s EXECUTE FUNCTION wfresume.watch_changes(%L)',
        prefix || '_truncate', relation, workflow);
    PERFORM wfresume.align_watch_privileges();
END
$$;
COMMENT ON FUNCTION wfresume.watch IS 'The body of wf_watch.';

CREATE FUNCTION wfresume.unwatch(workflow text, relation regclass) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF workflow IS NULL THEN
        RAISE 'a required argument is missing' USING ERRCODE = 'PT422', HINT = 'Name a workflow.';
    ELSIF NOT wfresume.drop_watch(workflow, relation) THEN
        RAISE 'no such watch' USING ERRCODE = 'PT404',
            DETAIL = format('Workflow %L does not watch %s.',
                workflow, coalesce(relation::text, 'a table')),
            HINT = 'wf_watches lists the watches.';
    END IF;
    PERFORM wfresume.align_watch_privileges();
END
$$;
COMMENT ON FUNCTION wfresume.unwatch IS 'The body of wf_unwatch.';

CREATE FUNCTION wf_watch(
    workflow text, relation regclass, key_column text, columns text[],
    tenant_column text DEFAULT NULL
) RETURNS void
AS 'MODULE_PATHNAME', 'wf_delegate' LANGUAGE c;
COMMENT ON FUNCTION wf_watch IS 'Amends an item whenever these columns of its row change.';

CREATE FUNCTION wf_unwatch(workflow text, relation regclass DEFAULT NULL) RETURNS void
AS 'MODULE_PATHNAME', 'wf_delegate' LANGUAGE c;
COMMENT ON FUNCTION wf_unwatch IS 'Undoes wf_watch.';

CREATE FUNCTION wfresume.watches() RETURNS TABLE (
    workflow text, relation regclass, key_column text, columns text[], tenant_column text
)
AS 'MODULE_PATHNAME', 'wf_list_watches' LANGUAGE c STABLE ROWS 10;
COMMENT ON FUNCTION wfresume.watches IS 'The rows of wf_watches.';

CREATE VIEW wf_watches WITH (security_barrier) AS
SELECT w.workflow, w.relation::text AS relation, w.key_column, w.columns, w.tenant_column
FROM wfresume.watches() AS w
WHERE wfresume.require_duty('wf_watches');
COMMENT ON VIEW wf_watches IS 'Which workflow watches which columns of which table.';

