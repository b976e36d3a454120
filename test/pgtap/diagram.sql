-- wf_diagram. test/cluster/test_reports.py has Graphviz read the escapes back.
\ir helpers.psql

CREATE FUNCTION t.draws(diagram text, line text, description text) RETURNS text LANGUAGE sql AS $$
    SELECT ok(strpos(diagram || E'\n', E'\n    ' || line || E'\n') > 0, description)
        || CASE WHEN strpos(diagram, line) = 0 THEN E'\n' || diag(diagram) ELSE '' END
$$;
CALL t.run($$SELECT wf_define('change', '{"on_amend": "build", "stages": [
    {"name": "build", "type": "task"},
    {"name": "risk", "type": "gate", "timeout": "never", "when": "$.input.risky == true", "pin": false},
    {"name": "accept", "type": "gate", "title": "Is it good", "timeout": "1 day", "on_timeout": "rejected"},
    {"name": "merge", "type": "handoff", "to": "main"}]}')$$);
CALL t.run($$SELECT wf_start('change', ref, '{"risky": false}') FROM unnest('{a,b,c,d}'::text[]) AS ref$$);
CALL t.run($$SELECT wf_complete(t.lease('change', 'a')), wf_cancel('change', 'b', 'no')$$);

SELECT is(wf_diagram('change'), 'flowchart TD
    start(["start"])
    s1["build<br>task<br>2 live"]
    s2{{"risk<br>gate<br>when #36;#46;input.risky #61;#61; true"}}
    s3{{"accept<br>Is it good<br>gate<br>1 live"}}
    s4[/"merge<br>handoff to main"/]
    handed_off(["handed_off"])
    rejected(["rejected"])
    review(["manual_review"])
    start --> s1
    s1 -->|"done"| s2
    s1 -.->|"failed"| review
    s2 -->|"approved, skipped"| s3
    s2 -.->|"rejected"| rejected
    s3 -->|"approved"| s4
    s3 -.->|"rejected, timeout"| rejected
    s3 -.->|"amended"| s1
    s4 -->|"handed_off"| handed_off', 'a workflow is drawn with its routes and live counts');

SELECT t.draws(wf_diagram('change', ref, format), line, description) FROM (VALUES
    ('a', 'mermaid', 's1["build<br>task"]:::visited', 'a stage on the path is marked'),
    ('a', 'mermaid', 's2{{"risk<br>gate<br>when #36;#46;input.risky #61;#61; true<br>skipped"}}', 'a skipped one says so'),
    ('a', 'mermaid', 's3{{"accept<br>Is it good<br>gate<br>now waiting"}}:::here', 'the position is marked'),
    ('a', 'mermaid', 's1 ==>|"done"| s2', 'a route that was taken is thick'),
    ('a', 'mermaid', 's3 -->|"approved"| s4', 'one that lies ahead is not'),
    ('b', 'mermaid', 'cancelled(["cancelled"]):::here', 'an ended item is at its ending'),
    ('b', 'mermaid', 's1 ==> cancelled', 'a move that no route has is added'),
    ('a', 'graphviz', 's1 -> s2 [label=" done", penwidth=3, weight=10]', 'Graphviz has the path too'),
    ('c', E' DOT\n', 's1 [label="build\ntask\nnow ready", fillcolor="#ffd966"]', 'and the position')
) AS expected (ref, format, line, description);

CALL t.run($$SELECT wf_fail(t.lease('change', 'c'), 'broken', retry => false)$$);
SELECT t.draws(wf_diagram('change', 'c'), 's1 ==>|"failed"| review', 'the way to manual review is marked');

CALL t.run($$SELECT wf_define('change', '{"stages": [{"name": "accept", "type": "task"}]}')$$);
SELECT t.draws(wf_diagram('change'), 's1["accept<br>task<br>1 live"]', 'counts span the versions');
SELECT t.draws(wf_diagram('change'), 's2["build<br>of another version<br>2 live"]', 'and lose no item');
SELECT t.draws(wf_diagram('change', 'a'), 's4[/"merge<br>handoff to main"/]', 'an item is drawn on its own version');

SELECT t.draws(wf_diagram('odd'), format('s1["%s<br>task"]', label), 'Mermaid gets as text: ' || label)
FROM (VALUES
    ('a"] --> <b>', 'a#34;#93; #45;#45;#62; #60;b#62;'),
    ('`*a*` _b_ c_d &#1;', '#96;#42;a#42;#96; #95;b#95; c_d #38;#35;1#59;'),
    (E'direction\nLR www.a.b', 'directio#110; LR www#46;a.b'),
    (U&'one\2028line', 'one line'),
    ('C:\new $$ fa:fa-car', 'C#58;#92;#8288;new #36;#8288;#36; fa#58;#8288;fa-car'),
    ('Größe 5°', 'Größe 5#176;'),
    (repeat('x', 81), repeat('x', 77) || '#46;#46;#46;')
) AS odd (name, label),
    wf_define('odd', jsonb_build_object('stages', ARRAY[jsonb_build_object('name', name, 'type', 'task')]));

CREATE ROLE diagram_north;
CALL t.run($$SELECT wf_grant('diagram_north', 'monitor', 'north'), wf_start('change', 'n', tenant => 'north')$$);
SELECT t.draws(wf_diagram('change'), 's1["accept<br>task<br>2 live"]', 'the owner counts every tenant');
SELECT t.draws(wf_diagram('change', tenant => 'north'), 's1["accept<br>task<br>1 live"]', 'or one');
SET LOCAL ROLE diagram_north;
SELECT is(regexp_replace(wf_diagram('change'), '[^0-9]*1 live', '') ~ 'live', false, 'a monitor counts its own');
SELECT t.draws(wf_diagram('change', 'n'), 's1["accept<br>task<br>now ready"]:::here', 'and draws its items');
SELECT t.refuses($$SELECT wf_diagram('change', 'a', tenant => '')$$, 'PT404', 'but not those of others');
RESET ROLE;

SELECT t.refuses('SELECT wf_diagram(' || arguments || ')', state, 'refuses ' || arguments) FROM (VALUES
    ('NULL', 'PT422'), ($$'change', NULL, NULL$$, 'PT422'), ($$'change', format => 'png'$$, 'PT422'),
    ($$'chnage'$$, 'PT404'), ($$'change', 'A'$$, 'PT404')
) AS bad (arguments, state);

SELECT * FROM finish();
ROLLBACK;
