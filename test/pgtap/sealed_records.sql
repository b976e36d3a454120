-- However an item came to be past an effect, no amendment or migration takes it through again.
\ir helpers.psql
\ir jobs.psql

-- Does the item's next job.
CREATE FUNCTION t.work(workflow text, ref text) RETURNS text LANGUAGE sql AS $$
    SELECT t.pos(wf_complete(t.lease($1, $2)))
$$;

CALL t.run($$SELECT wf_define('sale', '{"stages": [
    {"name": "pay", "type": "effect"}, {"name": "ship", "type": "task"}]}');
    SELECT wf_start('sale', r, '{}', 'bob') FROM unnest('{paid,unpaid,reordered}'::text[]) AS r;
    SELECT t.work('sale', 'paid'), t.work('sale', 'reordered');
    SELECT wf_define('sale', '{"stages": [
    {"name": "approve", "type": "gate", "timeout": "1 day"},
    {"name": "pay", "type": "effect"}, {"name": "ship", "type": "task"}]}');
    SELECT wf_migrate('sale', 'paid', 2, 'waived', 'ship'), wf_migrate('sale', 'unpaid', 2, 'waived', 'pay')$$);

SELECT t.refuses(
    $$SELECT wf_migrate('sale', 'reordered', 2, 'a new gate')$$, 'PT409',
    'the hint warns that going back to a new gate pays again', 'repeats'
);
SELECT t.refuses(
    $$SELECT wf_amend('sale', 'paid', '{"n": 2}', actor => 'bob')$$, 'PT412',
    'a gate that a migration puts before a confirmed effect seals the record'
);
SELECT is(
    t.pos(wf_amend('sale', 'unpaid', '{"n": 2}', actor => 'bob')), 'pay/decided/amended',
    'but not before one that is still to be requested'
);

CALL t.run($$SELECT wf_start('sale', 'by hand', '{}', 'bob'); SELECT t.answer('sale', 'by hand', 'approved');
    SELECT wf_force_resume('sale', 'by hand', 'pay', 'confirmed', 'paid by cheque');
    SELECT wf_advance('sale', 'by hand')$$);
SELECT t.refuses(
    $$SELECT wf_amend('sale', 'by hand', '{"n": 2}', actor => 'bob')$$, 'PT412',
    'an effect that an operator confirms seals the record'
);

CALL t.run($$SELECT wf_define('sale', '{"stages": [
    {"name": "ship", "type": "task"}, {"name": "pay", "type": "effect"}]}');
    SELECT wf_start('sale', 'shipping', '{}', 'bob')$$);
SELECT t.refuses(
    $$SELECT wf_migrate('sale', 'reordered', 3, 'ship first')$$, 'PT409',
    'a migration does not put a confirmed effect ahead again', 'pay'
);
SELECT is(verdict, 'refused', 'and the preview says so') FROM wf_migration_preview('sale', 1, 3);
SELECT t.refuses(
    $$SELECT wf_migrate('sale', 'shipping', 1, 'pay first')$$, 'PT409',
    'nor does it leave behind an effect that is still owed', 'pay'
);
SELECT is(
    t.pos(wf_migrate('sale', 'shipping', 1, 'pay first', 'pay')), 'pay/ready', 'unless a stage is named'
);

CALL t.run($$SELECT wf_define('prepaid', '{"stages": [{"name": "pay", "type": "effect"},
    {"name": "approve", "type": "gate", "timeout": "1 day"}, {"name": "ship", "type": "task"}]}');
    SELECT wf_start('prepaid', 'paid', '{}', 'bob'), t.work('prepaid', 'paid');
    SELECT t.answer('prepaid', 'paid', 'approved');
    SELECT wf_define('prepaid', '{"stages": [{"name": "approve", "type": "gate", "timeout": "1 day"},
    {"name": "pay", "type": "effect"}, {"name": "ship", "type": "task"}]}');
    SELECT wf_migrate('prepaid', 'paid', 2, 'approve first')$$);
SELECT t.refuses(
    $$SELECT wf_amend('prepaid', 'paid', '{"n": 2}', actor => 'bob')$$, 'PT412',
    'a gate that moves in front of a confirmed effect seals the record'
);

CALL t.run($$SELECT wf_define('line', '{"stages": [
    {"name": "pay", "type": "effect"}, {"name": "ack", "type": "wait", "signal": "ack", "timeout": "never"}]}');
    SELECT wf_define('order', '{"stages": [
    {"name": "approve", "type": "gate", "timeout": "1 day"},
    {"name": "lines", "type": "children", "workflow": "line", "each": "$.input.lines"},
    {"name": "ship", "type": "task"}]}');
    SELECT wf_start('order', r, '{"lines": [{}]}', 'bob'), t.answer('order', r, 'approved')
    FROM unnest('{forced,idle}'::text[]) AS r;
    SELECT t.work('line', 'forced~>order.lines.1');
    SELECT wf_force_resume('order', r, 'lines', 'done', 'no ack will come'), wf_advance('order', r)
    FROM unnest('{forced,idle}'::text[]) AS r;
    SELECT wf_import('order', 'imported', 'ship', '{"lines": [{}]}', 'from the old system')$$);

SELECT t.refuses(
    $$SELECT wf_amend('order', 'forced', '{"n": 2}', actor => 'bob')$$, 'PT412',
    'a parent that is forced past a child that paid stays sealed'
);
SELECT is(
    t.pos(wf_amend('order', 'idle', '{"n": 2}', actor => 'bob')), 'ship/decided/amended',
    'but not past one that did nothing'
);
SELECT t.refuses(
    $$SELECT wf_amend('order', 'imported', '{"n": 2}', actor => 'bob')$$, 'PT412',
    'an item imported past its children is sealed'
);

SELECT is_empty('SELECT * FROM wf_check()', 'the stored data is sound');
SELECT * FROM finish();
ROLLBACK;
