\echo Use "CREATE EXTENSION wfresume_router CASCADE" to load this file. \quit

DO $$
BEGIN
    IF to_regnamespace('wfresume') IS NOT NULL THEN
        RAISE 'a database cannot be both a router and a shard' USING ERRCODE = '55000',
            HINT = 'Create wfresume_router in a database without wfresume. It may be on the same server.';
    END IF;
END
$$;

CREATE SCHEMA wfresume_router;
COMMENT ON SCHEMA wfresume_router IS 'Helpers of wfresume_router; use the wf_* functions and views.';

-- Everything runs with the caller's rights. What admits a role is USAGE on the foreign server, and
-- what it may do is for the shards to say.
GRANT USAGE ON SCHEMA wfresume_router TO PUBLIC;

