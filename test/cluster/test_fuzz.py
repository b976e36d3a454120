"""Seeded fuzzing of the definition and token parsers, through SQL."""

import copy
import json
from collections import Counter
from random import Random
from typing import Any, Iterator

import pytest

from harness import SOAK, Connection
from model.definitions import definition

BATCH = 500
BATCHES = 200 if SOAK else 4

EVERY_KEY = json.loads(
    """{"defaults": {"timeout": "2 days", "lease": "1 minute"}, "notices": ["gate_opened", "ended"],
    "on_amend": "s0", "stages": [
    {"name": "s0", "type": "gate", "title": "First", "when": "lax $.input.parts[*] ? (@ > 1) == 2",
     "approvers": ["alice", "group:leads", "$.input.manager"], "quorum": "all", "pin": true,
     "decisions": ["approved", "rejected", "rework"], "on": {"rework": "s1"}, "allow_self": true,
     "comment_required": ["rejected"], "check": "$.amount > 0", "form": {"a": [1]},
     "remind": "1 day", "escalate": [{"after": "1 day", "to": ["bob"]}], "on_timeout": "rejected"},
    {"name": "s1", "type": "task", "function": "steady", "attempts": 2, "backoff": "1 second"},
    {"name": "s2", "type": "gate", "distinct_from": ["s0"], "quorum": 2},
    {"name": "s3", "type": "effect", "queue": "q", "recovery": "lookup"},
    {"name": "s4", "type": "wait", "until": "$.input.at"},
    {"name": "s5", "type": "children", "workflow": "part", "each": "$.input.parts[*]"},
    {"name": "s6", "type": "handoff", "to": "elsewhere"}]}"""
)
ODD_VALUES: list[Any] = [
    *(None, True, False, [], {}, [[]], [None], [{}], {"": ""}, ["a", "A"], ["group:"], ["$"]),
    *(0, -1, 1, 1.5, 2**15, 2**31 - 1, 2**31, 2**63, 10**400, 1e-300),
    *("", " ", "@", "@next", "@review", "@nowhere", "s0", "S1 ", "all", "never", "expired"),
    *("İ", "ß" * 256, "x" * 513, "\U0001f600", "%s%n", "'", '"', "\\", "\n", "a~>b"),
    *("0 seconds", "-1 day", "infinity", "178000000 years", "290000 years", "1:30", "P1D"),
    *("$", "$.**", "$x", "$ ? (", "strict $", "1 / 0 > 1", '$.ref like_regex "("', "$[last]"),
    *("now", "pg_catalog.jsonb_strip_nulls", "a.b.c.d", "steady(", "pg_temp.steady"),
]
LETTERS = "0123456789abcdefglzAF $@.*[]()?\"'\\-:é\U0001f600"

HELPERS = """
CREATE FUNCTION steady(jsonb) RETURNS jsonb RETURN $1 -> 'ref';
SELECT wf_define('part', '{"stages": [{"name": "work", "type": "task"}]}');

-- "ok", or the SQLSTATE of an error that has a hint, or else the whole error. Undoes the call.
CREATE FUNCTION verdict(call text, argument text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    hint text;
BEGIN
    EXECUTE call USING argument;
    RAISE SQLSTATE 'UNDO0';
EXCEPTION
    WHEN SQLSTATE 'UNDO0' THEN RETURN 'ok';
    WHEN OTHERS THEN
        GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
        RETURN SQLSTATE || CASE WHEN hint = '' THEN ' without a hint: ' || SQLERRM ELSE '' END;
END $$;

-- What wf_define accepts must also work: an item is put at each stage, and swept when overdue.
CREATE FUNCTION define_and_use(document text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    -- Its errors are the caller's to judge: the handler below does not cover declarations.
    version int := wf_define('fuzzed', document::jsonb);
    input jsonb := '{"risk": 4, "manager": "bob", "parts": [{}], "at": "2100-01-01T00:00:00Z"}';
BEGIN
    IF wf_define('fuzzed', document::jsonb) <> version THEN
        RAISE 'the same definition made a new version';
    END IF;
    PERFORM wf_start('fuzzed', 'started', input, 'dave');
    PERFORM wf_import('fuzzed', s.stage_no::text, s.stage, input, 'note', started_by => 'dave')
    FROM wf_stages AS s WHERE s.workflow = 'fuzzed';
    PERFORM wf_claim(s.queue, 'worker') FROM wf_stages AS s WHERE s.queue IS NOT NULL;
    SET LOCAL wfresume.clock_offset = '10 days';
    PERFORM wf_expire(), wf_tick();
    PERFORM wf_resume(i.workflow, i.ref) FROM wf_items AS i;
EXCEPTION WHEN OTHERS THEN
    RAISE 'accepted, and then: % %', SQLSTATE, SQLERRM;
END $$;
"""


@pytest.fixture(autouse=True)
def helpers(conn: Connection) -> None:
    conn.execute(HELPERS.encode())


def verdicts(conn: Connection, call: str, arguments: list[str]) -> list[tuple[str, str]]:
    query = "SELECT verdict(%s, a), a FROM json_array_elements_text(%s) AS a"
    return conn.execute(query, [call, json.dumps(arguments)]).fetchall()


def mutate_text(random: Random, text: str) -> str:
    start = random.randint(0, len(text))
    end = min(len(text), start + random.choice([0, 1, 1, 1, 2, 8, 100]))
    filler = "".join(
        random.choices(LETTERS, k=random.choice([end - start, end - start, 0, 1, 600]))
    )
    return text[:start] + filler + text[end:]


def places(node: Any) -> Iterator[tuple[Any, Any]]:
    """Every container in a document, with each of its keys or indexes."""
    if isinstance(node, (dict, list)):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


def mutate_document(random: Random, document: Any) -> None:
    node, key = random.choice(list(places(document)))
    donor, donor_key = random.choice(list(places(EVERY_KEY)))
    way = random.randrange(7)
    if way == 0:
        del node[key]
    elif way == 1 and isinstance(node[key], str):
        node[key] = mutate_text(random, node[key])
    elif way == 2 and isinstance(node, dict):
        node[mutate_text(random, key)] = node.pop(key)
    elif way == 3 and isinstance(node, dict):
        node[str(donor_key)] = copy.deepcopy(donor[donor_key])
    elif way == 4 and isinstance(node, list):
        node.append(copy.deepcopy(node[key]))
    else:
        node[key] = copy.deepcopy(random.choice(ODD_VALUES))


def fuzzed_definition(seed: int) -> str:
    random = Random(seed)
    document = copy.deepcopy(EVERY_KEY if seed % 2 else definition(random, 5, children=True))
    for _ in range(random.choice([1, 1, 1, 2, 5])):
        if document:
            mutate_document(random, document)
    return json.dumps(document).replace('"flaky"', '"steady"')


def test_a_definition_is_refused_with_a_hint_or_works(conn: Connection) -> None:
    assert verdicts(conn, "SELECT define_and_use($1)", [json.dumps(EVERY_KEY)])[0][0] == "ok"
    seen: Counter[str] = Counter()
    for batch in range(BATCHES):
        documents = [fuzzed_definition(batch * BATCH + n) for n in range(BATCH)]
        results = verdicts(conn, "SELECT define_and_use($1)", documents)
        assert [result for result in results if result[0] not in ("ok", "PT413", "PT422")] == []
        seen.update(verdict for verdict, _ in results)
        conn.execute("VACUUM")
    print(f"\ndefinitions: {dict(seen)}")
    assert set(seen) == {"ok", "PT413", "PT422"}


@pytest.mark.parametrize(
    "kind, call",
    [
        ("gate", "SELECT wf_peek($1)"),
        ("gate", "SELECT wf_decide($1, 'approved', 'bob')"),
        ("gate", "SELECT wf_reassign($1, '{bob}', 'note')"),
        ("task", "SELECT wf_heartbeat($1)"),
        ("task", "SELECT wf_fail($1, 'error')"),
        ("task", "SELECT wf_complete($1)"),
        ("effect", "SELECT wf_complete($1)"),
    ],
)
def test_only_the_very_token_works(conn: Connection, kind: str, call: str) -> None:
    tokens = {}
    for name in ("gate", "task", "effect"):
        document = {"defaults": {"timeout": "1 day"}, "stages": [{"name": "s", "type": name}]}
        conn.execute("SELECT wf_define(%s, %s)", [name, json.dumps(document)])
        conn.execute("SELECT wf_start(%s, 'ref', actor => 'alice')", [name])
        source = "token FROM wf_resume" if name == "gate" else "lease_token FROM wf_claim"
        [(tokens[name],)] = conn.execute(f"SELECT {source}(%s, 'ref')", [name]).fetchall()
    token, random = tokens[kind], Random(call)
    other_kind = tokens["task" if kind == "gate" else "gate"]
    forged = [other_kind, token[0] + other_kind[1:], other_kind[0] + token[1:], token * 2]
    forged += [token[0] + "0" * (len(token) - 1)]
    forged += [token[:n] for n in range(len(token))]
    forged += [token[:n] + digit + token[n + 1 :] for n in range(len(token)) for digit in "07f"]
    forged += [mutate_text(random, token) for _ in range(BATCH * BATCHES // 2)]
    # Spaces around a pasted token do not make it another.
    assert verdicts(conn, call, [token, f" {token} "]) == [("ok", token), ("ok", f" {token} ")]
    results = verdicts(conn, call, [text for text in forged if text.strip() != token])
    assert [result for result in results if result[0] not in ("PT404", "PT413", "PT422")] == []
