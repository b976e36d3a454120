-- What wf_define refuses, and how it points at the fault.
\ir helpers.psql

CREATE FUNCTION t.faulty(description text, definition jsonb, pattern text, state text = 'PT422')
RETURNS text LANGUAGE sql AS $$
    SELECT t.refuses(format('SELECT wf_define(%L, %L)', 'bad', $2), $4, $1, $3)
$$;
CREATE FUNCTION t.one_stage(stage jsonb) RETURNS jsonb LANGUAGE sql AS $$
    SELECT jsonb_build_object('stages', jsonb_build_array('{"name": "a"}' || stage))
$$;
CREATE FUNCTION t.echo(context jsonb) RETURNS jsonb RETURN context;
CREATE FUNCTION t.wrong_arguments(n int) RETURNS jsonb LANGUAGE sql AS 'SELECT NULL::jsonb';
CREATE FUNCTION t.wrong_result(context jsonb) RETURNS int LANGUAGE sql AS 'SELECT 1';

SELECT t.faulty(description, definition::jsonb, pattern) FROM (
    VALUES
    ('JSON null', 'null', 'object'),
    ('an array', '[]', 'object'),
    ('JSON inside a string', '"{\"stages\": []}"', 'object'),
    ('no stages', '{}', 'stages'),
    ('an empty list of stages', '{"stages": []}', 'stages'),
    ('stages as an object', '{"stages": {"a": {"type": "task"}}}', 'stages'),
    ('a stage that is a string', '{"stages": ["a"]}', 'stages\[0\]'),
    ('a stage that is null', '{"stages": [null]}', 'stages\[0\]'),
    ('no name', '{"stages": [{"type": "task"}]}', 'stages\[0\].*name'),
    ('a misspelt top key', '{"stagse": []}', 'stagse.*"stages"'),
    ('defaults as a list', '{"defaults": [], "stages": [{"name": "a", "type": "task"}]}', 'defaults'),
    (
        'a misspelt default',
        '{"defaults": {"timout": "1 day"}, "stages": [{"name": "a", "type": "task"}]}',
        'defaults\.timout.*timeout'
    ),
    (
        'a faulty default',
        '{"defaults": {"timeout": "2"}, "stages": [{"name": "a", "type": "gate"}]}',
        'defaults\.timeout'
    ),
    (
        'a faulty default that no stage uses',
        '{"defaults": {"timeout": "2"}, "stages": [{"name": "a", "type": "task"}]}',
        'defaults\.timeout'
    ),
    (
        'an unknown notice',
        '{"notices": ["gate_open"], "stages": [{"name": "a", "type": "task"}]}', 'notices.*gate_opened'
    ),
    (
        'on_amend to nowhere', '{"on_amend": "b", "stages": [{"name": "a", "type": "task"}]}',
        'on_amend'
    ),
    (
        'duplicate names',
        '{"stages": [{"name": "a", "type": "task"}, {"name": "a", "type": "task"}]}',
        'stages\[1\]\.name'
    ),
    (
        'names that differ in case and spaces only',
        '{"stages": [{"name": "Ré", "type": "task"}, {"name": " rÉ ", "type": "task"}]}',
        'stages\[1\]\.name'
    ),
    (
        'a stage that every route jumps over',
        '{"stages": [{"name": "a", "type": "task", "on": {"done": "c"}},
            {"name": "b", "type": "task"}, {"name": "c", "type": "task"}]}',
        'stages\[1\].*reach'
    ),
    (
        'a stage after a handoff',
        '{"stages": [{"name": "a", "type": "handoff", "to": "x"}, {"name": "b", "type": "task"}]}',
        'stages\[1\].*reach'
    ),
    (
        'a loop with no way out',
        '{"stages": [{"name": "a", "type": "task", "on": {"failed": "a"}},
            {"name": "b", "type": "task", "on": {"done": "a", "failed": "a"}}]}',
        'stages\[0\].*end'
    ),
    (
        'a loop whose only way out is a review',
        '{"stages": [{"name": "a", "type": "task"},
            {"name": "b", "type": "task", "on": {"done": "a"}}]}',
        'stages\[0\].*end'
    ),
    (
        'distinct_from a task',
        '{"stages": [{"name": "a", "type": "task"},
            {"name": "b", "type": "gate", "timeout": "never", "distinct_from": ["a"]}]}',
        'stages\[1\]\.distinct_from'
    ),
    (
        'every fault at once',
        '{"stages": [{"name": "a", "type": "task", "qeue": "q", "attempts": "3"},
            {"name": "b", "type": "gate", "timeout": "2", "on": {"rejected": "z"}}]}',
        '^(?=.*\[0\]\.qeue)(?=.*\[0\]\.attempts)(?=.*\[1\]\.timeout)(?=.*\[1\]\.on\.rejected)'
    )
) AS cases (description, definition, pattern);

-- One stage of a type, with these keys; the pattern follows the stage's path.
SELECT
    t.faulty(
        type || ' with ' || keys, t.one_stage(jsonb_build_object('type', type) || keys::jsonb),
        'stages\[0\]' || pattern
    )
FROM (
    VALUES
    ('tsak', '{}', '\.type.*task'),
    ('task', '{"type": 1}', '\.type'),
    ('task', '{"type": null}', '.*type'),
    ('task', '{"name": ""}', '\.name'),
    ('task', '{"name": "  "}', '\.name'),
    ('task', '{"name": 7}', '\.name'),
    ('task', '{"name": "@next"}', '\.name'),
    ('task', '{"qeue": "q"}', '\.qeue.*queue'),
    ('task', '{"Queue": "q"}', '\.Queue.*queue'),
    ('task', '{"quorum": 2}', '\.quorum'),
    ('task', '{"queue": ""}', '\.queue'),
    ('task', '{"queue": ["q"]}', '\.queue'),
    ('task', '{"title": {}}', '\.title'),
    ('task', '{"attempts": 0}', '\.attempts'),
    ('task', '{"attempts": 1.5}', '\.attempts'),
    ('task', '{"attempts": 1e30}', '\.attempts'),
    ('task', '{"attempts": "3"}', '\.attempts'),
    ('task', '{"lease": "never"}', '\.lease'),
    ('task', '{"lease": "0 seconds"}', '\.lease'),
    ('task', '{"backoff": "-1 second"}', '\.backoff'),
    ('task', '{"on": []}', '\.on'),
    ('task', '{"on": {"done": 1}}', '\.on\.done'),
    ('task', '{"on": {"done": null}}', '\.on\.done'),
    ('task', '{"on": {"done": "nowhere"}}', '\.on\.done.*nowhere'),
    ('task', '{"on": {"done": "@complete"}}', '\.on\.done.*@completed'),
    ('task', '{"on": {"": "@next"}}', '\.on'),
    ('task', '{"on": {"odd": "@next", " ODD": "@rejected"}}', '\.on'),
    ('task', '{"when": true}', '\.when'),
    ('task', '{"when": ""}', '\.when'),
    ('task', '{"when": "input.risk > 3"}', '\.when'),
    ('task', '{"when": "$.input.risk = 3"}', '\.when'),
    ('task', '{"when": "$.input.risk > $limit"}', '\.when'),
    ('task', '{"when": "exists($.input ? (@.risk > 3))"}', '\.when.*lax'),
    ('task', '{"when": "$.**.risk > 3"}', '\.when.*lax'),
    ('task', '{"function": "t.missing"}', '\.function'),
    ('task', '{"function": "no_schema.f"}', '\.function'),
    ('task', '{"function": "a.b.c.d"}', '\.function'),
    ('task', '{"function": "t.wrong_arguments"}', '\.function'),
    ('task', '{"function": "t.wrong_result"}', '\.function'),
    ('task', '{"function": "t.echo", "queue": "q"}', '.*(queue|function)'),
    ('gate', '{}', '.*timeout'),
    ('gate', '{"timout": "1 day"}', '\.timout.*timeout'),
    ('effect', '{"recovery": "look up"}', '\.recovery.*lookup'),
    ('wait', '{}', '.*signal'),
    ('wait', '{"signal": "paid"}', '.*timeout'),
    ('wait', '{"for": "5"}', '\.for'),
    ('wait', '{"for": "1 day", "until": "$.input.at"}', '.*until'),
    ('wait', '{"until": "tomorrow"}', '\.until'),
    ('children', '{"each": "$.input.lines"}', '.*workflow'),
    ('children', '{"workflow": "line"}', '.*each'),
    ('handoff', '{"to": 1}', '\.to'),
    ('handoff', '{"to": "x", "on": {"done": "@next"}}', '\.on')
) AS cases (type, keys, pattern);

SELECT
    t.faulty(
        'gate with ' || keys, t.one_stage('{"type": "gate", "timeout": "1 day"}' || keys::jsonb),
        'stages\[0\]' || pattern
    )
FROM (
    VALUES
    ('{"timeout": 2}', '\.timeout'),
    ('{"timeout": "2"}', '\.timeout.*unit'),
    ('{"timeout": "1 day 2"}', '\.timeout'),
    ('{"timeout": "1:30"}', '\.timeout'),
    ('{"timeout": ""}', '\.timeout'),
    ('{"timeout": "two days"}', '\.timeout'),
    ('{"timeout": "2 dys"}', '\.timeout'),
    ('{"timeout": "-2 days"}', '\.timeout'),
    ('{"timeout": "2 days ago"}', '\.timeout'),
    ('{"timeout": "0 days"}', '\.timeout'),
    ('{"timeout": "infinity"}', '\.timeout'),
    ('{"timeout": "100000000 years"}', '\.timeout'),
    ('{"timeout": "99999999999999 days"}', '\.timeout'),
    ('{"decisions": []}', '\.decisions'),
    ('{"decisions": ["approved", 1]}', '\.decisions'),
    ('{"decisions": ["yes", " YES"]}', '\.decisions'),
    ('{"decisions": ["approved", "expired"]}', '\.decisions'),
    ('{"decisions": ["approved", "later"]}', '.*later'),
    ('{"on": {"aproved": "@next"}}', '\.on\.aproved.*approved'),
    ('{"on_timeout": "denied"}', '\.on_timeout'),
    ('{"approvers": []}', '\.approvers'),
    ('{"approvers": [""]}', '\.approvers'),
    ('{"approvers": ["group:"]}', '\.approvers'),
    ('{"approvers": ["alice", null]}', '\.approvers'),
    ('{"approvers": ["$.input.("]}', '\.approvers'),
    ('{"quorum": 0}', '\.quorum'),
    ('{"quorum": "most"}', '\.quorum'),
    ('{"quorum": "all"}', '.*(quorum|approvers)'),
    ('{"quorum": 3, "approvers": ["alice", "bob"]}', '\.quorum'),
    ('{"quorum": 2, "approvers": ["alice", " Alice"]}', '\.(quorum|approvers)'),
    ('{"allow_self": "yes"}', '\.allow_self'),
    ('{"pin": 0}', '\.pin'),
    ('{"distinct_from": ["nowhere"]}', '\.distinct_from'),
    ('{"comment_required": ["denied"]}', '\.comment_required'),
    ('{"check": "amount > 0"}', '\.check'),
    ('{"remind": "1"}', '\.remind'),
    ('{"escalate": [{"after": "1 hour"}]}', '\.escalate\[0\].*to'),
    ('{"escalate": [{"to": ["bob"]}]}', '\.escalate\[0\].*after'),
    ('{"escalate": [{"afer": "1 hour", "to": ["bob"]}]}', '\.escalate\[0\]\.afer.*after')
) AS cases (keys, pattern);

SELECT t.refuses($$SELECT wf_define('', t.one_stage('{"type": "task"}'))$$, 'PT422', 'no name');
SELECT is_empty('SELECT * FROM wf_workflows', 'nothing that was refused was stored');

SELECT * FROM finish();
ROLLBACK;
