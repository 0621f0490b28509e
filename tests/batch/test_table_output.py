import csv
import json
from codecs import BOM_UTF8

import pytest

from surestep.batch.formats import MAX_FIELD_COLUMNS


@pytest.fixture
def table(batch, write, tmp_path):
    def table(value, *rows, out="out.csv"):
        write("flow.yaml", json.dumps({"version": 1, "name": "echo", "steps": {"echo": {"set": value}}}))
        write("rows.jsonl", "\n".join(map(json.dumps, rows)))
        assert batch("--no-store", out=out)[0] == 0
        with (tmp_path / out).open(newline="", encoding="utf-8-sig") as file:
            return list(csv.DictReader(file, delimiter="\t" if out.endswith(".tsv") else ","))

    return table


@pytest.mark.parametrize("out", ["out.csv", "out.tsv"])
def test_formulas_stay_text_and_numbers_stay_numbers(table, out):
    texts = ["=1+1", "+1", "-5", "@SUM(A1)", " =1", "\tx"]
    values = [*texts, -5, -0.5, True, None, 'a,"b"\r\nc', ["=x"]]
    rows = table({"=key": "{{ input.v }}"}, *({"v": value} for value in values), out=out)
    expected = [*(f"'{text}" for text in texts), "-5", "-0.5", "true", "", 'a,"b"\r\nc', '["=x"]']
    assert [row["'=key"] for row in rows] == expected


def test_nested_fields_get_columns_and_none_hides_the_status(table):
    [row] = table({"status": "open", "buyer": {"zip": "01234"}, "buyer.zip": "other"}, {})
    assert (row["status"], row["structured.status"]) == ("completed", "open")
    assert (row["buyer.zip"], row['"buyer.zip"']) == ("01234", "other")


def test_fields_that_no_schema_names_get_columns_too(table):
    first = table("{{ input }}", {"a": 1}, {"b": 2})
    assert [(row["a"], row["b"]) for row in first] == [("1", ""), ("", "2")]
    again = table("{{ input }}", {"a": 1}, {"b": 2}, [3])
    assert [(row["a"], row["b"], row["structured"]) for row in again] == [
        ("1", "", ""),
        ("", "2", ""),
        ("", "", "[3]"),
    ]


def test_past_the_column_limit_the_value_is_kept_whole(table):
    wide = {f"k{n}": n for n in range(MAX_FIELD_COLUMNS + 1)}
    assert json.loads(table("{{ input }}", wide)[0]["structured"]) == wide


@pytest.mark.parametrize("out", ["out.csv", "out.tsv"])
@pytest.mark.parametrize("kept", [slice(None), slice(3, None), slice(2), slice(12), slice(3, 12)])
def test_a_table_has_one_byte_order_mark_however_it_was_left(table, tmp_path, out, kept):
    table("{{ input }}", {"a": "é"}, out=out)
    (tmp_path / out).write_bytes((tmp_path / out).read_bytes()[kept])
    assert [row["a"] for row in table("{{ input }}", {"a": "é"}, {"a": "ü"}, out=out)] == ["é", "ü"]
    written = (tmp_path / out).read_bytes()
    assert written.startswith(BOM_UTF8 + b"row") and written.count(BOM_UTF8) == 1
