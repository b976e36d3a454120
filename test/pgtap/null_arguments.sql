-- A NULL in a required argument is PT422, in every function that the catalog lists.
\ir helpers.psql
\ir situations.psql
CALL t.reach_all();
SELECT wf_define('tour', jsonb_set(definition, '{stages,11,title}', '"Last"')) FROM t.tour;

-- A sound value for each required argument, so that only the NULL can be at fault.
CREATE TABLE t.samples (argument text PRIMARY KEY, value text);
INSERT INTO t.samples VALUES
('workflow', 'tour'), ('ref', 'waiting'), ('stage', 'ask'), ('decision', 'approved'),
('note', 'why'), ('input', '{}'), ('signal', 'paid'), ('approvers', '{dave}'), ('queue', 'tour'),
('worker', 'ann'), ('error', 'broken'), ('applied', 'true'), ('from_version', '1'),
('to_version', '2'), ('older_than', '1 day'), ('role', 'pg_monitor'), ('duty', 'monitor'),
('relation', 't.ways'), ('key_column', 'ref'), ('columns', '{branch}'),
('definition', '{"stages": [{"name": "a", "type": "task"}]}'),
('token', (SELECT token FROM t.held WHERE ref = 'waiting')),
('lease_token', (SELECT lease FROM t.held WHERE ref = 'running')),
('effect_key', (SELECT effect_key FROM t.held WHERE ref = 'uncertain'));

CREATE VIEW t.arguments AS
SELECT
    p.proname, a.name, s.value, a.n <= p.pronargs - p.pronargdefaults AS required,
    CASE p.prokind WHEN 'p' THEN 'CALL ' ELSE 'SELECT * FROM ' END AS verb,
    pg_get_function_arg_default(p.oid, a.n::int) AS fallback
FROM pg_proc AS p
CROSS JOIN LATERAL unnest(p.proargnames[:p.pronargs]) WITH ORDINALITY AS a (name, n)
LEFT JOIN t.samples AS s ON a.name = s.argument
WHERE p.proname LIKE 'wf\_%';

-- The call of a function with its required arguments, and one argument set to the given value.
CREATE FUNCTION t.call_with(function name, argument text, value text) RETURNS text LANGUAGE sql AS $$
    SELECT min(verb) || function || '(' || string_agg(
        format('%I => %L', name, CASE name WHEN argument THEN $3 ELSE a.value END), ', ') || ')'
    FROM t.arguments AS a
    WHERE proname = function AND (required OR name = argument)
$$;
CREATE FUNCTION t.undone(command text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    state text := 'ok';
BEGIN
    EXECUTE command;
    RAISE SQLSTATE 'UNDO1';
EXCEPTION WHEN OTHERS THEN
    RETURN replace(SQLSTATE, 'UNDO1', state);
END
$$;

SELECT is_empty('SELECT * FROM t.arguments WHERE required AND value IS NULL', 'there is a sample of each');
SELECT matches(t.undone(t.call_with(proname, NULL, NULL)), '^(ok|PT40[49])$', proname || ' takes the samples')
FROM t.arguments WHERE required AND proname <> 'wf_amend' GROUP BY proname;
SELECT t.refuses($$SELECT wf_amend('tour', 'waiting')$$, 'PT422', 'wf_amend needs an input or a version');

SELECT t.refuses(t.call_with(proname, name, NULL), 'PT422', format('%s with a NULL %s', proname, name), 'NULL|missing')
FROM t.arguments WHERE required;

SELECT matches(
    t.undone(t.call_with(proname, name, NULL)), '^(ok|PT4\d\d)$',
    format('%s with a NULL %s works or says why not', proname, name)
) FROM t.arguments WHERE NOT required AND fallback NOT LIKE 'NULL%';

SELECT t.refuses(t.call_with(proname, name, ' '), 'PT422', proname || ' with a blank note')
FROM t.arguments WHERE name = 'note';
SELECT t.refuses(t.call_with(proname, name, '-1'), 'PT422', proname || ' with a negative max_items')
FROM t.arguments WHERE name = 'max_items';
SELECT t.refuses(t.call_with(proname, name, '-1 day'), 'PT422', proname || ' with a negative older_than')
FROM t.arguments WHERE name = 'older_than';

SELECT * FROM finish();
ROLLBACK;
