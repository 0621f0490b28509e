"""A workflow that reads `confidence` and passes `--strict` has one wherever it reads it."""

import json
from random import Random

import surestep
from check.test_soundness import SEEDS
from surestep.model import TokenLogprob

READS = [
    "confidence + 1",
    "steps.a.confidence + 1",
    "steps['a']['confidence'] + 1",
    "steps.b.confidence + 1",
    "(steps.a.confidence or 0) + 1",
    "steps.a.items | map(attribute='confidence') | sum",
    "steps.a.items | selectattr('confidence', 'lt', 0.5) | list",
    "(steps.a.items | first).confidence + 1",
    "state.copy.confidence + 1",
    "output.confidence + 1",
]
POLICIES = [{}, {"value": True}, {"goto": "b", "with": {"copy": "{{ steps.a }}"}}, {"skip": True}]


class Erratic:
    capabilities = surestep.Capabilities(logprobs=True)

    def __init__(self, random):
        self.random = random

    async def complete(self, request):
        text = self.random.choice(["true", "false", "junk"])
        gives = request.logprobs and self.random.random() < 0.8
        return surestep.ModelReply(text, logprobs=(TokenLogprob(text, -0.5),) * gives)


def workflow_of(random):
    first = {"prompt": {"text": "Is it?"}, "output": {"type": "boolean"}, "repair": {"attempts": 0}}
    optional = {"votes": random.randint(1, 3), "each": "[1, 2]", "degrade": random.choice(POLICIES)}
    first |= {key: value for key, value in optional.items() if value and random.random() < 0.5}
    read = f"{{{{ {random.choice(READS)} }}}}"
    is_own = random.random() < 0.5
    first["routes"] = [{"goto": "b", "with": {"copy": "{{ steps.a }}", "own": read if is_own else 0}}]
    return {"steps": {"a": first, "b": {"set": 0 if is_own else read}}}


def test_a_workflow_that_passes_never_breaks_a_run(write):
    passed = set()
    for seed in range(SEEDS * 10):
        random = Random(seed)
        path = write("flow.json", text := json.dumps(workflow_of(random)))
        if not surestep.validate(path):
            passed |= {read for read in READS if f"{{ {read} }}" in text}
            for _ in range(4):
                result = surestep.load(path).run(model=Erratic(random))
                assert result.status != "failed", f"seed {seed}: {result.error}"
    assert len(passed) >= 6
