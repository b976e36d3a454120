-- What approvers call.

CREATE FUNCTION wf_peek(token text, tenant text DEFAULT NULL) RETURNS wf_continuation
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION wf_peek IS 'What an approval link shows; writes nothing.';

CREATE FUNCTION wf_decide(
    token text, decision text, actor text DEFAULT NULL, groups text[] DEFAULT NULL,
    comment text DEFAULT NULL, response jsonb DEFAULT NULL, record_version text DEFAULT NULL,
    tenant text DEFAULT NULL
) RETURNS wf_position
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION wf_decide IS 'Records one vote at a gate.';

CREATE FUNCTION wf_inbox(
    actor text DEFAULT NULL, groups text[] DEFAULT NULL, max_items int DEFAULT 100,
    after text DEFAULT NULL, tenant text DEFAULT NULL
) RETURNS SETOF wf_continuation
AS 'MODULE_PATHNAME' LANGUAGE c ROWS 10;
COMMENT ON FUNCTION wf_inbox IS 'The gates that a person can decide now, soonest deadline first.';

CREATE FUNCTION wf_reassign(
    token text, approvers text[], note text, actor text DEFAULT NULL, groups text[] DEFAULT NULL,
    tenant text DEFAULT NULL
) RETURNS wf_position
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION wf_reassign IS 'Gives one visit to a gate to other approvers.';

