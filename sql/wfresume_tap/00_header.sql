\echo Use "CREATE EXTENSION wfresume_tap CASCADE" to load this file. \quit

-- Everything here runs with the caller's rights and uses only the public interface of wfresume.
-- "SET search_path FROM CURRENT" keeps the schemas of this extension and of those it requires.

CREATE SCHEMA wfresume_tap;
COMMENT ON SCHEMA wfresume_tap IS 'Helpers of wfresume_tap; use the wf_* functions.';
GRANT USAGE ON SCHEMA wfresume_tap TO PUBLIC;

CREATE FUNCTION wfresume_tap.verdict(passed boolean, description text, diagnostics text) RETURNS text
LANGUAGE sql SET search_path FROM CURRENT AS $$
    SELECT ok(passed IS TRUE, description)
        || CASE WHEN passed THEN '' ELSE coalesce(E'\n' || diag(diagnostics), '') END
$$;
COMMENT ON FUNCTION wfresume_tap.verdict IS 'One test, with its diagnostics if it fails.';

CREATE FUNCTION wfresume_tap.comparison(have text, want text, remark text) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path FROM CURRENT AS $$
    SELECT concat(E'        have: ', have, E'\n        want: ', want, E'\n    ' || remark)
$$;
COMMENT ON FUNCTION wfresume_tap.comparison IS 'Diagnostics in the layout of is().';


CREATE FUNCTION wfresume_tap.inert(description text) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path FROM CURRENT AS $$
    SELECT replace(replace(description, E'\\', E'\\\\'), '#', E'\\#')
$$;
COMMENT ON FUNCTION wfresume_tap.inert IS 'A description in which no name can be a TODO or a SKIP.';

CREATE FUNCTION wfresume_tap.folded(VARIADIC names text[]) RETURNS text[]
LANGUAGE sql IMMUTABLE STRICT SET search_path FROM CURRENT AS $$
    SELECT ARRAY(SELECT lower(btrim(name, E' \t\r\n')) FROM unnest(names) AS name)
$$;
COMMENT ON FUNCTION wfresume_tap.folded IS 'Names without regard to case or outer spaces.';
