-- wf_schedule refuses what its jobs would refuse on every run.
\ir helpers.psql

SELECT t.refuses(format('SELECT wf_schedule(%s => %L)', argument, value), 'PT422',
    argument || ' of ' || value)
FROM unnest(ARRAY['retention', 'orphans_after']) AS argument, unnest(ARRAY['-1 day', '1001 years']) AS value;

SELECT * FROM finish();
ROLLBACK;
