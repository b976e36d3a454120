-- wf_diagram: a workflow as a graph, which is then written out for Mermaid or Graphviz.

-- A mark is 'here', 'visited' or NULL.
CREATE TYPE wfresume.node AS (id text, shape text, lines text[], mark text);
COMMENT ON TYPE wfresume.node IS 'A stage or an ending in a diagram.';

CREATE TYPE wfresume.edge AS (tail text, head text, label text, is_usual boolean, is_taken boolean);
COMMENT ON TYPE wfresume.edge IS 'The routes from one node of a diagram to another.';

CREATE FUNCTION wfresume.label_line(line text) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT regexp_replace(
        CASE WHEN length(line) > 80 THEN left(line, 77) || '...' ELSE line END,
        '[\x01-\x20\x7f\u2028\u2029]+', ' ', 'g')
$$;
COMMENT ON FUNCTION wfresume.label_line IS 'Text as one short line.';

-- Mermaid reads labels as Markdown and HTML, finds "direction" and "www." anywhere in them, and
-- uses the degree sign for its own escapes. So only what is known to be inert goes as it is.
-- Version 11 finds line breaks, formulas and icons even after unescaping: a word joiner splits them.
CREATE FUNCTION wfresume.mermaid_label(lines text[]) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT '"' || string_agg(
        regexp_replace(replace(escaped, 'direction', 'directio#110;'),
            '#92;(?=n)|#36;(?=#36;)|#58;(?=fa)|[\ufb02\u00b6]', '\&#8288;', 'g'),
        '<br>' ORDER BY place) || '"'
    FROM unnest(lines) WITH ORDINALITY AS l (line, place)
    CROSS JOIN LATERAL (
        SELECT string_agg(CASE
            WHEN piece[1] IS NOT NULL THEN piece[1]
            WHEN piece[2] ~ '[\x01-\x7f]' OR (getdatabaseencoding() IN ('UTF8', 'LATIN1') AND piece[2] ~ '\xb0')
                THEN '#' || ascii(piece[2]) || ';'
            ELSE piece[2] END, '' ORDER BY n)
        FROM regexp_matches(wfresume.label_line(line),
            '([A-Za-z0-9 ,]+|(?<=[A-Za-z0-9])(?<![Ww]{3})[-_.](?=[A-Za-z0-9]))|(.)', 'g'
        ) WITH ORDINALITY AS p (piece, n)
    ) AS e (escaped)
$$;
COMMENT ON FUNCTION wfresume.mermaid_label IS 'Lines of text as a quoted Mermaid label.';

CREATE FUNCTION wfresume.dot_label(lines text[]) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT '"' || string_agg(
        replace(regexp_replace(wfresume.label_line(line), '["\\]', '\\\&', 'g'), '&', '&amp;'),
        '\n' ORDER BY place) || '"'
    FROM unnest(lines) WITH ORDINALITY AS l (line, place)
$$;
COMMENT ON FUNCTION wfresume.dot_label IS 'Lines of text as a quoted Graphviz label.';

CREATE FUNCTION wfresume.as_mermaid(nodes wfresume.node[], edges wfresume.edge[]) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT array_to_string(ARRAY['flowchart TD'] || ARRAY(
        SELECT n.id || format(
            CASE n.shape WHEN 'gate' THEN '{{%s}}' WHEN 'effect' THEN '[[%s]]' WHEN 'wait' THEN '(%s)'
                WHEN 'handoff' THEN '[/%s/]' WHEN 'terminal' THEN '([%s])' ELSE '[%s]' END,
            wfresume.mermaid_label(n.lines)) || coalesce(':::' || n.mark, '')
        FROM unnest(nodes) AS n
    ) || ARRAY(
        SELECT concat(e.tail, CASE WHEN e.is_taken THEN ' ==>' WHEN e.is_usual THEN ' -->' ELSE ' -.->' END,
            '|' || wfresume.mermaid_label(ARRAY[e.label]) || '|', ' ', e.head)
        FROM unnest(edges) AS e
    ) || ARRAY(
        SELECT DISTINCT format('classDef %s fill:%s,color:#000', n.mark,
            CASE n.mark WHEN 'here' THEN '#ffd966' ELSE '#cfe8cf' END)
        FROM unnest(nodes) AS n WHERE n.mark IS NOT NULL ORDER BY 1
    ), E'\n    ')
$$;
COMMENT ON FUNCTION wfresume.as_mermaid IS 'A graph as a Mermaid flowchart.';

CREATE FUNCTION wfresume.as_dot(nodes wfresume.node[], edges wfresume.edge[]) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT array_to_string(ARRAY[
        'digraph {',
        'node [shape=box, style=filled, fillcolor=white, fontname=Helvetica, fontsize=11]',
        'edge [fontname=Helvetica, fontsize=10]'
    ] || ARRAY(
        SELECT format('%s [%s]', n.id, concat_ws(', ', 'label=' || wfresume.dot_label(n.lines),
            CASE n.shape WHEN 'gate' THEN 'shape=octagon' WHEN 'effect' THEN 'peripheries=2'
                WHEN 'wait' THEN 'style="filled,rounded"' WHEN 'handoff' THEN 'shape=cds, margin=0.25'
                WHEN 'terminal' THEN 'shape=oval' END,
            CASE n.mark WHEN 'here' THEN 'fillcolor="#ffd966"' WHEN 'visited' THEN 'fillcolor="#cfe8cf"' END))
        FROM unnest(nodes) AS n
    ) || ARRAY(
        SELECT format('%s -> %s [%s]', e.tail, e.head, concat_ws(', ',
            'label=' || wfresume.dot_label(ARRAY[' ' || e.label]),
            CASE WHEN e.is_taken THEN 'penwidth=3' WHEN NOT e.is_usual THEN 'style=dashed' END,
            CASE WHEN e.is_usual THEN 'weight=10' END))
        FROM unnest(edges) AS e
    ), E'\n    ') || E'\n}'
$$;
COMMENT ON FUNCTION wfresume.as_dot IS 'A graph in the language of Graphviz.';

-- A place is a stage, or a name with "@", which no stage has. An item of NULL has no steps.
CREATE FUNCTION wfresume.steps_of(item wfresume.items)
RETURNS TABLE (origin text, place text, was_skipped boolean)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT lag(place, 1, '@start') OVER (ORDER BY seq), place, event = 'skipped'
    FROM (
        SELECT e.seq, e.event, CASE e.event WHEN 'ended' THEN '@' || e.outcome ELSE e.stage END
        FROM wfresume.events AS e
        WHERE e.item = ($1).id AND e.event IN ('entered', 'skipped', 'stalled', 'ended')
        UNION ALL
        SELECT ($1).seq + 1, 'entered', '@review' WHERE wfresume.state_name(($1).state) = 'manual_review'
    ) AS moves (seq, event, place)
$$;
COMMENT ON FUNCTION wfresume.steps_of IS 'The moves that an item has made.';

CREATE FUNCTION wfresume.graph(
    workflow text, version int, item wfresume.items, OUT nodes wfresume.node[], OUT edges wfresume.edge[]
) LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH stages AS (SELECT * FROM wfresume.stages($1, $2)),

    steps AS (SELECT * FROM wfresume.steps_of(item)),

    counts AS (
        SELECT i.stage, count(*) AS items FROM wfresume.live_items AS i
        WHERE (item).id IS NULL AND i.workflow = $1 AND wfresume.in_scope('wf_diagram', i.tenant)
        GROUP BY i.stage
    ),

    routes (origin, place, label, is_usual, rank) AS (
        SELECT '@start', stage, NULL, true, 0 FROM stages WHERE stage_no = 1
        UNION ALL
        SELECT r.stage, r.target, string_agg(r.outcome, ', ' ORDER BY r.place, r.cause),
            min(r.place) IS NOT DISTINCT FROM 1 OR r.target = '@handed_off', min(r.place)
        FROM wfresume.routes($1, $2) AS r WHERE r.cause <> 'force' GROUP BY r.stage, r.target
    ),

    -- A cancel, an amendment, an import or a migration makes a move that no route has.
    links AS (
        SELECT origin, place, routes.label, routes.rank, routes.is_usual IS TRUE AS is_usual,
            taken.is_taken IS TRUE AS is_taken
        FROM routes
        FULL JOIN (SELECT DISTINCT origin, place, true AS is_taken FROM steps) AS taken USING (origin, place)
        WHERE origin <> place OR routes.rank IS NOT NULL
    ),

    places AS (
        SELECT p.place, s.type, s.title, s.settings, counts.items, row_number() OVER listed AS rank,
            CASE WHEN p.place LIKE '@%' THEN substr(p.place, 2) ELSE 's' || row_number() OVER listed - 1 END AS id
        FROM (
            SELECT stage FROM stages UNION SELECT stage FROM counts
            UNION SELECT origin FROM links UNION SELECT place FROM links
        ) AS p (place)
        LEFT JOIN stages AS s ON p.place = s.stage
        LEFT JOIN counts ON p.place = counts.stage
        WINDOW listed AS (ORDER BY p.place <> '@start', s.stage_no, p.place LIKE '@%', p.place COLLATE "C")
    ),

    here (place, situation) AS (
        SELECT (item).stage, wfresume.describe(item, 'situation') WHERE (item).lane >> 56 < ascii('z')
        UNION ALL
        SELECT '@' || wfresume.state_name((item).state), NULL WHERE (item).lane >> 56 = ascii('z')
    )

    SELECT ARRAY(
        SELECT (p.id, CASE WHEN p.place LIKE '@%' THEN 'terminal' ELSE p.type END,
            CASE WHEN p.place LIKE '@%' THEN ARRAY[replace(p.id, 'review', 'manual_review')] ELSE
                array_remove(ARRAY[
                    p.place, p.title,
                    concat(coalesce(p.type, 'of another version'), ' to ' || (p.settings ->> 'to')),
                    'when ' || (p.settings ->> 'when'), p.items || ' live', 'now ' || here.situation,
                    CASE WHEN seen.only_skipped THEN 'skipped' END
                ], NULL) END,
            CASE WHEN here.place IS NOT NULL THEN 'here' WHEN NOT seen.only_skipped THEN 'visited' END
        )::wfresume.node
        FROM places AS p
        LEFT JOIN here USING (place)
        LEFT JOIN (
            SELECT place, bool_and(was_skipped) AS only_skipped FROM steps GROUP BY place
        ) AS seen USING (place)
        ORDER BY p.rank
    ), ARRAY(
        SELECT (tail.id, head.id, l.label, l.is_usual, l.is_taken)::wfresume.edge
        FROM links AS l
        INNER JOIN places AS tail ON l.origin = tail.place
        INNER JOIN places AS head ON l.place = head.place
        ORDER BY tail.rank, l.rank, head.rank
    )
$$;
COMMENT ON FUNCTION wfresume.graph IS 'A version with its live counts, or with the path of one item.';

CREATE FUNCTION wfresume.diagram(workflow text, ref text, format text, tenant text) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off
SET enable_seqscan = off SET standard_conforming_strings = on AS $$
DECLARE
    latest int := wfresume.require_version(workflow, NULL);
    language text := lower(btrim(format, E' \t\r\n') COLLATE "C");
    item wfresume.items;
    graph record;
BEGIN
    IF language IN ('mermaid', 'graphviz', 'dot') IS NOT TRUE THEN
        RAISE 'unknown format' USING ERRCODE = 'PT422',
            DETAIL = format('Argument "format" is %L.', left(format, 80)),
            HINT = 'Use "mermaid", or "graphviz" (also called "dot").';
    END IF;
    IF ref IS NOT NULL THEN
        SELECT i.* INTO item
        FROM wfresume.runs AS r INNER JOIN wfresume.items AS i ON r.item = i.id
        WHERE r.ref = $2 AND r.workflow = $1 AND r.tenant = coalesce($4, wfresume.call_tenant())
            AND wfresume.in_scope('wf_diagram', r.tenant)
        ORDER BY r.run DESC LIMIT 1;
        IF NOT FOUND THEN
            RAISE 'no such item' USING ERRCODE = 'PT404',
                DETAIL = format('Workflow "%s" has no item "%s".', workflow, left(ref, 512)),
                HINT = 'wf_items lists the refs and their tenants. Without a ref, the workflow is drawn.';
        END IF;
    END IF;
    SELECT * INTO graph FROM wfresume.graph(workflow, coalesce(item.version, latest), item);
    RETURN CASE language WHEN 'mermaid' THEN wfresume.as_mermaid(graph.nodes, graph.edges)
        ELSE wfresume.as_dot(graph.nodes, graph.edges) END;
END
$$;
COMMENT ON FUNCTION wfresume.diagram IS 'The body of wf_diagram.';

CREATE FUNCTION wf_diagram(
    workflow text, ref text DEFAULT NULL, format text DEFAULT 'mermaid', tenant text DEFAULT NULL
) RETURNS text
AS 'MODULE_PATHNAME', 'wf_delegate' LANGUAGE c;
COMMENT ON FUNCTION wf_diagram IS 'Draws a workflow with its live counts, or with the path of one item.';
