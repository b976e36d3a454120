-- Plays an episode in the server, so that a call and its checks cost no round trip.

CREATE FUNCTION steady(context jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    RETURN '{"ok": true}';
END $$;

CREATE FUNCTION flaky(context jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    IF context #> '{input,risk}' IN ('2', '4') OR current_setting('model.repaired', true) = 'on' THEN
        RETURN '{"ok": true}';
    END IF;
    RAISE 'the risk is not even';
END $$;

-- Day 0 is stages.EPOCH. The transaction's start stands for it, so the clock is never early.
CREATE FUNCTION move_clock(to_day int) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN set_config(
        'wfresume.clock_offset', (timestamptz '2100-01-01Z' - now() + to_day * interval '1 day')::text, true);
END $$;

CREATE FUNCTION day_of(moment timestamptz) RETURNS int LANGUAGE sql STABLE
RETURN moment::date - date '2100-01-01';

-- An operator reads the key in the message.
CREATE FUNCTION open_effect(workflow text, ref text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN coalesce(substring((wf_status(workflow, ref)).message FROM 'its effect (\S+)'), 'none');
END $$;

-- An effect key is shown as the name of the first lease that had it.
CREATE FUNCTION describe_jobs(jobs wf_job[], tokens jsonb, step text, OUT answer text, OUT handed_out jsonb)
LANGUAGE plpgsql AS $$
BEGIN
    SELECT
        string_agg(format(
            '%s %s %s %s %s %s %s', ref, stage, mode, attempt, checkpoint,
            (SELECT string_agg(k, '+' ORDER BY k) FROM jsonb_object_keys(results) AS k), first_lease
        ), ',' ORDER BY ref),
        jsonb_object_agg(step || ref, lease_token)
        || jsonb_object_agg(coalesce(effect_key, ''), first_lease)
    INTO answer, handed_out
    FROM unnest(jobs), LATERAL (
        SELECT CASE WHEN effect_key IS NOT NULL THEN coalesce(tokens ->> effect_key, step || ref) END
    ) AS first (first_lease);
END $$;

-- Does what wf_resume advises, as whoever it names. Returns that advice, or NULL at an ending.
-- It never cancels, and forces only what is left to an admin.
CREATE FUNCTION take_advice(flow text, item text, round int) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    advice wf_continuation := wf_resume(flow, item);
    lease text;
BEGIN
    CASE
    WHEN advice.action = 'report' THEN
        RETURN NULL;
    WHEN advice.action = 'present' THEN
        PERFORM approve(advice);
    WHEN advice.situation = 'uncertain' AND advice.owner = 'admin' THEN
        PERFORM wf_reconcile(flow, item, open_effect(flow, item), round % 2 = 0, 'asked');
    WHEN advice.situation = 'manual_review' THEN
        PERFORM force_success(advice);
    WHEN advice.owner = 'worker' AND advice.next_call IS NOT NULL THEN
        EXECUTE advice.next_call INTO lease;
        IF lease IS NOT NULL THEN
            PERFORM wf_complete(lease, '{"ok": true}');
        ELSE
            PERFORM wait_until(advice.deadline);
        END IF;
    WHEN advice.next_call IS NOT NULL THEN
        EXECUTE advice.next_call;
        IF advice.situation = 'ready' THEN
            PERFORM wait_until(advice.deadline);
        ELSIF advice.situation = 'stalled' THEN
            PERFORM force_success(s) FROM wf_status(flow, item) AS s WHERE s.situation = 'stalled';
        END IF;
    WHEN advice.message ~ 'for the signal' THEN
        PERFORM wf_signal(flow, item, substring(advice.message FROM 'signal "(\w+)"'));
    WHEN advice.message ~ 'of its children' THEN
        -- In turns, or one child's timer would run out the deadline of another.
        PERFORM take_advice('part', child[1], round)
        FROM regexp_matches(advice.message, '\w+~>[\w.]+\d', 'g') AS child;
    ELSE
        PERFORM wait_until(advice.deadline);
    END CASE;
    RETURN advice.message;
END $$;

-- Returns NULL once the item has ended, or else the advice that led nowhere.
CREATE FUNCTION follow_advice(flow text, item text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    advice text;
BEGIN
    FOR round IN 1..100 LOOP
        advice := take_advice(flow, item, round);
        EXIT WHEN advice IS NULL;
    END LOOP;
    RETURN advice;
END $$;

CREATE FUNCTION force_success(advice wf_continuation) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM wf_force_resume(i.workflow, i.ref, i.stage, s.outcomes[1], 'reviewed')
    FROM wf_items AS i, wfresume.stages(i.workflow, i.version) AS s
    WHERE (i.tenant, i.workflow, i.ref, i.run, s.stage) = ('', advice.workflow, advice.ref, advice.run, advice.stage);
END $$;

CREATE FUNCTION wait_until(deadline timestamptz) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF deadline > now() + current_setting('wfresume.clock_offset')::interval THEN
        PERFORM set_config('wfresume.clock_offset', (deadline - now())::text, true);
    END IF;
END $$;

-- Has every approver approve who may. If that is not enough, an operator gives the gate to others.
CREATE FUNCTION approve(advice wf_continuation) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    actor text;
    lead text := 'lead at ' || advice.stage;
BEGIN
    FOREACH actor IN ARRAY ARRAY[lead || 1, lead || 2, lead || 3, 'alice', 'bob', 'carol', 'dave'] LOOP
        CONTINUE WHEN (wf_resume(advice.workflow, advice.ref, actor, '{leads}')).token IS NULL;
        IF (wf_decide(advice.token, advice.decisions[1], actor, '{leads}')).state = 'decided' THEN
            RETURN;
        END IF;
    END LOOP;
    IF (wf_resume(advice.workflow, advice.ref)).message ~ 'wf_reassign' THEN
        PERFORM wf_reassign(advice.token, '{group:leads}', 'nobody is left to approve');
        PERFORM wf_decide(advice.token, advice.decisions[1], lead || 4, '{leads}');
    END IF;
END $$;

-- Each step is [query, items, changed items]; each result is [answer, statuses, stranded].
CREATE FUNCTION play(steps jsonb) RETURNS SETOF jsonb LANGUAGE plpgsql AS $$
DECLARE
    step jsonb;
    step_no int := 0;
    tokens jsonb := '{}';
    handed_out jsonb;
    answer text;
    error text;
    statuses text[];
    s wf_continuation;
    stranded text;
BEGIN
    FOR step IN SELECT jsonb_array_elements(steps) LOOP
        BEGIN
            error := NULL;
            EXECUTE step ->> 0 INTO answer, handed_out USING tokens, step_no || ' ';
            tokens := coalesce(tokens || handed_out, tokens);
        EXCEPTION WHEN OTHERS THEN
            answer := SQLSTATE;
            error := SQLERRM;
        END;
        statuses := '{}';
        FOR n IN 0..jsonb_array_length(step -> 1) - 1 LOOP
            s := wf_status(step -> 1 -> n ->> 0, step -> 1 -> n ->> 1);
            statuses := statuses || format(
                '%s %s %s %s %s %s %s %s', s.ref, s.run, s.stage, s.state, s.outcome, s.situation, s.owner,
                CASE WHEN s.situation IN ('waiting', 'sleeping', 'overdue', 'running', 'requested') THEN day_of(s.deadline) END);
        END LOOP;
        stranded := NULL;
        FOR n IN 0..jsonb_array_length(step -> 2) - 1 LOOP
            BEGIN
                PERFORM set_config('model.repaired', 'on', true);
                stranded := follow_advice(step -> 2 -> n ->> 0, step -> 2 -> n ->> 1);
                RAISE SQLSTATE 'UNDO0';
            EXCEPTION
                WHEN SQLSTATE 'UNDO0' THEN NULL;
                WHEN OTHERS THEN stranded := SQLSTATE || ' ' || SQLERRM;
            END;
            EXIT WHEN stranded IS NOT NULL;
        END LOOP;
        RETURN NEXT jsonb_build_array(coalesce(answer, ''), statuses, stranded, error);
        step_no := step_no + 1;
    END LOOP;
END $$;
