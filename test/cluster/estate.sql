-- Work under way that uses every table, two tenants, duties, a SQL stage and a watch.

CREATE TABLE purchases (id text PRIMARY KEY, amount int, booked_by name);
INSERT INTO purchases (id, amount) VALUES ('half-approved', 500), ('untouched', 70), ('later', 1);
CREATE FUNCTION book(context jsonb) RETURNS jsonb LANGUAGE sql AS $$
    UPDATE purchases SET booked_by = current_user WHERE id = context ->> 'ref' RETURNING '{}'::jsonb
$$;
GRANT SELECT, UPDATE ON purchases TO author;
SELECT wf_grant('author', 'admin', '*'), wf_grant('shop', 'app', 'north');

SET ROLE author;
SELECT wf_define('purchase', '{"notices": ["gate_opened"], "stages": [
    {"name": "quote", "type": "task"},
    {"name": "approve", "type": "gate", "timeout": "30 days", "approvers": ["group:board"],
        "quorum": 2},
    {"name": "book", "type": "task", "function": "book"},
    {"name": "paid", "type": "wait", "signal": "paid", "timeout": "30 days"}]}');
RESET ROLE;
SELECT wf_watch('purchase', 'purchases', 'id', '{amount}');
SELECT wf_define('line', '{"stages": [{"name": "pick", "type": "task"}]}');
SELECT wf_define('delivery', '{"stages": [
    {"name": "lines", "type": "children", "workflow": "line", "each": "$.input.lines"}]}');

SET wfresume.tenant = 'north';
SELECT wf_start('purchase', id, '{}', 'sam') FROM purchases WHERE id <> 'later';
-- Too long to stay in the item's row, and in need of escapes in every format.
SELECT wf_complete(lease_token, jsonb_build_object('terms', repeat(E'Zoë''s\t\\.\n"', 2000)))
FROM wf_claim('purchase', 'ann', 2);
CREATE TABLE links AS
SELECT ref, token FROM wf_inbox('alice', '{board}') WHERE workflow = 'purchase';
SELECT wf_decide(token, 'approved', 'alice', '{board}', E'fine,\n\tby me \\N')
FROM links WHERE ref = 'half-approved';
SELECT wf_signal('purchase', 'half-approved', 'paid', '{"receipt": 7}', 'first');
SELECT wf_start('delivery', 'd1', '{"lines": [{}, {}]}');
SELECT wf_complete(lease_token) FROM wf_claim('line', 'ann');
