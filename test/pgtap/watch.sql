-- wf_watch: the user's own table amends the item.
\ir helpers.psql
\ir gates.psql

CREATE PROCEDURE t.watched(workflow text, relation regclass, key text, tenant text DEFAULT NULL)
LANGUAGE plpgsql AS $$
BEGIN
    CALL t.define(workflow, '[{"name": "boss", "type": "gate"}, {"name": "pay", "type": "effect"}]');
    PERFORM wf_watch(workflow, relation, key, '{amount}', tenant);
END
$$;

-- The situation, outcome and input of the latest run.
CREATE FUNCTION t.seen(workflow text, ref text, tenant text DEFAULT '') RETURNS text LANGUAGE sql AS $$
    SELECT concat_ws(' ', i.situation, i.outcome, i.input) FROM wf_items AS i
    WHERE i.workflow = $1 AND i.ref = $2 AND i.tenant = $3 ORDER BY i.run DESC LIMIT 1
$$;

CREATE TABLE bills (id int PRIMARY KEY, amount numeric, memo text);
INSERT INTO bills SELECT n, 500 FROM generate_series(1, 9) AS n;
CALL t.watched('bill', 'bills', 'id');
SELECT results_eq('SELECT * FROM wf_watches', $$VALUES ('bill', 'bills', 'id', '{amount}'::text[], NULL)$$,
    'wf_watches lists the watch');

CALL t.open('bill', '1', '{"amount": 5, "note": "x"}');
SELECT is(t.seen('bill', '1'), 'waiting {"note": "x", "amount": 500}', 'a start believes the row');
SELECT t.refuses(format($$CALL t.open('bill', %L)$$, ref), 'PT404', format('no row has the key %L', ref))
FROM unnest('{404,one,01," 1"}'::text[]) AS ref;
SELECT t.token('bill', '1') AS token, t.fingerprint() AS before \gset
UPDATE bills SET memo = 'urgent', amount = amount, id = id;
UPDATE bills SET amount = 7, id = 90 WHERE id = 9;
DELETE FROM bills WHERE id = 90;
SELECT is(t.fingerprint(), :'before', 'other columns, equal values and rows without an item are free');

SAVEPOINT undone;
UPDATE bills SET amount = 1 WHERE id = 1;
ROLLBACK TO undone;
SELECT is(t.token('bill', '1'), :'token', 'a change that is rolled back voids nothing');
UPDATE bills SET amount = 50000 WHERE id = 1;
SELECT is(t.seen('bill', '1'), 'decided amended {"note": "x", "amount": 50000}', 'a change amends');
SELECT t.refuses(format($$SELECT wf_decide(%L, 'approved', 'bob')$$, :'token'), 'PT412', 'and voids');
SELECT is(payload -> 'amount', '500', 'history keeps the value that was first shown')
FROM wf_history WHERE event = 'started';
SELECT lives_ok($$CALL t.open('bill', '1', '{"amount": 5, "note": "x"}')$$, 'the start still repeats');
UPDATE bills SET amount = NULL WHERE id = 1;
SELECT matches(t.seen('bill', '1'), '"amount": null', 'a change to NULL amends');
INSERT INTO bills VALUES (1, 600) ON CONFLICT (id) DO UPDATE SET amount = excluded.amount;
SELECT matches(t.seen('bill', '1'), '"amount": 600', 'so does an upsert');

CREATE FUNCTION t.inflate() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.amount := 700;
    RETURN NEW;
END
$$;
CREATE TRIGGER inflate BEFORE UPDATE ON bills FOR EACH ROW EXECUTE FUNCTION t.inflate();
UPDATE bills SET memo = 'harmless' WHERE id = 1;
DROP TRIGGER inflate ON bills;
SELECT matches(t.seen('bill', '1'), '"amount": 700', 'and a change made by another trigger');

SELECT t.refuses(command, 'PT409', 'with a live item: ' || command)
FROM unnest(ARRAY[
    'DELETE FROM bills WHERE id = 1', 'UPDATE bills SET id = 100 WHERE id = 1', 'TRUNCATE bills'
]) AS command;

CREATE ROLE t_clerk;
GRANT SELECT, UPDATE ON bills TO t_clerk;
SET ROLE t_clerk;
UPDATE bills SET amount = 800 WHERE id = 1;
RESET ROLE;
CALL t.run($$SELECT wf_advance('bill', '1')$$);
SELECT matches(t.seen('bill', '1'), '"amount": 800', 'a role without a duty amends through its table');
SELECT is(t.vote('bill', '1', 't_clerk'), 'PT403', 'and may not approve its own change');

SELECT t.refuses($$SELECT wf_amend('bill', '1', '{"amount": 900}', actor => 'carol')$$, 'PT422',
    'wf_amend cannot make the input differ from the row');
UPDATE bills SET amount = 900 WHERE id = 1;
CALL t.run($$SELECT wf_amend('bill', '1', record_version => 'v2', actor => 'carol')$$);
CALL t.run($$SELECT wf_advance('bill', '1')$$);
SELECT is(t.vote('bill', '1', 'carol'), 'PT403', 'wf_amend after the UPDATE names the person');
CALL t.pass('bill', '1', '{bob}');
SELECT t.lease('bill', '1') AS lease \gset
SELECT t.refuses('UPDATE bills SET amount = 1 WHERE id = 1', 'PT412', 'a request freezes the column');
SELECT lives_ok($$UPDATE bills SET memo = 'paid' WHERE id = 1$$, 'but not the others');
CALL t.run(format('SELECT wf_complete(%L)', :'lease'));
SELECT lives_ok('UPDATE bills SET amount = 1 WHERE id = 1', 'until the item ends');
SELECT is((wf_start('bill', '1', '{}', 'alice', again => true)).run, 2, 'another run');
SELECT is(t.seen('bill', '1'), 'waiting {"amount": 1}', 'reads the row afresh');

-- The row is read again before the first request, so changes that fire no trigger are caught.
CALL t.open('bill', '2');
CALL t.pass('bill', '2', '{bob}');
SET LOCAL session_replication_role = replica;
UPDATE bills SET amount = 50000 WHERE id = 2;
RESET session_replication_role;
SELECT is(t.lease('bill', '2'), NULL, 'a change that fired no trigger is not paid');
CALL t.run($$SELECT wf_advance('bill', '2')$$);
SELECT is(t.seen('bill', '2'), 'waiting {"amount": 50000}', 'but shown to the approver');
CALL t.open('bill', '3');
CALL t.pass('bill', '3', '{bob}');
SET LOCAL session_replication_role = replica;
DELETE FROM bills WHERE id = 3;
RESET session_replication_role;
SELECT is(t.lease('bill', '3'), NULL, 'nor is a row that has gone');
SELECT matches(t.at('bill', '3'), '^pay/stalled', 'whose item stalls');

CREATE FUNCTION t.book(context jsonb) RETURNS jsonb LANGUAGE sql AS $$
    UPDATE bills SET memo = 'booked' WHERE id = (context ->> 'ref')::int RETURNING to_jsonb(amount)
$$;
CALL t.define('books', '[
    {"name": "boss", "type": "gate"}, {"name": "book", "type": "task", "function": "t.book"}]');
CALL t.run($$SELECT wf_watch('books', 'bills', 'id', '{amount}')$$);
CALL t.open('books', '4');
CALL t.open('bill', '4');
UPDATE bills SET amount = 4 WHERE id = 4;
SELECT is(t.seen(w, '4'), 'decided amended {"amount": 4}', 'two workflows watch one table: ' || w)
FROM unnest('{bill,books}'::text[]) AS w;
CALL t.run($$SELECT wf_advance('books', '4')$$);
SELECT is(t.vote('books', '4', 'bob'), 'decided', 'one is approved');
SET LOCAL session_replication_role = replica;
UPDATE bills SET amount = 50000 WHERE id = 4;
RESET session_replication_role;
SELECT is((wf_advance('books', '4')).state, 'waiting', 'a SQL stage reads the row again too');
SELECT is(t.answer('books', '4', 'approved', 'bob'), 'book/completed/done', 'and may update other columns');
CALL t.run($$SELECT wf_unwatch('books')$$);

CALL t.open('bill', '5');
ALTER TABLE bills RENAME TO invoices;
ALTER TABLE invoices RENAME amount TO total;
ALTER TABLE invoices RENAME id TO number;
ALTER TABLE invoices DROP memo, ADD memo text;
ALTER TABLE invoices SET SCHEMA t;
UPDATE t.invoices SET total = 5 WHERE number = 5;
SELECT is(t.seen('bill', '5'), 'decided amended {"amount": 5}', 'renames keep the watch and its keys');
CALL t.open('bill', '6');
CALL t.pass('bill', '6', '{bob}');
SELECT isnt(t.lease('bill', '6'), NULL, 'and the row is still found');
SELECT throws_ok('ALTER TABLE t.invoices DROP total', '2BP01', NULL, 'a watched column cannot be dropped');
CALL t.run($$SELECT wf_unwatch('bill')$$);
UPDATE t.invoices SET total = 6;
SELECT is(t.seen('bill', '5'), 'decided amended {"amount": 5}', 'wf_unwatch ends it');
SELECT is_empty($$SELECT FROM pg_trigger WHERE tgrelid = 't.invoices'::regclass$$, 'and leaves no trigger');
SELECT t.refuses($$SELECT wf_unwatch('bill')$$, 'PT404', 'once');

-- Starts an item for a row with this key, changes the row, and returns the input that is paid.
CREATE FUNCTION t.paid_with_key(type text, key text) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TABLE %I ("The Key" %s PRIMARY KEY, amount int)', 'by ' || type, type);
    EXECUTE format('INSERT INTO %I VALUES (%L, 1)', 'by ' || type, key);
    CALL t.watched(type, quote_ident('by ' || type)::regclass, 'The Key');
    CALL t.open(type, key);
    PERFORM set_config('TimeZone', 'Asia/Tokyo', true), set_config('DateStyle', 'German', true);
    EXECUTE format('UPDATE %I SET amount = 2', 'by ' || type);
    RESET TimeZone;
    RESET DateStyle;
    ASSERT t.seen(type, key) = 'decided amended {"amount": 2}', t.seen(type, key);
    PERFORM wf_advance(type, key);
    CALL t.pass(type, key, '{bob}');
    RETURN (SELECT input FROM wf_claim(type, 'w'));
END
$$;
CREATE DOMAIN code AS text CHECK (VALUE <> '');
CREATE TYPE colour AS ENUM ('red');
SELECT is(t.paid_with_key(type, key), '{"amount": 2}', 'a key of type ' || type)
FROM (VALUES
    ('bigint', '9007199254740993'), ('text', 'O''Neil; --'), ('varchar(9)', 'Äb'), ('char(4)', 'ab'),
    ('uuid', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'), ('numeric', '1.50'), ('date', '2030-01-02'),
    ('timestamptz', '2030-01-02 03:04:05+00'), ('bytea', '\x00ff'), ('code', 'X'), ('colour', 'red'),
    ('int[]', '{1,2}')
) AS keys (type, key);

CREATE TABLE events (id int, amount timestamptz);
INSERT INTO events VALUES (1, '2030-01-02 03:04:05+00');
CALL t.watched('event', 'events', 'id');
CALL t.open('event', '1');
CALL t.pass('event', '1', '{bob}');
SET LOCAL TimeZone = 'Asia/Tokyo';
SELECT isnt(t.lease('event', '1'), NULL, 'a worker in another time zone sees no change');
RESET TimeZone;

CREATE TABLE orders (org text, id int, year int, amount int) PARTITION BY LIST (year);
CREATE TABLE orders_1 PARTITION OF orders FOR VALUES IN (1);
CALL t.watched('order', 'orders', 'id', 'org');
CREATE TABLE orders_2 (amount int, year int, id int, org text);
ALTER TABLE orders ATTACH PARTITION orders_2 FOR VALUES IN (2);
INSERT INTO orders VALUES ('a', 1, 1, 10), ('b', 1, 2, 20), ('a', 2, 1, 30);
CALL t.run($$SELECT wf_start('order', id::text, '{}', 'alice', tenant => org) FROM orders WHERE id = 1$$);
UPDATE orders_2 SET amount = 21;
SELECT is(t.seen('order', '1', 'b'), 'decided amended {"amount": 21}', 'a later partition is watched');
SELECT is(t.seen('order', '1', 'a'), 'waiting {"amount": 10}', 'another tenant''s item is left alone');
SELECT t.refuses($$SELECT wf_start('order', '2', '{}', 'alice', tenant => 'b')$$, 'PT404',
    'a tenant cannot start on another''s row');
SELECT t.refuses($$UPDATE orders SET org = 'c' WHERE org = 'b'$$, 'PT409', 'a new tenant is a new key');
CALL t.run($$SELECT t.attempt('UPDATE orders SET year = 2, amount = 11 WHERE amount = 10')$$);
SELECT matches(t.seen('order', '1', 'a'), format('"amount": %s', amount), 'a move hides no change')
FROM orders WHERE org = 'a' AND id = 1;

SELECT t.refuses(format('SELECT wf_watch(%s)', arguments), state, 'wf_watch refuses ' || arguments)
FROM (VALUES
    ($$'nothing', 'events', 'id', '{amount}'$$, 'PT404'),
    ($$'bill', 'events', 'id', '{}'$$, 'PT422'),
    ($$'bill', 'events', 'id', '{NULL}'$$, 'PT422'),
    ($$'bill', 'events', 'id', '{amuont}'$$, 'PT422'),
    ($$'bill', 'events', 'ctid', '{amount}'$$, 'PT422'),
    ($$'bill', NULL, 'id', '{amount}'$$, 'PT422'),
    ($$'bill', 'wf_items', 'ref', '{input}'$$, 'PT422'),
    ($$'order', 'events', 'id', '{amount}'$$, 'PT409')
) AS bad (arguments, state);

SELECT * FROM finish();
ROLLBACK;
