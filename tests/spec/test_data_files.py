"""A data file's content, by its suffix."""

import pytest

from surestep.errors import SurestepError
from surestep.spec.data import parse_data
from surestep.spec.schema import Schema
from surestep.text_files import decode_text

ROW = {
    "type": "object",
    "required": ["sku", "price"],
    "properties": {
        "sku": {"type": "string"},
        "price": {"type": "number", "minimum": 0},
        "size": {"enum": ["small", "large"], "default": "small"},
    },
}


@pytest.mark.parametrize(
    ("name", "text", "content"),
    [
        ("a.json", '{"a": [1, null]}', {"a": [1, None]}),
        ("a.YML", "no: 1.5", {"no": 1.5}),
        ("a.jsonl", '{"a": 1}\n\n[2]\n', [{"a": 1}, [2]]),
        ("a.csv", "\ufeffid;U.S. price\r\n007;\r\n", [{"id": "007", "U.S. price": ""}]),
        ("a.tsv", "a\tb\n1\t2, 3\n", [{"a": "1", "b": "2, 3"}]),
        ("a.csv", "a,b\n", []),
        ("a.csv", "who\nLee, Ann\nRay, Bo\n", [{"who": "Lee, Ann"}, {"who": "Ray, Bo"}]),
        ("a.csv", 'n\n"1,5"\n"2,5"\n', [{"n": "1,5"}, {"n": "2,5"}]),
        ("a.md", "a: 1\n", "a: 1\n"),
    ],
)
def test_the_suffix_says_how_a_file_is_read(name, text, content):
    assert parse_data(name, decode_text(text.encode()), None) == content


@pytest.mark.parametrize(
    "schema", [ROW, {"type": "array", "items": {"$ref": "#/$defs/row"}, "$defs": {"row": ROW}}]
)
def test_a_schema_of_a_row_or_of_the_list_types_the_cells(schema):
    text = "Price list\n\nSKU;Price;Size\n007;1,50;Large\n008;2;\n"
    assert parse_data("a.csv", text, Schema.from_json(schema)) == [
        {"sku": "007", "price": 1.5, "size": "large"},
        {"sku": "008", "price": 2, "size": "small"},
    ]


@pytest.mark.parametrize(
    ("name", "text", "schema", "said"),
    [
        ("d/a.csv", "a,b\n1,2\n1,2,3\n", None, "d/a.csv:3: The row has 3 cells"),
        ("a.csv", "Price list\nsku,price\na,1\n", None, "If it is a title, remove it"),
        ("a.csv", "```csv\nsku;price\na;1\n```\n", None, "If it is a title, remove it"),
        ("a.csv", "# Made: today\n# By: us\nsku,price\na,1\nb,2\n", None, "If it is a title, remove it"),
        ("a.csv", "a,a\n1,2\n", None, "a.csv:1: The file has two columns"),
        ("a.jsonl", "1\n{\n", None, "a.jsonl:2: The row is not JSON"),
        ("a.json", '{\n"a": 1,\n}', None, "This is not valid JSON"),
        ("a.csv", "sku,price\na,cheap\n", ROW, 'a.csv:2: price: "cheap" is not a number'),
        ("a.csv", "sku,price\n\na,1\nb,-1\n", ROW, "a.csv:4: This row does not fit the schema: price"),
        ("a.csv", "sku,cost\na,1\n", ROW, "has no column `price`, which its schema requires"),
        ("a.yaml", "sku: a\nprice: free\n", ROW, "a.yaml:2: This does not fit the schema: price"),
    ],
)
def test_a_fault_is_told_with_its_file_and_line(name, text, schema, said):
    with pytest.raises(SurestepError) as caught:
        parse_data(name, text, schema and Schema.from_json(schema))
    assert said in str(caught.value)
