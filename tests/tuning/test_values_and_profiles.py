import json

import pytest

import surestep
from surestep.api.variants import with_settings
from surestep.errors import UsageError
from surestep.tuning.contenders import read_values, values_of
from surestep.tuning.profiles import ProfileFile

FLOW = """
vars: {hint: plain, count: 1}
profiles: {dev: {vars: {count: 3}, limits: {model_calls: 5}}}
steps: {one: {set: "{{ vars.hint }} {{ vars.count }}"}}
"""


@pytest.mark.parametrize(
    ("default", "text", "values"),
    [
        ("", "a, b c,007,true", ["a", "b c", "007", "true"]),
        ("", "\"a, b\",'it''s, c',don't,\"\"", ["a, b", "it's, c", "don't", ""]),
        ("", '["a, b", "c"]', ["a, b", "c"]),
        ("", 'say "yes": {x},"one\ntwo"', ['say "yes": {x}', "one\ntwo"]),
        (1, "0,4, 8", [0, 4, 8]),
        ([], "[a, b],[]", [["a", "b"], []]),
    ],
)
def test_values_are_read_as_their_vars_type(default, text, values):
    assert read_values("v", text, default) == values


@pytest.mark.parametrize(("default", "text"), [("", "a,,b"), ("", ""), (1, ""), (1, "1,[2")])
def test_unclear_values_are_refused(default, text):
    with pytest.raises(UsageError):
        read_values("v", text, default)


@pytest.mark.parametrize("hint", ["no", "1e3", "2024-01-01", "a: b # c\n  d\n", "é \u2028 \x85 \"'"])
@pytest.mark.parametrize("name", ["out.yaml", "out.json"])
def test_a_profile_gives_all_that_the_search_had(write, tmp_path, hint, name):
    program = with_settings(surestep.load(write("flow.yaml", FLOW)).program, "dev", {"hint": hint})
    ProfileFile(tmp_path / name, "tuned").write(program, {"hint": hint})
    tuned = with_settings(surestep.load(write("flow.yaml", f"use: [{name}]{FLOW}")).program, "tuned", None)
    assert values_of(tuned) == {"hint": hint, "count": 3} and tuned.flow.limits == {"model_calls": 5}


def test_the_rest_of_the_file_stays(write):
    text = """\
# Ours.
vars: {other: 'x'}  # Keep.
use:
  - base.yaml
profiles:
  mine:
    vars:
      count: 9  # Why nine.
  tuned:
    description: From Monday
    vars:
      hint: "old"
      other: y
"""
    path, program = write("out.yaml", text), surestep.load(write("flow.yaml", FLOW)).program
    [warning] = ProfileFile(path, "tuned").check(program, {"hint": "plain"})
    assert "`vars.other`" in warning and path.read_text() == text
    ProfileFile(path, "tuned").write(program, {"hint": "plain"})
    assert path.read_text() == text.replace('"old"', "plain")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (json.dumps({"notes": 1}), "tuned"),
        (FLOW, "tuned"),
        ("profiles: {a: {vars: &shared {hint: x}}, tuned: {vars: *shared}}", "tuned"),
        ("", "dev"),
    ],
)
def test_a_file_that_cannot_take_the_profile_is_refused_beforehand(write, text, name):
    program = surestep.load(write("flow.yaml", FLOW)).program
    with pytest.raises(UsageError):
        ProfileFile(write("out.yaml", text), name).check(program, {"hint": "plain"})
