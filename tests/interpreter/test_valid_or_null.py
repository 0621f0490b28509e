"""Over generated schemas, replies and policies, with jsonschema as the independent judge."""

import json
import random
from collections import Counter

import surestep
from support.play import play
from support.schemas import damaged, oracle_accepts, random_schema, sloppy_text, valid_instance
from surestep.testing import cut_off, refusal, tool_call

CAPABILITIES = [surestep.Capabilities(), surestep.Capabilities("openai", True), surestep.Capabilities("full")]


def random_reply(rng, schema):
    value = valid_instance(rng, schema)
    text = json.dumps(value)
    wrong = json.dumps(damaged(rng, value))
    return rng.choice(
        [
            *(wrong, wrong, f"{wrong}\n{text}", text[: rng.randrange(len(text))], json.dumps(schema), ""),
            sloppy_text(rng, damaged(rng, value)),
            sloppy_text(rng, value),
            tool_call("final_response", structured=damaged(rng, value)),
            cut_off(text),
            refusal(text),
            surestep.ModelError("No.", "auth"),
        ]
    )


def test_a_value_is_valid_or_null_and_the_calls_are_bounded(write):
    statuses = Counter()
    for seed in range(400):
        rng = random.Random(seed)
        schema, attempts = random_schema(rng), rng.randrange(4)
        stand_in = {"value": "{{ input.stand_in }}"}
        policies = [None, stand_in, {"fail": "No."}, {"goto": "get", "max": 1}]
        step = {
            "prompt": {"text": "Go."},
            "output": "schema.json",
            "mode": rng.choice(["auto", "prompted", "schema", "tool"]),
            "repair": {"attempts": attempts},
            **{key: policy for key in ("degrade", "on_error") if (policy := rng.choice(policies))},
        }
        write("schema.json", json.dumps(schema))
        workflow = surestep.load(write("flow.json", json.dumps({"version": 1, "steps": {"get": step}})))
        can, valid = rng.choice(CAPABILITIES), valid_instance(rng, schema)
        given = {"stand_in": rng.choice([valid, damaged(rng, valid)])}

        played = play(workflow, [random_reply(rng, schema) for _ in range(12)], given, can)
        result = played.result
        statuses[result.status, result.structured is None] += 1
        if result.structured is not None or result.status == "completed":
            assert oracle_accepts(schema, result.structured), seed
        else:
            assert result.warnings or result.error, seed
        assert len(result.path) <= 3, seed
        assert result.usage.model_calls == len(played.model.requests) <= len(result.path) * (1 + attempts), (
            seed
        )

        result = play(workflow, [json.dumps(valid)], given, can).result
        assert (result.status, result.structured, result.usage.model_calls) == ("completed", valid, 1), seed
    for ending in [("completed", False), ("degraded", False), ("degraded", True), ("failed", True)]:
        assert statuses[ending] >= 10, statuses
