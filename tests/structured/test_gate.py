from datetime import date

import pytest
from pydantic import TypeAdapter

import surestep.spec.loader
from surestep.expr import ExpressionError
from surestep.spec.schema import Schema
from surestep.spec.schema.defaults import guaranteed_defaults
from surestep.structured.gate import gate

INTEGER = {"type": "integer"}


def pet(kind, **properties):
    properties = {"kind": {"const": kind}, **properties}
    return {"type": "object", "properties": properties, "required": [*properties]}


PETS = {"oneOf": [pet("cat", lives=INTEGER), pet("dog", name={"type": "string"}, age=INTEGER)]}


def problems(value, contents):
    return [str(problem) for problem in gate(value, Schema.from_json(contents)).problems]


@pytest.mark.parametrize(
    ("schema", "value", "expected"),
    [
        (
            {
                "properties": {"lines": {"items": pet("cat", lives={"minimum": 1})}},
                "additionalProperties": False,
            },
            {"lines": [{"kind": "cat", "lives": 0}, {"lives": 1}], "1": 0},
            [
                "lines[0].lives: must be at least 1",
                "lines[1].kind: is required",
                "1: is not allowed: leave it out",
            ],
        ),
        (PETS, {"kind": "dog", "lives": 9}, ["name: is required", "age: is required"]),
        (PETS, {"kind": "eel"}, ['kind: must be one of "cat", "dog"']),
        (PETS, {"lives": 9}, ['kind: is required, and must be one of "cat", "dog"']),
        ({"anyOf": [PETS, {"type": "null"}]}, "cat", ["must be an object or null, not a string"]),
        (
            {"anyOf": [{"type": "string", "maxLength": 1}, INTEGER]},
            "ab",
            ["must have at most 1 character, not 2"],
        ),
        (
            {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]},
            {},
            ["fits none of the allowed forms (either a is required; or b is required)"],
        ),
        (
            {"oneOf": [INTEGER, {"minimum": 0}]},
            1,
            ["fits several of the allowed forms, and must fit exactly one"],
        ),
        ({"format": "date"}, "2024-02-30", ["must be a date as YYYY-MM-DD"]),
        ({"pattern": "^a$"}, "a\n", ["must match the pattern ^a$"]),
        ({"multipleOf": 0.01}, 19.99, []),
        ({"not": {"const": 1}}, 1, ["must not equal 1"]),
        ({"contains": {"const": 1}}, [], ["at least 1 item must equal 1"]),
        (
            {"propertyNames": {"maxLength": 1}},
            {"ab": 1},
            ["ab: is a key that must have at most 1 character, not 2"],
        ),
        ({"dependentRequired": {"a": ["b"]}}, {"a": 1}, ["b: is required with a"]),
        ({"if": {"required": ["a"]}, "then": {"required": ["b"]}}, {"a": 1}, ["b: is required"]),
        (True, {"a": [float("nan")]}, ["a[0]: must be a finite number"]),
    ],
)
def test_problems_say_where_and_what_is_expected(schema, value, expected):
    assert problems(value, schema) == expected


def test_a_wrapped_value_is_named_but_not_quoted():
    found = problems({"result": {"kind": "cat", "name": "Tibbles"}}, pet("cat"))
    assert found[0].startswith("result: is a wrapper")
    assert "Tibbles" not in str(found)


def test_a_long_list_of_problems_is_cut_short():
    assert problems([None] * 5000, {"items": INTEGER})[99:] == [
        "[99]: must be an integer, not null",
        "has more problems than are listed here",
    ]


def test_a_recursive_union_is_searched_along_one_branch():
    value = {"kind": "eel"}
    for _ in range(60):
        value = {"next": value, "kind": "c"}
    [found] = problems(value, {"anyOf": [pet(kind, next={"$ref": "#"}) for kind in "abc"]})
    assert found == "next." * 60 + 'kind: must be one of "a", "b", "c"'


@pytest.mark.parametrize(
    ("pattern", "length"), [("(?=a)a*b", 400_000), (r"^(a+)+\1b$", 40)], ids=["quadratic", "exponential"]
)
def test_a_pattern_that_runs_away_refuses_the_value_even_under_not(pattern, length):
    for schema in ({"pattern": pattern}, {"not": {"pattern": pattern}}):
        [found] = problems("a" * length, schema)
        assert "takes too long" in found
    assert problems("aab", {"pattern": pattern}) == []


def test_python_values_become_a_plain_copy():
    value = {"days": (date(2024, 1, 2),)}
    assert gate(value, None).value == {"days": ["2024-01-02"]}


@pytest.mark.parametrize(
    ("schema", "value", "filled", "sure"),
    [
        ({"properties": {"a": {"default": 1}, "b": {"default": 2}}}, {"a": 5}, {"a": 5, "b": 2}, {"a", "b"}),
        ({"properties": {"a": {"type": "string", "default": None}}}, {}, {}, set()),
        ({"properties": {"a": {"default": 1}, "b": {"default": 2}}, "maxProperties": 1}, {}, {"a": 1}, set()),
        ({"properties": {"a": {"default": 1}}, "dependentRequired": {"a": ["b"]}}, {}, {}, set()),
        (
            {"properties": {"a": {"default": {}, "properties": {"b": {"default": 2}}}}},
            {},
            {"a": {"b": 2}},
            {"a"},
        ),
        ({"properties": {"a": {"$ref": "#/$defs/a"}}, "$defs": {"a": {"default": []}}}, {}, {"a": []}, {"a"}),
        ({"properties": {"a": {"$ref": "#", "default": {}}}}, {}, {"a": {}}, set()),
    ],
)
def test_defaults_are_filled_where_the_value_stays_valid(schema, value, filled, sure):
    compiled = Schema.from_json(schema)
    assert gate(value, compiled).value == filled
    assert guaranteed_defaults(compiled).get(id(compiled.document), set()) == sure


def test_a_default_does_not_stand_in_for_a_required_property():
    assert problems({}, {"properties": {"a": {"default": 1}}, "required": ["a"]}) == ["a: is required"]


def test_a_default_is_copied_for_each_value():
    schema = Schema.from_json({"properties": {"a": {"default": []}}})
    gate({}, schema).value["a"].append(1)
    assert gate({}, schema).value == {"a": []}


@pytest.fixture
def step(write):
    path = write(
        "flow.yaml",
        """
        version: 1
        name: rules
        steps:
          only:
            set: 1
            output: {type: object, required: [lines], properties: {total: {default: 9}}}
            rules:
              - {check: output.total <= input.paid, message: "total is above {{ input.paid }}"}
              - {each: output.lines, check: item > 0, message: "line {{ index }} is {{ item }}"}
        """,
    )
    return surestep.spec.loader.compile_file(path).program.flow.steps["only"]


def test_all_rules_run_on_the_value_with_its_defaults(step):
    verdict = gate({"lines": [0, 1, -1]}, step.output, step.rules, {"input": {"paid": 5}})
    assert [(problem.message, problem.rule) for problem in verdict.problems] == [
        ("total is above 5", step.rules[0].id),
        ("line 0 is 0", step.rules[1].id),
        ("line 2 is -1", step.rules[1].id),
    ]


def test_rules_wait_for_the_schema(step):
    assert [str(problem) for problem in gate({}, step.output, step.rules).problems] == ["lines: is required"]


def test_each_of_a_rule_must_give_a_list(step):
    with pytest.raises(ExpressionError, match="must give a list"):
        gate({"lines": "ab"}, step.output, step.rules, {"input": {"paid": 9}})


@pytest.mark.parametrize(
    ("document", "kind", "bound"),
    [
        ({"required": ["b"]}, "missing", None),
        ({"additionalProperties": False}, "not_allowed", None),
        ({"properties": {"a": {"enum": ["x", "y"]}}}, "not_in_enum", None),
        ({"properties": {"a": {"maxLength": 3}}}, "too_long", 3),
        ({"properties": {"a": {"pattern": "leave it out"}}}, "other", None),
    ],
)
def test_a_problem_has_a_kind_that_its_json_leaves_out(document, kind, bound):
    [problem] = gate({"a": "long"}, Schema.from_json(document)).problems
    assert (problem.kind, problem.bound) == (kind, bound)
    assert list(TypeAdapter(type(problem)).dump_python(problem)) == ["path", "message", "rule"]
