-- One change from start to handoff, with the messages that its users see.
CREATE EXTENSION wfresume;
\set SHOW_CONTEXT never
\pset null '-'

-- What wf_resume says, without the times, which differ from run to run.
CREATE VIEW resumed AS
SELECT
    stage, situation, action, owner, token IS NOT NULL AS has_token, next_call,
    regexp_replace(message, '\d{4}-\d\d-\d\d[ T][0-9:.+-]*\d( UTC|Z)?', '<time>', 'g') AS message
FROM wf_resume('change', 'CR-1');
\x on

SELECT wf_define('change', '{"stages": [
    {"name": "build", "type": "task", "qeue": "builders"},
    {"name": "design", "type": "gate", "timeout": "2", "on": {"rejected": "biuld"}}]}');

SELECT wf_define('change', '{"defaults": {"timeout": "2 days"}, "stages": [
    {"name": "build", "type": "task", "queue": "builders"},
    {"name": "design", "type": "gate", "approvers": ["group:architects"], "on": {"rejected": "build"}},
    {"name": "technical", "type": "gate", "when": "$.input.risk > 3"},
    {"name": "accept", "type": "gate", "timeout": "5 days"},
    {"name": "merge", "type": "handoff", "to": "merge queue"}]}');

SELECT stage, state FROM wf_start('change', 'CR-1', '{"risk": 2}', 'sam');
SELECT * FROM wf_resume('change', 'CR-l');
TABLE resumed;

-- A worker dies, and another takes its place.
SELECT lease_token AS dead_lease FROM wf_claim('builders', 'builder-1') \gset
TABLE resumed;
SET wfresume.clock_offset = '10 minutes';
TABLE resumed;
SELECT lease_token AS lease FROM wf_claim('builders', 'builder-2') \gset
\set VERBOSITY sqlstate
SELECT * FROM wf_complete(:'dead_lease');
\set VERBOSITY default
SELECT stage, state FROM wf_complete(:'lease', '{"commit": "9f2c"}');

-- A decision is recorded once, and moves nothing by itself.
TABLE resumed;
SELECT token FROM wf_resume('change', 'CR-1') \gset
SELECT * FROM wf_decide(:'token', 'approved', 'sam', '{architects}');
SELECT * FROM wf_decide(:'token', 'approved', 'bob');
SELECT * FROM wf_decide(:'token', 'aproved', 'alice', '{architects}');
SELECT stage, state, outcome FROM wf_decide(:'token', 'approved', 'alice', '{architects}');
\set VERBOSITY terse
SELECT * FROM wf_decide(:'token', 'rejected', 'carol', '{architects}');
\set VERBOSITY default
TABLE resumed;
SELECT stage, state FROM wf_advance('change', 'CR-1');

-- Nobody answers the last gate, so an operator does.
SET wfresume.clock_offset = '6 days';
TABLE resumed;
SELECT wf_expire();
TABLE resumed;
SELECT state FROM wf_force_resume('change', 'CR-1', 'accept', 'approved', 'by phone', actor => 'olga');
SELECT wf_tick();
TABLE resumed;

\x off
SELECT seq, event, stage, outcome, nullif(actor, current_user::text) AS actor, source
FROM wf_history ORDER BY seq;
DELETE FROM wfresume.items;

DROP VIEW resumed;
DROP EXTENSION wfresume CASCADE;
