-- Each object of the extension wfresume, and everything about it that an update script could miss.
WITH extension AS (
    SELECT * FROM pg_extension WHERE extname = 'wfresume'
),

members AS (
    SELECT d.classid, d.objid
    FROM pg_depend AS d INNER JOIN extension AS e ON d.refobjid = e.oid
    WHERE d.refclassid = 'pg_extension'::regclass AND d.deptype = 'e'
),

relations AS (
    SELECT c.* FROM pg_class AS c
    WHERE
        ('pg_class'::regclass, c.oid) IN (SELECT classid, objid FROM members)
        OR ('pg_type'::regclass, c.reltype) IN (SELECT classid, objid FROM members)
),

facts (catalog, objid, part, fact, acl) AS (
    SELECT classid::regclass, objid, 0, 'member', NULL::aclitem[] FROM members
    UNION ALL
    SELECT 'pg_extension', oid, 0, extversion, NULL FROM extension
    UNION ALL
    SELECT 'pg_class', dumped.relation, 0, 'dumped ' || dumped.condition, NULL
    FROM extension, unnest(extconfig, extcondition) AS dumped (relation, condition)
    UNION ALL
    SELECT 'pg_namespace', oid, 0, '', coalesce(nspacl, acldefault('n', nspowner))
    FROM pg_namespace WHERE nspname = 'wfresume'
    UNION ALL
    SELECT 'pg_proc', p.oid, 0, pg_get_functiondef(p.oid), coalesce(proacl, acldefault('f', proowner))
    FROM pg_proc AS p WHERE ('pg_proc'::regclass, p.oid) IN (SELECT classid, objid FROM members)
    UNION ALL
    SELECT
        'pg_class', oid, 0,
        (relkind, relpersistence, relreplident, relrowsecurity, reloptions, pg_get_viewdef(oid))::text,
        coalesce(relacl, acldefault('r', relowner))
    FROM relations
    UNION ALL
    -- The library finds the columns of its tables by name, so only elsewhere does the order count.
    SELECT
        'pg_class', r.oid, a.attnum, (
            format_type(a.atttypid, a.atttypmod), a.attnotnull, a.attcollation::regcollation,
            a.attstorage, pg_get_expr(d.adbin, r.oid), CASE WHEN r.relkind <> 'r' THEN a.attnum END
        )::text,
        a.attacl
    FROM relations AS r
    INNER JOIN pg_attribute AS a ON r.oid = a.attrelid AND a.attnum > 0 AND NOT a.attisdropped
    LEFT JOIN pg_attrdef AS d ON r.oid = d.adrelid AND a.attnum = d.adnum
    UNION ALL
    SELECT 'pg_class', seqrelid, 0, (seqtypid, seqincrement, seqmax, seqcache, seqcycle)::text, NULL
    FROM pg_sequence WHERE seqrelid IN (SELECT oid FROM relations)
    UNION ALL
    SELECT 'pg_class', indexrelid, 0, pg_get_indexdef(indexrelid), NULL
    FROM pg_index WHERE indrelid IN (SELECT oid FROM relations)
    UNION ALL
    SELECT 'pg_constraint', oid, 0, pg_get_constraintdef(oid), NULL
    FROM pg_constraint WHERE conrelid IN (SELECT oid FROM relations)
    UNION ALL
    SELECT 'pg_trigger', oid, 0, (pg_get_triggerdef(oid), tgenabled)::text, NULL
    FROM pg_trigger WHERE tgrelid IN (SELECT oid FROM relations)
)

SELECT
    pg_describe_object(f.catalog, f.objid, f.part) AS object,
    array_agg(
        (f.fact, d.description, ARRAY(SELECT unnest(f.acl)::text ORDER BY 1))::text ORDER BY f.fact
    ) AS facts
FROM facts AS f
LEFT JOIN pg_description AS d ON (f.catalog, f.objid, f.part) = (d.classoid, d.objoid, d.objsubid)
GROUP BY 1;
