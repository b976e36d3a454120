# One gate gets one outcome, whoever races for it and in whichever order.
# Above READ COMMITTED the loser may get a serialization failure instead of an answer.

setup
{
    CREATE EXTENSION wfresume;
    CREATE TABLE held AS
    SELECT wf_define('w', jsonb_build_object('stages', jsonb_build_array(jsonb_build_object(
        'name', 'ask', 'type', 'gate', 'timeout', '1 day', 'on_timeout', 'rejected')))), NULL::text AS token;
    UPDATE held SET token = (wf_resume('w', (wf_start('w', '1')).ref)).token;
}

teardown
{
    SET client_min_messages = warning;
    DROP EXTENSION wfresume CASCADE;
    DROP TABLE held;
}

session alice
step a_rc { BEGIN ISOLATION LEVEL READ COMMITTED; }
step a_rr { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step a_ser { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step a_decide { SELECT state, outcome FROM held, wf_decide(token, 'approved', 'alice'); }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session rival
setup { RESET wfresume.clock_offset; }
step b_rc { BEGIN ISOLATION LEVEL READ COMMITTED; }
step b_rr { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step b_ser { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step b_later { SET wfresume.clock_offset = '2 days'; }
step b_look { SELECT state FROM wf_status('w', '1'); }
step b_decide { SELECT state, outcome FROM held, wf_decide(token, 'rejected', 'bob'); }
step b_expire { SELECT wf_expire(); }
step b_advance { SELECT state FROM wf_advance('w', '1'); }
step b_force { SELECT state, outcome FROM wf_force_resume('w', '1', 'ask', 'rejected', 'note', actor => 'olga'); }
step b_cancel { SELECT state FROM wf_cancel('w', '1', 'note', 'olga'); }
step b_commit { COMMIT; }

session auditor
step outcome
{
    SELECT event, outcome, source FROM wf_history WHERE event IN ('decided', 'expired', 'ended') ORDER BY seq;
}

# Two deciders; the loser may repeat its call, and is told.
permutation b_rc a_rc a_decide b_decide a_commit b_commit b_decide outcome
permutation b_rr a_rr a_decide b_decide a_commit b_commit b_decide outcome
permutation b_ser a_ser a_decide b_decide a_commit b_commit b_decide outcome

# The first decider backs out.
permutation b_rc a_rc a_decide b_decide a_rollback b_commit outcome
permutation b_rr a_rr a_decide b_decide a_rollback b_commit outcome
permutation b_ser a_ser a_decide b_decide a_rollback b_commit outcome

# A sweep passes over a decision in flight, and has nothing to do afterwards.
permutation b_later b_rc a_rc a_decide b_expire a_commit b_expire b_commit outcome
permutation b_later b_rr a_rr a_decide b_expire a_commit b_expire b_commit outcome
permutation b_later b_ser a_ser a_decide b_expire a_commit b_expire b_commit outcome

# The controller waits for it instead.
permutation b_later b_rc a_rc a_decide b_advance a_commit b_commit outcome
permutation b_later b_rr a_rr a_decide b_advance a_commit b_commit outcome
permutation b_later b_ser a_ser a_decide b_advance a_commit b_commit outcome

# The sweep is first.
permutation b_later b_rc a_rc b_expire a_decide b_commit a_commit outcome
permutation b_later b_rr a_rr b_expire a_decide b_commit a_commit outcome
permutation b_later b_ser a_ser b_expire a_decide b_commit a_commit outcome

# Decide, then force.
permutation b_rc a_rc a_decide b_force a_commit b_commit outcome
permutation b_rr a_rr a_decide b_force a_commit b_commit outcome
permutation b_ser a_ser a_decide b_force a_commit b_commit outcome

# Force, then decide.
permutation b_rc a_rc b_force a_decide b_commit a_commit outcome
permutation b_rr a_rr b_force a_decide b_commit a_commit outcome
permutation b_ser a_ser b_force a_decide b_commit a_commit outcome

# Decide, then cancel: the decision stands in history, and the item ends once.
permutation b_rc a_rc a_decide b_cancel a_commit b_commit outcome
permutation b_rr a_rr a_decide b_cancel a_commit b_commit outcome
permutation b_ser a_ser a_decide b_cancel a_commit b_commit outcome

# Cancel, then decide.
permutation b_rc a_rc b_cancel a_decide b_commit a_commit outcome
permutation b_rr a_rr b_cancel a_decide b_commit a_commit outcome
permutation b_ser a_ser b_cancel a_decide b_commit a_commit outcome

# A snapshot from before the decision does not let a second one in.
permutation b_rc b_look a_decide b_decide b_commit outcome
permutation b_rr b_look a_decide b_decide b_commit outcome
permutation b_ser b_look a_decide b_decide b_commit outcome
