-- The resume matrix: its rows, and what wf_resume and wf_status say in each situation.
\ir helpers.psql
\ir situations.psql
CALL t.reach_all();

CREATE TABLE t.contract (situation text, action text, owner text, says text, next_call text);
INSERT INTO t.contract VALUES
('not_started', 'refuse', 'none', '.', '^$|wf_start'),
('ready', 'delegate', 'worker', 'work', 'wf_claim'),
('running', 'wait', 'worker', 'worker-7.*\d{4}-\d\d-\d\d', 'takeover'),
('abandoned', 'delegate', 'worker', 'worker-7', 'wf_claim'),
('waiting', 'present', 'approver', 'ask|Ship it', 'wf_(decide|resume)'),
('overdue', 'defer', 'controller', '\d{4}-\d\d-\d\d', 'wf_advance'),
('decided', 'defer', 'controller', 'approved', 'wf_advance'),
('requested', 'wait', 'worker', 'worker-7', '^$'),
('uncertain', 'reconcile', 'admin', 'send', 'wf_reconcile'),
('sleeping', 'wait', 'controller', 'paid.*\d{4}-\d\d-\d\d', '^$|wf_signal'),
('stalled', 'escalate', 'admin', 'risk', 'wf_retry'),
('manual_review', 'escalate', 'admin', 'disk full', 'wf_(force_resume|retry)'),
('paused', 'escalate', 'admin', 'olga.*under audit', 'wf_unpause'),
('completed', 'report', 'none', 'completed.*\d{4}-\d\d-\d\d', '^$'),
('handed_off', 'report', 'none', 'merge queue', '^$'),
('rejected', 'report', 'none', 'rejected.*\d{4}-\d\d-\d\d', '^$'),
('expired', 'report', 'none', 'expired.*\d{4}-\d\d-\d\d', '^$'),
('cancelled', 'report', 'none', 'cancelled.*\d{4}-\d\d-\d\d', '^$');

SELECT bag_eq(
    'SELECT situation, action FROM wf_matrix', 'SELECT situation, action FROM t.contract',
    'wf_matrix has the 18 rows, each with its action'
);
SELECT alike(m.owner, CASE WHEN situation = 'uncertain' THEN '%' ELSE c.owner || '%' END, situation || ': owner')
FROM wf_matrix AS m INNER JOIN t.contract AS c USING (situation);

CREATE TABLE t.statuses AS
SELECT s.* FROM t.ways AS w, wf_status('tour', w.ref) AS s;
CREATE VIEW t.pairs AS
SELECT s.*, c AS want
FROM t.statuses AS s INNER JOIN t.contract AS c ON split_part(s.ref, ':', 1) = c.situation;

SELECT is(
    concat_ws(' ', situation, action, owner),
    concat_ws(' ', (want).situation, (want).action, (want).owner), ref || ': status'
) FROM t.pairs;
SELECT matches(message, (want).says, ref || ': message') FROM t.pairs;
SELECT matches(coalesce(next_call, ''), (want).next_call, ref || ': next_call') FROM t.pairs;
SELECT is_empty('SELECT ref FROM t.statuses WHERE token IS NOT NULL', 'wf_status gives no token');
SELECT is_empty(
    $$SELECT ref FROM t.statuses WHERE state IN ('not_started', 'abandoned', 'overdue', 'paused')$$,
    'situations that come from the clock or the pause are never a state'
);
SELECT ok(strpos(s.message, h.effect_key) > 0, ref || ': gives the effect key')
FROM t.statuses AS s INNER JOIN t.held AS h USING (ref)
WHERE s.situation IN ('requested', 'uncertain');
SELECT matches(concat(message, next_call), 'wf_force_resume.*wf_retry|wf_retry.*wf_force_resume', 'a review names both ways out')
FROM t.statuses WHERE ref = 'manual_review';
SELECT bag_eq(
    'SELECT ref, stage, state, situation, outcome, next_call FROM wf_items',
    $$SELECT ref, stage, state, situation, outcome, next_call FROM t.statuses
        WHERE situation <> 'not_started'$$,
    'wf_items agrees with wf_status'
);

SELECT t.refuses($$SELECT wf_resume('tour', 'not_started')$$, 'PT404', 'resume refuses an unknown ref');
SELECT t.refuses($$SELECT wf_resume('detour', 'ready')$$, 'PT404', 'and an unknown workflow');
SELECT t.refuses($$SELECT wf_resume('tour', 'Ready')$$, 'PT404', 'a ref is compared exactly');
SELECT t.refuses($$SELECT wf_resume('tour', 'ready ')$$, 'PT404', 'spaces and all');

SELECT t.fingerprint() AS untouched \gset
CREATE TABLE t.resumes AS
SELECT r.*
FROM t.ways AS w, generate_series(1, 3) AS n, wf_resume('tour', w.ref, 'carol' || n) AS r
WHERE w.ref NOT IN ('not_started', 'abandoned');
SELECT is(t.fingerprint(), :'untouched', 'repeated resumes write nothing');
SELECT set_eq(
    $$SELECT to_jsonb(r) - 'token' FROM t.resumes AS r$$,
    $$SELECT to_jsonb(s) - 'token' FROM t.statuses AS s WHERE ref NOT IN ('not_started', 'abandoned')$$,
    'resume returns the row of wf_status'
);
SELECT set_eq(
    'SELECT ref, token, decisions FROM t.resumes WHERE token IS NOT NULL',
    $$SELECT ref, token, '{approved,rejected}'::text[] FROM t.held WHERE ref = 'waiting'$$,
    'only an open gate has a token, always the same, with its decisions'
);
SELECT matches((wf_resume('tour', 'waiting')).prompt::text, 'Ship it\?', 'the prompt has the title');

SELECT is(
    (SELECT concat_ws(' ', situation, action, owner) FROM wf_resume('tour', 'abandoned')),
    'ready delegate worker', 'resume hands an abandoned task back'
);
SELECT wf_resume('tour', 'abandoned');
SELECT matches(t.events('tour', 'abandoned'), 'claimed lapsed$', 'once');

-- next_call runs as it is, and continues this very item.
SELECT t.attempt(next_call) FROM t.statuses
WHERE ref IN ('abandoned', 'running', 'overdue', 'overdue:sleeping', 'decided');
SELECT results_eq(
    $$SELECT t.at('tour', ref)
        FROM unnest('{abandoned,ready,overdue,overdue:sleeping,decided}'::text[]) AS ref$$,
    ARRAY[
        'work/running', 'work/ready', 'hurry/manual_review/expired',
        'listen/manual_review/expired', 'final/waiting'
    ],
    'each next_call moved its own item and no other'
);
SELECT alike(message, '%' || current_user || '%', 'a takeover names current_user as the worker')
FROM wf_status('tour', 'running');

SELECT wf_pause('tour', 'uncertain', 'hold');
SELECT is((wf_status('tour', 'uncertain')).situation, 'uncertain', 'uncertain outranks paused');
SELECT wf_cancel('tour', 'paused', 'give up');
SELECT is((wf_status('tour', 'paused')).situation, 'cancelled', 'an ending outranks paused');

-- Text that means something in SQL stays text in next_call.
\set odd 'o''brien\\ "x"; --$$ %s é\n'
SELECT wf_define(:'odd', jsonb_build_object('stages', jsonb_build_array(
    jsonb_build_object('name', 'it''s', 'type', 'task', 'queue', 'q''); --\')
)));
SELECT wf_start(:'odd', :'odd');
SELECT lives_ok(next_call, 'next_call quotes odd names') FROM wf_resume(:'odd', :'odd');
SELECT is(t.at(:'odd', :'odd'), 'it''s/running', 'and claims that item');

-- wf_transitions.
SELECT set_eq(
    $$SELECT to_state FROM wf_transitions WHERE event <> 'purge'$$,
    $$SELECT situation FROM wf_matrix
        WHERE situation NOT IN ('not_started', 'abandoned', 'overdue', 'paused')$$,
    'every stored state can be reached, and no other situation'
);
SELECT is_empty(
    $$SELECT to_state FROM wf_transitions INNER JOIN wf_matrix ON to_state = situation
        WHERE action NOT IN ('report', 'refuse')
        EXCEPT SELECT from_state FROM wf_transitions WHERE from_state <> to_state$$,
    'every live state has a way out'
);
SELECT set_eq(
    $$SELECT authority FROM wf_transitions INNER JOIN wf_matrix ON to_state = situation
        WHERE action = 'report' AND from_state <> to_state$$,
    ARRAY['controller'], 'only the controller ends an item'
);

SELECT * FROM finish();
ROLLBACK;
