-- Tasks with a function. What needs a commit or a second session is in test_sql_stages.py.
\ir helpers.psql
\ir jobs.psql

CREATE TABLE t.ledger (ref text, context jsonb);
CREATE TABLE t.orders (ref text PRIMARY KEY, command text NOT NULL);

-- Writes a row, then runs whatever t.orders holds for the item.
CREATE FUNCTION t.post(context jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO t.ledger VALUES (context ->> 'ref', context);
    EXECUTE coalesce((SELECT command FROM t.orders WHERE ref = context ->> 'ref'), 'SELECT');
    RETURN '{"posted": true}';
END
$$;

CREATE FUNCTION t.posted(ref text) RETURNS int LANGUAGE sql AS $$
    SELECT count(*)::int FROM t.ledger AS l WHERE l.ref = $1
$$;

CREATE FUNCTION t.post_with(ref text, command text) RETURNS text LANGUAGE sql AS $$
    INSERT INTO t.orders VALUES ($1, $2);
    SELECT wf_start('book', $1, '{"amount": 5}', 'bob');
    SELECT t.pos(wf_complete(t.lease('book', $1), '{"vat": 1}'));
$$;

CALL t.run($$SELECT wf_define('book', '{"stages": [
    {"name": "price", "type": "task"},
    {"name": "post", "type": "task", "function": "t.post"},
    {"name": "file", "type": "task"}]}')$$);

SELECT is(t.post_with('plain', 'SELECT'), 'file/ready', 'the controller runs the function on its way');
SELECT results_eq(
    'SELECT context FROM t.ledger',
    $$VALUES ('{"ref": "plain", "started_by": "bob", "input": {"amount": 5},
        "results": {"price": {"vat": 1}}}'::jsonb)$$, 'with the context'
);
CALL t.run($$SELECT wf_advance('book', 'plain'), wf_tick(), wf_expire(), t.claim('book', 'plain')$$);
SELECT is(t.posted('plain'), 1, 'once');
SELECT is((t.job('plain')).results -> 'post', '{"posted": true}', 'and keeps its result');

-- Failure.
SELECT is(t.post_with('bad', 'SELECT 1 / 0'), 'post/ready', 'an error does not reach the caller');
SELECT is(t.posted('bad'), 0, 'the writes are undone');
SELECT matches(reason, 'division by zero', 'the error is kept') FROM wf_items WHERE ref = 'bad';
SELECT is(t.move('book', 'bad'), 'ready/delegate/controller', 'the controller owns the retry');
CALL t.run($$SELECT wf_advance('book', 'bad'), wf_tick()$$);
SELECT matches(t.events('book', 'bad'), 'completed entered failed$', 'which waits for the backoff');
CALL t.travel('2 hours');
SELECT is(t.claim('book', 'bad'), 'nothing', 'no worker is given a SQL stage');
CALL t.run('SELECT wf_tick()');
CALL t.travel('2 hours');
CALL t.run('SELECT wf_tick()');
SELECT is(t.at('book', 'bad'), 'post/manual_review/failed', 'three failures end in review');
SELECT is(count(*)::int, 3, 'each is in history')
FROM wf_history WHERE ref = 'bad' AND event = 'failed' AND note ~ 'division by zero';
DELETE FROM t.orders WHERE ref = 'bad';
SELECT is(t.pos(wf_retry('book', 'bad', 'fixed')), 'file/ready', 'wf_retry runs it again');
SELECT is(t.posted('bad'), 1, 'and only that run leaves a trace');

SELECT is(t.post_with('slow', 'SELECT 1 / 0'), 'post/ready', 'another fails');
DELETE FROM t.orders WHERE ref = 'slow';
CALL t.travel('2 hours');
CALL t.run((wf_resume('book', 'slow')).next_call);
SELECT is(t.at('book', 'slow'), 'file/ready', 'and next_call runs it');

-- An error's DETAIL can quote whole rows.
CALL t.run($x$SELECT t.post_with('detail', $$INSERT INTO t.orders VALUES ('secret', NULL)$$)$x$);
SELECT matches(payload::text, 'secret', 'the detail of an error is a payload')
FROM wf_history WHERE ref = 'detail' AND event = 'failed';
CREATE ROLE sql_stage_monitor;
CALL t.run($$SELECT wf_grant('sql_stage_monitor', 'monitor')$$);
SET LOCAL ROLE sql_stage_monitor;
SELECT doesnt_match(concat(i, h, wf_status('book', 'detail')), 'secret', 'which a monitor does not see')
FROM wf_items AS i INNER JOIN wf_history AS h USING (ref) WHERE ref = 'detail' AND h.event = 'failed';
RESET ROLE;

-- Calls from inside.
SELECT is(
    t.post_with(name, format('SELECT %s', replace(call, '?', format('%L, %L', 'book', name))))
    || '/' || t.posted(name), 'post/ready/0', format('%s on its own item is a failed attempt', name)
) FROM (VALUES
    ('wf_advance', 'wf_advance(?)'),
    ('wf_cancel', $$wf_cancel(?, 'n')$$),
    ('wf_pause', $$wf_pause(?, 'n')$$),
    ('wf_retry', $$wf_retry(?, 'n')$$),
    ('wf_amend', $$wf_amend(?, '{"amount": 6}')$$),
    ('wf_force_resume', $$wf_force_resume(?, 'post', 'done', 'n')$$),
    ('wf_migrate', $$wf_migrate(?, 1, 'n', 'file')$$),
    ('wf_start', $$wf_start(?, '{"amount": 5}', again => true)$$)
) AS calls (name, call);
CREATE TABLE t.seen (state text);
SELECT is(
    t.post_with('caught', $$INSERT INTO t.seen
        SELECT state FROM t.attempt('SELECT wf_cancel(''book'', ''caught'', ''n'')')$$),
    'file/ready', 'a function that catches the error goes on'
);
SELECT results_eq('SELECT state FROM t.seen', ARRAY['PT409'], 'the error is PT409');
SELECT is(
    t.post_with('sweeps', $$SELECT wf_tick(), wf_expire(), wf_purge('0 seconds')$$) || t.posted('sweeps'),
    'file/ready1', 'sweeps called from inside leave the item alone'
);
SELECT is(t.post_with('starter', $$SELECT wf_start('book', 'spawned')$$), 'file/ready', 'it may start');
SELECT is(t.at('book', 'spawned'), 'price/ready', 'another item');
CALL t.run($x$SELECT t.post_with('undone', $$SELECT wf_cancel('book', 'spawned', 'n'); SELECT 1 / 0$$)$x$);
SELECT is(t.at('book', 'spawned'), 'price/ready', 'a failure undoes what it did to other items');

-- Results.
CREATE FUNCTION t.echo(context jsonb) RETURNS jsonb LANGUAGE sql AS $$
    INSERT INTO t.ledger VALUES (context ->> 'ref');
    SELECT to_jsonb(repeat('x', (context #>> '{input,size}')::int));
$$;
CALL t.run($$SELECT wf_define('echo', '{"stages": [
    {"name": "echo", "type": "task", "function": "t.echo", "attempts": 1, "on": {"failed": "@rejected"}}]}')$$);
SELECT is(state, 'completed', 'a NULL result is no result') FROM wf_start('echo', 'null');
SELECT is(state, 'rejected', 'a result past the limit fails the stage, which follows its route')
FROM wf_start('echo', 'huge', '{"size": 1100000}');
SELECT is(t.posted('huge'), 0, 'and undoes the writes');
DROP FUNCTION t.echo;
SELECT is(state, 'rejected', 'so does a function that was dropped') FROM wf_start('echo', 'dropped');
CREATE FUNCTION t.echo(jsonb) RETURNS int LANGUAGE sql AS 'SELECT 1';
SELECT is(state, 'rejected', 'or came back with another type') FROM wf_start('echo', 'retyped');
DROP FUNCTION t.echo;
CREATE FUNCTION t.echo(jsonb) RETURNS jsonb LANGUAGE sql AS 'SELECT $1';
SELECT is(state, 'completed', 'one that was created again is found') FROM wf_start('echo', 'recreated');

-- Outcomes.
CREATE OR REPLACE FUNCTION t.echo(jsonb) RETURNS jsonb LANGUAGE sql AS $$ SELECT $1 -> 'input' $$;
CALL t.run($$SELECT wf_define('pick', '{"stages": [
    {"name": "pick", "type": "task", "function": "t.echo", "on": {"no": "@rejected", "again": "pick"}}]}')$$);
SELECT is(state, 'rejected', 'a result can name its outcome') FROM wf_start('pick', 'n', '{"outcome": "no"}');
SELECT is(state, 'ready', 'a misspelt one is a failed attempt') FROM wf_start('pick', 'm', '{"outcome": "on"}');
SELECT is(state, 'stalled', 'a route that loops without waiting is stalled')
FROM wf_start('pick', 'loop', '{"outcome": "again"}');

-- Definitions.
CREATE FUNCTION t.takes_text(text) RETURNS jsonb LANGUAGE sql AS 'SELECT NULL::jsonb';
CREATE FUNCTION t.gives_text(jsonb) RETURNS text LANGUAGE sql AS 'SELECT NULL::text';
CREATE FUNCTION t.gives_set(jsonb) RETURNS SETOF jsonb LANGUAGE sql AS 'SELECT $1';
SELECT t.refuses(
    format($$SELECT wf_define('bad', %L)$$, jsonb_build_object('stages', jsonb_build_array(
        '{"name": "s", "type": "task"}' || keys))), 'PT422', format('%s is refused', keys)
) FROM unnest(ARRAY[
    '{"function": "t.missing"}', '{"function": "nowhere.post"}', '{"function": "t.takes_text"}',
    '{"function": "t.gives_text"}', '{"function": "t.gives_set"}', '{"function": "a.b.c.d"}',
    '{"function": "t.post(null); DROP TABLE t.ledger"}', '{"function": "t.post", "queue": "q"}',
    '{"function": "t.post", "type": "effect"}', '{"function": "pg_catalog.jsonb_agg"}'
]::jsonb[]) AS keys;

-- The definer's search_path, not the caller's, and no setting leaks out.
CREATE SCHEMA "Odd Schema";
CREATE TABLE "Odd Schema".marks (n int);
CREATE FUNCTION "Odd Schema"."Mark It"(jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO marks VALUES (1);
    SET work_mem = '77MB';
    RETURN NULL;
END
$$;
SET LOCAL search_path = "Odd Schema", public;
CALL t.run($$SELECT wf_define('path', '{"stages": [
    {"name": "mark", "type": "task", "function": "\"Mark It\""}]}')$$);
SET LOCAL search_path = public;
CREATE TEMP TABLE marks (n int);
SELECT is(state, 'completed', 'a quoted name is bound where it was defined') FROM wf_start('path', 'p');
SELECT is(count(*)::int, 1, 'the caller''s temporary table does not hide the definer''s')
FROM "Odd Schema".marks;
SELECT is(current_setting('search_path'), 'public', 'the caller keeps its search_path');
SELECT isnt(current_setting('work_mem'), '77MB', 'and its settings');

SELECT * FROM finish();
ROLLBACK;
