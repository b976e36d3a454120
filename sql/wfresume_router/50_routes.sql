-- The ways of routing a call. Each fills the slots of one loop over shards (80_bodies.sql), and may
-- name the arguments of the functions that take it. {call} asks the present shard, and {type} is the
-- type of the result.

CREATE TABLE wfresume.routes (
    route text PRIMARY KEY,
    buckets text NOT NULL DEFAULT 'wfresume_router.shards()',
    step text NOT NULL DEFAULT '{pass on}',
    -- Whether a shard that fails is left out with a warning, provided that another has answered.
    tolerant boolean NOT NULL DEFAULT false,
    enough text NOT NULL DEFAULT 'false',
    handlers text NOT NULL DEFAULT '',
    variables text NOT NULL DEFAULT '',
    finish text NOT NULL DEFAULT ''
);

INSERT INTO wfresume.routes (route, buckets) VALUES
('item', 'ARRAY[wfresume_router.bucket_of_ref(ref)]'),
('token', 'ARRAY[wfresume_router.bucket_of_token($1)]');

INSERT INTO wfresume.routes (route) VALUES ('all');

INSERT INTO wfresume.routes (route, tolerant, enough) VALUES ('any', true, 'answered');

INSERT INTO wfresume.routes (route, step) VALUES
('all, true if any', 'answer := {call} OR coalesce(answer, false);'),
('all, summed', 'answer := {call} + coalesce(answer, 0);');

INSERT INTO wfresume.routes (route, variables, step, finish) VALUES (
    'all, distinct', 'gathered {type}[];',
    'gathered := gathered || ARRAY(SELECT r FROM {call} AS r);',
    'RETURN QUERY SELECT DISTINCT * FROM unnest(gathered);'
);

-- One shard at a time, for what is still wanted, so that the total never passes max_items. Once a
-- shard has leased something, an error would strand it: even a cancel only ends the search.
INSERT INTO wfresume.routes (route, buckets, tolerant, enough, variables, step, handlers) VALUES (
    'claim',
    'CASE WHEN ref IS NULL THEN wfresume_router.shards(shuffled => true)
        ELSE ARRAY[wfresume_router.bucket_of_ref(ref)] END',
    true, 'answered AND max_items = 0', 'wanted CONSTANT int := max_items; taken int;',
    'RETURN QUERY SELECT * FROM {call};
    GET DIAGNOSTICS taken = ROW_COUNT;
    max_items := max_items - taken;',
    $$WHEN query_canceled THEN
        IF max_items = wanted THEN
            RAISE;
        END IF;
        RAISE WARNING 'the claim was cut short at shard %', bucket USING ERRCODE = '57014', DETAIL = SQLERRM,
            HINT = 'The jobs that it returns were already leased.';
        EXIT;$$
);

INSERT INTO wfresume.routes (route, buckets, tolerant, enough, variables, step) VALUES (
    'sweep', 'wfresume_router.shards(shuffled => true)',
    true, 'answered AND max_items <= 0', 'taken int;',
    'taken := {call};
    answer := coalesce(answer, 0) + taken;
    max_items := max_items - taken;'
);

INSERT INTO wfresume.routes (route, tolerant, variables, step, finish) VALUES (
    'inbox', true, 'page_key text := after; gate {type}; gates {type}[];',
    $$after := wfresume_router.page_key_on(bucket, page_key);
    FOR gate IN SELECT * FROM {call} LOOP
        gate.page_key := gate.page_key || '.' || bucket;
        gates := gates || gate;
    END LOOP;$$,
    $$RETURN QUERY
    SELECT g.* FROM unnest(gates) AS g, LATERAL (SELECT string_to_array(g.page_key, '.')::bigint[]) AS k (part)
    ORDER BY k.part[1], k.part[3], k.part[2] LIMIT max_items;$$
);

INSERT INTO wfresume.routes (route, enough, step) VALUES (
    'define', 'NOT answered',
    $$IF bucket = 0 THEN
        PERFORM pg_advisory_xact_lock(hashtext('wfresume_router'), hashtext(workflow));
        answer := {call};
    ELSE
        PERFORM wfresume_router.copy_versions(bucket, workflow);
    END IF;$$
);

-- A proxy cannot CALL, but every sweep commits on its shard anyway.
INSERT INTO wfresume.routes (route, buckets, tolerant, variables, step) VALUES (
    'maintain', 'wfresume_router.shards(shuffled => true)', true,
    'batch CONSTANT int := 500; stop_at timestamptz := clock_timestamp() + budget;',
    $$IF (budget > '0') IS NOT TRUE THEN
        RAISE 'invalid argument "budget" of wf_maintain' USING ERRCODE = 'PT422',
            DETAIL = 'It must be longer than zero.', HINT = 'Pass an interval such as ''30 seconds''.';
    END IF;
    PERFORM wfresume_router.wf_alert_orphans({envelope}, orphans_after);
    LOOP
        EXIT WHEN greatest(
            wfresume_router.wf_expire({envelope}, batch), wfresume_router.wf_tick({envelope}, batch)
        ) < batch OR clock_timestamp() >= stop_at;
    END LOOP;$$
);

