-- Writing a routed function from an object of the engine and its route.

CREATE FUNCTION wfresume.routed_body(o wfresume.objects_to_route) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    r wfresume.routes := (SELECT routes FROM wfresume.routes WHERE routes.route = o.route);
    has_answer boolean := o.kind = 'FUNCTION' AND NOT o.returns_set;
    arguments text[] := wfresume.placeholders(1, cardinality(o.argument_names));
    body text := $body$
#variable_conflict use_column
DECLARE
    bucket int;
    answered boolean := false;
    fault wfresume_router.fault;
    faults wfresume_router.fault[];
    {variables}
BEGIN
    {prologue}
    FOREACH bucket IN ARRAY {buckets} LOOP
        BEGIN
            {step}
            answered := true;
        EXCEPTION {handlers} WHEN OTHERS THEN
            fault.bucket := bucket;
            GET STACKED DIAGNOSTICS fault.code = RETURNED_SQLSTATE, fault.message = MESSAGE_TEXT,
                fault.detail = PG_EXCEPTION_DETAIL, fault.hint = PG_EXCEPTION_HINT;
            faults := faults || fault;
        END;
        EXIT WHEN {enough};
    END LOOP;
    IF faults IS NOT NULL THEN
        PERFORM wfresume_router.report(faults, tolerated => {tolerant} AND answered);
    END IF;
    {finish}
END
$body$;
    slot text[];
BEGIN
    IF r.route IS NULL THEN
        -- The arguments are read only so that plpgsql_check finds none unused.
        RETURN format('BEGIN PERFORM ROW(%s); RAISE %L USING ERRCODE = %L, DETAIL = %L, HINT = %L; END',
            array_to_string(arguments, ', '),
            o.object || ' cannot be used through the router', '0A000', o.refusal,
            'Connect to each shard, and use it there.');
    END IF;
    FOREACH slot SLICE 1 IN ARRAY ARRAY[
        ['variables', CASE WHEN has_answer THEN 'answer {type}; ' ELSE '' END || r.variables],
        ['prologue', CASE WHEN o.writes THEN format(
            'IF current_setting(''transaction_read_only'')::boolean THEN RAISE %L USING ERRCODE = %L; END IF;',
            format('cannot execute %s() in a read-only transaction', o.object), '25006') ELSE '' END],
        ['buckets', r.buckets],
        ['step', r.step],
        ['enough', r.enough],
        ['handlers', r.handlers],
        ['tolerant', r.tolerant::text],
        ['finish', r.finish || CASE WHEN has_answer THEN 'RETURN answer;' ELSE '' END],
        ['pass on', CASE WHEN has_answer THEN 'answer := {call};' ELSE 'RETURN QUERY SELECT * FROM {call};' END],
        ['call', format('wfresume_router.%I(%s)', o.object, array_to_string('{envelope}'::text || arguments, ', '))],
        ['envelope', 'bucket, current_user::text, session_user::text, wfresume_router.tenant()'],
        ['type', o.result_type]
    ] LOOP
        body := replace(body, '{' || slot[1] || '}', slot[2]);
    END LOOP;
    RETURN body;
END
$$;

-- PL/Proxy reconnects after any error from a shard, and would announce each time with a notice.
CREATE FUNCTION wfresume.create_routed(name text, o wfresume.objects_to_route) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    kind text := replace(o.kind, 'VIEW', 'FUNCTION');
BEGIN
    EXECUTE format(
        'CREATE OR REPLACE %s %s(%s) %s LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp '
        'SET datestyle = ISO SET intervalstyle = postgres SET client_min_messages = warning AS %L',
        kind, name, o.arguments, 'RETURNS ' || o.result, wfresume.routed_body(o));
    EXECUTE format('COMMENT ON %s %s(%s) IS %L', kind, name, o.argument_types, o.comment);
END
$$;

