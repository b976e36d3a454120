-- Takes back what PUBLIC has by default, and whatever ALTER DEFAULT PRIVILEGES handed to anyone.
DO $$
DECLARE
    object record;
BEGIN
    FOR object IN
        SELECT o.name, (
            SELECT string_agg(DISTINCT ', ' || a.grantee::regrole, '')
            FROM aclexplode(o.acl) AS a
            WHERE a.grantee NOT IN (0, a.grantor)
        ) AS grantees
        FROM wfresume.objects() AS o
    LOOP
        EXECUTE format('REVOKE ALL ON %s FROM PUBLIC%s', object.name, object.grantees);
    END LOOP;
END
$$;
