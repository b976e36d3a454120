-- Telling the caller what went wrong, in the shard's own words rather than PL/Proxy's.

CREATE TYPE wfresume_router.fault AS (bucket int, code text, message text, detail text, hint text);
COMMENT ON TYPE wfresume_router.fault IS 'An error from a call to one shard.';

CREATE FUNCTION wfresume_router.reworded(fault wfresume_router.fault) RETURNS wfresume_router.fault
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    shard int := wfresume_router.shard_of_bucket(fault.bucket);
    -- PL/Proxy reports a failure of libpq as an internal error, naming the libpq function.
    libpq text[] := regexp_match(fault.message, '^PL/Proxy function \S+ \[.*?\] (PQ\w+): (.*)$');
    remote text := substring(fault.message FROM '^\S+? \[.*?\] REMOTE .*?: (.*)$');
BEGIN
    IF libpq[1] LIKE 'PQconnect%' THEN
        RETURN (fault.bucket, '08001'::text, format('shard %s is unavailable', shard),
            btrim(libpq[2], E'\n'),
            'Nothing was done there. Repeat the call when this role can connect to it.'::text);
    ELSIF libpq IS NOT NULL OR fault.code IN ('57P01', '57P02') THEN
        RETURN (fault.bucket, '08006'::text, format('the connection to shard %s was lost', shard),
            btrim(coalesce(libpq[2], remote, fault.message), E'\n'),
            'The call may or may not have been committed there. wf_status tells.'::text);
    END IF;
    RETURN (fault.bucket, fault.code, coalesce(remote, fault.message),
        regexp_replace(fault.detail, '^Remote detail: ', ''),
        regexp_replace(fault.hint, '^Remote hint: ', ''));
END
$$;
COMMENT ON FUNCTION wfresume_router.reworded IS
'A shard''s error as the shard raised it, or a connection error that names the shard.';

CREATE FUNCTION wfresume_router.report(faults wfresume_router.fault[], tolerated boolean) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    fault wfresume_router.fault;
BEGIN
    FOREACH fault IN ARRAY faults LOOP
        fault := wfresume_router.reworded(fault);
        IF tolerated THEN
            RAISE WARNING 'shard % was left out', wfresume_router.shard_of_bucket(fault.bucket)
            USING ERRCODE = fault.code, DETAIL = concat_ws(': ', fault.message, nullif(fault.detail, ''));
        ELSIF fault.detail = '' AND fault.hint = '' THEN
            RAISE USING ERRCODE = fault.code, MESSAGE = fault.message;
        ELSE
            RAISE USING ERRCODE = fault.code, MESSAGE = fault.message, DETAIL = fault.detail,
                HINT = fault.hint;
        END IF;
    END LOOP;
END
$$;
COMMENT ON FUNCTION wfresume_router.report IS 'Warns of each fault, or raises the first.';

