"""Generated schemas and replies, with jsonschema as the independent judge."""

import json
from random import Random

import pytest

from support.schemas import damaged, oracle_accepts, random_schema, sloppy_text, valid_instance
from surestep.spec.schema import Schema
from surestep.spec.schema.defaults import guaranteed_defaults
from surestep.structured.gate import gate
from surestep.structured.reader import read_reply

ROUNDS = 400


def generated(*, defaults=False):
    for seed in range(ROUNDS):
        rng = Random(seed)
        contents = random_schema(rng, defaults=defaults)
        yield rng, contents, Schema.from_json(contents), valid_instance(rng, contents)


def judged(reply, schema):
    reading = read_reply(reply, schema)
    return reading if reading.problems else gate(reading.value, schema)


def test_a_valid_value_comes_back_however_it_is_written():
    for rng, contents, schema, value in generated():
        assert oracle_accepts(contents, value)
        for reply in (json.dumps(value), *(sloppy_text(rng, value) for _ in range(4))):
            verdict = judged(reply, schema)
            assert (json.dumps(verdict.value), verdict.problems) == (json.dumps(value), ()), reply


@pytest.mark.parametrize("defaults", [False, True])
def test_whatever_passes_is_valid(defaults):
    passed = refused = 0
    for rng, contents, schema, value in generated(defaults=defaults):
        for _ in range(4):
            verdict = judged(sloppy_text(rng, damaged(rng, value)), schema)
            assert verdict.problems or oracle_accepts(contents, verdict.value)
            assert all(problem.message != "does not fit the schema" for problem in verdict.problems)
            passed, refused = passed + (not verdict.problems), refused + bool(verdict.problems)
    assert min(passed, refused) > ROUNDS / 2


def test_no_part_of_a_cut_off_reply_is_accepted():
    anything = Schema.from_json(True)
    for rng, _, _, value in generated():
        text = rng.choice([json.dumps, repr])([value, value])
        for cut in rng.sample(range(1, len(text)), 5):
            assert read_reply(f"Here: {text[:cut]}", anything).problems, text[:cut]


def test_guaranteed_defaults_are_filled():
    def check(schema, node, value):
        if "$ref" in node:
            return check(schema, schema.resolve(node["$ref"]), value)
        sure = guaranteed_defaults(schema).get(id(node), frozenset()) if isinstance(value, dict) else ()
        assert all(key in value for key in sure)
        branches = [each for each in node.get("anyOf", node.get("oneOf", ())) if schema.accepts(each, value)]
        parts = [(branch, value) for branch in branches]
        if isinstance(value, dict):
            parts += [
                (inner, value[key]) for key, inner in node.get("properties", {}).items() if key in value
            ]
        if isinstance(value, list) and "items" in node:
            parts += [(node["items"], item) for item in value]
        return len(sure) + sum(check(schema, *part) for part in parts)

    checked = 0
    for _, contents, schema, value in generated(defaults=True):
        verdict = gate(value, schema)
        assert verdict.ok and oracle_accepts(contents, verdict.value)
        checked += check(schema, schema.document, verdict.value)
    assert checked > ROUNDS / 2
