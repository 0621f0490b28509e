from datetime import date
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from surestep.spec.schema import Schema
from surestep.structured.describe import describe, instruction


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int = Field(ge=1, le=9)


class Dog(BaseModel):
    """Barks."""

    kind: Literal["dog"]
    tricks: list[Literal["sit", "roll"]]


class Person(BaseModel):
    full_name: str = Field(description="As on the\npassport", max_length=40)
    born: date | None
    pet: Cat | Dog
    scores: dict[str, float]
    children: list["Person"]
    tags: list[str] = []


def test_a_nested_schema_is_a_plain_list_of_fields():
    assert describe(Schema.from_json(Person.model_json_schema())).splitlines() == [
        '- "full_name" (string, at most 40 characters): As on the passport',
        '- "born" (string, a date as YYYY-MM-DD, or null)',
        '- "pet" (one of these forms)',
        "  1. object",
        '    - "kind" (exactly "cat")',
        '    - "lives" (integer, at least 1, at most 9)',
        "  2. object: Barks.",
        '    - "kind" (exactly "dog")',
        '    - "tricks" (list)',
        '      - each item (one of "sit", "roll")',
        '- "scores" (object)',
        "  - the value of any key (number)",
        '- "children" (list of objects)',
        "  (the same structure as the whole value)",
        '- "tags" (list of strings, optional, default [])',
    ]


@pytest.mark.parametrize(
    ("schema", "text"),
    [
        (True, "any value"),
        ({"enum": ["a", None], "description": "Which"}, 'one of "a", null: Which'),
        ({"anyOf": [{"type": "integer"}, {"type": "string"}]}, "integer; or string"),
        ({"anyOf": [{"const": "a"}, {"const": "b"}, {"enum": [1]}]}, 'one of "a", "b", 1'),
        (
            {"prefixItems": [{"type": "string"}], "items": False, "minItems": 1, "maxItems": 1},
            "list, exactly 1 item\n- item 1 (string)",
        ),
        ({"anyOf": [{"not": {}}, {"type": "string"}]}, "string"),
        ({"type": "object", "propertyNames": {"type": "string"}}, "object"),
        ({"items": {"type": "number"}, "uniqueItems": True}, "list of numbers, no item twice"),
        (
            {"prefixItems": [{"type": "string"}], "items": False},
            "list\n- item 1 (string)\n- each further item (not allowed)",
        ),
        ({"properties": {"n": {"title": "Net price"}}, "required": ["n"]}, '- "n" (any value): Net price'),
        (
            {"type": "object", "if": {"properties": {"a": {"const": 1}}}, "then": {"required": ["b"]}},
            'object\nIf:\n  - "a" (exactly 1)\nthen:\n  - "b" (present)',
        ),
    ],
)
def test_other_shapes(schema, text):
    assert describe(Schema.from_json(schema)) == text


def record(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def described(document):
    return describe(Schema.from_json(document)).splitlines()


def test_what_the_forms_of_a_union_share_is_said_once():
    name = {"type": "string", "description": "Who it is for, as on the invoice"}
    forms = [
        record("id", "kind", id={"type": "integer"}, kind={"const": "a"}, name=name),
        record("id", "kind", id={"$ref": "#/anyOf/0/properties/id"}, kind={"const": "b"}, name=name),
        record("kind", id={"type": "integer"}, kind={"const": "c"}),
    ]
    assert described({"anyOf": forms}) == [
        "one of these forms",
        "Every form has:",
        '  - "id" (integer, optional)',
        "1. object",
        '  - "id" (required)',
        '  - "kind" (exactly "a")',
        '  - "name" (string, optional): Who it is for, as on the invoice',
        "2. object",
        '  - "id" (required)',
        '  - "kind" (exactly "b")',
        '  - "name" (as in form 1)',
        "3. object",
        '  - "kind" (exactly "c")',
    ]


def test_a_shared_field_may_hold_the_union_itself():
    children = {"type": "array", "items": {"$ref": "#"}}
    lines = described({"oneOf": [record(op={"const": op}, children=children) for op in ("and", "or")]})
    assert sum("children" in line for line in lines) == 1
    assert "      (the same structure as the whole value)" in lines


def test_closed_objects_are_said_to_be_and_once_if_all_are():
    closed = {"additionalProperties": False}
    inner = record("n", n={"type": "number"}) | closed
    fields = ['- "a" (object)', '  - "n" (number)']
    assert described(record("a", a=inner)) == [*fields, "  No other keys."]
    assert described(record("a", a=inner) | closed) == [
        *fields,
        "No object has keys other than those described.",
    ]


def test_only_the_bounds_that_say_something_are_given():
    zod = {"type": "integer", "minimum": -9007199254740991, "maximum": 9007199254740991}
    assert described(zod) == ["integer"]
    assert described({"allOf": [zod, {"maximum": 9}, {"maximum": 5}]}) == ["integer, at most 5"]


def test_a_definition_that_is_used_many_times_is_laid_out_once():
    definitions = {
        str(n): {"type": "object", "properties": {key: {"$ref": f"#/$defs/{n + 1}"} for key in "ab"}}
        for n in range(30)
    }
    schema = Schema.from_json({"$ref": "#/$defs/0", "$defs": {**definitions, "30": {"type": "string"}}})
    assert len(describe(schema).splitlines()) < 120


def test_the_instruction_asks_for_json_and_shows_examples():
    assert instruction(Schema.from_example({"city": "Köln"}), [{"city": "Köln"}]).splitlines() == [
        "Reply with only a JSON object that has these fields:",
        '- "city" (string)',
        'Example: {"city": "Köln"}',
    ]
