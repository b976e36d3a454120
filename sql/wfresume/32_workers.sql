-- What workers call.

CREATE FUNCTION wf_claim(
    queue text, worker text, max_items int DEFAULT 1, lease interval DEFAULT NULL,
    workflow text DEFAULT NULL, ref text DEFAULT NULL, takeover boolean DEFAULT false,
    tenant text DEFAULT NULL
) RETURNS SETOF wf_job
AS 'MODULE_PATHNAME' LANGUAGE c ROWS 10;
COMMENT ON FUNCTION wf_claim IS 'Leases due work from a queue, oldest first.';

CREATE FUNCTION wf_heartbeat(
    lease_token text, checkpoint jsonb DEFAULT NULL, tenant text DEFAULT NULL
) RETURNS timestamptz
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION wf_heartbeat IS 'Extends a lease, and keeps a checkpoint for the next attempt.';

CREATE FUNCTION wf_complete(
    lease_token text, result jsonb DEFAULT NULL, outcome text DEFAULT NULL,
    external_id text DEFAULT NULL, tenant text DEFAULT NULL
) RETURNS wf_position
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION wf_complete IS 'Records the result of an attempt, then advances the item.';

CREATE FUNCTION wf_fail(
    lease_token text, error text, retry boolean DEFAULT true, applied boolean DEFAULT NULL,
    tenant text DEFAULT NULL
) RETURNS wf_position
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION wf_fail IS 'Records a failed attempt.';

