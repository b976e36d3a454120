-- What the views and the delegated functions need from C. A delegated function is a wf_* function
-- whose symbol is wf_delegate: it checks the caller's duty, then calls the PL/pgSQL function of
-- the same name, without "wf_", in this schema. Nobody is granted the use of this schema.

CREATE FUNCTION wfresume.require_duty(object text) RETURNS boolean
AS 'MODULE_PATHNAME', 'wf_require_duty' LANGUAGE c STABLE STRICT;
COMMENT ON FUNCTION wfresume.require_duty IS 'Raises unless the caller may use this wf_* object.';

CREATE FUNCTION wfresume.in_scope(object text, tenant text) RETURNS boolean
AS 'MODULE_PATHNAME', 'wf_in_scope' LANGUAGE c STABLE STRICT;
COMMENT ON FUNCTION wfresume.in_scope IS 'Whether this wf_* object shows the caller this tenant.';

CREATE FUNCTION wfresume.sees_payloads(tenant text) RETURNS boolean
AS 'MODULE_PATHNAME', 'wf_sees_payloads' LANGUAGE c STABLE STRICT;
COMMENT ON FUNCTION wfresume.sees_payloads IS 'Whether the caller may read a tenant''s payloads.';

CREATE FUNCTION wfresume.caller() RETURNS oid
AS 'MODULE_PATHNAME', 'wf_caller' LANGUAGE c STABLE;
COMMENT ON FUNCTION wfresume.caller IS 'The role that called the present delegated function.';

CREATE FUNCTION wfresume.call_tenant() RETURNS text
AS 'MODULE_PATHNAME', 'wf_call_tenant' LANGUAGE c STABLE;
COMMENT ON FUNCTION wfresume.call_tenant IS 'The tenant in which the present call addresses an item.';

CREATE FUNCTION wfresume.clock() RETURNS timestamptz
AS 'MODULE_PATHNAME', 'wf_clock' LANGUAGE c;
COMMENT ON FUNCTION wfresume.clock IS 'The wall clock plus wfresume.clock_offset.';

CREATE FUNCTION wfresume.state_name(state smallint) RETURNS text
AS 'MODULE_PATHNAME', 'wf_state_name' LANGUAGE c IMMUTABLE STRICT;
COMMENT ON FUNCTION wfresume.state_name IS 'The name of a stored state.';

CREATE FUNCTION wfresume.describe(item wfresume.items, aspect text) RETURNS text
AS 'MODULE_PATHNAME', 'wf_describe' LANGUAGE c STABLE STRICT;
COMMENT ON FUNCTION wfresume.describe IS 'An item''s situation, owner, reason or next_call.';

CREATE FUNCTION wfresume.read_journal(entries text, last_seq int) RETURNS TABLE (
    seq int, at timestamptz, event text, stage text, outcome text, actor text, db_role text,
    source text, note text, record_version text, effect_key text, external_id text,
    has_payload boolean, inline_payload text
)
AS 'MODULE_PATHNAME', 'wf_read_journal' LANGUAGE c IMMUTABLE STRICT ROWS 5;
COMMENT ON FUNCTION wfresume.read_journal IS 'The events on one page of a journal.';

CREATE FUNCTION wfresume.matrix()
RETURNS TABLE (situation text, action text, owner text, meaning text)
AS 'MODULE_PATHNAME', 'wf_list_matrix' LANGUAGE c IMMUTABLE ROWS 18;
COMMENT ON FUNCTION wfresume.matrix IS 'The rows of wf_matrix.';

CREATE FUNCTION wfresume.transitions()
RETURNS TABLE (from_state text, to_state text, event text, authority text, meaning text)
AS 'MODULE_PATHNAME', 'wf_list_transitions' LANGUAGE c IMMUTABLE ROWS 200;
COMMENT ON FUNCTION wfresume.transitions IS 'The rows of wf_transitions.';

CREATE FUNCTION wfresume.duty_rules() RETURNS TABLE (object text, duty text)
AS 'MODULE_PATHNAME', 'wf_list_duty_rules' LANGUAGE c IMMUTABLE ROWS 100;
COMMENT ON FUNCTION wfresume.duty_rules IS 'Which duties may use which wf_* function or view.';

CREATE FUNCTION wfresume.stages(workflow text, version int) RETURNS TABLE (
    stage_no int, stage text, type text, title text, queue text, function text, recovery text,
    outcomes text[], routes text[], timeout interval, settings jsonb
)
AS 'MODULE_PATHNAME', 'wf_list_stages' LANGUAGE c STABLE STRICT ROWS 10;
COMMENT ON FUNCTION wfresume.stages IS 'The stages of a version, defaults and routes filled in.';

