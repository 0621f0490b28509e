"""Large and deep workflows are checked to the end, with no recursion error and no blow-up."""

import json

import pytest

import surestep
from surestep.check.infer.guards import BUDGET
from surestep.expr.limits import MAX_NESTING, MAX_TREE_DEPTH

NOTE = {"type": "object", "properties": {"note": {"type": "string"}, "size": {"type": "integer"}}}
LINKS = MAX_TREE_DEPTH - 5


@pytest.fixture
def findings(write):
    def findings(steps, **more):
        workflow = {"version": 1, "input": NOTE, **more, "steps": steps}
        return surestep.validate(write("large.json", json.dumps(workflow, indent=1)))

    return findings


def test_a_loop_of_a_thousand_steps_names_a_short_form_of_its_path(findings):
    steps = {f"s{at}": {"set": 1, "routes": [{"goto": f"s{(at + 1) % 1000}"}]} for at in range(1000)}
    steps["s999"]["set"] = "{{ input.note }}"
    missing, loop = findings(steps)
    assert "s0 → s1 → … → s995 → s996 → s997 → s998 → s999" in missing.message
    assert loop.code == "unbounded-loop"


@pytest.mark.parametrize(
    "text",
    [
        "{{ input.note" + " | default(input.note)" * 30 + " | default('') }}",
        "{{ input.size | default(0)" + " + 1" * LINKS + " }}",
        "{{ input.note | default('')" + " | list | join" * (LINKS // 2) + " }}",
        "{{ " + " or ".join(f"input.size == {at}" for at in range(LINKS)) + " }}",
        "{{ " + "".join(f"{at} if input.size == {at} else " for at in range(LINKS // 2)) + "0 }}",
        "{{ "
        + "(" * (MAX_NESTING - 2)
        + "input.size"
        + " and input.note) == input.note" * (MAX_NESTING - 2)
        + " }}",
        "".join(f"{{% if input.size == {at} %}}{{% set a{at} = 1 %}}{{% endif %}}" for at in range(60)),
    ],
    ids=["defaults", "sums", "filters", "alternatives", "choices", "nested tests", "conditional names"],
)
def test_the_deepest_expressions(findings, text):
    assert findings({"only": {"set": text}}) == []


def test_a_schema_with_a_million_alternatives(findings):
    choices = [{"anyOf": [{"required": [f"a{at}"]}, {"required": [f"b{at}"]}]} for at in range(20)]
    found = findings({"only": {"set": "{{ input.note }}"}}, input={**NOTE, "allOf": choices})
    assert [each.code for each in found if each.code != "undescribed-key"] == ["maybe-missing"]


def test_lists_of_themselves_and_long_chains_of_objects(findings):
    def nested(kind):
        return {"type": "array", "items": {"anyOf": [{"type": kind}, {"$ref": f"#/$defs/{kind}"}]}}

    chain = {
        f"c{at}": {"type": "object", "properties": {"next": {"$ref": f"#/$defs/c{at + 1}"}}}
        for at in range(300)
    }
    fields = {name: {"$ref": f"#/$defs/{name}"} for name in ("string", "number", "c0")}
    defs = {"string": nested("string"), "number": nested("number"), "c300": {}, **chain}
    schema = {"type": "object", "required": list(fields), "properties": fields, "$defs": defs}
    routes = [
        {"when": "(input.string if output else input.number) | length", "end": "{{ input }}"},
        {"fail": "No."},
    ]
    assert findings({"only": {"ask": "Which?", "routes": routes}}, input=schema, output=schema) == []


def decide(conditions, fields):
    output = {"type": "object", "required": list(fields), "properties": fields}
    routes = [{"when": when, "end": 0} if when else {"end": 1} for when in conditions]
    return {"decide": {"prompt": {"text": "Decide."}, "output": output, "routes": routes}}


def test_a_table_past_the_budget_needs_a_default_route(findings):
    fields = {f"f{at}": {"type": "boolean"} for at in range(20)}
    conditions = [f"output.f{at} and output.f{at + 10}" for at in range(10)]
    (finding,) = findings(decide(conditions, fields))
    assert finding.code == "missing-route"
    assert f"more than {BUDGET} cases" in finding.message
    assert findings(decide([*conditions, None], fields)) == []


def test_a_full_table_of_thirty_two_rows_is_proved_complete_and_its_gap_is_named(findings):
    fields = {f"f{at}": {"type": "boolean"} for at in range(5)}
    rows = [
        " and ".join(f"{'' if row >> at & 1 else 'not '}output.f{at}" for at in range(5)) for row in range(32)
    ]
    assert findings(decide(rows, fields)) == []
    (finding,) = findings(decide(rows[:5] + rows[6:], fields))
    values = zip(fields, ("true", "false", "true", "false", "false"), strict=True)
    assert " and ".join(f"`output.{name}` is {value}" for name, value in values) in finding.message
