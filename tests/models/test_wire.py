"""Wire schemas: each provider takes them, and they still allow what the original does."""

import random

import jsonschema
import pytest

from support import provider_rules as rules
from support.provider import Provider
from support.provider_calls import GEMINI, MODELS, call
from surestep.model import ToolSpec
from surestep.spec.schema import Schema
from surestep.structured.wire import (
    UnsupportedSchemaError,
    dialect_of,
    keeps_meaning_as_tool,
    to_wire,
    tool_parameters,
)

STRING, INTEGER = {"type": "string"}, {"type": "integer"}
DIALECTS = ["openai", "anthropic", "gemini", "served", "local"]
STRICT = {"openai", "anthropic"}


def record(required=None, **properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties) if required is None else required,
    }


def nested(depth):
    return record(a=nested(depth - 1)) if depth else STRING


def tree(required):
    return record(required, name=STRING, children={"type": "array", "items": {"$ref": "#"}})


PAYMENT = {
    "oneOf": [
        record(kind={"const": "card"}, last4=STRING | {"pattern": r"^\d{4}$"}),
        record(kind={"const": "cash"}),
    ]
}
# A schema, a value, and the dialects that cannot say it.
CASES = {
    "bounds": (
        record(
            n=INTEGER | {"exclusiveMinimum": 0, "maximum": 9, "multipleOf": 3},
            s=STRING | {"minLength": 1, "maxLength": 9, "format": "uri-reference", "pattern": "(?=a)"},
            a={"type": "array", "items": STRING, "minItems": 2, "maxItems": 3, "uniqueItems": True},
            b={"type": "array", "items": STRING, "maxItems": 3},
        ),
        {"n": 3, "s": "a", "a": ["x", "y"], "b": []},
        set(),
    ),
    "union": (record(pay=PAYMENT), {"pay": {"kind": "cash"}}, set()),
    "mixed enum": (
        record(a={"enum": ["x", 1, True, None]}, b={"type": ["string", "null"]}),
        {"a": True, "b": None},
        set(),
    ),
    "allOf": (
        {"allOf": [{"$ref": "#/$defs/Base"}, record(b=INTEGER)], "$defs": {"Base": record(a=STRING)}},
        {"a": "x", "b": 1},
        set(),
    ),
    "keywords as names": (
        record(type=STRING, oneOf=STRING, title=STRING),
        dict.fromkeys(["type", "oneOf", "title"], ""),
        set(),
    ),
    "tuple": (
        record(a={"type": "array", "prefixItems": [STRING, INTEGER], "items": False}),
        {"a": ["x", 1]},
        set(),
    ),
    "one of two keys": (
        record([], a=STRING, b=STRING) | {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]},
        {"a": "x", "b": "y"},
        set(),
    ),
    "key behind a condition": (
        record(a=STRING) | {"if": record(a={"const": "x"}), "then": record(b=INTEGER)},
        {"a": "x", "b": 1},
        STRICT,
    ),
    "map": (record(a={"type": "object", "additionalProperties": INTEGER}), {"a": {"x": 1}}, STRICT),
    "free object": (record(a={"type": "object"}), {"a": {"x": [1]}}, STRICT),
    "pattern keys": (
        record(a={"type": "object", "patternProperties": {"^x": INTEGER}}),
        {"a": {"x": 1}},
        STRICT,
    ),
    "any value": (record(a={}), {"a": [1]}, STRICT | {"served"}),
    "optional recursion": (
        tree(["name"]),
        {"name": "a", "children": [{"name": "b", "children": []}]},
        {"anthropic"},
    ),
    "required recursion": (tree(None), {"name": "a", "children": []}, {"anthropic", "gemini"}),
    "root union": (PAYMENT, {"kind": "cash"}, {"openai"}),
    "24 optional": (
        record([], **{f"k{n}": STRING for n in range(24)}),
        {f"k{n}": "" for n in range(24)},
        set(),
    ),
    "25 optional": (record([], **{f"k{n}": STRING for n in range(25)}), {}, {"anthropic"}),
    "17 unions": (
        record([], **{f"k{n}": {"type": ["string", "null"]} for n in range(17)}),
        {},
        {"anthropic"},
    ),
    "1001 choices": (record(a={"enum": list(range(1001))}), {"a": 1000}, {"openai"}),
    "long names": (record(a={"enum": ["x" * 120_000, "y"]}), {"a": "y"}, {"openai"}),
    "depth 11": (nested(11) | {"required": []}, {}, {"openai"}),
}


def allows(wire, value, dialect):
    """For OpenAI, a null stands for an absent key."""
    validator = jsonschema.Draft202012Validator
    if dialect == "openai":
        validator = jsonschema.validators.extend(validator, {"required": require_unless_nullable})
    return validator(wire).is_valid(value)


def require_unless_nullable(validator, required, value, node):
    if isinstance(value, dict):
        for key in set(required) - value.keys():
            yield from validator.descend(None, node["properties"][key])


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("name", CASES)
def test_a_schema_is_said_or_refused(name, dialect):
    document, value, unsayable = CASES[name]
    schema = Schema.from_json(document)
    assert schema.is_valid(value)
    if dialect in unsayable:
        with pytest.raises(UnsupportedSchemaError):
            to_wire(schema, dialect)
    else:
        assert allows(to_wire(schema, dialect), value, dialect)
        assert not allows(to_wire(schema, dialect), "text", dialect)


@pytest.mark.parametrize("model", MODELS)
def test_what_litellm_sends_of_each_schema_is_accepted_and_keeps_its_meaning(model):
    dialect = dialect_of(model)
    with Provider(["{}"], repeat=True) as provider:
        for name, (document, value, unsayable) in CASES.items():
            schema = Schema.from_json(document)
            if dialect not in unsayable:
                call(model, provider.url, schema=to_wire(schema, dialect))
                assert allows(provider.requests[-1].schema, value, dialect), name
            call(model, provider.url, tools=(ToolSpec("f", "", tool_parameters(schema, dialect)),))


def test_gemini_is_sent_a_union_in_a_tool_whole():
    with Provider(["{}"]) as provider:
        call(
            GEMINI,
            provider.url,
            tools=(ToolSpec("f", "", tool_parameters(Schema.from_json(record(pay=PAYMENT)), "gemini")),),
        )
    branches = provider.requests[0].tools["f"]["properties"]["pay"]["anyOf"]
    assert [branch["properties"]["kind"]["enum"] for branch in branches] == [["card"], ["cash"]]


@pytest.mark.parametrize(
    "check", [rules.check_openai_schema, rules.check_anthropic_schema, rules.check_gemini_schema]
)
def test_the_loopback_provider_refuses_an_untranslated_schema(check):
    with pytest.raises(rules.Refused):
        check(CASES["bounds"][0])


def test_openai_gets_optional_fields_as_nullable_and_keeps_what_it_can_enforce():
    document = record(
        ["n"], n=INTEGER | {"minimum": 1, "default": 1}, note=STRING | {"description": "Why", "maxLength": 9}
    )
    assert to_wire(Schema.from_json(document), "openai") == {
        "type": "object",
        "properties": {
            "n": {"type": "integer", "minimum": 1},
            "note": {"anyOf": [STRING, {"type": "null"}], "description": "Why"},
        },
        "required": ["n", "note"],
        "additionalProperties": False,
    }


def test_the_reason_names_the_field():
    with pytest.raises(
        UnsupportedSchemaError, match=r"`lines\[\].tags` is an object whose keys are not all listed"
    ):
        to_wire(
            Schema.from_json(record(lines={"type": "array", "items": record(tags={"type": "object"})})),
            "openai",
        )


def test_a_tool_keeps_its_bounds_and_descriptions_without_references():
    document = record([], n={"$ref": "#/$defs/N", "description": "How many"}) | {
        "$defs": {"N": INTEGER | {"multipleOf": 2}}
    }
    assert tool_parameters(Schema.from_json(document), "served") == record(
        [], n={"type": "integer", "multipleOf": 2, "description": "How many"}
    )


def test_only_gemini_loses_meaning_in_a_tool():
    for name, kept in [("map", False), ("optional recursion", False), ("union", True)]:
        schema = Schema.from_json(CASES[name][0])
        assert (keeps_meaning_as_tool(schema, "gemini"), keeps_meaning_as_tool(schema, "openai")) == (
            kept,
            True,
        )


def test_references_that_double_at_each_level_are_refused_and_still_make_a_tool():
    levels = {
        f"L{n}": record(a={"$ref": f"#/$defs/L{n + 1}"}, b={"$ref": f"#/$defs/L{n + 1}"}) for n in range(30)
    }
    schema = Schema.from_json(record(a={"$ref": "#/$defs/L0"}) | {"$defs": levels | {"L30": STRING}})
    with pytest.raises(UnsupportedSchemaError, match="too large"):
        to_wire(schema, "local")
    assert tool_parameters(schema, "openai")["properties"] == schema.document["properties"]


def generate(chance, depth):
    """A random schema, and a value that was made to fit it."""
    kind = chance.choice(["scalar", "record", "list", "union", "allOf"]) if depth else "scalar"
    if kind == "scalar":
        return chance.choice(
            [
                (STRING | {"maxLength": 3, "pattern": "b"}, "abc"),
                (STRING | {"format": "date"}, "2026-01-01"),
                ({"allOf": [{"type": "number", "minimum": 1}, INTEGER | {"minimum": 2}]}, 2),
                ({"type": ["number", "null"], "enum": [1, 2.5, None]}, 1),
                ({"const": False}, False),
                (STRING | {"not": {"const": "x"}}, "y"),
            ]
        )
    (first, value), (second, other) = generate(chance, depth - 1), generate(chance, depth - 1)
    if kind == "record":
        return record(["a"], a=first, b=second), chance.choice([{"a": value}, {"a": value, "b": other}])
    if kind == "list":
        return {"type": "array", "prefixItems": [first], "items": second}, [value, other]
    if kind == "union":
        return {"anyOf": [first, second]}, chance.choice([value, other])
    return record(a=first) | {"allOf": [record(b=second)]}, {"a": value, "b": other}


def test_random_schemas_pass_each_providers_rules_and_allow_a_valid_value():
    checks = {
        "openai": rules.check_openai_schema,
        "anthropic": rules.check_anthropic_schema,
        "gemini": rules.check_gemini_schema,
    }
    for seed in range(100):
        document, value = generate(random.Random(seed), 3)
        schema = Schema.from_json(record(it=document))
        assert schema.is_valid({"it": value})
        for dialect in DIALECTS:
            wire = to_wire(schema, dialect)
            checks.get(dialect, jsonschema.Draft202012Validator.check_schema)(wire)
            assert allows(wire, {"it": value}, dialect), (seed, dialect)


@pytest.mark.parametrize(
    ("model", "dialect"),
    [
        ("gpt-4o", "openai"),
        ("azure/my-deployment", "openai"),
        ("claude-sonnet-4-6", "anthropic"),
        ("vertex_ai/claude-sonnet-4-6", "anthropic"),
        ("vertex_ai/gemini-2.5-pro", "gemini"),
        ("openrouter/openai/o3", "openai"),
        ("ollama/gpt-oss", "served"),
        ("local/owner/claude-like", "local"),
        ("openrouter/other/model", None),
        ("", None),
    ],
)
def test_dialect_of(model, dialect):
    assert dialect_of(model) == dialect
