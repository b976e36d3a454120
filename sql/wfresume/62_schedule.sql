-- The pg_cron jobs. These functions run with the caller's rights, and so do the jobs they add.

CREATE FUNCTION wfresume.schedule(schedule text, retention interval, orphans_after interval)
RETURNS SETOF text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    home regnamespace := (SELECT extnamespace FROM pg_extension WHERE extname = 'wfresume');
    jobs text[] := ARRAY['wfresume maintain ', 'wfresume purge '];
    commands text[] := ARRAY[format('CALL %s.wf_maintain(orphans_after => %L)', home, orphans_after)];
BEGIN
    IF schedule IS NULL OR orphans_after IS NULL OR least(retention, orphans_after) < '0'
        OR greatest(retention, orphans_after) > '1000 years'
    THEN
        RAISE 'invalid argument' USING ERRCODE = 'PT422',
            HINT = 'Give a cron schedule, and intervals from zero to 1000 years.';
    END IF;
    IF retention IS NOT NULL THEN
        commands := commands || format('SELECT %s.wf_purge(%L, 500000)', home, retention);
    END IF;
    IF NOT EXISTS (SELECT FROM pg_extension WHERE extname = 'pg_cron') THEN
        RAISE 'pg_cron is not installed in this database' USING ERRCODE = 'PT409',
            DETAIL = 'If pg_cron lives in another database, run this there: ' || (
                SELECT string_agg(format('SELECT cron.schedule_in_database(%L, %L, %L, %L);',
                    jobs[n] || current_database(), schedule, commands[n], current_database()), ' ')
                FROM generate_subscripts(commands, 1) AS n),
            HINT = 'Add pg_cron to shared_preload_libraries and CREATE EXTENSION pg_cron, use '
                'cron.schedule_in_database from its database, or have any scheduler run '
                '"CALL wf_maintain()" every minute.';
    END IF;
    -- cron.job exists only with pg_cron, so nothing here may be planned ahead.
    EXECUTE 'SELECT cron.unschedule(jobid) FROM cron.job WHERE jobname = $1'
    USING jobs[2] || current_database();
    FOR n IN 1..cardinality(commands) LOOP
        EXECUTE 'SELECT cron.schedule($1, $2, $3)'
        USING jobs[n] || current_database(), btrim(schedule), commands[n];
        RETURN NEXT jobs[n] || current_database();
    END LOOP;
EXCEPTION WHEN invalid_parameter_value THEN
    RAISE 'invalid schedule' USING ERRCODE = 'PT422', DETAIL = SQLERRM,
        HINT = 'Use cron syntax, such as "* * * * *".';
END
$$;
COMMENT ON FUNCTION wfresume.schedule IS 'The body of wf_schedule.';

CREATE FUNCTION wfresume.unschedule() RETURNS int
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    removed int := 0;
BEGIN
    IF EXISTS (SELECT FROM pg_extension WHERE extname = 'pg_cron') THEN
        EXECUTE 'SELECT count(cron.unschedule(jobid)) FROM cron.job WHERE jobname IN ($1, $2)'
        INTO removed
        USING 'wfresume maintain ' || current_database(), 'wfresume purge ' || current_database();
    END IF;
    RETURN removed;
END
$$;
COMMENT ON FUNCTION wfresume.unschedule IS 'The body of wf_unschedule.';

CREATE FUNCTION wf_schedule(
    schedule text DEFAULT '* * * * *', retention interval DEFAULT NULL,
    orphans_after interval DEFAULT '7 days'
) RETURNS SETOF text
AS 'MODULE_PATHNAME', 'wf_delegate' LANGUAGE c ROWS 2;
COMMENT ON FUNCTION wf_schedule IS 'Adds or replaces the pg_cron jobs, and returns their names.';

CREATE FUNCTION wf_unschedule() RETURNS int
AS 'MODULE_PATHNAME', 'wf_delegate' LANGUAGE c;
COMMENT ON FUNCTION wf_unschedule IS 'Removes the pg_cron jobs, and returns how many there were.';

