-- The workflows of the torture run. Every wait is short, so that deadlines race with the calls.

CREATE TABLE orders (ref text PRIMARY KEY, amount int NOT NULL);
INSERT INTO orders SELECT 'w' || n, n FROM generate_series(0, 99) AS n;

CREATE TABLE bookings (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY);

CREATE FUNCTION book(context jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    booking bigint;
BEGIN
    INSERT INTO bookings DEFAULT VALUES RETURNING id INTO booking;
    IF random() < 0.2 THEN
        RAISE 'the books are closed';
    END IF;
    RETURN jsonb_build_object('booking', booking);
END
$$;

CREATE FUNCTION definition(stages jsonb, edition text DEFAULT 'first') RETURNS jsonb
RETURN jsonb_build_object(
    'defaults', '{"queue": "jobs", "backoff": "20 ms", "timeout": "3 seconds"}'::jsonb,
    'notices', '["gate_opened", "ended"]'::jsonb,
    'stages', jsonb_set(stages, '{0,title}', to_jsonb(edition)));

SELECT wf_define('part', definition('[
    {"name": "inspect", "type": "gate", "on_timeout": "approved"},
    {"name": "ship", "type": "effect", "recovery": "retry"}]'));

SELECT wf_define('order', definition('[
    {"name": "draft", "type": "task"},
    {"name": "review", "type": "gate", "decisions": ["approved", "rejected", "rework"],
        "on": {"rework": "draft"}},
    {"name": "board", "type": "gate", "when": "$.input.amount > 50", "quorum": 2,
        "approvers": ["group:board"], "remind": "1 second", "on": {"expired": "@expired"},
        "escalate": [{"after": "500 ms", "to": ["chief"]}]},
    {"name": "book", "type": "task", "function": "book"},
    {"name": "pay", "type": "effect", "recovery": "lookup"},
    {"name": "receipt", "type": "wait", "signal": "paid", "timeout": "1 second",
        "on": {"expired": "@next"}},
    {"name": "file", "type": "handoff", "to": "archive"}]'));

SELECT wf_define('kit', definition('[
    {"name": "review", "type": "gate", "on_timeout": "approved"},
    {"name": "parts", "type": "children", "workflow": "part", "each": "$.input.parts"},
    {"name": "settle", "type": "wait", "for": "50 ms"}]'));

SELECT wf_define('watched', definition('[
    {"name": "review", "type": "gate", "on": {"expired": "@expired"}},
    {"name": "pay", "type": "effect", "recovery": "manual"}]'));
SELECT wf_watch('watched', 'orders', 'ref', '{amount}');
