# Nobody can approve 500 and pay 50,000. An UPDATE of the watched row races the start, the decision,
# the advance and the claim of the effect, in both orders and at each isolation level. Afterwards the
# boss approves whatever is shown, the worker pays whatever it can, and the CFO never answers. Only
# two endings are safe: the row still says 500 and that was paid; or nothing was paid, the boss has
# approved 50,000, and the item waits at the CFO's gate, which 500 skipped.

setup
{
    CREATE EXTENSION wfresume;
    CREATE TABLE bills AS SELECT 1 AS id, 500 AS amount;
    CREATE TABLE seen (n serial, who text, amount int);
    DO $$ BEGIN
        PERFORM wf_define('bill', jsonb_build_object(
            'defaults', jsonb_build_object('timeout', '1 day'),
            'stages', jsonb_build_array(
                jsonb_build_object('name', 'boss', 'type', 'gate'),
                jsonb_build_object('name', 'cfo', 'type', 'gate', 'when', '$.input.amount > 1000'),
                jsonb_build_object('name', 'pay', 'type', 'effect'))));
        PERFORM wf_watch('bill', 'bills', 'id', ARRAY['amount']);
    END $$;

    CREATE PROCEDURE snapshot() LANGUAGE sql AS 'SELECT';
    CREATE PROCEDURE start() LANGUAGE sql AS $$ SELECT wf_start('bill', '1', actor => 'alice') $$;
    CREATE PROCEDURE advance() LANGUAGE sql AS $$ SELECT wf_advance('bill', '1') $$;
    CREATE PROCEDURE decide() LANGUAGE sql AS $$
        INSERT INTO seen (who, amount)
        SELECT 'boss', (i.prompt -> 'input' ->> 'amount')::int
        FROM wf_inbox('bob') AS i, wf_decide(i.token, 'approved', 'bob')
        WHERE i.stage = 'boss'
    $$;
    CREATE PROCEDURE claim() LANGUAGE sql AS $$
        INSERT INTO seen (who, amount)
        SELECT 'paid', (input ->> 'amount')::int FROM wf_claim('bill', 'worker-1')
    $$;
    CREATE PROCEDURE settle() LANGUAGE plpgsql AS $$
    DECLARE
        ending text;
    BEGIN
        CALL start();
        FOR round IN 1..3 LOOP
            CALL advance();
            CALL decide();
            CALL claim();
        END LOOP;
        SELECT format('row %s; %s; at %s', b.amount,
            (SELECT string_agg(who || ' ' || amount, ', ' ORDER BY n) FROM seen), i.stage)
        INTO ending FROM bills AS b, wf_items AS i;
        ASSERT ending ~ '^row 500; boss 500, paid 500; at pay$|^row 50000; (boss 500, )?boss 50000; at cfo$',
            ending;
        RAISE NOTICE 'safe: %', ending;
    END $$;
}

teardown
{
    SET client_min_messages = warning;
    DROP EXTENSION wfresume CASCADE;
    DROP TABLE bills, seen;
    DROP PROCEDURE snapshot, start, advance, decide, claim, settle;
}

session editor
step e_rc { BEGIN ISOLATION LEVEL READ COMMITTED; }
step e_rr { BEGIN ISOLATION LEVEL REPEATABLE READ; CALL snapshot(); }
step e_sz { BEGIN ISOLATION LEVEL SERIALIZABLE; CALL snapshot(); }
step raise { UPDATE bills SET amount = 50000; }
step e_end { COMMIT; }

session flow
step f_rc { BEGIN ISOLATION LEVEL READ COMMITTED; }
step f_rr { BEGIN ISOLATION LEVEL REPEATABLE READ; CALL snapshot(); }
step f_sz { BEGIN ISOLATION LEVEL SERIALIZABLE; CALL snapshot(); }
step start { CALL start(); }
step decide { CALL decide(); }
step advance { CALL advance(); }
step claim { CALL claim(); }
step f_end { COMMIT; }
step settle { CALL settle(); }

# Against the start.
permutation e_rc f_rc raise start e_end f_end settle
permutation e_rr f_rr raise start e_end f_end settle
permutation e_sz f_sz raise start e_end f_end settle
permutation e_rc f_rc start raise f_end e_end settle
permutation e_rr f_rr start raise f_end e_end settle
permutation e_sz f_sz start raise f_end e_end settle

# Against the decision.
permutation start e_rc f_rc raise decide e_end f_end settle
permutation start e_rr f_rr raise decide e_end f_end settle
permutation start e_sz f_sz raise decide e_end f_end settle
permutation start e_rc f_rc decide raise f_end e_end settle
permutation start e_rr f_rr decide raise f_end e_end settle
permutation start e_sz f_sz decide raise f_end e_end settle

# Against the advance, which skips the CFO.
permutation start decide e_rc f_rc raise advance e_end f_end settle
permutation start decide e_rr f_rr raise advance e_end f_end settle
permutation start decide e_sz f_sz raise advance e_end f_end settle
permutation start decide e_rc f_rc advance raise f_end e_end settle
permutation start decide e_rr f_rr advance raise f_end e_end settle
permutation start decide e_sz f_sz advance raise f_end e_end settle

# Against the claim.
permutation start decide advance e_rc f_rc raise claim e_end f_end settle
permutation start decide advance e_rr f_rr raise claim e_end f_end settle
permutation start decide advance e_sz f_sz raise claim e_end f_end settle
permutation start decide advance e_rc f_rc claim raise f_end e_end settle
permutation start decide advance e_rr f_rr claim raise f_end e_end settle
permutation start decide advance e_sz f_sz claim raise f_end e_end settle

# Against a claim that also advances.
permutation start decide e_rc f_rc raise claim e_end f_end settle
permutation start decide e_rr f_rr raise claim e_end f_end settle
permutation start decide e_sz f_sz raise claim e_end f_end settle
permutation start decide e_rc f_rc claim raise f_end e_end settle
permutation start decide e_rr f_rr claim raise f_end e_end settle
permutation start decide e_sz f_sz claim raise f_end e_end settle

# The worker's snapshot is older than the change.
permutation start decide advance f_rc raise claim f_end settle
permutation start decide advance f_rr raise claim f_end settle
permutation start decide advance f_sz raise claim f_end settle

# The editor's snapshot is older than the item, which is paid before the change.
permutation e_rc start decide claim raise e_end settle
permutation e_rr start decide claim raise e_end settle
permutation e_sz start decide claim raise e_end settle

# The flow holds the item and then needs the row, which the waiting editor holds.
permutation start e_rc f_rc decide raise advance claim f_end e_end settle
permutation start e_rr f_rr decide raise advance claim f_end e_end settle
permutation start e_sz f_sz decide raise advance claim f_end e_end settle
