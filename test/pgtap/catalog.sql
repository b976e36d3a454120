-- What CREATE EXTENSION leaves in the catalogs.
\ir helpers.psql

CREATE VIEW t.members AS
SELECT d.classid, d.objid, pg_describe_object(d.classid, d.objid, 0) AS name
FROM pg_depend AS d INNER JOIN pg_extension AS e ON d.refobjid = e.oid
WHERE e.extname = 'wfresume' AND d.deptype = 'e';
CREATE VIEW t.functions AS
SELECT p.* FROM pg_proc AS p INNER JOIN t.members AS m ON m.classid = 'pg_proc'::regclass AND p.oid = m.objid;
CREATE VIEW t.relations AS
SELECT c.* FROM pg_class AS c INNER JOIN t.members AS m ON m.classid = 'pg_class'::regclass AND c.oid = m.objid;

SELECT cmp_ok(count(*), '>', 60::bigint, 'the extension has members') FROM t.members;
-- Row types and array types are members too, from PostgreSQL 17.
SELECT is_empty(
    $$SELECT name FROM t.members AS m
        WHERE NOT EXISTS (SELECT FROM pg_description WHERE classoid = classid AND objoid = objid)
            AND NOT EXISTS (SELECT FROM pg_depend AS d
                WHERE d.classid = m.classid AND d.objid = m.objid AND d.deptype = 'i')$$,
    'every member has a comment'
);
SELECT is_empty(
    $$SELECT tgname FROM pg_trigger
        WHERE tgrelid IN (SELECT oid FROM t.relations) AND obj_description(oid, 'pg_trigger') IS NULL$$,
    'and so has every trigger'
);
SELECT is_empty(
    $$SELECT indexrelid::regclass FROM pg_index
        WHERE indrelid IN (SELECT oid FROM t.relations) AND NOT indisprimary
            AND obj_description(indexrelid, 'pg_class') IS NULL$$,
    'and every index with a name of its own'
);
SELECT is_empty(
    $$SELECT proname FROM t.functions WHERE has_function_privilege('public', oid, 'EXECUTE')
        UNION ALL SELECT relname FROM t.relations, aclexplode(relacl) WHERE grantee = 0
        UNION ALL SELECT 'schema' WHERE has_schema_privilege('public', 'wfresume', 'USAGE, CREATE')$$,
    'PUBLIC has nothing'
);
SELECT is_empty(
    $$SELECT proname FROM t.functions WHERE pronamespace = 'public'::regnamespace AND proname !~ '^wf_'
        UNION ALL SELECT relname FROM t.relations
        WHERE relnamespace = 'public'::regnamespace AND (relname !~ '^wf_' OR relkind <> 'v')$$,
    'only wf_* functions and views are outside the private schema'
);
SELECT is_empty(
    $$SELECT relname FROM t.relations AS r, pg_extension AS e
        WHERE relkind IN ('r', 'S') AND extname = 'wfresume' AND r.oid <> ALL (extconfig)$$,
    'pg_dump is told of every table and sequence'
);
SELECT is_empty(
    $$SELECT relname FROM t.relations AS r WHERE relkind = 'r'
        AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = r.oid AND indisprimary)$$,
    'every table has a primary key'
);

SELECT * FROM finish();
ROLLBACK;
