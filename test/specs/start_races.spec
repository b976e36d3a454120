# Two starts of one ref make one item, and two definitions two versions.

setup
{
    CREATE EXTENSION wfresume;
    CREATE FUNCTION one_task(name text) RETURNS jsonb RETURN jsonb_build_object(
        'stages', jsonb_build_array(jsonb_build_object('name', name, 'type', 'task')));
    SELECT wf_define('w', one_task('work'));
}

teardown
{
    SET client_min_messages = warning;
    DROP EXTENSION wfresume CASCADE;
    DROP FUNCTION one_task;
}

session first
step a_rc { BEGIN ISOLATION LEVEL READ COMMITTED; }
step a_rr { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step a_ser { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step a_start { SELECT run, state FROM wf_start('w', '1', jsonb_build_object('n', 1), again => true); }
step a_cancel { SELECT state FROM wf_cancel('w', '1', 'note'); }
step a_define { SELECT wf_define('w', one_task('a')); }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session second
step b_rc { BEGIN ISOLATION LEVEL READ COMMITTED; }
step b_rr { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step b_ser { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step b_same { SELECT run, state FROM wf_start('w', '1', jsonb_build_object('n', 1), again => true); }
step b_other { SELECT run, state FROM wf_start('w', '1', jsonb_build_object('n', 2)); }
step b_define { SELECT wf_define('w', one_task('b')); }
step b_commit { COMMIT; }

session auditor
step items { SELECT run, state, input FROM wf_items ORDER BY run; }
step versions { SELECT version, stage FROM wf_stages ORDER BY version; }

# The same input: the position, or a serialization failure that is safe to retry.
permutation a_rc b_rc a_start b_same a_commit b_commit b_same items
permutation a_rr b_rr a_start b_same a_commit b_commit b_same items
permutation a_ser b_ser a_start b_same a_commit b_commit b_same items

# Another input.
permutation a_rc b_rc a_start b_other a_commit b_commit items
permutation a_rr b_rr a_start b_other a_commit b_commit items
permutation a_ser b_ser a_start b_other a_commit b_commit items

# The first start is rolled back.
permutation a_rc b_rc a_start b_other a_rollback b_commit items
permutation a_rr b_rr a_start b_other a_rollback b_commit items
permutation a_ser b_ser a_start b_other a_rollback b_commit items

# Two starts of the next run.
permutation a_start a_cancel a_rc b_rc a_start b_same a_commit b_commit items
permutation a_start a_cancel a_rr b_rr a_start b_same a_commit b_commit items
permutation a_start a_cancel a_ser b_ser a_start b_same a_commit b_commit items

# Two definitions.
permutation a_rc b_rc a_define b_define a_commit b_commit versions
permutation a_rr b_rr a_define b_define a_commit b_commit versions
permutation a_ser b_ser a_define b_define a_commit b_commit versions
