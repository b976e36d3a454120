# One task has one worker at a time, and one result.
# Above READ COMMITTED the loser may get a serialization failure instead of an answer.

setup
{
    CREATE EXTENSION wfresume;
    CREATE TABLE held (worker text PRIMARY KEY, token text);
    SELECT wf_define('w', jsonb_build_object('stages', jsonb_build_array(jsonb_build_object(
        'name', 'work', 'type', 'task'))));
    SELECT wf_start('w', '1');
}

teardown
{
    SET client_min_messages = warning;
    DROP EXTENSION wfresume CASCADE;
    DROP TABLE held;
}

session ann
step a_rc { BEGIN ISOLATION LEVEL READ COMMITTED; }
step a_rr { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step a_ser { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step a_claim { INSERT INTO held SELECT 'ann', lease_token FROM wf_claim('w', 'ann') RETURNING worker; }
step a_heartbeat { SELECT wf_heartbeat(token) IS NOT NULL AS extended FROM held WHERE worker = 'ann'; }
step a_complete { SELECT (wf_complete(token)).state FROM held WHERE worker = 'ann'; }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session bob
setup { RESET wfresume.clock_offset; }
step b_rc { BEGIN ISOLATION LEVEL READ COMMITTED; }
step b_rr { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step b_ser { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step b_later { SET wfresume.clock_offset = '1 hour'; }
step b_look { SELECT state FROM wf_status('w', '1'); }
step b_claim { INSERT INTO held SELECT 'bob', lease_token FROM wf_claim('w', 'bob') RETURNING worker; }
step b_takeover { SELECT attempt FROM wf_claim('w', 'bob', 1, NULL, 'w', '1', takeover => true); }
step b_resume { SELECT situation FROM wf_resume('w', '1'); }
step b_complete { SELECT (wf_complete(token)).state FROM held WHERE worker = 'bob'; }
step b_commit { COMMIT; }

session auditor
step second { SELECT state FROM wf_start('w', '2'); }
step outcome
{
    SELECT ref, event, actor FROM wf_history WHERE event IN ('claimed', 'completed') ORDER BY ref, seq;
}

# Two claimers of one task: the second does not wait, and gets nothing.
permutation a_rc b_rc a_claim b_claim a_commit b_commit outcome
permutation a_rr b_rr a_claim b_claim a_commit b_commit outcome
permutation a_ser b_ser a_claim b_claim a_commit b_commit outcome

# With two tasks, each gets its own.
permutation second a_rc b_rc a_claim b_claim a_commit b_commit outcome
permutation second a_rr b_rr a_claim b_claim a_commit b_commit outcome
permutation second a_ser b_ser a_claim b_claim a_commit b_commit outcome

# A claim that is rolled back leaves the task free.
permutation a_rc b_rc a_claim b_claim a_rollback b_claim b_commit outcome
permutation a_rr b_rr a_claim b_claim a_rollback b_claim b_commit outcome
permutation a_ser b_ser a_claim b_claim a_rollback b_claim b_commit outcome

# A snapshot from before the claim does not get the task again.
permutation b_rc b_look a_claim b_claim b_commit outcome
permutation b_rr b_look a_claim b_claim b_commit outcome
permutation b_ser b_look a_claim b_claim b_commit outcome

# A stale lease loses to its replacement.
permutation a_claim b_later a_rc b_rc b_claim a_complete b_commit a_commit b_complete outcome
permutation a_claim b_later a_rr b_rr b_claim a_complete b_commit a_commit b_complete outcome
permutation a_claim b_later a_ser b_ser b_claim a_complete b_commit a_commit b_complete outcome

# It cannot be revived by a heartbeat either.
permutation a_claim b_later a_rc b_rc b_claim a_heartbeat b_commit a_commit outcome
permutation a_claim b_later a_rr b_rr b_claim a_heartbeat b_commit a_commit outcome
permutation a_claim b_later a_ser b_ser b_claim a_heartbeat b_commit a_commit outcome

# A late result that comes first wins.
permutation a_claim b_later a_rc b_rc a_complete b_claim a_commit b_commit outcome
permutation a_claim b_later a_rr b_rr a_complete b_claim a_commit b_commit outcome
permutation a_claim b_later a_ser b_ser a_complete b_claim a_commit b_commit outcome

# Also against a takeover.
permutation a_claim a_rc b_rc a_complete b_takeover a_commit b_commit outcome
permutation a_claim a_rr b_rr a_complete b_takeover a_commit b_commit outcome
permutation a_claim a_ser b_ser a_complete b_takeover a_commit b_commit outcome

# And against a resume that was about to hand the task back.
permutation a_claim b_later a_rc b_rc a_complete b_resume a_commit b_commit outcome
permutation a_claim b_later a_rr b_rr a_complete b_resume a_commit b_commit outcome
permutation a_claim b_later a_ser b_ser a_complete b_resume a_commit b_commit outcome
