-- Recorders never start or advance anything, and nothing beneath them may.
\ir helpers.psql
\ir situations.psql
CALL t.reach_all();

CREATE TABLE t.runs (ref text);
CREATE FUNCTION t.count_run(context jsonb) RETURNS jsonb LANGUAGE sql AS $$
    INSERT INTO t.runs VALUES (context ->> 'ref') RETURNING NULL::jsonb
$$;
SELECT wf_define('sql', '{"stages": [
    {"name": "ask", "type": "gate", "timeout": "never"},
    {"name": "post", "type": "task", "function": "t.count_run"}]}');
SELECT wf_start('sql', 'other');
SELECT wf_decide(t.token('sql', 'other'), 'approved', 'alice');
SELECT wf_resume('sql', 'other');
SELECT is(t.at('sql', 'other'), 'ask/decided/approved', 'neither decide nor resume advances');
SELECT is_empty('TABLE t.runs', 'or runs a SQL stage');

SELECT wf_define('send', '{"stages": [{"name": "send", "type": "effect"}]}');
SELECT wf_start('send', 'other');

CREATE TABLE t.recorders AS SELECT format(call, h.token, h.effect_key) AS call
FROM t.held AS h INNER JOIN (
    VALUES
    ('abandoned', $$wf_resume('tour', 'abandoned')$$),
    ('waiting', $$wf_decide(%1$L, 'approved', 'carol')$$),
    ('waiting', $$wf_force_resume('tour', 'waiting', 'ask', 'approved', 'note')$$),
    ('waiting', $$wf_amend('tour', 'waiting', '{"amount": 2}', actor => 'starter')$$),
    ('sleeping', $$wf_signal('tour', 'sleeping', 'paid')$$),
    ('uncertain', $$wf_reconcile('tour', 'uncertain', %2$L, true, 'note')$$)
) AS r (ref, call) USING (ref);
CREATE TABLE t.movers AS SELECT unnest(ARRAY[
    $$wf_start('tour', 'new')$$,
    $$wf_import('tour', 'new', 'work', '{}', 'note')$$,
    $$wf_advance('sql', 'other')$$,
    $$wf_tick()$$,
    $$wf_expire()$$,
    $$wf_claim('send', 'worker')$$,
    $$wf_retry('tour', 'manual_review', 'note')$$,
    $$wf_cancel('tour', 'ready', 'note')$$,
    format('wf_complete(%L)', (SELECT lease FROM t.held WHERE ref = 'running'))
]) AS call;

-- A user's trigger, which makes the call in the setting t.beneath once.
CREATE FUNCTION t.meddle() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    call text := current_setting('t.beneath');
BEGIN
    PERFORM set_config('t.beneath', '', true);
    IF call <> '' THEN
        EXECUTE 'SELECT count(*) FROM ' || call;
    END IF;
    RETURN NEW;
END
$$;
CREATE FUNCTION t.beneath(recorder text, mover text, timing text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format(
        'CREATE TRIGGER meddle %s UPDATE ON wfresume.items FOR EACH ROW EXECUTE FUNCTION t.meddle()',
        timing);
    PERFORM set_config('t.beneath', mover, true);
    EXECUTE 'SELECT ' || recorder;
    RAISE SQLSTATE 'UNDO1';
EXCEPTION WHEN OTHERS THEN
    RETURN replace(SQLSTATE, 'UNDO1', 'ok');
END
$$;
SELECT
    is(
        t.beneath(r.call, m.call, timing), 'PT403',
        format('%s in a trigger %s %s', split_part(m.call, '(', 1), timing, split_part(r.call, '(', 1))
    )
FROM t.recorders AS r, t.movers AS m, unnest('{BEFORE,AFTER}'::text[]) AS timing;
SELECT
    is(
        t.beneath(call, $$wf_status('tour', 'ready')$$, 'AFTER'), 'ok',
        'a trigger may read beneath ' || split_part(call, '(', 1)
    )
FROM t.recorders;
SELECT is((wf_advance('sql', 'other')).state, 'completed', 'the refusals leave the controller free');
SELECT results_eq('TABLE t.runs', ARRAY['other'], 'and the SQL stage ran once');

SELECT * FROM finish();
ROLLBACK;
