"""`step-limit` is reported exactly where a run would fail before its loop's `max` is used up."""

import json

import pytest

import surestep


def loop(turns, length, **top):
    steps = {f"s{at}": {"set": at, "routes": [{"goto": f"s{at + 1}"}]} for at in range(length)}
    steps[f"s{length - 1}"]["routes"] = [{"goto": "s0", "max": turns}, {"end": 0}]
    return json.dumps({"steps": steps, **top})


@pytest.mark.parametrize(
    ("turns", "length", "limits", "fails"),
    [
        (999, 1, {}, False),
        (1000, 1, {}, True),
        (499, 2, {}, False),
        (500, 2, {}, True),
        (2000, 1, {"steps": 2001}, False),
        (3, 3, {"steps": 11}, True),
    ],
)
def test_the_warning_agrees_with_a_run(write, turns, length, limits, fails):
    workflow = surestep.load(write("loop.json", loop(turns, length, limits=limits)))
    assert [each.code for each in workflow.diagnostics] == ["step-limit"] * fails
    assert (workflow.run({}).status == "failed") == fails


@pytest.mark.parametrize(("outer", "inner", "codes"), [(50, 500, 1), (500, 50, 1), (500, 500, 0)])
def test_a_sub_workflow_has_the_tighter_of_two_limits(write, outer, inner, codes):
    write("inner.json", loop(100, 1, limits={"steps": inner}))
    caller = {"limits": {"steps": outer}, "steps": {"run": {"workflow": "inner.json"}}}
    found = surestep.validate(write("outer.json", json.dumps(caller)))
    assert [each.code for each in found] == ["step-limit"] * codes


def test_a_max_that_a_lower_one_bounds_is_no_finding(write):
    steps = json.loads(loop(2000, 2))["steps"]
    steps["s0"]["routes"] = [{"goto": "s1", "max": 3}, {"end": 0}]
    assert surestep.validate(write("loop.json", json.dumps({"steps": steps}))) == []
