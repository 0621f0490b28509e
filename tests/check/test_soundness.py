"""What passes `--strict` never fails in the real interpreter on a name, an absent value, a type or a route.

Set SURESTEP_SEEDS to run more cases.
"""

import json
import os
from collections import Counter
from itertools import product
from random import Random

import pytest

import surestep
from check.generators.data import RECORD, sample
from check.generators.expressions import FILTERS, Writer
from check.generators.workflows import Author
from surestep.check.infer.log import Log
from surestep.check.infer.scope import Scope
from surestep.check.infer.templates import type_of_value
from surestep.check.types.atoms import Absent, Array, Object, Unknown, bounds
from surestep.check.types.members import gaps
from surestep.check.types.narrowing import may_be
from surestep.check.types.schemas import type_of_schema
from surestep.errors import ModelError, ToolError, UsageError, WorkflowError
from surestep.expr import ExpressionError, Template, TextValue
from surestep.model import ModelReply
from surestep.position import Position, Source
from surestep.spec.schema import Schema

SEEDS = int(os.environ.get("SURESTEP_SEEDS", 40))


class World:
    """A model, a tool and a person that are mostly right, so that the policies run too."""

    def __init__(self, random):
        self.random = random

    async def complete(self, request):
        roll = self.random.random()
        if roll < 0.1:
            raise ModelError("Unlucky.", "bad_request")
        return ModelReply("No." if roll < 0.4 else json.dumps(sample(RECORD, self.random)))

    async def fetch(self, **_):
        roll = self.random.random()
        if roll < 0.1:
            raise ToolError("Unlucky.")
        return "Wrong." if roll < 0.2 else sample(RECORD, self.random)

    def run(self, workflow, **settings):
        result = workflow.run(
            sample(RECORD, self.random), model=self, tools={"fetch": self.fetch}, **settings
        )
        for _ in range(5):
            if result.status == "waiting":
                reply = (
                    {"decline": True}
                    if self.random.random() < 0.2
                    else {"answer": sample(RECORD, self.random)}
                )
                result = workflow.resume(result, **reply)
        return result


def test_a_workflow_that_passes_never_breaks_a_run(tmp_path):
    passed, repeats, path = Counter(), 0, tmp_path / "generated.json"
    for seed in range(SEEDS):
        random = Random(seed)
        author = Author(random)
        path.write_text(json.dumps(author.workflow(), indent=1))
        for name, text in author.files.items():
            (tmp_path / name).write_text(text)
        try:
            workflow = surestep.load(path)
        except surestep.WorkflowError:
            continue
        # The author guards reads without knowing whether they can find anything.
        if any(each.code != "never-set" for each in workflow.diagnostics):
            continue
        passed.update(["any", *author.features])
        for settings in [{}, {}, {"profile": "other"}, {"vars": author.overrides()}] * 2:
            try:
                result = World(random).run(workflow, **settings)
            except (UsageError, WorkflowError):
                assert "vars" in settings, f"seed {seed}: only an override is checked this late"
                continue
            repeats += len(set(result.path)) < len(result.path)
            is_the_worlds_fault = (
                result.status != "failed" or "Unlucky." in result.error or "policy's value" in result.error
            )
            assert is_the_worlds_fault, f"seed {seed}: {result.error}"
    print(f"Of {SEEDS} workflows these passed: {dict(passed)}. {repeats} runs went round a loop.")
    assert SEEDS / 3 <= passed["any"] < SEEDS
    assert (
        min(passed["loop"], passed["guard"], passed["policy edge"], passed["vars"], passed["data"], repeats)
        >= SEEDS / 10
    )


def holds(type_, value):
    if type_.has(Unknown) or not isinstance(value, list | dict):
        return may_be(type_, None if isinstance(value, list | dict) else value)
    if isinstance(value, list):
        return any(
            may_be(array.length, len(value))
            and all(holds(array.item, item) for item in value)
            and all(map(holds, array.prefix, value))
            for array in type_.each(Array)
        )
    return any(
        all(holds(form.field(key), held) for key, held in value.items())
        and all(key in value or gaps(held, Absent) for key, held in form.fields.items())
        for form in type_.each(Object)
    )


def any_template(writer, seed):
    return writer.template(seed % 4 // 2 + 1) if seed % 2 else f"{{{{ {writer.expression(3)} }}}}"


def combination(writer, seed):
    last = f" | {writer.random.choice(FILTERS)}" if seed % 3 == 0 else ""
    return f"{{{{ {writer.combination(seed % 5 // 2)}{last} }}}}"


@pytest.mark.parametrize("write_text", [any_template, combination])
def test_a_template_that_passes_gives_a_value_of_its_type(write_text):
    scope = Scope.of(input=type_of_schema(Schema.from_json(RECORD)))
    inputs = [sample(RECORD, Random(seed)) for seed in range(40)]
    passed = 0
    for seed in range(SEEDS * 20):
        text = write_text(Writer(Random(seed)), seed)
        value, log = TextValue(Position("t"), Template(Source.of_file(text, "t"))), Log()
        found = type_of_value(value, scope, log)
        if any(finding.code not in ("constant-condition", "lost-set") for finding, _ in log.findings):
            continue
        passed += 1
        for given in inputs:
            try:
                result = value.evaluate({"input": given})
            except ExpressionError as error:
                # The length of a list that is not fixed is left to the run.
                if "pairs, but item" in error.message and "is a list of" in error.message:
                    continue
                raise AssertionError(f"seed {seed}: {text} on {given}: {error}") from None
            assert holds(found, result), f"seed {seed}: {text} on {given} gives {result!r}"
    assert passed >= SEEDS * 4


@pytest.mark.parametrize("least", range(4))
def test_a_slice_is_known_to_have_its_fewest_items(least):
    scope = Scope.of(input=type_of_schema(Schema.from_json({"type": "array", "minItems": least})))
    for start, stop in product([None, -2, -1, 0, 1, 2], repeat=2):
        text = f"{{{{ input[{start}:{stop}] }}}}".replace("None", "")
        found = type_of_value(TextValue(Position("t"), Template(Source.of_file(text, "t"))), scope, Log())
        fewest = min(len(range(length)[start:stop]) for length in range(least, 9))
        assert bounds(found.each(Array)[0].length)[0] == fewest, text
