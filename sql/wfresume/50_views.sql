-- Every view checks the duty once, so that it refuses even when empty, and the tenant of each row.

CREATE VIEW wf_matrix WITH (security_barrier) AS
SELECT m.situation, m.action, m.owner, m.meaning
FROM wfresume.matrix() AS m
WHERE wfresume.require_duty('wf_matrix');
COMMENT ON VIEW wf_matrix IS 'What wf_resume does in each situation, and who has the next move.';

CREATE VIEW wf_transitions WITH (security_barrier) AS
SELECT t.from_state, t.to_state, t.event, t.authority, t.meaning
FROM wfresume.transitions() AS t
WHERE wfresume.require_duty('wf_transitions');
COMMENT ON VIEW wf_transitions IS 'Every change of state that an item can make.';

CREATE VIEW wf_workflows WITH (security_barrier) AS
SELECT
    d.workflow, d.version, d.definition, d.defined_by, d.defined_at,
    d.version = max(d.version) OVER (PARTITION BY d.workflow) AS is_current
FROM wfresume.definitions AS d
WHERE wfresume.require_duty('wf_workflows');
COMMENT ON VIEW wf_workflows IS 'Every version of every workflow.';

CREATE VIEW wf_stages WITH (security_barrier) AS
SELECT
    d.workflow, d.version, s.stage_no, s.stage, s.type, s.title, s.queue, s.function, s.recovery,
    s.outcomes, s.routes, s.timeout, s.settings
FROM wfresume.definitions AS d
CROSS JOIN LATERAL wfresume.stages(d.workflow, d.version) AS s
WHERE wfresume.require_duty('wf_stages');
COMMENT ON VIEW wf_stages IS 'The stages of every version, defaults and routes filled in.';

CREATE VIEW wf_items WITH (security_barrier) AS
SELECT
    r.tenant, r.workflow, i.version, r.ref, r.run, i.stage,
    wfresume.state_name(i.state) AS state,
    wfresume.describe(i.*, 'situation') AS situation,
    i.outcome,
    wfresume.describe(i.*, 'reason') AS reason,
    wfresume.describe(i.*, 'next_call') AS next_call,
    i.deadline, i.since, i.started_by, r.started_at,
    CASE WHEN wfresume.sees_payloads(r.tenant) THEN coalesce(r.amended_input, r.input) END AS input,
    i.record_version,
    i.lane < ascii('z')::bigint << 56 AS live,
    parent.workflow AS parent_workflow,
    parent.ref AS parent_ref
FROM wfresume.runs AS r
INNER JOIN wfresume.items AS i ON r.item = i.id
LEFT JOIN wfresume.runs AS parent ON i.parent = parent.item
WHERE wfresume.require_duty('wf_items') AND wfresume.in_scope('wf_items', r.tenant);
COMMENT ON VIEW wf_items IS 'Every run of every item.';

CREATE VIEW wfresume.events AS
SELECT
    page.item, e.seq, e.at, e.event, e.stage, e.outcome, e.actor, e.db_role, e.source, e.note,
    e.record_version, e.effect_key, e.external_id,
    CASE WHEN e.has_payload THEN page.payload ELSE e.inline_payload::jsonb END AS payload
FROM (
    SELECT h.item, h.seq, h.entries, h.payload FROM wfresume.history AS h
    UNION ALL
    SELECT i.id, i.seq, i.journal, NULL FROM wfresume.items AS i
) AS page
CROSS JOIN LATERAL wfresume.read_journal(page.entries, page.seq) AS e;
COMMENT ON VIEW wfresume.events IS 'The closed pages and the open page of every journal, as rows.';

CREATE VIEW wf_history WITH (security_barrier) AS
SELECT
    r.tenant, r.workflow, r.ref, r.run, e.seq, e.at, e.event, e.stage, e.outcome, e.actor,
    e.db_role, e.source, e.note, e.record_version,
    CASE
        WHEN NOT wfresume.sees_payloads(r.tenant) THEN NULL
        WHEN e.event = 'started' THEN coalesce(e.payload, r.input)
        ELSE e.payload
    END AS payload,
    e.effect_key, e.external_id
FROM wfresume.runs AS r
CROSS JOIN LATERAL (
    SELECT * FROM wfresume.events WHERE events.item = r.item ORDER BY events.seq
) AS e
WHERE wfresume.require_duty('wf_history') AND wfresume.in_scope('wf_history', r.tenant);
COMMENT ON VIEW wf_history IS 'Everything that happened to every item.';

CREATE VIEW wf_effects WITH (security_barrier) AS
SELECT
    r.tenant, r.workflow, r.ref, r.run, e.stage, e.effect_key,
    CASE
        WHEN e.confirmed_at IS NOT NULL THEN 'confirmed'
        WHEN e.last_event = 'requested' AND wfresume.describe(i.*, 'situation') <> 'uncertain'
            THEN 'requested'
        WHEN e.last_event IN ('requested', 'uncertain') THEN 'uncertain'
        ELSE 'not_applied'
    END AS state,
    e.attempts, e.external_id, e.requested_at, e.confirmed_at
FROM wfresume.runs AS r
INNER JOIN wfresume.items AS i ON r.item = i.id
CROSS JOIN LATERAL (
    SELECT
        v.effect_key,
        min(v.stage) AS stage,
        count(*) FILTER (WHERE v.event = 'requested')::int AS attempts,
        (array_agg(v.external_id ORDER BY v.seq) FILTER (WHERE v.external_id IS NOT NULL))[1]
            AS external_id,
        (array_agg(v.event ORDER BY v.seq DESC))[1] AS last_event,
        min(v.at) FILTER (WHERE v.event = 'requested') AS requested_at,
        min(v.at) FILTER (WHERE v.event = 'confirmed') AS confirmed_at
    FROM wfresume.events AS v
    WHERE v.item = r.item AND v.effect_key IS NOT NULL
    GROUP BY v.effect_key
) AS e
WHERE
    i.effect_no IS NOT NULL
    AND wfresume.require_duty('wf_effects') AND wfresume.in_scope('wf_effects', r.tenant);
COMMENT ON VIEW wf_effects IS 'Every effect that was requested, and what is known of it.';

