-- Evidence that the engine does not write, and the rules that a torture run must have kept.

CREATE SCHEMA witness;

-- What wf_purge deletes is kept here, so that it can be judged too.
CREATE TABLE witness.runs (LIKE wfresume.runs);
CREATE TABLE witness.items (LIKE wfresume.items);
CREATE TABLE witness.history (LIKE wfresume.history);

-- Being volatile, this sees a purge that the calling statement has made and cannot see itself.
CREATE FUNCTION witness.is_gone(item bigint) RETURNS boolean VOLATILE LANGUAGE plpgsql AS $$
BEGIN
    RETURN NOT EXISTS (SELECT FROM wfresume.items WHERE id = item);
END
$$;

-- The statement that the client had sent, each time an item appeared or changed its stage.
CREATE TABLE witness.moves (item bigint, statement text);

CREATE TABLE witness.sent OF wf_notice;

CREATE MATERIALIZED VIEW witness.events AS
SELECT
    r.item, r.workflow, r.ref, r.run, e.seq, e.at, e.event, e.stage, e.outcome, e.actor, e.source,
    e.note, e.effect_key,
    CASE
        WHEN e.event = 'started' THEN r.input
        WHEN e.has_payload THEN page.payload
        ELSE e.inline_payload::jsonb
    END AS payload,
    count(*) FILTER (WHERE e.event = 'entered') OVER (PARTITION BY r.item ORDER BY e.seq) AS visit
FROM (
    SELECT item, seq, entries, payload FROM wfresume.history
    UNION ALL
    SELECT item, seq, entries, payload FROM witness.history
    UNION ALL
    SELECT id, seq, journal, NULL FROM wfresume.items
    UNION ALL
    SELECT id, seq, journal, NULL FROM witness.items
) AS page
CROSS JOIN LATERAL wfresume.read_journal(page.entries, page.seq) AS e
INNER JOIN (SELECT * FROM wfresume.runs UNION ALL SELECT * FROM witness.runs) AS r
    ON page.item = r.item;
CREATE INDEX ON witness.events (item, seq);

-- Each call that leaves an event passes a mark of its own, in whichever argument history keeps.
CREATE VIEW witness.marks AS
SELECT m.mark, e.ref, CASE WHEN e.event IN ('voted', 'decided') THEN e.outcome END AS decision
FROM witness.events AS e
CROSS JOIN LATERAL (
    SELECT CASE
        WHEN e.event IN ('claimed', 'requested') THEN e.actor
        WHEN e.event IN ('started', 'completed', 'confirmed', 'signalled', 'amended')
            THEN e.payload ->> 'mark'
        -- A pause is repeated in the history of each child, and a failure in an uncertainty.
        WHEN e.event IN ('paused', 'unpaused') AND e.ref LIKE '%~>%' THEN NULL
        WHEN e.event <> 'uncertain' THEN e.note
    END AS mark
) AS m
WHERE m.mark LIKE 'mark %';

CREATE VIEW witness.faults (rule, subject) AS
SELECT 'a stage moved outside the controller', item || ': ' || statement
FROM witness.moves
WHERE statement !~ 'wf_(start|import|advance|claim|complete|fail|retry|cancel|migrate|tick|expire|maintain)\('
UNION ALL
SELECT 'a history has a gap, or does not end once', item::text
FROM witness.events
GROUP BY item
HAVING
    count(*) <> max(seq) OR count(DISTINCT seq) <> max(seq)
    OR count(*) FILTER (WHERE event = 'ended') <> 1
UNION ALL
SELECT 'two runs of one ref were live at once', item::text
FROM (
    SELECT item, min(at) AS began, lag(max(at)) OVER (PARTITION BY ref ORDER BY item) AS free_from
    FROM witness.events
    WHERE event IN ('started', 'imported', 'ended')
    GROUP BY ref, item
) AS runs
WHERE began < free_from
UNION ALL
SELECT 'a visit to a gate was decided twice', item::text
FROM witness.events
WHERE event = 'decided' AND stage IN ('review', 'board', 'inspect')
GROUP BY item, visit
HAVING count(*) > 1
UNION ALL
SELECT 'a quorum was miscounted', item::text
FROM witness.events
WHERE stage = 'board' AND outcome = 'approved' AND source = 'person'
GROUP BY item, visit
HAVING array_agg(event ORDER BY seq) NOT IN ('{voted}', '{voted,decided}')
    OR count(DISTINCT actor) <> count(*)
UNION ALL
SELECT 'an effect was requested with no approval standing', request.item::text
FROM witness.events AS request
WHERE request.event = 'requested' AND request.stage = 'pay' AND (
    SELECT e.outcome IS DISTINCT FROM 'approved' AND e.event <> 'imported'
    FROM witness.events AS e
    WHERE
        e.item = request.item AND e.seq < request.seq
        AND (e.event IN ('started', 'imported', 'amended') OR (e.event, e.stage) = ('decided', 'review'))
    ORDER BY e.seq DESC
    LIMIT 1
)
UNION ALL
SELECT 'an effect was requested again while it might have happened', effect_key
FROM (
    SELECT
        effect_key, stage, event, note,
        lag(event) OVER (PARTITION BY effect_key ORDER BY seq) AS previous
    FROM witness.events
    WHERE effect_key IS NOT NULL
) AS steps
WHERE
    event = 'requested' AND note IS DISTINCT FROM 'lookup'
    AND previous NOT IN ('failed', 'reconciled') AND (stage, previous) <> ('ship', 'uncertain')
UNION ALL
SELECT 'one payment was confirmed under two keys', item::text
FROM witness.events
WHERE event = 'confirmed' AND stage = 'pay'
GROUP BY item
HAVING count(*) > 1
UNION ALL
SELECT 'a SQL stage did not commit exactly once with its advance', coalesce(b.id, e.booking)::text
FROM bookings AS b
FULL JOIN (
    SELECT (payload -> 'booking')::bigint AS booking, count(*) AS events
    FROM witness.events
    WHERE event = 'completed' AND stage = 'book'
    GROUP BY 1
) AS e ON b.id = e.booking
WHERE b.id IS NULL OR e.events IS DISTINCT FROM 1
UNION ALL
SELECT 'the notice of an ending was lost or taken twice', ref
FROM (
    SELECT ref, 1 AS owed FROM witness.events WHERE event = 'ended'
    UNION ALL
    SELECT ref, -1 FROM witness.sent WHERE kind = 'ended'
) AS notices
GROUP BY ref
HAVING sum(owed) <> 0;
