-- Defining workflows, and starting and reading items.

CREATE FUNCTION wf_define(workflow text, definition jsonb) RETURNS int
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION wf_define IS
'Checks and stores a version of a workflow, and returns its number.';

CREATE FUNCTION wf_start(
    workflow text, ref text, input jsonb DEFAULT '{}', actor text DEFAULT NULL,
    record_version text DEFAULT NULL, again boolean DEFAULT false, tenant text DEFAULT NULL
) RETURNS wf_position
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION wf_start IS 'Creates an item; repeating the call returns its position.';

CREATE FUNCTION wf_resume(
    workflow text, ref text, actor text DEFAULT NULL, groups text[] DEFAULT NULL,
    tenant text DEFAULT NULL
) RETURNS wf_continuation
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION wf_resume IS
'Picks an item up from any state, without starting or advancing anything.';

CREATE FUNCTION wf_status(workflow text, ref text, tenant text DEFAULT NULL) RETURNS wf_continuation
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION wf_status IS 'What wf_resume would say, without a token or a write.';

CREATE FUNCTION wf_advance(workflow text, ref text, tenant text DEFAULT NULL) RETURNS wf_position
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION wf_advance IS 'Runs the controller for one item, until it needs someone else.';

CREATE FUNCTION wf_signal(
    workflow text, ref text, signal text, payload jsonb DEFAULT NULL, key text DEFAULT NULL,
    tenant text DEFAULT NULL
) RETURNS wf_position
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION wf_signal IS 'Records a callback for a wait stage.';

CREATE FUNCTION wf_amend(
    workflow text, ref text, input jsonb DEFAULT NULL, record_version text DEFAULT NULL,
    actor text DEFAULT NULL, tenant text DEFAULT NULL
) RETURNS wf_position
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION wf_amend IS 'Records that the business record changed.';

CREATE FUNCTION wf_take_notices(
    max_items int DEFAULT 100, tenant text DEFAULT NULL
) RETURNS SETOF wf_notice
AS 'MODULE_PATHNAME' LANGUAGE c ROWS 10;
COMMENT ON FUNCTION wf_take_notices IS 'Takes the oldest notices out of the outbox.';

