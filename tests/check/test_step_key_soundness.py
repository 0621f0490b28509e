"""What passes `--strict` with `carry`, `choices` and the other step keys never fails on wiring."""

import json
from collections import Counter
from random import Random

import surestep
from check.generators.data import LINE, RECORD, sample
from check.test_soundness import SEEDS

STARTS = [0, "", [], None, {"n": 0}, "{{ input.size }}", "{{ input.lines }}", "{{ input.owner }}"]
FOLDS = [
    "{{ carry + line.price }}",
    "{{ carry ~ line.sku }}",
    "{{ carry + [line] }}",
    "{{ line if not carry else carry }}",
    {"n": "{{ carry.n + index }}"},
    {"inner": "{{ carry }}"},
    "{{ line.sku }}",
]
READS = [
    "@ + 1",
    "@ | upper",
    "@[0].sku",
    "@.n + 1",
    "@.sku",
    "@ | length",
    "@",
    "(@ or 0) + 1",
    "@.stdout | upper",
]
LISTS = ["input.prices | list", "input.lines | map(attribute='sku') | list", "['a', 'b']", "input.name"]
LOOKUPS = ["input.prices[@.sku] + 1", "@.sku | upper", "{'a': 1, 'b': 2}[@.sku] + 1"]


def step_of(random):
    """A feature's name, a step, and the reads that might suit its output."""
    feature = random.choice(["carry", "carry", "choices", "history", "read", "wait", "ok"])
    if feature == "carry":
        step = {
            "each": "input.lines",
            "as": "line",
            "carry": random.choice(STARTS),
            "set": random.choice(FOLDS),
        }
        if random.random() < 0.3:
            step |= {"rules": [{"check": "line.price > 0", "message": "Free."}], "degrade": {"skip": True}}
        return feature, step, READS
    if feature == "choices":
        step = {"prompt": {"text": "Pick."}, "output": LINE, "choices": {"sku": random.choice(LISTS)}}
        stand_in = {"degrade": {"value": {"sku": "none", "price": 0}}} if random.random() < 0.3 else {}
        return feature, step | stand_in, LOOKUPS
    if feature == "history":
        rule = {"rules": [{"check": "input.ok", "message": "No."}], "degrade": {"goto": "a", "max": 1}}
        return feature, {"set": random.choice(STARTS), **(rule if random.random() < 0.5 else {})}, READS
    others = {"read": {"read": "a.txt"}, "wait": {"wait": "{{ input.size / 1000 }}"}, "ok": {"call": "check"}}
    return feature, others[feature], READS


class Chooser:
    def __init__(self, random, skus):
        self.random, self.skus = random, skus

    async def complete(self, request):
        return surestep.ModelReply(json.dumps({"sku": self.random.choice(self.skus), "price": 1}))


def test_a_workflow_that_passes_never_breaks_a_run(write):
    write("a.txt", "Text")
    passed, refused = Counter(), 0
    for seed in range(SEEDS * 10):
        random = Random(seed)
        feature, step, reads = step_of(random)
        source = f"steps.a.history[{random.choice([0, -1, 1])}]" if feature == "history" else "output"
        again = [{"goto": "a", "max": 1}] if feature == "history" and random.random() < 0.5 else []
        routes = [*again, {"end": {"it": f"{{{{ {random.choice(reads).replace('@', source)} }}}}"}}]
        tools = {"tools": {"check": {"command": ["false"], "ok": [1]}}} if feature == "ok" else {}
        path = write(
            "flow.json", json.dumps({"input": RECORD, **tools, "steps": {"a": {**step, "routes": routes}}})
        )
        if surestep.validate(path):
            refused += 1
            continue
        passed[feature] += 1
        for _ in range(6):
            input = sample(RECORD, random)
            model = Chooser(random, ["a", "b", *input["prices"], *(line["sku"] for line in input["lines"])])
            result = surestep.load(path).run(input, model=model)
            assert result.status != "failed", f"seed {seed}: {result.error}"
    assert len(passed) == 6 and refused > SEEDS
