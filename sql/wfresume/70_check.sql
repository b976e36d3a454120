-- The invariants of the stored data. States and flags are the numbers of src/model/states.h and
-- src/store/rows.h. Everything is STABLE, so one snapshot is judged, and damage raises no error.

CREATE TYPE wfresume.fault AS (item bigint, invariant text, problem text);
COMMENT ON TYPE wfresume.fault IS 'One broken invariant, of an item or of none.';

CREATE FUNCTION wfresume.is_readable(workflow text, version int) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN EXISTS (SELECT FROM wfresume.stages(workflow, version));
EXCEPTION WHEN SQLSTATE 'PT422' OR SQLSTATE 'PT413' THEN
    RETURN false;
END
$$;
COMMENT ON FUNCTION wfresume.is_readable IS 'Whether a stored definition still parses.';

CREATE VIEW wfresume.checked_items AS
WITH stages AS MATERIALIZED (
    SELECT d.workflow, d.version, s.*, array_agg(s.type) OVER whole AS types
    FROM (
        SELECT workflow, version FROM wfresume.definitions
        WHERE wfresume.is_readable(workflow, version) OFFSET 0
    ) AS d
    CROSS JOIN LATERAL wfresume.stages(d.workflow, d.version) AS s
    WINDOW whole AS (
        PARTITION BY d.workflow, d.version ORDER BY s.stage_no
        ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
    )
)

SELECT
    i.*, s.stage AS defined_stage, s.type, s.queue, s.function, s.recovery, s.outcomes, s.settings,
    s.types[i.pin] AS pinned_type,
    wfresume.state_name(i.state) AS state_name,
    i.state >= 10 AS ended,
    i.approvers IS NULL AND i.deadline IS NOT NULL AND i.remind_at IS NULL
    AND i.escalate_from IS NULL AS is_plain_gate,
    i.flags & 1 <> 0 AS to_cancel,
    i.flags & 7 <> 0 AS has_order,
    i.flags & 8 <> 0 AS sealed,
    i.flags & 16 <> 0 AS has_acted,
    i.flags & 32 <> 0 AS results_spilled,
    i.flags & 64 <> 0 AS alerted,
    i.flags & 256 <> 0 AS paused_by_parent,
    i.flags & 512 <> 0 AS disowned,
    i.flags & 1024 <> 0 AS was_signalled,
    i.flags & 2048 <> 0 AS effect_open,
    i.flags & 4096 <> 0 AS in_doubt,
    i.flags & 8192 <> 0 AS has_children
FROM wfresume.items AS i
LEFT JOIN stages AS s
    ON i.workflow = s.workflow AND i.version = s.version AND i.stage_no + 1 = s.stage_no;
COMMENT ON VIEW wfresume.checked_items IS 'Each item with its stage, and its flags by name.';

CREATE FUNCTION wfresume.row_faults() RETURNS SETOF wfresume.fault
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT i.id, rule.invariant, rule.problem
    FROM wfresume.checked_items AS i
    CROSS JOIN LATERAL (VALUES
        ('stage', i.defined_stage IS DISTINCT FROM i.stage, 'its version does not have its stage'),
        ('state', i.state_name IS NULL, 'its state is unknown'),
        ('state', NOT CASE i.state_name
            WHEN 'ready' THEN i.type IN ('task', 'effect')
            WHEN 'running' THEN i.type = 'task' AND i.function IS NULL
            WHEN 'waiting' THEN i.type = 'gate'
            WHEN 'requested' THEN i.type = 'effect'
            WHEN 'uncertain' THEN i.type = 'effect'
            WHEN 'sleeping' THEN i.type IN ('wait', 'children')
            WHEN 'handed_off' THEN i.type = 'handoff' END,
            'its type of stage does not allow its state'),
        ('state', i.has_order AND i.state_name <> 'decided',
            'it is to be cancelled, amended or retried, but is not decided'),
        ('outcome', i.state_name = 'decided' AND NOT i.has_order AND NOT EXISTS (
            SELECT FROM unnest(i.outcomes) AS o WHERE lower(o) = lower(i.outcome)),
            'it is decided without an outcome of its stage'),
        ('lease', i.state_name IN ('running', 'requested')
            AND num_nulls(i.worker, i.deadline, i.ticket) > 0,
            'its lease lacks a worker, an end or a token'),
        ('token', i.state_name = 'waiting' AND i.ticket IS NULL, 'its open gate has no token'),
        -- The low half of a ticket is the number of the event that issued it.
        ('token', i.ticket::bit(32)::int NOT BETWEEN 1 AND i.seq OR (i.ticket IS NOT NULL AND i.ended),
            'it has a token that it cannot have issued, or should have voided'),
        ('votes', i.state_name = 'waiting' AND jsonb_typeof(i.settings -> 'quorum') IS DISTINCT FROM 'string'
            AND i.votes -> (coalesce(i.quorum, 1) - 1) IS NOT NULL, 'its gate is open with the quorum met'),
        ('deadline', i.deadline IS NOT NULL AND (i.ended OR i.state_name IN ('decided', 'stalled')),
            'it has a deadline in a state that takes none'),
        ('deadline', i.state_name = 'sleeping' AND i.type = 'wait' AND NOT i.settings ? 'signal'
            AND i.deadline IS NULL, 'its timer has no end'),
        ('effect', (i.state_name IN ('requested', 'uncertain') OR i.in_doubt)
            AND NOT (i.effect_open AND i.effect_no IS NOT NULL), 'its unsettled effect has no key'),
        ('effect', i.effect_open AND (i.ended OR i.type <> 'effect'),
            'it has an open effect away from an effect stage'),
        ('pause', (i.paused_at IS NULL) <> (i.paused_by IS NULL)
            OR (i.paused_by_parent AND i.paused_at IS NULL), 'its pause is half recorded'),
        ('pause', (i.ended OR i.to_cancel) AND i.paused_at IS NOT NULL,
            'it has ended or been cancelled, but is paused'),
        ('pin', i.pin IS NOT NULL AND i.type IS NOT NULL AND i.pinned_type IS DISTINCT FROM 'gate',
            'an amendment would take it back to a stage that is not a gate'),
        ('pin', i.sealed AND NOT i.has_acted, 'its record is sealed, but nothing has acted on it')
    ) AS rule (invariant, broken, problem)
    WHERE rule.broken
$$;
COMMENT ON FUNCTION wfresume.row_faults IS 'Items whose own row contradicts itself or its stage.';

CREATE FUNCTION wfresume.folded(name text) RETURNS bytea
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT convert_to(lower(name COLLATE "C"), 'UTF8') WHERE name ~ '^[\x01-\x7f]*$'
$$;
COMMENT ON FUNCTION wfresume.folded IS
'A name as seats store it; NULL beyond ASCII, where only the C code can tell.';

CREATE FUNCTION wfresume.lane_number(name text, is_queue boolean) RETURNS bigint
AS 'MODULE_PATHNAME', 'wf_lane_number' LANGUAGE c STABLE STRICT;
COMMENT ON FUNCTION wfresume.lane_number IS 'The number of a queue or a tenant in the agenda.';

-- The rules of PlanAgenda in src/engine/agenda.c. A NULL number or time is one that is not judged.
CREATE FUNCTION wfresume.agenda_faults() RETURNS SETOF wfresume.fault
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH placed AS (
        SELECT i.*, coalesce(i.deadline, i.progress_at) AS ready_at, CASE
            WHEN i.ended THEN 'z'
            WHEN i.paused_at IS NOT NULL AND i.state_name <> 'requested' THEN 'i'
            WHEN i.state_name = 'ready' AND i.function IS NULL THEN 'q'
            WHEN i.state_name IN ('ready', 'running', 'requested', 'decided') THEN 'o'
            -- Whether attempts are left is the C code's to say, and it reads the pause as well.
            WHEN i.state_name = 'uncertain' AND wfresume.describe(stored, 'owner') = 'worker' THEN 'q'
            WHEN i.state_name = 'waiting' AND i.is_plain_gate THEN 'g'
            WHEN i.state_name IN ('waiting', 'sleeping') AND i.deadline IS NOT NULL THEN 't'
            WHEN i.state_name = 'waiting' AND (i.remind_at IS NOT NULL OR (i.escalate_from IS NOT NULL
                AND coalesce(i.escalations, 0) < jsonb_array_length(i.settings -> 'escalate'))) THEN 'r'
            WHEN i.state_name = 'sleeping' AND i.type = 'children' AND i.open_children IS NULL THEN 'o'
            ELSE 'i' END AS letter
        FROM wfresume.checked_items AS i
        INNER JOIN wfresume.items AS stored ON i.id = stored.id
        WHERE i.type IS NOT NULL AND i.state_name IS NOT NULL
    )

    SELECT p.id, 'agenda', 'it is filed where or when the sweeps and claims will not look for it'
    FROM placed AS p
    WHERE p.lane >> 56 <> ascii(p.letter)
        OR p.lane & ~(-1::bigint << 56) <> CASE
            WHEN p.letter = 'g' THEN wfresume.lane_number(p.tenant, false)
            WHEN p.letter IN ('i', 'r') AND p.alerted THEN ~(-1::bigint << 56)
            WHEN p.letter = 'r' THEN to_char(p.progress_at AT TIME ZONE 'UTC', 'J')::bigint
            WHEN p.letter NOT IN ('o', 'q') THEN 0
            WHEN p.state_name <> 'decided' THEN wfresume.lane_number(coalesce(p.queue, ''), true) END
        OR CASE
            WHEN p.letter IN ('i', 'z') THEN p.due <> p.since
            WHEN p.letter IN ('t', 'r') AND p.state_name = 'waiting' AND p.escalate_from IS NOT NULL
                THEN p.due > least(p.deadline, p.remind_at)
            WHEN p.letter IN ('t', 'r') AND p.state_name = 'waiting'
                THEN p.due <> least(p.deadline, p.remind_at)
            ELSE p.due <> p.ready_at END
$$;
COMMENT ON FUNCTION wfresume.agenda_faults IS 'Items in the wrong lane, or due at the wrong time.';

-- The rules of NoteSeats in src/engine/seats.c.
CREATE FUNCTION wfresume.seat_faults() RETURNS SETOF wfresume.fault
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH wanted AS (
        SELECT i.id AS item, i.tenant, coalesce(i.deadline, 'infinity') AS deadline, ARRAY(
            SELECT wfresume.folded(name) FROM unnest(
                CASE WHEN i.approvers IS NULL THEN '{""}' ELSE i.approvers || i.deputies END) AS name
        ) AS principals
        FROM wfresume.checked_items AS i
        WHERE i.state_name = 'waiting' AND i.paused_at IS NULL AND NOT i.is_plain_gate
    ),

    held AS (
        SELECT item, tenant, deadline, array_agg(principal) AS principals
        FROM wfresume.seats GROUP BY item, tenant, deadline
    )

    SELECT DISTINCT item, 'inbox', 'the inbox does not list it for exactly its approvers'
    FROM wanted FULL JOIN held USING (item, tenant, deadline)
    WHERE (held.principals @> array_remove(wanted.principals, NULL) AND (
        wanted.principals @> held.principals OR array_position(wanted.principals, NULL) > 0
    )) IS NOT TRUE
$$;
COMMENT ON FUNCTION wfresume.seat_faults IS 'Items with a seat too many or too few.';

CREATE FUNCTION wfresume.history_faults() RETURNS SETOF wfresume.fault
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH pages AS (
        SELECT item, seq, entries, payload IS NOT NULL AS has_payload FROM wfresume.history
        UNION ALL
        SELECT id, seq, journal, false FROM wfresume.items WHERE journal IS NOT NULL
    ),

    events AS (
        SELECT p.item, e.seq, e.event, e.source, e.outcome, e.effect_key,
            e.at IS NULL OR e.event IS NULL OR e.source IS NULL OR e.stage IS NULL AS is_garbled,
            e.has_payload::int - (p.has_payload AND e.seq = p.seq)::int AS unmatched_payload,
            count(*) FILTER (WHERE e.event = 'entered')
                OVER (PARTITION BY p.item ORDER BY e.seq) AS visit
        FROM pages AS p
        LEFT JOIN LATERAL wfresume.read_journal(
            CASE WHEN p.entries ~ '^([^\t\n]{2}(\t[^\t\n]+)*\n)+$' THEN p.entries END, p.seq
        ) AS e ON true
    ),

    journals AS (
        SELECT item, min(seq) AS first_seq, max(seq) AS last_seq, count(*) AS events,
            count(DISTINCT seq) AS numbers, bool_or(is_garbled) AS is_garbled,
            sum(unmatched_payload) AS unmatched_payloads,
            array_agg(seq) FILTER (WHERE event IN ('started', 'imported')) AS starts,
            array_agg(outcome) FILTER (WHERE event = 'ended') AS endings,
            count(*) FILTER (WHERE event = 'decided' AND source <> 'forced')
                - count(DISTINCT visit) FILTER (WHERE event = 'decided' AND source <> 'forced')
                AS second_decisions,
            count(*) FILTER (WHERE event = 'confirmed')
                - count(DISTINCT effect_key) FILTER (WHERE event = 'confirmed') AS second_confirmations
        FROM events GROUP BY item
    )

    SELECT i.id, 'history', rule.problem
    FROM wfresume.items AS i
    LEFT JOIN journals AS j ON i.id = j.item
    CROSS JOIN LATERAL (VALUES
        (j.is_garbled, 'a page of its history is unreadable'),
        ((j.first_seq, j.last_seq, j.events, j.numbers) IS DISTINCT FROM (1, i.seq, i.seq, i.seq),
            'its events are not numbered from 1 without gap or repeat'),
        (j.starts IS DISTINCT FROM '{1}', 'its history does not begin with its one start'),
        (j.endings IS DISTINCT FROM CASE WHEN i.state >= 10 THEN ARRAY[wfresume.state_name(i.state)] END,
            'its state and its history disagree on whether or how it ended'),
        (j.unmatched_payloads <> 0, 'an event has lost its payload, or a payload its event'),
        (j.second_decisions > 0, 'one visit of a gate was decided twice'),
        (j.second_confirmations > 0, 'one effect was confirmed twice')
    ) AS rule (broken, problem)
    WHERE rule.broken
$$;
COMMENT ON FUNCTION wfresume.history_faults IS 'Items whose journal is damaged or impossible.';
