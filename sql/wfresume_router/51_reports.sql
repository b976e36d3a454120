-- The routes of the reports, whose rows are merged so that each means what it does on one server.

INSERT INTO wfresume.routes (route, tolerant, variables, step, finish) VALUES (
    'health', true, $$checks jsonb := jsonb_build_array();$$,
    $$checks := checks || (
        SELECT jsonb_agg(to_jsonb(h) || jsonb_build_object('shard', bucket))
        FROM {call} WITH ORDINALITY AS h);$$,
    $$RETURN QUERY
    SELECT DISTINCT ON (c.ordinality)
        c.check_name, c.status, (sum(c.items) OVER (PARTITION BY c.ordinality))::bigint,
        'Shard ' || c.shard || ': ' || c.detail, c.next_call
    FROM jsonb_to_recordset(checks)
        AS c (ordinality int, shard int, check_name text, status text, items bigint, detail text, next_call text)
    ORDER BY c.ordinality, c.status = 'ok', c.status <> 'critical', c.items DESC, c.shard;
    RETURN QUERY
    SELECT 'shards', CASE WHEN faults IS NULL THEN 'ok' ELSE 'critical' END, count(*),
        'No answer from shard ' || string_agg(f.bucket::text, ', ') || '.', NULL::text
    FROM unnest(faults) AS f;$$
);

INSERT INTO wfresume.routes (route, variables, step, finish)
SELECT
    'stats', variables, step,
    $$RETURN QUERY
    SELECT s.tenant, s.workflow, s.stage, s.situation, sum(s.items)::bigint, max(s.oldest_seconds),
        sum(s.mean_seconds * s.items) / sum(s.items)::float8
    FROM unnest(gathered) AS s
    GROUP BY s.tenant, s.workflow, s.stage, s.situation;$$
FROM wfresume.routes WHERE route = 'all, distinct';

-- The shard judges its own refs, with the body of bucket_of_ref, so that only the strays travel.
SELECT wfresume.create_proxy(
    'strays', 'int[]', 'TABLE (tenant text, workflow text, ref text, run int)',
    wfresume.reading(format(
        '(SELECT tenant, workflow, ref, run FROM @extschema@.wf_items '
        'WHERE ($5)[%s %% cardinality($5) + 1] <> $1)',
        substring(pg_get_function_sqlbody('wfresume_router.bucket_of_ref'::regproc) FROM '^RETURN (.*)')))
);

INSERT INTO wfresume.routes (route, step) VALUES (
    'check',
    $$RETURN QUERY
    SELECT c.invariant, c.tenant, c.workflow, c.ref, c.run,
        CASE WHEN c.ref IS NULL THEN format('on shard %s, %s', bucket, c.problem) ELSE c.problem END
    FROM {call} AS c;
    RETURN QUERY
    SELECT 'shard', s.*, format('it is on shard %s, but its ref leads elsewhere', bucket)
    FROM wfresume_router.strays({envelope}, wfresume_router.partitions()) AS s;$$
);

-- The shard is asked first, so that a missing duty or workflow is refused as on one server.
INSERT INTO wfresume.routes (route, buckets, step)
SELECT
    'diagram', buckets,
    $${pass on}
    IF ref IS NULL THEN
        RAISE 'wf_diagram needs a ref through the router' USING ERRCODE = '0A000',
            DETAIL = 'A drawing of the workflow would have the counts of one shard only.',
            HINT = 'Name an item, draw the workflow on a shard, or read the counts from wf_stats.';
    END IF;$$
FROM wfresume.routes WHERE route = 'item';

