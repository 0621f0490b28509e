"""A run that was stored goes on, whatever the checker has to say of its files."""

from pathlib import Path

import pytest

import surestep
from surestep.errors import WorkflowError
from surestep.spec.bundles import pack, unpack
from surestep.spec.loader import compile_file


@pytest.mark.parametrize("name", ["written-operands", "undescribed-keys", "refused-tools"])
def test_a_stored_program_is_not_refused_by_the_checker(name):
    path = Path(__file__).parent / "faulty" / f"{name}.yaml"
    assert any(finding.severity == "error" for finding in surestep.validate(path))
    program = compile_file(path).program
    assert unpack(pack(program)[1]).steps.keys() == program.steps.keys()


def stored(write, text):
    """As a release that had no objection to the file would have kept it."""
    path = write("w.yaml", text)
    assert any(finding.severity == "error" for finding in surestep.validate(path))
    return unpack(pack(compile_file(path).program)[1])


@pytest.mark.parametrize(
    ("text", "is_as_written"),
    [
        ("steps: {a b: {set: 1}}", lambda step: step.name == "a b"),
        (
            "steps: {a: {prompt: {text: Hi}, params: {n: 2}}}",
            lambda step: step.models[0].params.evaluate({}) == {"n": 2},
        ),
        ("steps: {a: {prompt: {text: Hi}, each: '[1]', memory: m}}", lambda step: step.memory == "m"),
        ("steps: {a: {ask: Well, timeout: 2e9}}", lambda step: step.timeout == 2e9),
        (
            "steps: {a: {set: 1, output: {type: string, maxLenght: 1}}}",
            lambda step: not step.output.is_valid(1),
        ),
        (
            "tools: {final_response: {}}\nsteps: {a: {call: final_response}}",
            lambda step: step.tool.input is None,
        ),
    ],
    ids=["a name", "a param", "two keys together", "a limit", "a misspelt keyword", "a tool's name"],
)
def test_nor_by_the_loader_which_keeps_what_was_written(write, text, is_as_written):
    [step] = stored(write, text).steps.values()
    assert is_as_written(step)


@pytest.mark.parametrize(
    "step",
    [
        "{set: '{{ 1 + }}'}",
        "{set: 1, output: {type: word}}",
        "{set: 1, routes: [{goto: b}]}",
        "{set: 1, routes: [{goto: a, end: 1}]}",
        "{set: 1, routes: [{}]}",
        "{set: 1, ask: Well}",
        "{set: 1, approve: true}",
        "{set: 1, degrade: {skip: true}}",
        "{ask: Well, timeout: soon}",
        "{prompt: gone.md}",
        "{call: gone}",
        "{workflow: w.yaml}",
    ],
)
def test_a_stand_in_is_never_run(write, step):
    with pytest.raises(WorkflowError):
        stored(write, f"steps: {{a: {step}}}")


def test_a_waiting_run_resumes_past_a_newer_check(write, tmp_path):
    path = write("w.yaml", "steps: {a: {ask: Well, concurrency: 2, routes: [{end: '{{ output }}'}]}}")
    with pytest.raises(WorkflowError, match="`concurrency` goes with `each`"):
        surestep.load(path)
    older, store = surestep.Workflow(compile_file(path).program), tmp_path / "runs.db"
    waiting = older.run(store=store)
    unpack.cache_clear()
    assert older.resume(waiting.run_id, answer="Fine", store=store).raw_answer == "Fine"
