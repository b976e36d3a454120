-- wf_health: one row for each thing that can go wrong in operation.

CREATE TYPE wfresume.symptom AS (check_name text, status text, items bigint, detail text, next_call text);
COMMENT ON TYPE wfresume.symptom IS 'A check of wf_health that found something.';

CREATE FUNCTION wfresume.item_symptoms(lag interval, idle interval, home regnamespace)
RETURNS SETOF wfresume.symptom
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
    WITH clock (now) AS MATERIALIZED (SELECT wfresume.clock()),

    -- The lanes are those of src/engine/agenda.h.
    live AS MATERIALIZED (
        SELECT i.id, i.state, i.situation, i.since, clock.now - least(i.due, clock.now) AS late,
            chr((i.lane >> 56)::int) AS lane, i.lane << 8 AS queue,
            i.situation = 'stalled' OR (i.situation = 'uncertain' AND i.owner = 'admin') AS is_stuck
        FROM wfresume.live_items AS i, clock
        WHERE wfresume.in_scope('wf_health', i.tenant)
    ),

    troubled (check_name, is_critical, id, age) AS (
        SELECT 'sweep_lag', true, id, late FROM live WHERE lane IN ('o', 'g', 't', 'r') AND late > lag
        UNION ALL
        SELECT 'overdue_gates', false, id, late FROM live
        WHERE state = 'waiting' AND situation = 'overdue' AND late > lag
        UNION ALL
        SELECT situation, is_stuck, id, clock.now - since FROM live, clock
        WHERE situation IN ('stalled', 'manual_review', 'uncertain')
        UNION ALL
        SELECT 'unserved_queues', true, id, late FROM live
        WHERE lane = 'q' AND late > idle
            AND queue NOT IN (SELECT queue FROM live WHERE situation IN ('running', 'requested'))
    ),

    worst AS (
        SELECT DISTINCT ON (check_name) *, count(*) OVER (PARTITION BY check_name) AS items
        FROM troubled ORDER BY check_name, is_critical DESC, age DESC, id
    )

    SELECT w.check_name, CASE WHEN w.is_critical THEN 'critical' ELSE 'warning' END, w.items,
        format('The oldest is "%s" of "%s" at "%s"%s, for %s.', i.ref, i.workflow, i.stage,
            CASE WHEN w.check_name = 'unserved_queues' THEN format(' on queue "%s"', s.queue) END,
            date_trunc('second', w.age)),
        CASE w.check_name
            WHEN 'sweep_lag' THEN format('CALL %s.wf_maintain()', home)
            WHEN 'overdue_gates' THEN format('SELECT %s.wf_expire()', home)
            WHEN 'stalled' THEN format(
                'SELECT %1$s.wf_retry(workflow, ref, ''retried'', skip_conflicts => true, tenant => tenant) '
                'FROM %1$s.wf_items WHERE live AND situation = ''stalled''', home)
            ELSE wfresume.describe(i, 'next_call') END
    FROM worst AS w
    INNER JOIN wfresume.items AS i ON w.id = i.id
    INNER JOIN LATERAL wfresume.stages(i.workflow, i.version) AS s ON i.stage_no + 1 = s.stage_no
$$;
COMMENT ON FUNCTION wfresume.item_symptoms IS 'What one pass over the live items shows.';

CREATE FUNCTION wfresume.table_symptoms(idle interval, home regnamespace)
RETURNS SETOF wfresume.symptom
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- An outbox that nobody reads grows without end, so the count stops.
    SELECT 'unread_notices', 'warning', count(*),
        format('The oldest has waited for %s.', date_trunc('second', wfresume.clock() - min(at))),
        format('SELECT * FROM %s.wf_take_notices()', home)
    FROM (
        SELECT at FROM wfresume.notices
        WHERE at < (SELECT wfresume.clock() - idle) AND wfresume.in_scope('wf_health', tenant)
        ORDER BY at LIMIT 10000
    ) AS unread
    HAVING count(*) > 0
    UNION ALL
    SELECT 'bloat', 'warning', dead,
        'Dead rows of wfresume.items slow claims. If vacuuming leaves them, end the oldest transaction.',
        'VACUUM wfresume.items'
    FROM pg_class AS c, pg_stat_get_dead_tuples(c.oid) AS dead
    WHERE c.oid = 'wfresume.items'::regclass AND dead > 5 * coalesce(
        (SELECT option_value FROM pg_options_to_table(c.reloptions)
            WHERE option_name = 'autovacuum_vacuum_threshold')::bigint, 20000)
$$;
COMMENT ON FUNCTION wfresume.table_symptoms IS 'What the outbox and the statistics show.';

CREATE FUNCTION wfresume.orphan_symptoms(orphans_after interval, home regnamespace)
RETURNS SETOF wfresume.symptom
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY EXECUTE format($query$
        SELECT 'orphans', 'warning', count(*) OVER (),
            format('The oldest is "%%s" of "%%s" at "%%s", for %%s.', ref, workflow, stage,
                date_trunc('second', wfresume.clock() - since)),
            format('SELECT * FROM %%s.wf_orphans(%%L)', $2, $1)
        FROM %s.wf_orphans($1) WHERE wfresume.in_scope('wf_health', tenant)
        ORDER BY since, ref LIMIT 1
    $query$, home) USING orphans_after, home;
END
$$;
COMMENT ON FUNCTION wfresume.orphan_symptoms IS 'What wf_orphans shows.';

CREATE FUNCTION wfresume.health(lag interval, idle interval, orphans_after interval)
RETURNS TABLE (check_name text, status text, items bigint, detail text, next_call text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off
SET intervalstyle = postgres AS $$
DECLARE
    home regnamespace := (SELECT extnamespace FROM pg_extension WHERE extname = 'wfresume');
BEGIN
    IF (interval '0' <= ALL (ARRAY[lag, idle, orphans_after])
        AND interval '1000 years' >= ALL (ARRAY[lag, idle, orphans_after])) IS NOT TRUE THEN
        RAISE 'invalid argument' USING ERRCODE = 'PT422',
            DETAIL = 'Arguments "lag", "idle" and "orphans_after" must be from 0 to 1000 years.',
            HINT = 'Leave an argument out to use its default.';
    END IF;
    RETURN QUERY
    SELECT c.name, coalesce(s.status, 'ok'), coalesce(s.items, 0), s.detail, s.next_call
    FROM unnest(ARRAY[
        'sweep_lag', 'overdue_gates', 'stalled', 'manual_review', 'uncertain', 'orphans',
        'unserved_queues', 'unread_notices', 'bloat'
    ]) WITH ORDINALITY AS c (name, place)
    LEFT JOIN (
        SELECT * FROM wfresume.item_symptoms(lag, idle, home)
        UNION ALL SELECT * FROM wfresume.table_symptoms(idle, home)
        UNION ALL SELECT * FROM wfresume.orphan_symptoms(orphans_after, home)
    ) AS s ON c.name = s.check_name
    ORDER BY c.place;
END
$$;
COMMENT ON FUNCTION wfresume.health IS 'The body of wf_health.';

CREATE FUNCTION wf_health(
    lag interval DEFAULT '2 minutes', idle interval DEFAULT '10 minutes',
    orphans_after interval DEFAULT '7 days'
) RETURNS TABLE (check_name text, status text, items bigint, detail text, next_call text)
AS 'MODULE_PATHNAME', 'wf_delegate' LANGUAGE c ROWS 9;
COMMENT ON FUNCTION wf_health IS 'One row for each check, with a status and the call that fixes it.';
