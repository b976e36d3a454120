-- Which route each public object of the engine takes.

CREATE TABLE wfresume.exceptions (object text PRIMARY KEY, route text, refusal text);

INSERT INTO wfresume.exceptions (object, route) VALUES
('wf_define', 'define'),
('wf_claim', 'claim'),
('wf_inbox', 'inbox'),
('wf_maintain', 'maintain'),
('wf_grant', 'all, true if any'),
('wf_revoke', 'all, true if any'),
('wf_schedule', 'all'),
('wf_unschedule', 'all, summed'),
('wf_grants', 'all, distinct'),
('wf_watches', 'all, distinct'),
('wf_health', 'health'),
('wf_check', 'check'),
('wf_stats', 'stats'),
('wf_diagram', 'diagram');

INSERT INTO wfresume.exceptions (object, route, refusal) VALUES
('wf_take_notices', 'refused', 'The shard would delete the notices before the caller had sent them.'),
('wf_watch', 'refused', 'The watched table must be on the shards, each row beside its item.'),
('wf_unwatch', 'refused', 'The watched table is on the shards.');

CREATE FUNCTION wfresume.home() RETURNS regnamespace
LANGUAGE sql
RETURN (SELECT extnamespace FROM pg_extension WHERE extname = 'wfresume_router');

-- Off the search path, types are spelled with their schema.
SET LOCAL search_path = pg_catalog, pg_temp;

-- The engine's public objects, as the catalog has them.
CREATE VIEW wfresume.signatures AS
SELECT
    p.proname::text AS object,
    CASE p.prokind WHEN 'p' THEN 'PROCEDURE' ELSE 'FUNCTION' END AS kind,
    pg_get_function_arguments(p.oid) AS arguments,
    coalesce(p.proargnames[:p.pronargs], '{}') AS argument_names,
    oidvectortypes(p.proargtypes) AS argument_types,
    pg_get_function_result(p.oid) AS result,
    format_type(p.prorettype, NULL) AS result_type,
    p.proretset AS returns_set,
    ARRAY(SELECT a.attname::text FROM pg_attribute AS a WHERE a.attrelid = t.typrelid)
    || p.proargnames[p.pronargs + 1:] AS columns,
    obj_description(p.oid, 'pg_proc') AS comment
FROM pg_proc AS p
INNER JOIN pg_type AS t ON p.prorettype = t.oid
INNER JOIN wfresume.rules AS r ON p.proname = r.object
WHERE p.pronamespace = wfresume.home()
UNION ALL
SELECT
    c.relname::text, 'VIEW', '', '{}', '', format('SETOF wfresume_router.%I', c.relname || '_row'),
    format('wfresume_router.%I', c.relname || '_row'), true,
    ARRAY(SELECT a.attname::text FROM pg_attribute AS a WHERE a.attrelid = c.oid),
    obj_description(c.oid, 'pg_class')
FROM pg_class AS c
INNER JOIN wfresume.rules AS r ON c.relname = r.object
WHERE c.relkind = 'v' AND c.relnamespace = wfresume.home();

-- An object that meets none of these has no route: it raises when used, and a test fails.
CREATE TABLE wfresume.objects_to_route AS
SELECT
    s.*,
    r.flags ~ '\m(RECORDS|MOVES)\M' AS writes,
    coalesce(e.refusal, 'It has no routing rule.') AS refusal,
    CASE
        WHEN e.route IS NOT NULL THEN e.route
        WHEN s.argument_names @> '{workflow, ref}' THEN 'item'
        WHEN s.argument_names[1] IN ('token', 'lease_token') THEN 'token'
        WHEN r.flags ~ 'SWEEPS' AND 'max_items' = any(s.argument_names) THEN 'sweep'
        WHEN r.flags ~ 'SWEEPS' AND s.result = 'integer' THEN 'all, summed'
        WHEN r.flags = 'NO_TENANT' THEN 'any'
        WHEN r.flags = '0' AND s.returns_set AND 'ref' = any(s.columns) THEN 'all'
    END AS route
FROM wfresume.signatures AS s
INNER JOIN wfresume.rules AS r ON s.object = r.object
LEFT JOIN wfresume.exceptions AS e ON s.object = e.object;

CREATE TABLE wfresume_router.routing AS
SELECT object, route FROM wfresume.objects_to_route;
COMMENT ON TABLE wfresume_router.routing IS 'The route that was generated for each function and view.';
GRANT SELECT ON wfresume_router.routing TO PUBLIC;

