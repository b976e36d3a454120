-- What operators and admins call on one item.

CREATE FUNCTION wf_reconcile(
    workflow text, ref text, effect_key text, applied boolean, note text, result jsonb DEFAULT NULL,
    external_id text DEFAULT NULL, actor text DEFAULT NULL, skip_conflicts boolean DEFAULT false,
    tenant text DEFAULT NULL
) RETURNS wf_position
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION wf_reconcile IS 'Settles whether an uncertain effect happened.';

CREATE FUNCTION wf_force_resume(
    workflow text, ref text, stage text, decision text, note text, response jsonb DEFAULT NULL,
    actor text DEFAULT NULL, skip_conflicts boolean DEFAULT false, tenant text DEFAULT NULL
) RETURNS wf_position
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION wf_force_resume IS
'Records an outcome of a stage, past approvers, quorum and deadline.';

CREATE FUNCTION wf_retry(
    workflow text, ref text, note text, actor text DEFAULT NULL,
    skip_conflicts boolean DEFAULT false, tenant text DEFAULT NULL
) RETURNS wf_position
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION wf_retry IS 'Has the controller retry a stall, a reviewed stage or a backoff.';

CREATE FUNCTION wf_cancel(
    workflow text, ref text, note text, actor text DEFAULT NULL,
    skip_conflicts boolean DEFAULT false, tenant text DEFAULT NULL
) RETURNS wf_position
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION wf_cancel IS 'Ends an item and its children.';

CREATE FUNCTION wf_pause(
    workflow text, ref text, note text, actor text DEFAULT NULL,
    skip_conflicts boolean DEFAULT false, tenant text DEFAULT NULL
) RETURNS wf_position
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION wf_pause IS 'Holds an item and its children, and stops their deadlines.';

CREATE FUNCTION wf_unpause(
    workflow text, ref text, note text, actor text DEFAULT NULL,
    skip_conflicts boolean DEFAULT false, tenant text DEFAULT NULL
) RETURNS wf_position
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION wf_unpause IS 'Releases a paused item.';

CREATE FUNCTION wf_migrate(
    workflow text, ref text, to_version int, note text, stage text DEFAULT NULL,
    actor text DEFAULT NULL, skip_conflicts boolean DEFAULT false, tenant text DEFAULT NULL
) RETURNS wf_position
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION wf_migrate IS 'Moves a live item to another version of its workflow.';

CREATE FUNCTION wf_migration_preview(
    workflow text, from_version int, to_version int, stage text DEFAULT NULL
) RETURNS SETOF wf_migration
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION wf_migration_preview IS
'What wf_migrate would do to each live item of a version.';

CREATE FUNCTION wf_import(
    workflow text, ref text, stage text, input jsonb, note text, results jsonb DEFAULT NULL,
    since timestamptz DEFAULT NULL, started_by text DEFAULT NULL, record_version text DEFAULT NULL,
    tenant text DEFAULT NULL
) RETURNS wf_position
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION wf_import IS 'Adopts work that is already under way elsewhere.';

