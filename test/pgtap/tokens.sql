-- Tokens are unguessable, name one thing, and show up nowhere else.
\ir helpers.psql

SELECT wf_define('gate', '{"notices": ["gate_opened"], "stages": [
    {"name": "ask", "type": "gate", "timeout": "1 day"}]}');
SELECT wf_define('task', '{"stages": [{"name": "do", "type": "task"}]}');
SELECT wf_start(workflow, n::text) FROM unnest('{gate,task}'::text[]) AS workflow, generate_series(1, 200) AS n;
CREATE TABLE t.tokens AS
SELECT 'gate' AS kind, ref, t.token('gate', ref) AS token FROM wf_items WHERE workflow = 'gate'
UNION ALL
SELECT 'lease', ref, lease_token FROM wf_claim('task', 'worker', 200);

SELECT is(count(DISTINCT token), 400::bigint, 'tokens differ') FROM t.tokens;
SELECT is_empty($$SELECT * FROM t.tokens WHERE token !~ '^[A-Za-z0-9_.~-]+$'$$, 'and are URL-safe');
-- Counters and ids vary little from token to token; random places take most of their alphabet.
SELECT cmp_ok(sum(log(2, symbols)), '>=', 126.0, kind || ' tokens have 128 bits that vary freely')
FROM (
    SELECT kind, count(DISTINCT substr(token, place, 1)) AS symbols
    FROM t.tokens, generate_series(1, length(token)) AS place
    GROUP BY kind, place
) AS places
WHERE symbols >= 4
GROUP BY kind;

SELECT token AS gate FROM t.tokens WHERE kind = 'gate' AND ref = '1' \gset
SELECT token AS lease FROM t.tokens WHERE kind = 'lease' AND ref = '1' \gset
CREATE FUNCTION t.garbled(token text) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT overlay(token PLACING symbol FROM place)
    FROM generate_series(1, length(token)) AS place, unnest('{A,B,0,f,_,é}'::text[]) AS symbol
    WHERE substr(token, place, 1) <> symbol
    UNION ALL
    SELECT left(token, n) FROM generate_series(1, length(token) - 1) AS n
    UNION ALL
    VALUES (token || 'A'), (token || token), (repeat('A', length(token)))
$$;
SELECT set_eq(
    format($$SELECT (t.attempt(format(%L, bad))).state FROM t.garbled(%L) AS bad$$, call, token),
    ARRAY['PT404'], 'a garbled token is unknown to ' || call
) FROM (
    VALUES
    ('SELECT wf_peek(%L)', :'gate'), ($$SELECT wf_decide(%L, 'approved', 'alice')$$, :'gate'),
    ('SELECT wf_complete(%L)', :'lease')
) AS cases (call, token);
SELECT t.refuses(format('SELECT wf_peek(%L)', :'lease'), 'PT404', 'a lease is no gate token');
SELECT t.refuses(format('SELECT wf_complete(%L)', :'gate'), 'PT404', 'a gate token is no lease');

CREATE FUNCTION t.contents(relation regclass) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY EXECUTE format('SELECT r::text FROM %s AS r', relation);
END
$$;
SELECT is_empty(
    format(
        'SELECT * FROM t.contents(%L) AS c WHERE strpos(c, %L) + strpos(c, %L) > 0',
        relname, :'gate', :'lease'
    ),
    relname || ' shows no token'
) FROM pg_class WHERE relname LIKE 'wf\_%' AND relkind = 'v';
SELECT is(strpos(concat(next_call, message, prompt), token), 0, 'nor do next_call, message and prompt')
FROM wf_resume('gate', '1');

SELECT t.fingerprint() AS untouched \gset
SAVEPOINT reading;
SET LOCAL transaction_read_only = on;
SELECT count(*) AS opened FROM generate_series(1, 100) AS n, wf_peek(:'gate' || left('', n))
WHERE situation = 'waiting' \gset
SELECT t.token('gate', '1') AS same \gset
SELECT state FROM t.attempt(format($$SELECT wf_decide(%L, 'approved', 'alice')$$, :'gate')) \gset
RELEASE reading;
SELECT is(:opened, 100, 'a link opens 100 times in a READ ONLY transaction');
SELECT is(:'same', :'gate'::text, 'with the same token');
SELECT is(:'state', '25006'::text, 'where it cannot be used');
SELECT is(t.fingerprint(), :'untouched', 'and nothing was written');

SELECT t.answer('gate', '1', 'approved');
SELECT wf_purge('0 seconds');
SELECT wf_start('gate', '1');
SELECT t.refuses(format('SELECT wf_peek(%L)', :'gate'), 'PT404', 'a purged item''s token is not the new item''s');

SAVEPOINT undone;
SELECT wf_start('gate', 'undone');
SELECT t.token('gate', 'undone') AS undone \gset
ROLLBACK TO undone;
SELECT wf_start('gate', 'undone');
SELECT t.refuses(format('SELECT wf_peek(%L)', :'undone'), 'PT404', 'nor is that of a rolled-back start');

SELECT wf_start('task', 'undone');
SAVEPOINT undone;
SELECT t.lease('task', 'undone') AS undone \gset
ROLLBACK TO undone;
SELECT isnt(t.lease('task', 'undone'), :'undone', 'a rolled-back claim''s token is not the next claim''s');
SELECT t.refuses(format($$SELECT wf_fail(%L, 'x')$$, :'undone'), 'PT410', 'and cannot end that attempt');

SELECT wf_amend('gate', '2', record_version => 'v2', actor => 'sam');
SAVEPOINT undone;
SELECT wf_advance('gate', '2');
SELECT t.token('gate', '2') AS undone \gset
ROLLBACK TO undone;
SELECT wf_advance('gate', '2');
SELECT t.refuses(format('SELECT wf_peek(%L)', :'undone'), 'PT410', 'a rolled-back visit''s token is void');

SELECT * FROM finish();
ROLLBACK;
