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
