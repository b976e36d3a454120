-- A watch holds, or refuses, whatever the columns of its table are or become.
\ir helpers.psql
\ir gates.psql

CREATE PROCEDURE t.bill(name text) LANGUAGE plpgsql AS $$
BEGIN
    CALL t.define(name, '[
        {"name": "cfo", "type": "gate", "when": "$.input.amount > 1000"},
        {"name": "pay", "type": "effect"}]');
    EXECUTE format('CREATE TABLE %I AS SELECT 1 AS id, 500 AS amount, '''' AS memo', name);
END
$$;

CALL t.bill('json_key');
ALTER TABLE json_key ALTER id TYPE json USING to_json(id);
SELECT t.refuses($$SELECT wf_watch('json_key', 'json_key', 'id', '{amount}')$$, 'PT422',
    'a key whose type has no equality');

CALL t.bill('renamed');
CALL t.run($$SELECT wf_watch('renamed', 'renamed', 'id', '{amount}')$$);
CALL t.open('renamed', '1');
ALTER TABLE renamed RENAME amount TO total;
CALL t.run($$SELECT wf_watch('renamed', 'renamed', 'id', '{total,memo}')$$);
UPDATE renamed SET total = 50000;
SELECT is(t.lease('renamed', '1'), NULL, 'a renamed column that is watched again is not paid unseen');
CALL t.run($$SELECT wf_advance('renamed', '1')$$);
SELECT is(t.at('renamed', '1'), 'cfo/waiting', 'because it keeps the key that conditions read');

ALTER TABLE renamed ADD amount int;
SELECT t.refuses($$SELECT wf_watch('renamed', 'renamed', 'id', '{total,amount}')$$, 'PT422',
    'another column cannot take that key');

CALL t.bill('größe 0');
ALTER TABLE "größe 0" RENAME memo TO "0 é\000";
CALL t.run($$SELECT wf_watch('größe 0', '"größe 0"', 'id', ARRAY['0 é\000'])$$);
ALTER TABLE "größe 0" RENAME "0 é\000" TO memo;
CALL t.run($$SELECT wf_watch('größe 0', '"größe 0"', 'id', '{id,amount,memo}')$$);
CALL t.open('größe 0', '1');
SELECT is(input, '{"id": 1, "amount": 500, "0 é\\000": ""}', 'a kept key may be any text')
FROM wf_items WHERE workflow = 'größe 0';

CALL t.bill('dropped');
CALL t.run($$SELECT wf_watch('dropped', 'dropped', 'id', '{amount,memo}')$$);
INSERT INTO dropped VALUES (2, 50000, '');
CALL t.open('dropped', '1');
ALTER TABLE dropped DROP memo CASCADE;
SELECT t.refuses($$SELECT wf_start('dropped', '2', '{"amount": 5}', 'alice')$$, '55000',
    'a watch that lost a column starts nothing');
SELECT is(t.lease('dropped', '1'), NULL, 'and pays nothing');
SELECT is(t.at('dropped', '1'), 'pay/stalled', 'but stalls the item');
SELECT is(columns, NULL, 'and is listed without columns') FROM wf_watches WHERE workflow = 'dropped';
CALL t.run($$SELECT wf_watch('dropped', 'dropped', 'id', '{amount}'), wf_retry('dropped', '1', 'watched')$$);
SELECT isnt(t.lease('dropped', '1'), NULL, 'until it is made again');

CREATE ROLE t_watch_old_owner;
CREATE ROLE t_watch_new_owner;
GRANT CREATE ON SCHEMA t TO t_watch_old_owner, t_watch_new_owner;
CREATE TABLE t.parted (id int, amount int) PARTITION BY RANGE (id);
ALTER TABLE t.parted OWNER TO t_watch_old_owner;
CALL t.gate('parted', '{}');
CALL t.run($$SELECT wf_watch('parted', 't.parted', 'id', '{amount}')$$);
ALTER TABLE t.parted OWNER TO t_watch_new_owner;
CALL t.run($$SELECT wf_watch('parted', 't.parted', 'id', '{amount}')$$);
SET ROLE t_watch_new_owner;
SELECT lives_ok('CREATE TABLE t.part PARTITION OF t.parted DEFAULT', 'a new owner adds a partition');
RESET ROLE;
CALL t.run($$SELECT wf_unwatch('parted')$$);
DROP TABLE t.parted;
REVOKE CREATE ON SCHEMA t FROM t_watch_old_owner, t_watch_new_owner;
SELECT lives_ok('DROP ROLE t_watch_old_owner, t_watch_new_owner', 'a watch leaves its owners no privilege');

-- Virtual columns, which triggers see as NULL, exist from PostgreSQL 18.
CALL t.bill('computed');
ALTER TABLE computed RENAME amount TO price;
CALL t.run('ALTER TABLE computed ADD amount int GENERATED ALWAYS AS (price * 2) '
    || CASE WHEN pg_version_num() >= 180000 THEN 'VIRTUAL' ELSE 'STORED' END);
CALL t.run($$SELECT wf_watch('computed', 'computed', 'id', '{amount}')$$);
CALL t.open('computed', '1');
UPDATE computed SET price = 25000;
SELECT is(t.at('computed', '1'), 'pay/decided/amended', 'a generated column follows what it is made of');

SELECT * FROM finish();
ROLLBACK;
