-- Replaces each public object of the engine with one that routes, then drops the rest of the engine.

CREATE FUNCTION wfresume.replace_function(o wfresume.objects_to_route) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    routine text := format('%s.%I', wfresume.home(), o.object);
BEGIN
    IF o.kind = 'FUNCTION' AND o.route <> 'refused' THEN
        PERFORM wfresume.create_proxy(o.object, o.argument_types, o.result,
            wfresume.calling(routine, cardinality(o.argument_names)));
    END IF;
    PERFORM wfresume.create_routed(routine, o);
END
$$;

CREATE FUNCTION wfresume.replace_view(o wfresume.objects_to_route) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    view text := format('%s.%I', wfresume.home(), o.object);
    gatherer text := format('wfresume_router.%I', o.object || '_rows');
BEGIN
    EXECUTE format('DROP VIEW IF EXISTS %s CASCADE', view);
    PERFORM wfresume.create_proxy(o.object, '', o.result, wfresume.reading(view));
    PERFORM wfresume.create_routed(gatherer, o);
    EXECUTE format('CREATE VIEW %s AS SELECT * FROM %s()', view, gatherer);
    EXECUTE format('COMMENT ON VIEW %s IS %L', view, o.comment);
    EXECUTE format('GRANT SELECT ON %s TO PUBLIC', view);
END
$$;

-- A view's WHERE clause cannot reach the shards, so each listing of items has a function for one.
CREATE FUNCTION wfresume.add_lookup(o wfresume.objects_to_route) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    source text := format('(SELECT * FROM %s.%I WHERE workflow = $5 AND ref = $6)', wfresume.home(), o.object);
BEGIN
    o.comment := format('The rows of %s for one item, from its shard alone.', o.object);
    o.object := o.object || '_of';
    o.arguments := 'workflow text, ref text';
    o.argument_names := '{workflow, ref}';
    o.argument_types := 'text, text';
    o.route := 'item';
    PERFORM wfresume.create_proxy(o.object, o.argument_types, o.result, wfresume.reading(source));
    PERFORM wfresume.create_routed(format('%s.%I', wfresume.home(), o.object), o);
END
$$;

DO $$
DECLARE
    o wfresume.objects_to_route;
    dumped regclass;
BEGIN
    FOR o IN SELECT * FROM wfresume.objects_to_route WHERE kind = 'VIEW' LOOP
        EXECUTE format('CREATE TYPE %s AS (%s)', o.result_type, (
            SELECT string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', ' ORDER BY attnum)
            FROM pg_attribute WHERE attrelid = format('%s.%I', wfresume.home(), o.object)::regclass));
        EXECUTE format('COMMENT ON TYPE %s IS %L', o.result_type, format('A row of %s.', o.object));
    END LOOP;
    PERFORM wfresume.replace_function(r) FROM wfresume.objects_to_route AS r WHERE r.kind <> 'VIEW';
    PERFORM wfresume.replace_view(r) FROM wfresume.objects_to_route AS r WHERE r.kind = 'VIEW';
    PERFORM wfresume.add_lookup(r) FROM wfresume.objects_to_route AS r
    WHERE r.kind = 'VIEW' AND r.columns @> '{workflow, ref}';

    -- Dropping a table does not take it off the list of what pg_dump saves.
    FOREACH dumped IN ARRAY (SELECT extconfig FROM pg_extension WHERE extname = 'wfresume_router') LOOP
        EXECUTE format('ALTER EXTENSION wfresume_router DROP %s %s',
            (SELECT CASE relkind WHEN 'S' THEN 'SEQUENCE' ELSE 'TABLE' END FROM pg_class WHERE oid = dumped),
            dumped);
    END LOOP;
END
$$;

DROP SCHEMA wfresume CASCADE;
