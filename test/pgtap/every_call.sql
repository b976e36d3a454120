-- Every call in every situation. A situation or a function without its cells fails this test.
\ir helpers.psql
\ir situations.psql

-- The same situations at the other types of stage. The SQL stage fails only while t.reach is at work.
CREATE FUNCTION t.post(jsonb) RETURNS jsonb LANGUAGE sql AS $$
    SELECT to_jsonb(1 / (current_setting('wfresume.clock_offset')::interval >= '0')::int)
$$;
UPDATE t.tour SET definition = jsonb_set(definition, '{stages}', definition -> 'stages' || '[
    {"name": "post", "type": "task", "function": "t.post", "on": {"done": "final"}},
    {"name": "seek", "type": "effect", "recovery": "lookup", "on": {"confirmed": "final"}},
    {"name": "nap", "type": "wait", "for": "30 days", "on": {"elapsed": "final"}},
    {"name": "split", "type": "children", "workflow": "part", "each": "$.input.keyvalue()",
        "on": {"done": "final"}}]');
UPDATE t.tour SET definition = jsonb_set(definition, '{stages,1,on}',
    definition #> '{stages,1,on}' || '{"post": "post", "seek": "seek", "nap": "nap", "split": "split"}');
CALL t.run($$SELECT wf_define('tour', definition),
    wf_define('part', '{"stages": [{"name": "check", "type": "gate", "timeout": "30 days"}]}') FROM t.tour$$);
INSERT INTO t.ways VALUES
('ready:sql', 'post', '{}', 'done'),
('ready:effect', 'send', '{}', 'confirmed'),
('uncertain:lookup', 'seek', '{short lease}', 'confirmed'),
('sleeping:timer', 'nap', '{}', 'elapsed'),
('sleeping:child', 'split', '{}', 'done');

-- In a call, $1 is the ref, $2 a gate token, $3 a lease token, $4 an effect key, $5 the stage and
-- $6 one of its outcomes. "always" is the cell of a call that ignores the item's situation.
CREATE TABLE t.calls (name text PRIMARY KEY, call text, always text);
INSERT INTO t.calls (name, call) VALUES
('start', $$wf_start('tour', $1, '{"amount": 1}', 'starter')$$),
('restart', $$wf_start('tour', $1, '{"amount": 2}', 'starter')$$),
('again', $$wf_start('tour', $1, '{"amount": 2}', 'starter', again => true)$$),
('import', $$wf_import('tour', $1, 'work', '{"amount": 2}', 'note')$$),
('resume', $$wf_resume('tour', $1)$$),
('advance', $$wf_advance('tour', $1)$$),
('peek', $$wf_peek($2)$$),
('decide', $$wf_decide($2, 'approved', 'carol')$$),
('reassign', $$wf_reassign($2, '{dave}', 'note', 'carol')$$),
('signal', $$wf_signal('tour', $1, 'paid')$$),
('amend', $$wf_amend('tour', $1, '{"amount": 2}', actor => 'starter')$$),
('claim', $$wf_claim('tour', 'worker-8', workflow => 'tour', ref => $1)$$),
('takeover', $$wf_claim('tour', 'worker-8', workflow => 'tour', ref => $1, takeover => true)$$),
('heartbeat', $$wf_heartbeat($3)$$),
('complete', $$wf_complete($3)$$),
('fail', $$wf_fail($3, 'error')$$),
('reconcile', $$wf_reconcile('tour', $1, $4, true, 'note')$$),
('force', $$wf_force_resume('tour', $1, $5, $6, 'note')$$),
('retry', $$wf_retry('tour', $1, 'note')$$),
('cancel', $$wf_cancel('tour', $1, 'note')$$),
('pause', $$wf_pause('tour', $1, 'note')$$),
('unpause', $$wf_unpause('tour', $1, 'note')$$),
('migrate', $$wf_migrate('tour', $1, 3, 'note')$$),
('tick', $$wf_tick()$$),
('expire', $$wf_expire()$$),
('alert', $$wf_alert_orphans('1 minute')$$),
('purge', $$wf_purge('0 seconds')$$);
INSERT INTO t.calls VALUES
('status', $$wf_status('tour', $1)$$, '='),
('inbox', $$wf_inbox('carol')$$, '='),
('orphans', $$wf_orphans('1 minute')$$, '='),
('notices', $$wf_take_notices()$$, '='),
('preview', $$wf_migration_preview('tour', 2, 3)$$, '='),
('check', $$wf_check()$$, '='),
('audit', $$wf_audit('tour')$$, '='),
('health', $$wf_health()$$, '='),
('diagram', $$wf_diagram('tour', nullif($1, 'not_started'))$$, '='),
('define', $$wf_define('tour', '{"stages": [{"name": "other", "type": "task"}]}')$$, '='),
('grant', $$wf_grant('pg_monitor', 'monitor')$$, '='),
('revoke', $$wf_grant('pg_monitor', 'app') AS given, wf_revoke('pg_monitor', 'app')$$, '='),
('watch', $$wf_watch('tour', 't.ways', 'ref', '{branch}')$$, '='),
('unwatch', $$wf_unwatch('tour')$$, '404'),
('schedule', $$wf_schedule()$$, '409'),
('unschedule', $$wf_unschedule()$$, '=');

-- A cell is a PT code; "=" if the item was not written; or else its situation after the write.
CREATE TABLE t.grids (grid text);
INSERT INTO t.grids VALUES ($$
ref              start   restart again   import resume advance
not_started      waiting waiting waiting ready  404    404
ready            =       409     409     409    =      =
ready:sql        =       409     409     409    =      waiting
ready:effect     =       409     409     409    =      =
running          =       409     409     409    =      =
abandoned        =       409     409     409    ready  =
waiting          =       409     409     409    =      =
overdue          =       409     409     409    =      manual_review
overdue:sleeping =       409     409     409    =      manual_review
decided          =       409     409     409    =      waiting
requested        =       409     409     409    =      =
uncertain        =       409     409     409    =      =
uncertain:lapsed =       409     409     409    =      =
uncertain:lookup =       409     409     409    =      =
sleeping         =       409     409     409    =      =
sleeping:timer   =       409     409     409    =      =
sleeping:child   =       409     409     409    =      =
stalled          =       409     409     409    =      =
manual_review    =       409     409     409    =      =
paused           =       409     409     409    =      =
paused:ready     =       409     409     409    =      =
paused:running   =       409     409     409    =      =
paused:decided   =       409     409     409    =      =
completed        =       409     waiting 409    =      =
handed_off       =       409     waiting 409    =      =
rejected         =       409     waiting 409    =      =
expired          =       409     waiting 409    =      =
cancelled        =       409     waiting 409    =      =
$$), ($$
ref              peek decide  reassign signal        amend   migrate
not_started      404  404     404      404           404     404
ready            409  409     409      ready         decided ready
ready:sql        409  409     409      ready         decided ready
ready:effect     409  409     409      ready         decided ready
running          409  409     409      running       decided running
abandoned        409  409     409      abandoned     decided abandoned
waiting          =    decided waiting  waiting       decided waiting
overdue          410  410     410      overdue       decided overdue
overdue:sleeping 409  409     409      410           decided overdue
decided          409  409     409      decided       decided decided
requested        409  409     409      requested     412     409
uncertain        409  409     409      uncertain     412     409
uncertain:lapsed 409  409     409      uncertain     412     409
uncertain:lookup 409  409     409      uncertain     412     409
sleeping         409  409     409      decided       decided sleeping
sleeping:timer   409  409     409      sleeping      decided sleeping
sleeping:child   409  409     409      sleeping      decided sleeping
stalled          409  409     409      stalled       decided stalled
manual_review    409  409     409      manual_review decided manual_review
paused           =    paused  paused   paused        paused  paused
paused:ready     409  409     409      paused        paused  paused
paused:running   409  409     409      paused        paused  paused
paused:decided   409  409     409      paused        paused  paused
completed        409  409     409      409           409     409
handed_off       409  409     409      409           409     409
rejected         409  409     409      409           409     409
expired          410  410     410      409           409     409
cancelled        410  410     410      410           410     410
$$), ($$
ref              claim     takeover  heartbeat complete fail      reconcile
not_started      404       404       404       404      404       404
ready            running   running   409       409      409       409
ready:sql        =         =         409       409      409       409
ready:effect     requested requested 409       409      409       409
running          =         running   running   waiting  ready     409
abandoned        running   running   running   waiting  ready     409
waiting          =         =         409       409      409       409
overdue          =         =         409       409      409       409
overdue:sleeping =         =         409       409      409       409
decided          =         =         409       409      409       409
requested        =         409       requested waiting  uncertain 409
uncertain        =         =         409       waiting  409       decided
uncertain:lapsed uncertain uncertain requested waiting  uncertain decided
uncertain:lookup requested requested requested waiting  uncertain decided
sleeping         =         =         409       409      409       409
sleeping:timer   =         =         409       409      409       409
sleeping:child   =         =         409       409      409       409
stalled          =         =         409       409      409       409
manual_review    =         =         409       409      409       409
paused           =         =         409       409      409       409
paused:ready     =         =         409       409      409       409
paused:running   =         =         paused    paused   paused    409
paused:decided   =         =         409       409      409       409
completed        =         =         409       409      409       409
handed_off       =         =         409       409      409       409
rejected         =         =         409       409      409       409
expired          =         =         409       409      409       409
cancelled        =         =         410       410      410       410
$$), ($$
ref              force   retry   cancel    pause     unpause
not_started      404     404     404       404       404
ready            decided ready   cancelled paused    409
ready:sql        decided waiting cancelled paused    409
ready:effect     decided ready   cancelled paused    409
running          decided 409     cancelled paused    409
abandoned        decided 409     cancelled paused    409
waiting          decided 409     cancelled paused    409
overdue          decided 409     cancelled paused    409
overdue:sleeping decided 409     cancelled paused    409
decided          409     409     cancelled paused    409
requested        409     409     409       paused    409
uncertain        409     409     409       uncertain 409
uncertain:lapsed 409     409     409       uncertain 409
uncertain:lookup 409     409     409       uncertain 409
sleeping         decided 409     cancelled paused    409
sleeping:timer   decided 409     cancelled paused    409
sleeping:child   decided 409     cancelled paused    409
stalled          decided stalled cancelled paused    409
manual_review    decided ready   cancelled paused    409
paused           paused  409     cancelled 409       waiting
paused:ready     paused  409     cancelled 409       ready
paused:running   paused  409     cancelled 409       running
paused:decided   409     409     cancelled 409       decided
completed        409     409     409       409       409
handed_off       409     409     409       409       409
rejected         409     409     409       409       409
expired          409     409     409       409       409
cancelled        410     410     410       410       410
$$), ($$
ref              tick      expire        alert         purge
not_started      =         =             =             =
ready            =         =             ready         =
ready:sql        waiting   =             ready         =
ready:effect     =         =             ready         =
running          =         =             =             =
abandoned        ready     =             abandoned     =
waiting          =         =             =             =
overdue          =         manual_review =             =
overdue:sleeping =         manual_review =             =
decided          waiting   =             decided       =
requested        =         =             =             =
uncertain        =         =             uncertain     =
uncertain:lapsed uncertain =             uncertain     =
uncertain:lookup uncertain =             uncertain     =
sleeping         =         =             =             =
sleeping:timer   =         =             =             =
sleeping:child   =         =             sleeping      =
stalled          =         =             stalled       =
manual_review    =         =             manual_review =
paused           =         =             paused        =
paused:ready     =         =             paused        =
paused:running   =         =             paused        =
paused:decided   =         =             paused        =
completed        =         =             =             not_started
handed_off       =         =             =             not_started
rejected         =         =             =             not_started
expired          =         =             =             not_started
cancelled        =         =             =             not_started
$$);

CREATE TABLE t.cells AS
WITH lines AS (
    SELECT g.grid, l.n, regexp_split_to_array(l.line, ' +') AS words
    FROM t.grids AS g, string_to_table(btrim(g.grid, E'\n'), E'\n') WITH ORDINALITY AS l (line, n)
)

SELECT body.words[1] AS ref, c.name, c.cell
FROM lines AS head
INNER JOIN lines AS body ON head.grid = body.grid AND head.n = 1 AND body.n > 1
CROSS JOIN LATERAL unnest(head.words[2:], body.words[2:]) AS c (name, cell);

SELECT set_eq(
    $$SELECT split_part(ref, ':', 1) FROM t.ways$$, 'SELECT situation FROM wf_matrix',
    'there is a way to every situation'
);
-- wf_maintain commits, so test/cluster/test_maintain.py takes it through the situations.
SELECT set_eq(
    $$SELECT (regexp_matches(call, 'wf_\w+', 'g'))[1] FROM t.calls UNION SELECT 'wf_maintain'$$,
    $$SELECT proname::text COLLATE "default" FROM pg_proc WHERE proname LIKE 'wf\_%'$$,
    'every function is called'
);
SELECT bag_eq(
    'SELECT ref, name FROM t.cells',
    'SELECT w.ref, c.name FROM t.ways AS w, t.calls AS c WHERE c.always IS NULL',
    'every call has one cell for each situation'
);

CREATE VIEW t.row_versions AS SELECT array_agg(ctid) AS versions FROM wfresume.items;

-- Makes one call, checks the invariants if it wrote, returns the cell, and undoes the call.
CREATE FUNCTION t.observe(way t.ways, call text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    held t.held := (SELECT h FROM t.held AS h WHERE h.ref = way.ref);
    before tid[] := (SELECT versions FROM t.row_versions);
    stage text := coalesce((wf_status('tour', way.ref)).stage, 'work');
    cell text;
    hint text;
BEGIN
    EXECUTE 'SELECT count(*) FROM ' || call
    USING way.ref, held.token, held.lease, held.effect_key, stage, way.outcome;
    IF before IS NOT DISTINCT FROM (SELECT versions FROM t.row_versions) THEN
        cell := '=';
    ELSE
        SELECT coalesce('damaged: ' || min(problem), (wf_status('tour', way.ref)).situation)
        INTO cell FROM wf_check();
    END IF;
    RAISE SQLSTATE 'UNDO1';
EXCEPTION
    WHEN SQLSTATE 'UNDO1' THEN RETURN cell;
    WHEN OTHERS THEN
        GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
        RETURN CASE WHEN SQLSTATE LIKE 'PT%' AND hint <> '' THEN substr(SQLSTATE, 3)
            ELSE SQLSTATE || ' ' || SQLERRM END;
END
$$;

-- The item is alone in the database, so whatever a sweep writes, it writes to this item or its child.
CREATE FUNCTION t.observe_all(way t.ways) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    cells jsonb;
BEGIN
    CALL t.reach(way.ref);
    PERFORM wf_define('tour', jsonb_set(definition, '{stages,11,title}', '"Last"')) FROM t.tour;
    cells := (SELECT jsonb_object_agg(c.name, t.observe(way, c.call)) FROM t.calls AS c);
    RAISE SQLSTATE 'UNDO1';
EXCEPTION WHEN SQLSTATE 'UNDO1' THEN
    RETURN cells;
END
$$;

SELECT is(seen.value, coalesce(c.always, want.cell), format('%s in %s', c.name, w.ref))
FROM t.ways AS w
CROSS JOIN LATERAL jsonb_each_text(t.observe_all(w)) AS seen
INNER JOIN t.calls AS c ON seen.key = c.name
LEFT JOIN t.cells AS want ON w.ref = want.ref AND c.name = want.name;

SELECT * FROM finish();
ROLLBACK;
