CREATE TYPE wf_position AS (
    workflow text, ref text, run int, stage text, state text, outcome text, skipped text
);
COMMENT ON TYPE wf_position IS 'Where an item is after a call.';

CREATE TYPE wf_continuation AS (
    workflow text, ref text, run int, stage text, state text, outcome text,
    situation text, action text, owner text, message text, next_call text,
    token text, decisions text[], prompt jsonb, deadline timestamptz, record_version text,
    last_effect jsonb, tenant text, page_key text
);
COMMENT ON TYPE wf_continuation IS 'Where an item is, who has the next move, and how to make it.';

CREATE TYPE wf_job AS (
    lease_token text, tenant text, workflow text, ref text, stage text, mode text, attempt int,
    input jsonb, results jsonb, checkpoint jsonb, effect_key text, lease_until timestamptz
);
COMMENT ON TYPE wf_job IS 'One leased attempt at a task or an effect.';

CREATE TYPE wf_notice AS (
    kind text, tenant text, workflow text, ref text, stage text, recipients text[], token text,
    at timestamptz
);
COMMENT ON TYPE wf_notice IS 'One message of the outbox.';

CREATE TYPE wf_orphan AS (
    tenant text, workflow text, ref text, stage text, state text, since timestamptz, reason text,
    next_call text, situation text
);
COMMENT ON TYPE wf_orphan IS 'A live item that nothing is going to move.';

CREATE TYPE wf_migration AS (
    tenant text, workflow text, ref text, stage text, situation text, verdict text, to_stage text,
    reason text
);
COMMENT ON TYPE wf_migration IS 'What wf_migrate would do to one item.';

