-- The triggers that keep even a superuser's mistakes out of the tables.
\ir helpers.psql
\ir situations.psql
CALL t.reach_all();

CREATE VIEW t.tables AS
SELECT c.oid::regclass AS name, a.attname AS first_column
FROM pg_class AS c INNER JOIN pg_attribute AS a ON c.oid = a.attrelid AND a.attnum = 1
WHERE c.relnamespace = 'wfresume'::regnamespace AND c.relkind = 'r';

SELECT t.refuses(format(command, name, first_column), 'PT403', format(command, name, first_column), 'wf_\w+')
FROM t.tables, unnest(ARRAY[
    'INSERT INTO %1$s SELECT * FROM %1$s', 'UPDATE %1$s SET %2$I = %2$I', 'DELETE FROM %1$s',
    'TRUNCATE %1$s', 'WITH gone AS (DELETE FROM %1$s RETURNING 1) SELECT * FROM gone'
]) AS command;

SET LOCAL check_function_bodies = off;
SELECT lives_ok(format('INSERT INTO %1$s SELECT * FROM %1$s LIMIT 0', name), 'a restore may fill ' || name)
FROM t.tables;
SELECT t.refuses(format(command, name, first_column), 'PT403', 'but not ' || format(command, name, first_column))
FROM t.tables, unnest(ARRAY['UPDATE %1$s SET %2$I = %2$I', 'DELETE FROM %1$s', 'TRUNCATE %1$s']) AS command;
CREATE ROLE guards_writer IN ROLE pg_read_all_data, pg_write_all_data;
SET LOCAL ROLE guards_writer;
SELECT t.refuses(
    'INSERT INTO wfresume.history SELECT * FROM wfresume.history LIMIT 0', 'PT403',
    'only the tables'' owner restores'
);
RESET ROLE;
RESET check_function_bodies;

-- With the statement trigger off, the row trigger still holds an item to wf_transitions.
ALTER TABLE wfresume.items DISABLE TRIGGER wf_refuse_write;
SELECT t.refuses(format('UPDATE wfresume.items SET %s WHERE ref = %L', change, ref), 'PT403', ref || ': ' || change)
FROM (
    VALUES
    ('waiting', $$state = (SELECT state FROM wfresume.items WHERE ref = 'completed')$$),
    ('rejected', $$state = (SELECT state FROM wfresume.items WHERE ref = 'waiting')$$),
    ('waiting', $$stage = 'final', stage_no = 11$$),
    ('waiting', 'state = 99')
) AS cases (ref, change);
ALTER TABLE wfresume.items ENABLE TRIGGER wf_refuse_write;

-- A user's BEFORE trigger can neither move an item nor make a call quietly do nothing.
CREATE FUNCTION t.jump() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.stage := 'final';
    NEW.stage_no := 11;
    RETURN NEW;
END
$$;
CREATE FUNCTION t.swallow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE FUNCTION t.decide_under(name text, function text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format(
        'CREATE TRIGGER %I BEFORE UPDATE ON wfresume.items FOR EACH ROW EXECUTE FUNCTION %s()',
        name, function);
    PERFORM wf_decide(t.token('tour', 'waiting'), 'approved', 'carol');
END
$$;
SELECT
    t.refuses(
        format('SELECT t.decide_under(%L, %L)', name, function), 'PT403',
        format('%s, as a trigger that fires %s', function, name)
    )
FROM unnest('{"a first","z last"}'::text[]) AS name, unnest('{t.swallow,t.jump}'::text[]) AS function;

CREATE TABLE t.seen (events bigint);
CREATE FUNCTION t.count_events() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO t.seen SELECT count(*) FROM wf_history AS h WHERE h.ref = NEW.ref;
    RETURN NULL;
END
$$;
CREATE TRIGGER audit AFTER UPDATE ON wfresume.items FOR EACH ROW EXECUTE FUNCTION t.count_events();
CALL t.run($$SELECT wf_decide(t.token('tour', 'waiting'), 'approved', 'carol', comment => repeat('long ', 200))$$);
SELECT results_eq(
    'TABLE t.seen', $$SELECT count(*) FROM wf_history WHERE ref = 'waiting'$$,
    'an AFTER trigger sees the whole history, a page that the call closed included'
);

SELECT * FROM finish();
ROLLBACK;
