-- The tables. src/store finds their columns by name and writes them directly, so they have no
-- defaults. They have no foreign keys either: those make a parallel restore depend on its order.

CREATE TABLE wfresume.definitions (
    workflow text NOT NULL,
    version int NOT NULL,
    definition jsonb NOT NULL,
    functions jsonb NOT NULL,
    search_path text NOT NULL,
    defined_by text NOT NULL,
    defined_at timestamptz NOT NULL,
    PRIMARY KEY (workflow, version)
);
COMMENT ON TABLE wfresume.definitions IS 'Every version of every workflow.';

CREATE TABLE wfresume.definers (
    workflow text NOT NULL,
    version int NOT NULL,
    role regrole NOT NULL,
    PRIMARY KEY (workflow, version)
);
COMMENT ON TABLE wfresume.definers IS 'The role that the SQL stages of a version run as.';

CREATE TABLE wfresume.grants (
    role regrole NOT NULL,
    duty text NOT NULL,
    tenant text NOT NULL,
    PRIMARY KEY (role, duty, tenant)
);
COMMENT ON TABLE wfresume.grants IS 'Which role holds which duty in which tenant.';

CREATE SEQUENCE wfresume.item_ids;
COMMENT ON SEQUENCE wfresume.item_ids IS 'Numbers the items.';

CREATE TABLE wfresume.runs (
    item bigint PRIMARY KEY,
    started_at timestamptz NOT NULL,
    run int NOT NULL,
    ref text NOT NULL,
    workflow text NOT NULL,
    tenant text NOT NULL,
    input jsonb NOT NULL,
    amended_input jsonb
);
-- Byte order is faster than a collation's, and no upgrade of the C library changes it.
CREATE UNIQUE INDEX runs_key ON wfresume.runs (
    ref text_pattern_ops, workflow text_pattern_ops, tenant text_pattern_ops, run
);
COMMENT ON INDEX wfresume.runs_key IS 'Finds an item by its address.';
COMMENT ON TABLE wfresume.runs IS 'The address and input of each item, which no move rewrites.';

-- WAL leaves out the unchanged start and end of an updated row, so what changes most is in the middle.
-- The end has no aligned column, whose padding would differ from one version to the next.
CREATE TABLE wfresume.items (
    id bigint PRIMARY KEY,
    secret uuid NOT NULL,
    run_place bigint,
    run int NOT NULL,
    version int NOT NULL,
    parent bigint,
    child_no int,
    flags int NOT NULL,
    results jsonb,
    context_bytes int NOT NULL,
    stage text NOT NULL,
    stage_no smallint NOT NULL,
    since timestamptz NOT NULL,
    lane bigint NOT NULL,
    due timestamptz NOT NULL,
    progress_at timestamptz NOT NULL,
    deadline timestamptz,
    ticket bigint,
    lease_micros bigint,
    escalate_from timestamptz,
    remind_at timestamptz,
    paused_at timestamptz,
    seq int NOT NULL,
    attempt int,
    effect_no int,
    pending_signals int,
    open_children int,
    quorum int,
    escalations int,
    state smallint NOT NULL,
    pin smallint,
    outcome text,
    worker text,
    journal text,
    reason text,
    checkpoint jsonb,
    votes jsonb,
    covoters jsonb,
    deputies text[],
    approvers text[],
    last_effect jsonb,
    paused_by text,
    pause_note text,
    amenders text[],
    marks text,
    record_version text,
    tenant text NOT NULL,
    workflow text NOT NULL,
    ref text NOT NULL,
    started_by text NOT NULL
);
CREATE INDEX items_agenda ON wfresume.items (lane, due, id);
COMMENT ON INDEX wfresume.items_agenda IS 'What is owed to whom, and when.';
COMMENT ON COLUMN wfresume.items.run_place IS 'Where its row of runs last was; only a hint.';
COMMENT ON TABLE wfresume.items IS 'Where each item is, and what it is owed next.';

CREATE TABLE wfresume.history (
    item bigint,
    seq int,
    entries text NOT NULL,
    payload jsonb,
    PRIMARY KEY (item, seq)
);
COMMENT ON TABLE wfresume.history IS 'Closed pages of each item''s journal, by their last event.';

CREATE TABLE wfresume.results (
    item bigint,
    stage text,
    result jsonb NOT NULL,
    PRIMARY KEY (item, stage)
);
COMMENT ON TABLE wfresume.results IS 'Results that outgrew the row of their live item.';

CREATE TABLE wfresume.seats (
    deadline timestamptz,
    item bigint,
    tenant text,
    principal bytea,
    PRIMARY KEY (principal, tenant, deadline, item)
);
COMMENT ON TABLE wfresume.seats IS 'The open gates of each actor and group, in inbox order.';

CREATE TABLE wfresume.signals (
    item bigint,
    seq int,
    used boolean,
    signal text,
    key text,
    payload jsonb,
    PRIMARY KEY (item, used, signal, seq)
);
CREATE INDEX signals_key ON wfresume.signals (item, signal, key);
COMMENT ON INDEX wfresume.signals_key IS 'Finds a repeated signal.';
COMMENT ON TABLE wfresume.signals IS 'Signals that came early, and the keys of those already used.';

CREATE TABLE wfresume.children (
    parent bigint,
    child_no int,
    child bigint NOT NULL,
    summary jsonb,
    PRIMARY KEY (parent, child_no)
);
COMMENT ON TABLE wfresume.children IS 'The children of each item that is at a children stage.';

CREATE TABLE wfresume.notices (
    at timestamptz,
    item bigint,
    seq int,
    kind text,
    tenant text NOT NULL,
    workflow text NOT NULL,
    ref text NOT NULL,
    stage text NOT NULL,
    recipients text[],
    token text,
    PRIMARY KEY (at, item, seq, kind)
);
COMMENT ON TABLE wfresume.notices IS 'The outbox.';

-- Queue heads fill with dead index entries at the rate of work, whatever the table's size.
ALTER TABLE wfresume.items SET (
    autovacuum_vacuum_scale_factor = 0,
    autovacuum_vacuum_threshold = 20000,
    autovacuum_vacuum_cost_delay = 0,
    vacuum_index_cleanup = on
);

CREATE FUNCTION wfresume.refuse_write() RETURNS trigger
AS 'MODULE_PATHNAME', 'wf_refuse_write' LANGUAGE c;
COMMENT ON FUNCTION wfresume.refuse_write IS 'Refuses hand-typed writes.';

CREATE FUNCTION wfresume.check_transition() RETURNS trigger
AS 'MODULE_PATHNAME', 'wf_check_transition' LANGUAGE c;
COMMENT ON FUNCTION wfresume.check_transition IS 'Refuses a change that is not in wf_transitions.';

-- Named to fire after any other trigger that could change the row.
CREATE TRIGGER "~wf_check_transition" BEFORE UPDATE ON wfresume.items
FOR EACH ROW EXECUTE FUNCTION wfresume.check_transition();
COMMENT ON TRIGGER "~wf_check_transition" ON wfresume.items IS 'Keeps items on wf_transitions.';

-- Direct table access fires no statement trigger, so these can refuse every statement.
DO $$
DECLARE
    relation regclass;
BEGIN
    FOR relation IN
        SELECT oid FROM pg_class WHERE relnamespace = 'wfresume'::regnamespace AND relkind = 'r'
    LOOP
        EXECUTE format(
            'CREATE TRIGGER wf_refuse_write BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON %s '
            'FOR EACH STATEMENT EXECUTE FUNCTION wfresume.refuse_write()', relation);
        EXECUTE format(
            'COMMENT ON TRIGGER wf_refuse_write ON %s IS ''Refuses hand-typed writes.''', relation);
        -- A dropped role would be dumped as a number, which may be another role's after a restore.
        PERFORM pg_extension_config_dump(relation, CASE
            WHEN relation IN ('wfresume.grants', 'wfresume.definers')
                THEN 'WHERE role IN (SELECT oid FROM pg_catalog.pg_roles)'
            ELSE '' END);
    END LOOP;
END
$$;
SELECT pg_extension_config_dump('wfresume.item_ids', '');

