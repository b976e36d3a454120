-- The periodic jobs.

CREATE FUNCTION wf_tick(max_items int DEFAULT 10000) RETURNS int
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION wf_tick IS
'Advances decided items, runs due SQL stages and reclaims lapsed leases.';

CREATE FUNCTION wf_expire(max_items int DEFAULT 10000) RETURNS int
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION wf_expire IS 'Acts on deadlines, timers, reminders and escalations.';

CREATE FUNCTION wf_orphans(older_than interval DEFAULT '7 days') RETURNS SETOF wf_orphan
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION wf_orphans IS
'Live items that no deadline will move and that have made no progress.';

CREATE FUNCTION wf_alert_orphans(older_than interval DEFAULT '7 days') RETURNS int
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION wf_alert_orphans IS 'Writes one notice for each orphan and visit.';

CREATE FUNCTION wf_purge(older_than interval, max_items int DEFAULT 10000) RETURNS int
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION wf_purge IS 'Forgets items that ended that long ago.';

CREATE PROCEDURE wf_maintain(
    budget interval DEFAULT '30 seconds', orphans_after interval DEFAULT '7 days'
)
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON PROCEDURE wf_maintain IS 'Runs every due sweep but the purge, committing in batches.';

