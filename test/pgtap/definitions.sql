-- Versions, defaults, and definitions as people type them.
\ir helpers.psql

\set first '{"stages": [{"name": "old", "type": "gate", "timeout": "never"}]}'
\set second '{"stages": [{"name": "new", "type": "task"}]}'
SELECT is(wf_define('w', :'first'), 1, 'the first version is 1');
SELECT is(
    wf_define('w', '{ "stages":[{"timeout":"never", "type":"gate", "name":"old"}] }'), 1,
    'an unchanged definition is the current version, whatever its layout'
);
SELECT wf_start('w', 'early');
SELECT is(wf_define('w', :'second'), 2, 'a changed one is the next');
SELECT wf_start('w', 'late');
SELECT is(wf_define('w', :'first'), 3, 'going back makes a new version too');
SELECT is(wf_define('W', :'second'), 1, 'workflow names are exact');
SELECT results_eq(
    $$SELECT version, definition, is_current FROM wf_workflows WHERE workflow = 'w' ORDER BY 1$$,
    format('VALUES (1, %L::jsonb, false), (2, %L, false), (3, %1$L, true)', :'first', :'second'),
    'wf_workflows keeps every version as it was given'
);
SELECT results_eq(
    'SELECT version, stage FROM wf_items ORDER BY ref', $$VALUES (1, 'old'), (2, 'new')$$,
    'an item stays on the version it started with'
);
SELECT wf_define('w', :'second');
SELECT wf_purge('0 seconds');
SELECT is(
    t.answer('w', 'early', 'approved'), 'old/completed/approved',
    'and finishes there, after its gate has left the workflow and after a purge'
);

SAVEPOINT draft;
SELECT wf_define('draft', :'first');
SELECT wf_start('draft', '1');
ROLLBACK TO draft;
SELECT t.refuses($$SELECT wf_start('draft', '1')$$, 'PT404', 'a rolled-back workflow is forgotten');
SELECT wf_define('draft', :'second');
SELECT is((wf_start('draft', '1')).stage, 'new', 'and its version number means the new definition');

CREATE FUNCTION t.echo(context jsonb) RETURNS jsonb RETURN context;
SELECT wf_define('defaults', '{
    "defaults": {"timeout": "2 days", "queue": "shared", "attempts": 1, "allow_self": true},
    "stages": [
        {"name": "a", "type": "task"},
        {"name": "b", "type": "task", "queue": "own"},
        {"name": "c", "type": "task", "function": "t.echo"},
        {"name": "d", "type": "gate"},
        {"name": "e", "type": "gate", "timeout": "3 hours"},
        {"name": "f", "type": "wait", "for": "1 hour"},
        {"name": "g", "type": "handoff", "to": "x"}]}');
SELECT results_eq(
    $$SELECT queue, timeout FROM wf_stages WHERE workflow = 'defaults' AND type IN ('task', 'gate')
        ORDER BY stage_no$$,
    $$VALUES ('shared', NULL::interval), ('own', NULL), (NULL, NULL), (NULL, '2 days'),
        (NULL, '3 hours')$$,
    'a default reaches the stages that take it, and a stage''s own key wins'
);

SELECT wf_define('typed', '{"stages": [
    {"name": " Review ", "type": "Gate", "timeout": " Never ", "decisions": ["Ship It", "Überarbeiten"],
        "on": {" ÜBERARBEITEN": "review", "ship it": " @Next"}},
    {"name": "出荷", "type": " TASK", "queue": " Packers "}]}');
SELECT wf_start('typed', '1');
SELECT is(t.answer('typed', '1', 'überarbeiten'), 'Review/waiting', 'case and spaces do not matter');
SELECT is(t.answer('typed', '1', ' SHIP IT '), '出荷/ready', 'in decisions and routes');
SELECT isnt(t.lease('typed', '1', 'packers'), NULL, 'or in queues');

CREATE FUNCTION t.timeout(typed text) RETURNS numeric LANGUAGE plpgsql AS $$
BEGIN
    PERFORM wf_define('timeouts', jsonb_set(
        '{"stages": [{"name": "a", "type": "gate"}]}', '{stages,0,timeout}', to_jsonb(typed)));
    PERFORM wf_start('timeouts', typed);
    RETURN (SELECT extract(epoch FROM deadline - since) FROM wf_items WHERE ref = typed);
END
$$;
SELECT is(t.timeout(typed), seconds, 'a timeout of ' || typed) FROM (
    VALUES
    ('90s', 90), ('15 min', 900), ('1h30m', 5400), ('1.5 hours', 5400), (' 2 DAYS ', 172800),
    ('1 day 2 hours', 93600), ('1 day, 2 hours', 93600), ('1 week', 604800), ('P1DT1H', 90000),
    ('PT15M', 900), ('1 month', 2592000), ('500 ms', 0.5), ('never', NULL)
) AS cases (typed, seconds);

SELECT * FROM finish();
ROLLBACK;
