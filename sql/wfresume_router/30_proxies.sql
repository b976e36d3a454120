-- The only way to a shard. Whichever role the connection logs in as, the shard takes on the role
-- and the tenant of the router's caller before it runs anything, and then makes its usual checks.
-- It is also told the router's login, since an approver stays the same person after SET ROLE.

-- PL/Proxy calls this to pick the partition, so calling a proxy directly cannot avoid it. PL/Proxy
-- itself checks the privilege only on a session's first attempt.
CREATE FUNCTION wfresume_router.admit(bucket int, caller text, login text) RETURNS int
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF (caller, login) IS DISTINCT FROM (current_user::text, session_user::text)
        OR NOT has_server_privilege('wfresume', 'USAGE')
    THEN
        RAISE 'permission denied for foreign server wfresume' USING ERRCODE = '42501',
            DETAIL = 'A role reaches the shards only as itself.',
            HINT = 'GRANT USAGE ON FOREIGN SERVER wfresume to it, and give it a user mapping.';
    END IF;
    RETURN bucket;
END
$$;
COMMENT ON FUNCTION wfresume_router.admit IS 'Returns the bucket, if the caller may reach it as this role.';

CREATE FUNCTION wfresume_router.tenant() RETURNS text
LANGUAGE sql STABLE
RETURN coalesce(current_setting('wfresume.tenant', true), '');
COMMENT ON FUNCTION wfresume_router.tenant IS 'The setting wfresume.tenant, which may be undefined.';

-- A proxy takes a bucket, the caller, the login and the tenant, and then its own arguments, from $5 on.
-- Its query comes from wfresume.calling or wfresume.reading, which decide where {carry} is evaluated.
-- Times and intervals travel as text, so both ends use the same styles.
CREATE FUNCTION wfresume.create_proxy(name text, types text, result text, query text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    carry CONSTANT text := $carry$pg_catalog.concat(
        pg_catalog.set_config('role', $2, true),
        pg_catalog.set_config('wfresume_router.login', $3, true),
        pg_catalog.set_config('wfresume.tenant', $4, true),
        pg_catalog.set_config('datestyle', 'ISO', true),
        pg_catalog.set_config('intervalstyle', 'postgres', true))$carry$;
BEGIN
    EXECUTE format(
        'CREATE FUNCTION wfresume_router.%I(%s) RETURNS %s LANGUAGE plproxy AS %L',
        name, concat_ws(', ', 'int, text, text, text', nullif(types, '')), result,
        format('CLUSTER ''wfresume''; RUN ON wfresume_router.admit($1, $2, $3); %s;',
            replace(query, '{carry}', carry)));
    EXECUTE format('COMMENT ON FUNCTION wfresume_router.%I IS %L', name, 'Asks one shard, as the caller.');
END
$$;

CREATE FUNCTION wfresume.placeholders(first int, count int) RETURNS text[]
LANGUAGE sql
RETURN ARRAY(SELECT '$' || n FROM generate_series(first, first + count - 1) AS n);

-- The lateral reference makes the settings come first, and OFFSET keeps the planner from undoing it.
CREATE FUNCTION wfresume.reading(source text) RETURNS text
LANGUAGE sql
RETURN format(
    'SELECT answer.* FROM {carry} AS carried, '
    'LATERAL (SELECT asked.* FROM %s AS asked WHERE carried IS NOT NULL OFFSET 0) AS answer', source);

-- An argument is evaluated before its function, and is cheaper for the shard to plan than a join.
CREATE FUNCTION wfresume.calling(routine text, arguments int) RETURNS text
LANGUAGE sql
RETURN CASE arguments
    WHEN 0 THEN wfresume.reading(routine || '()')
    ELSE format('SELECT * FROM %s(%s)', routine, array_to_string(
        'CASE WHEN {carry} IS NOT NULL THEN $5 END'::text || wfresume.placeholders(6, arguments - 1), ', '))
END;

