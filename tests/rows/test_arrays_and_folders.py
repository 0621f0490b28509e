import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from surestep.errors import UsageError
from surestep.rows.inputs import read_inputs
from surestep.spec.schema import Schema

TEXTS = st.text('a"\\[]{},\n é')
VALUES = st.recursive(
    TEXTS | st.integers(0, 99) | st.none(),
    lambda one: st.lists(one) | st.dictionaries(TEXTS, one),
    max_leaves=8,
)


def read(path, schema=None):
    return [row.error or row.value for row in read_inputs(str(path), schema and Schema.from_json(schema), [])]


def having(*names):
    return {
        "type": "object",
        "required": list(names),
        "properties": {name: {"type": "string"} for name in names},
    }


@settings(suppress_health_check=list(HealthCheck), deadline=None)
@given(st.lists(VALUES), st.sampled_from([None, 2]))
def test_an_array_gives_its_items(tmp_path, items, indent):
    (tmp_path / "rows.json").write_text(json.dumps(items, indent=indent))
    assert read(tmp_path / "rows.json") == items


def test_an_array_on_one_line_may_be_longer_than_a_row(write):
    items = [{"text": '\\"' * 1001 + "x" * (n % 2)} for n in range(600)]
    assert read(write("rows.json", json.dumps(items))) == items


def test_a_bad_item_is_a_bad_row_with_its_line(write):
    first, bad, last = read(write("rows.json", '\ufeff[\n{"a": 1},\n{"a": oops},\n{"a": 3}\n]\n'))
    assert (first, last) == ({"a": 1}, {"a": 3})
    assert bad == "rows.json:3: The row is not JSON: Expecting value at `oops}`."


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[{"a": 1},\n{"a":', "ends before its JSON array does. The last row starts on line 2"),
        ('[{"a": "x},\n{"a": 1}]', "a quote on line 1 is not closed"),
        ("[1]\n[2]", "more text on line 2"),
    ],
)
def test_an_array_whose_rows_cannot_be_told_apart_is_refused(write, text, cause):
    with pytest.raises(UsageError, match=cause):
        read(write("rows.json", text))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in/sub").mkdir(parents=True)
    for name, content in {
        "b.txt": "\ufeffZoë\r\n".encode(),
        "sub/a.md": b"a",
        "z.png": b"\x89PNG",
        ".DS_Store": b"",
    }.items():
        (tmp_path / "in" / name).write_bytes(content)
    return tmp_path / "in"


def test_a_file_gives_what_the_input_declares(folder):
    not_text = "z.png: The file is not UTF-8 text. Save it as UTF-8."
    assert read(folder, having("name", "text")) == [
        {"name": "b.txt", "text": "Zoë\n"},
        {"name": "sub/a.md", "text": "a"},
        not_text,
    ]
    assert read(folder, {"type": "string"}) == ["Zoë\n", "a", not_text]
    assert read(folder, having("path")) == [
        {"path": str(folder / name)} for name in ("b.txt", "sub/a.md", "z.png")
    ]


def test_a_file_that_cannot_be_read_keeps_its_name(folder):
    assert [row.kept["name"] for row in read_inputs(str(folder), None, [], keep=["name"])] == [
        "b.txt",
        "sub/a.md",
        "z.png",
    ]


def test_an_input_that_no_file_can_fill_is_refused(folder):
    with pytest.raises(UsageError, match="also needs `topic`"):
        read(folder, having("text", "topic"))
