-- Handing out duties. A role with any duty may run every wf_* object; each checks the duty itself.

CREATE FUNCTION wfresume.objects() RETURNS TABLE (name text, privilege text, acl aclitem[], public boolean)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH members AS (
        SELECT d.classid, d.objid
        FROM pg_depend AS d INNER JOIN pg_extension AS e ON d.refobjid = e.oid
        WHERE d.refclassid = 'pg_extension'::regclass AND d.deptype = 'e' AND e.extname = 'wfresume'
    )

    SELECT
        'ROUTINE ' || p.oid::regprocedure, 'EXECUTE', p.proacl,
        p.proname LIKE 'wf\_%' OR (p.prosrc LIKE 'wf\_%' AND p.prorettype <> 'trigger'::regtype)
    FROM members AS m INNER JOIN pg_proc AS p ON m.classid = 'pg_proc'::regclass AND m.objid = p.oid
    UNION ALL
    SELECT 'TABLE ' || c.oid::regclass, 'SELECT', c.relacl, c.relname LIKE 'wf\_%'
    FROM members AS m
    INNER JOIN pg_class AS c ON m.classid = 'pg_class'::regclass AND m.objid = c.oid
    WHERE c.relkind IN ('r', 'v', 'S')
    UNION ALL
    SELECT 'SCHEMA wfresume', 'USAGE', n.nspacl, false
    FROM pg_namespace AS n
    WHERE n.nspname = 'wfresume'
$$;
COMMENT ON FUNCTION wfresume.objects IS
'The objects of the extension that have privileges, and whether a holder of a duty needs them.';

CREATE FUNCTION wfresume.align_privileges(holder oid) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    holds boolean := EXISTS (SELECT FROM wfresume.grants AS g WHERE g.role = holder);
    object record;
BEGIN
    -- The owner's own privileges do not come from a duty.
    IF holder = (SELECT extowner FROM pg_extension WHERE extname = 'wfresume') THEN
        RETURN;
    END IF;
    FOR object IN
        SELECT o.name, o.privilege FROM wfresume.objects() AS o
        WHERE o.public AND holds <> EXISTS (SELECT FROM aclexplode(o.acl) AS a WHERE a.grantee = holder)
    LOOP
        EXECUTE format(
            CASE WHEN holds THEN 'GRANT %s ON %s TO %s' ELSE 'REVOKE %s ON %s FROM %s' END,
            object.privilege, object.name, holder::regrole);
    END LOOP;
END
$$;
COMMENT ON FUNCTION wfresume.align_privileges IS
'Gives a role the SQL privileges that its duties need, or takes them away with the last duty.';

CREATE FUNCTION wf_grant(role name, duty text, tenant text DEFAULT '') RETURNS boolean
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION wf_grant IS 'Gives a role a duty in a tenant; false if it already held it.';

CREATE FUNCTION wf_revoke(role name, duty text, tenant text DEFAULT '') RETURNS boolean
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION wf_revoke IS 'Takes back what wf_grant gave.';

CREATE VIEW wf_grants WITH (security_barrier) AS
SELECT r.rolname::text COLLATE "default" AS role, g.duty, g.tenant
FROM wfresume.grants AS g
INNER JOIN pg_catalog.pg_roles AS r ON g.role = r.oid
WHERE wfresume.require_duty('wf_grants') AND wfresume.in_scope('wf_grants', g.tenant);
COMMENT ON VIEW wf_grants IS 'Who holds which duty in which tenant.';

