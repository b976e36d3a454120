-- The yardstick: one fixed workflow (task, gate, task) as lean hand-written PL/pgSQL.
-- It keeps leases, secret tokens, deadlines and a history. It has no definitions, duties, tenants,
-- approvers, retries or guards.
CREATE SCHEMA by_hand;

CREATE TYPE by_hand.step AS ENUM ('prepare', 'approve', 'finish', 'completed', 'expired');

CREATE TABLE by_hand.orders (
    id bigserial PRIMARY KEY,
    due timestamptz,
    step by_hand.step NOT NULL,
    events int NOT NULL,
    secret uuid,
    ref text COLLATE "C" NOT NULL UNIQUE,
    input jsonb NOT NULL,
    results jsonb NOT NULL DEFAULT '{}'
) WITH (fillfactor = 80);
CREATE INDEX ON by_hand.orders (step, due) WHERE due IS NOT NULL;

CREATE TABLE by_hand.log (
    id bigint,
    at timestamptz NOT NULL,
    number int,
    event text NOT NULL,
    actor text,
    payload jsonb,
    PRIMARY KEY (id, number)
);

CREATE FUNCTION by_hand.start(new_ref text, new_input jsonb, starter text) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    created bigint;
BEGIN
    INSERT INTO by_hand.orders (due, step, events, ref, input)
    VALUES (now(), 'prepare', 1, new_ref, new_input)
    ON CONFLICT (ref) DO NOTHING
    RETURNING id INTO created;
    IF created IS NOT NULL THEN
        INSERT INTO by_hand.log VALUES (created, now(), 1, 'started', starter);
    END IF;
    RETURN created;
END
$$;

-- A lease only postpones the order, so a lapsed one is claimed again with no further code.
CREATE FUNCTION by_hand.claim(
    queue by_hand.step, worker text,
    OUT lease_token text, OUT ref text, OUT input jsonb, OUT results jsonb
) LANGUAGE plpgsql AS $$
DECLARE
    moved bigint;
    number int;
BEGIN
    UPDATE by_hand.orders AS o
    SET due = now() + interval '5 minutes', secret = gen_random_uuid(), events = o.events + 1
    WHERE o.id = (
        SELECT id FROM by_hand.orders WHERE step = queue AND due <= now()
        ORDER BY due LIMIT 1 FOR UPDATE SKIP LOCKED)
    RETURNING o.id, o.events, concat(o.secret, o.id), o.ref, o.input, o.results
    INTO moved, number, lease_token, ref, input, results;
    IF moved IS NOT NULL THEN
        INSERT INTO by_hand.log VALUES (moved, now(), number, 'claimed', worker);
    END IF;
END
$$;

CREATE FUNCTION by_hand.complete(token text, result jsonb) RETURNS by_hand.step
LANGUAGE plpgsql AS $$
DECLARE
    moved bigint := substr(token, 37);
    number int;
    reached by_hand.step;
BEGIN
    UPDATE by_hand.orders
    SET step = CASE WHEN step = 'prepare' THEN 'approve' ELSE 'completed'::by_hand.step END,
        due = CASE WHEN step = 'prepare' THEN now() + interval '1 day' END,
        secret = CASE WHEN step = 'prepare' THEN gen_random_uuid() END,
        results = results || jsonb_build_object(step, result),
        events = events + 1
    WHERE id = moved AND secret = left(token, 36)::uuid AND step <> 'approve'
    RETURNING events, step INTO STRICT number, reached;
    INSERT INTO by_hand.log VALUES (moved, now(), number, 'completed', NULL, result);
    RETURN reached;
END
$$;

CREATE FUNCTION by_hand.present(wanted text) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    token text;
BEGIN
    SELECT concat(secret, id) INTO token FROM by_hand.orders WHERE ref = wanted AND step = 'approve';
    RETURN token;
END
$$;

CREATE FUNCTION by_hand.approve(token text, approver text) RETURNS by_hand.step
LANGUAGE plpgsql AS $$
DECLARE
    moved bigint := substr(token, 37);
    number int;
BEGIN
    UPDATE by_hand.orders SET step = 'finish', due = now(), secret = NULL, events = events + 1
    WHERE id = moved AND secret = left(token, 36)::uuid
        -- Written so that the planner cannot prefer the index on deadlines to the primary key.
        AND (step = 'approve' AND due > now()) IS TRUE
    RETURNING events INTO STRICT number;
    INSERT INTO by_hand.log VALUES (moved, now(), number, 'approved', approver);
    RETURN 'finish';
END
$$;

CREATE FUNCTION by_hand.expire(cutoff timestamptz) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    total bigint;
BEGIN
    WITH overdue AS (
        UPDATE by_hand.orders SET step = 'expired', due = NULL, secret = NULL, events = events + 1
        WHERE step = 'approve' AND due <= cutoff
        RETURNING id, events
    )
    INSERT INTO by_hand.log SELECT id, cutoff, events, 'expired' FROM overdue;
    GET DIAGNOSTICS total = ROW_COUNT;
    RETURN total;
END
$$;
