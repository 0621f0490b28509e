import pytest

from surestep.spec.schema import Schema, SchemaError
from surestep.spec.schema.misspellings import misspellings
from surestep.structured.gate import gate

DRAFT_7 = "http://json-schema.org/draft-07/schema#"
DRAFT_2020 = "https://json-schema.org/draft/2020-12/schema"
STRING = {"type": "string"}


def from_files(contents, **files):
    by_uri = {f"file:///s/{name}.json": each for name, each in files.items()}
    return Schema.from_json(contents, uri="file:///s/root.json", retrieve=by_uri.__getitem__)


@pytest.mark.parametrize(
    ("contents", "path", "words"),
    [
        ("text", (), "must be a mapping"),
        ({"properties": {"1": {"type": "int"}}}, ("properties", "1", "type"), "Did you mean `integer`?"),
        ({"type": ["string", None]}, ("type", 1), "needs quotes"),
        ({"properties": {"a": "string"}}, ("properties", "a"), "write {type: string}"),
        ({"properties": {"a": {"required": True}}}, ("properties", "a", "required"), "a list of different"),
        ({"properties": {"required": ["a"]}}, ("properties", "required"), "beside `properties`"),
        ({"$schema": DRAFT_2020, "items": [STRING]}, ("items",), "`prefixItems`"),
        ({"$schema": DRAFT_7, "items": {"minimum": "1"}}, ("items", "minimum"), "must be a number"),
        ({"$schema": "http://json-schema.org/draft-03/schema#"}, ("$schema",), "not supported"),
        ({"$defs": {"a": {"pattern": "("}}}, ("$defs", "a", "pattern"), "not a valid regular expression"),
        ({"patternProperties": {"(": True}}, ("patternProperties", "("), "not a valid regular expression"),
        ({"exclusiveMinimum": True}, ("exclusiveMinimum",), "must be a number"),
        ({"items": [STRING, "string"]}, ("items",), "must be a schema"),
        ({"$ref": "#/title/0/a", "title": "a"}, ("$ref",), "leads nowhere"),
        ({"items": {"$ref": "https://example.invalid/a.json"}}, ("items", "$ref"), "fetched"),
        ({"$ref": "#/$defs/Adress", "$defs": {"Address": True}}, ("$ref",), "Did you mean `Address`?"),
        ({"$ref": "#nowhere"}, ("$ref",), "anchor"),
        ({"$ref": "#/title", "title": "a"}, ("$ref",), "not a schema"),
        ({"$ref": "#"}, ("$ref",), "without end"),
        ({"items": {"anyOf": [STRING, {"$ref": "#/items"}]}}, ("items", "anyOf", 1, "$ref"), "without end"),
        ({"maximum": float("inf")}, ("maximum",), "finite"),
    ],
)
def test_a_bad_schema_names_its_keyword(contents, path, words):
    with pytest.raises(SchemaError) as caught:
        Schema.from_json(contents)
    assert caught.value.path == path
    assert words in caught.value.message


def test_references_that_multiply_are_refused():
    definitions = {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(40)}
    with pytest.raises(SchemaError, match="more than 10,000"):
        Schema.from_json({"$ref": "#/$defs/0", "$defs": {**definitions, "40": True}})


def test_files_are_joined_into_one_document():
    schema = from_files(
        {"properties": {"a": {"$ref": "common.json#/$defs/id"}, "b": {"$ref": "pair.json"}}},
        common={"$defs": {"id": STRING, "unused": True}},
        pair={"$schema": DRAFT_7, "items": [{"$ref": "root.json"}], "additionalItems": False},
    )
    assert schema.document == {
        "properties": {"a": {"$ref": "#/$defs/id"}, "b": {"$ref": "#/$defs/pair"}},
        "$defs": {"id": STRING, "pair": {"prefixItems": [{"$ref": "#"}], "items": False}},
    }
    values = [{"b": [{"a": "x"}]}, {"b": [{"a": 1}]}, {"b": [{}, {}]}]
    assert [schema.is_valid(value) for value in values] == [True, False, False]
    assert not schema.accepts(schema.resolve("#/$defs/pair"), [{"a": 1}])


def test_a_root_that_only_refers_is_replaced_by_its_target():
    assert from_files({"$ref": "a.json"}, a={"items": {"$ref": "#"}}).document == {"items": {"$ref": "#"}}


def test_a_relative_name_under_a_web_id_is_the_file_beside_it():
    schema = from_files(
        {"$id": "https://example.invalid/root.json", "items": {"$ref": "a.json"}},
        a={"$id": "https://example.invalid/a.json", **STRING},
    )
    assert schema.is_valid(["x"]) and not schema.is_valid([1])


def test_a_fault_in_another_file_names_that_file():
    with pytest.raises(SchemaError) as caught:
        from_files({"$ref": "a.json"}, a={"minLength": -1})
    assert (caught.value.uri, caught.value.path) == ("file:///s/a.json", ("minLength",))


def test_the_errors_of_retrieve_pass_through():
    with pytest.raises(KeyError):
        from_files({"$ref": "absent.json"})


def test_draft_7_checks_the_later_formats_too():
    schema = Schema.from_json({"$schema": "https://json-schema.org/draft-07/schema", "format": "uuid"})
    assert schema.is_valid("2eb8aa08-aa98-11ea-b4aa-73b441d16380") and not schema.is_valid("x")


def draft(name):
    kind = f"draft/{name}" if "-" in name else f"draft-{name}"
    return {"$schema": f"http://json-schema.org/{kind}/schema#"}


ALL_DRAFTS = [{}, *map(draft, ["04", "06", "07", "2019-09", "2020-12"])]
ADDRESS = {"$defs": {"a": STRING}}
TREE = {"$id": "tree", "$recursiveAnchor": True, "properties": {"next": {"$recursiveRef": "#"}}}


@pytest.mark.parametrize(
    ("contents", "valid", "invalid"),
    [
        (draft("04") | {"minimum": 1, "exclusiveMinimum": True}, 1.5, 1),
        (draft("04") | {"maximum": 1, "exclusiveMaximum": False}, 1, 1.5),
        (draft("2019-09") | {"exclusiveMinimum": True, "minimum": 0}, 1, 0),
        (draft("04") | {"items": [STRING], "additionalItems": False}, ["a"], ["a", "b"]),
        ({"items": [STRING, {"type": "integer"}]}, ["a", 1, None], ["a", "b"]),
        ({"items": [], "additionalItems": STRING}, ["a"], [1]),
        (draft("06") | {"dependencies": {"a": ["b"], "c": {"required": ["d"]}}}, {"a": 1, "b": 2}, {"c": 1}),
        (draft("04") | STRING | {"const": "a", "examples": "b", "deprecated": "soon"}, "b", 1),
        (draft("06") | {"$ref": "#/$defs/a", "maxLength": 1} | ADDRESS, "long", 1),
        (draft("2019-09") | {"$ref": "#/$defs/a", "maxLength": 1} | ADDRESS, "a", "long"),
        ({"$ref": "#/$defs/a", "maxLength": 1} | ADDRESS, "a", "long"),
        (draft("04") | {"items": {"$ref": "#a"}, "definitions": {"b": {"id": "#a"} | STRING}}, ["a"], [1]),
        (draft("04") | {"items": {"$ref": "a"}, "definitions": {"b": {"id": "a"} | STRING}}, ["a"], [1]),
        (draft("04") | {"items": {"id": "list", "items": {"$ref": "#/$defs/a"}}} | ADDRESS, [["a"]], [[1]]),
        (
            {"id": "http://a.invalid/s", "items": {"$ref": "http://a.invalid/s#/$defs/a"}} | ADDRESS,
            ["a"],
            [1],
        ),
        (
            draft("2019-09")
            | {"$recursiveAnchor": True, "$ref": "tree", "required": ["a"], "$defs": {"t": TREE}},
            {"a": 1, "next": {"a": 2}},
            {"a": 1, "next": {}},
        ),
        (draft("07") | {"contentEncoding": "base64"}, "YQ==", "!"),
        ({"$schema": "https://spec.openapis.org/oas/3.1/dialect/base"} | STRING, "a", 1),
        ({"pattern": r"^\${[\w-.]+}$"}, "${a-b.c}", "${a,b}"),
        ({"pattern": r"^\<[^\<\>]+\>$"}, "<a>", "a"),
        ({"pattern": r"^\\<\é$"}, "\\<é", "<é"),
        ({"pattern": r"^[\u0020-\uD7FF\uE000-\uFFFD\uD800\uDC00-\uDBFF\uDFFF]*$"}, "a😀", "\x01"),
        ({"pattern": r"^(a|[\uD800-\uDBFF][\uDC00-\uDFFF])+$"}, "a😀", "é"),
        ({"pattern": r"^[^\uD800-\uDFFF\n][\u00A0-\uD800][\uDC00-\uFFFF]$"}, "aé\uff21", "aéé"),
        ({"properties": {"a": {"description": None, "title": None} | STRING}}, {"a": "b"}, {"a": 1}),
        ({"prefixItems": [], "items": False}, [], [1]),
        ({"patternProperties": {"^(?!x-)": STRING}}, {"x-a": 1, "b": "c"}, {"b": 1}),
    ],
)
def test_older_forms_mean_what_they_meant(contents, valid, invalid):
    schema = Schema.from_json(contents)
    assert schema.is_valid(valid) and not schema.is_valid(invalid)


def test_keys_that_take_too_long_to_match_refuse_the_value():
    schema = Schema.from_json({"patternProperties": {r"^(a+)+\1b": False}})
    [problem] = gate({"in": 1, "a" * 25_000: 1}, schema).problems
    assert "takes too long" in problem.message


@pytest.mark.parametrize("declared", ALL_DRAFTS)
@pytest.mark.parametrize(
    "node", [STRING, STRING | {"enum": ["a"]}, {"$ref": "#/$defs/a"}, {"allOf": [{"$ref": "#/$defs/a"}]}]
)
def test_nullable_allows_null(declared, node):
    def passed(nullable):
        schema = Schema.from_json(declared | {"items": node | {"nullable": nullable}} | ADDRESS)
        return [value for value in ("a", None, 1) if schema.is_valid([value])]

    assert (passed(True), passed(False)) == (["a", None], ["a"])


@pytest.mark.parametrize("declared", ALL_DRAFTS)
def test_misspellings_are_told_from_vendors_keys(declared):
    vendors = {"_format": "date", "x-maxLenght": 1, "$$ref": "a", "@type": "string", "requiredIf": ["a"]}
    properties = {"a": vendors, "b": {"maxLenght": 1}, "c": {"tpye": "string"}}
    schema = Schema.from_json(declared | {"properties": properties, "requried": ["a"]})
    assert [fault.path[-1] for fault in misspellings(schema.resources)] == ["requried", "maxLenght", "tpye"]


@pytest.mark.parametrize(
    ("node", "is_misspelt"),
    [
        ({"ref": "User"}, False),
        ({"ref": "#/$defs/a"}, True),
        ({"requried": True}, True),
        ({"min": "a"}, False),
    ],
)
def test_a_keys_value_helps_to_tell_a_misspelling(node, is_misspelt):
    assert bool(list(misspellings(Schema.from_json(STRING | node).resources))) == is_misspelt


@pytest.mark.parametrize(
    ("node", "pointer"),
    [
        ({"openapi": "3.1.0", "info": {}}, "#/components/schemas/NAME"),
        ({"swagger": "2.0", "info": {}, "definitions": {"a": STRING}}, "#/definitions/NAME"),
        ({"description": "OK", "content": {"text/csv": {"schema": STRING}}}, "/content/text~1csv/schema"),
        ({"name": "order", "strict": True, "schema": {"type": "object"}}, "#/schema"),
        ({"name": "order", "type": "object", "properties": {}, "schema": {"type": "object"}}, None),
        ({"properties": {"openapi": STRING, "info": {}}}, None),
    ],
)
def test_what_only_holds_a_schema_is_not_taken_for_one(node, pointer):
    faults = misspellings(Schema.from_json(node).resources)
    assert [fault.message.split("`")[-2] for fault in faults] == ([pointer] if pointer else [])


def test_from_example():
    example = {"n": 1, "any": None, "empty": [], "rows": [{"a": True, "b": "x"}, {"a": 1.5}]}
    row = {"a": {"anyOf": [{"type": "boolean"}, {"type": "number"}]}, "b": STRING}
    schema = Schema.from_example(example)
    assert schema.is_valid(example)
    assert schema.document == {
        "type": "object",
        "properties": {
            "n": {"type": "number"},
            "any": {},
            "empty": {"type": "array", "items": {}},
            "rows": {"type": "array", "items": {"type": "object", "properties": row, "required": ["a"]}},
        },
        "required": ["n", "any", "empty", "rows"],
    }


def test_compose_keeps_recursion_and_keeps_definitions_apart():
    def nested(leaf):
        items = {"anyOf": [{"$ref": "#"}, {"$ref": "#/$defs/leaf"}]}
        return Schema.from_json({"type": "array", "items": items, "$defs": {"leaf": {"type": leaf}}})

    both = Schema.compose({"properties": {"a": nested("string"), "b": nested("integer")}})
    assert both.is_valid({"a": [["x"]], "b": [[1]]})
    assert not both.is_valid({"a": [[1]]})
    assert not both.is_valid({"b": [{}]})
