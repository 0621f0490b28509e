import pytest

from surestep.server.console.forms import form_of
from surestep.spec.schema import Schema

TEXT, NULL = {"type": "string"}, {"type": "null"}


def form(document):
    return form_of(Schema.from_json(document))


@pytest.mark.parametrize(
    ("schema", "kind", "nullable"),
    [
        (True, "json", True),
        ({"type": "object"}, "json", False),
        ({"type": "array", "prefixItems": [TEXT, TEXT]}, "json", False),
        ({"anyOf": [TEXT, NULL]}, "text", True),
        ({"enum": ["a", None]}, "choice", True),
        ({"type": ["string", "integer"]}, "union", False),
        ({"anyOf": [{"const": "all"}, {"type": "integer"}]}, "union", False),
        ({"allOf": [{"$ref": "#/$defs/n"}], "$defs": {"n": {"type": "number"}}}, "number", False),
    ],
)
def test_a_schema_gets_the_control_that_fits(schema, kind, nullable):
    whole = form(schema)[0]
    assert (whole["kind"], whole["nullable"]) == (kind, nullable)


def test_choices_keep_their_titles_and_their_digits():
    [field] = form({"oneOf": [{"const": 2**53 + 1, "title": "Many"}, {"const": ""}]})
    assert field["options"] == [{"label": "Many", "json": "9007199254740993"}, {"label": '""', "json": '""'}]


def test_fields_of_one_type_keep_their_own_names():
    place = {"$ref": "#/$defs/place"}
    members = {"start": place, "goal": {**place, "title": "Where to"}}
    fields = form({"type": "object", "properties": members, "$defs": {"place": {**TEXT, "title": "Place"}}})
    assert [fields[one["field"]].get("title") for one in fields[0]["members"]] == [None, "Where to"]


@pytest.mark.parametrize(
    "member", [{**TEXT, "default": None}, {"$ref": "#", "default": {}}], ids=["invalid", "endless"]
)
def test_a_default_that_cannot_be_filled_in_is_not_offered(member):
    assert not any("default" in field for field in form({"type": "object", "properties": {"a": member}}))


def test_a_field_that_only_a_condition_brings_is_offered():
    schema = {
        "type": "object",
        "properties": {"approved": {"type": "boolean"}},
        "required": ["approved"],
        "if": {"properties": {"approved": {"const": False}}},
        "then": {"properties": {"why": TEXT}, "required": ["why"]},
    }
    fields = form(schema)
    members = [(one["name"], one["required"], fields[one["field"]]["kind"]) for one in fields[0]["members"]]
    assert members == [("approved", True, "choice"), ("why", False, "text")]
