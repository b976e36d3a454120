-- Which shards there are, and where an item lives. PL/Proxy maps a bucket to its partition.

CREATE FUNCTION wfresume_router.bucket_of_ref(ref text) RETURNS int
LANGUAGE sql IMMUTABLE
RETURN coalesce(hashtext(split_part(ref COLLATE "C", '~>', 1)) & 65535, 0);
COMMENT ON FUNCTION wfresume_router.bucket_of_ref IS
'The bucket of an item, which its children share. Bucket 0 gets to refuse a NULL.';

-- A pattern with parentheses would cost more than the rest of the routing.
CREATE FUNCTION wfresume_router.bucket_of_token(token text) RETURNS int
LANGUAGE sql IMMUTABLE
RETURN coalesce(('x' || right(substring(token COLLATE "C" FROM '[A-Za-z][0-9a-f]{4}'), 4))::bit(16)::int, 0);
COMMENT ON FUNCTION wfresume_router.bucket_of_token IS
'The bucket that a token names. Bucket 0 gets to refuse what is no token.';

CREATE FUNCTION wfresume_router.partitions() RETURNS int[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    shards int[] := ARRAY(
        SELECT min(p.number) OVER (PARTITION BY o.option_value)
        FROM pg_foreign_server AS s
        CROSS JOIN pg_options_to_table(s.srvoptions) AS o
        CROSS JOIN LATERAL (SELECT ltrim(o.option_name, 'partion_')::int AS number) AS p
        WHERE s.srvname = 'wfresume' AND o.option_name LIKE 'p%'
        ORDER BY p.number);
BEGIN
    IF shards = '{}' THEN
        RAISE 'the router has no shards' USING ERRCODE = '55000',
            HINT = 'List them: CREATE SERVER wfresume FOREIGN DATA WRAPPER plproxy '
                'OPTIONS (p0 ''host=... dbname=...'', p1 ...).';
    END IF;
    RETURN shards;
END
$$;
COMMENT ON FUNCTION wfresume_router.partitions IS
'The shard of each partition. Those with one connection string are one shard, named by the first.';

CREATE FUNCTION wfresume_router.shards(shuffled boolean DEFAULT false) RETURNS int[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    partitions int[] := wfresume_router.partitions();
BEGIN
    RETURN ARRAY(
        SELECT shard FROM unnest(partitions) AS shard
        GROUP BY shard ORDER BY CASE WHEN shuffled THEN random() ELSE shard END);
END
$$;
COMMENT ON FUNCTION wfresume_router.shards IS 'Every shard once, in order or shuffled.';

CREATE FUNCTION wfresume_router.shard_of_bucket(bucket int) RETURNS int
LANGUAGE sql STABLE
RETURN (SELECT p[bucket % cardinality(p) + 1] FROM wfresume_router.partitions() AS p);
COMMENT ON FUNCTION wfresume_router.shard_of_bucket IS 'The shard that holds a bucket.';

CREATE FUNCTION wf_shard_of(ref text) RETURNS int
LANGUAGE sql STABLE STRICT
RETURN wfresume_router.shard_of_bucket(wfresume_router.bucket_of_ref(ref));
COMMENT ON FUNCTION wf_shard_of IS 'The shard on which the item with this ref lives, or would live.';

-- A row on a shard has the page key "deadline.id", and the router appends ".shard". Pages are in
-- the order of deadline, shard and id, so the other shards resume before or after that deadline.
CREATE FUNCTION wfresume_router.page_key_on(shard int, page_key text) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN (
    SELECT
        CASE
            WHEN coalesce(btrim(page_key), '') = '' THEN NULL
            WHEN part IS NULL THEN 'not a page key'
            WHEN shard = part[3]::numeric THEN part[1] || '.' || part[2]
            ELSE part[1]::numeric - (shard > part[3]::numeric)::int || '.9223372036854775807'
        END
    FROM regexp_match(btrim(page_key), '^(-?[0-9]{1,19})\.([0-9]{1,19})\.([0-9]{1,5})$') AS part
);
COMMENT ON FUNCTION wfresume_router.page_key_on IS 'Where one shard resumes a page of wf_inbox.';

