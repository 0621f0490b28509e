import json

import pytest

from surestep.errors import UsageError
from surestep.rows.inputs import read_inputs
from surestep.rows.lines import MAX_ROW_LENGTH
from surestep.spec.schema import Schema

ORDER = {
    "type": "object",
    "additionalProperties": False,
    "required": ["text"],
    "properties": {
        "order_id": {"type": "string"},
        "text": {"type": "string"},
        "paid": {"type": "number"},
        "count": {"type": "integer"},
        "urgent": {"type": "boolean"},
        "kind": {"enum": ["bug", "billing"]},
        "tags": {"type": "array", "items": {"type": "string"}},
        "buyer": {"type": "object", "properties": {"zip": {"type": "string"}, "age": {"type": "integer"}}},
    },
}
CLEAN = 'order_id,text,paid,buyer.zip\n00123,"Zoë said ""no"",\ntwice",1.5,01234\n7,plain,20,\n'
VALUES = [
    {"order_id": "00123", "text": 'Zoë said "no",\ntwice', "paid": 1.5, "buyer": {"zip": "01234"}},
    {"order_id": "7", "text": "plain", "paid": 20},
]


@pytest.fixture
def read(tmp_path):
    def read(content, name="rows.csv", schema=ORDER, notes=None, decimal=None):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        compiled = schema and Schema.from_json(schema)
        rows = list(read_inputs(str(path), compiled, [] if notes is None else notes, decimal))
        assert [row.number for row in rows] == list(range(1, len(rows) + 1))
        return [row.error or row.value for row in rows]

    return read


def separated_by(separator):
    return CLEAN.replace(",", separator).replace(f'no""{separator}', 'no"",')


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip("\n"),
        separated_by(";").replace("1.5", "1,5"),
        separated_by("\t"),
        "sep=|\n" + separated_by("|"),
        "\n,,,\n" + CLEAN.replace("\n7", "\n\n,,,\n  \n7") + ",,,\n\n",
        CLEAN.replace("order_id,text,paid,buyer.zip", "Order ID, TEXT ,Paid,Buyer.Zip"),
        CLEAN.replace("zip\n", "zip,,\n").replace("01234\n", "01234,,\n"),
        CLEAN.replace("20,\n", "20\n"),
        "Orders of March,,,\n\n" + CLEAN,
        CLEAN.replace("\n7", "\n\ufefforder_id,text,paid,buyer.zip\n7"),
        separated_by(", "),
        f"```csv\n{CLEAN}```\n",
    ],
)
def test_a_table_as_spreadsheets_save_it(read, content):
    assert read(content) == VALUES


def test_json_lines_as_windows_saves_them(read):
    content = "\ufeff" + "\r\n\r\n".join(map(json.dumps, VALUES))
    assert read(content, "rows.jsonl") == read(content, "export") == VALUES


def test_a_unicode_line_separator_does_not_end_a_row(read):
    assert read('{"text": "a\u2028b\x85c"}\n', "rows.jsonl") == [{"text": "a\u2028b\x85c"}]


@pytest.mark.parametrize(
    ("column", "cell", "value"),
    [
        ("order_id", "00123", "00123"),
        ("order_id", "true", "true"),
        ("order_id", " 1e5 ", " 1e5 "),
        ("count", "007", 7),
        ("count", "12.0", 12),
        ("count", "1,200", 1200),
        ("count", "9007199254740993", 9007199254740993),
        ("count", "1.5", 1.5),
        ("paid", "1.234", 1.234),
        ("paid", "1,234.50", 1234.5),
        ("paid", "1.234,50", 1234.5),
        ("paid", "1\u202f234,5", 1234.5),
        ("paid", "0,125", 0.125),
        ("paid", "\u22125", -5),
        ("paid", "1.5E+3", 1500.0),
        ("paid", "(7.25)", -7.25),
        ("paid", "7,25-", -7.25),
        ("paid", "\uff11\uff12\uff0e\uff15", 12.5),
        ("urgent", "TRUE", True),
        ("urgent", "no", False),
        ("kind", " Billing", "billing"),
        ("tags", '[""a"", ""b""]', ["a", "b"]),
    ],
)
def test_a_cell_is_read_by_its_type(read, column, cell, value):
    [row] = read(f'text,{column}\nx,"{cell}"\n')
    assert (row[column], type(row[column])) == (value, type(value))


@pytest.mark.parametrize(
    ("column", "cell", "wanted"),
    [
        *(("paid", cell, "a number") for cell in ("n/a", "#DIV/0!", "12 kg", "NaN", "1e999", "1,2,3")),
        ("buyer.age", "ten", "a whole number"),
        ("urgent", "maybe", "yes or no"),
        ("tags", "a; b", "a JSON list"),
    ],
)
def test_a_cell_of_another_type_is_quoted_with_its_line(read, column, cell, wanted):
    error, row = read(f'text,{column}\nx,"{cell}"\ny,')
    assert error.startswith(f'rows.csv:2: {column}: "{cell}" is not {wanted}.')
    assert row == {"text": "y"}


def test_a_choice_of_fractions_takes_a_decimal_comma(read):
    schema = {"type": "object", "properties": {"rate": {"enum": [0.5, 1.5]}}}
    assert read("rate;id\n1,5;a", schema=schema) == [{"rate": 1.5, "id": "a"}]


@pytest.mark.parametrize(
    ("content", "with_point", "with_comma"),
    [
        ('text,paid\nx,"1,234"', 1234, 1.234),
        ("text;paid\nx;1.234", 1.234, 1234),
        ('text,count\nx,"1,000"', 1000, 1),
    ],
)
def test_an_ambiguous_number_needs_the_decimal_mark(read, content, with_point, with_comma):
    [error] = read(content)
    assert "rows.csv:2" in error and "--decimal" in error
    for mark, number in ((".", with_point), (",", with_comma)):
        assert list(read(content, decimal=mark)[0].values()) == ["x", number]


def test_an_empty_cell_is_absent_unless_required(read):
    schema = {
        "type": "object",
        "required": ["a", "b", "c"],
        "properties": {"a": {"type": "string"}, "b": {"type": ["integer", "null"]}, "c": {"type": "integer"}},
    }
    assert read("a,b,c,d,e\n,,,,x", schema=schema) == [{"a": "", "b": None, "e": "x"}]


def test_without_a_schema_cells_are_text(read):
    assert read("id,a.b,No.\n007,1,2", schema=None) == [{"id": "007", "a": {"b": "1"}, "No.": "2"}]


def test_one_column_needs_no_quotes(read):
    assert read('text\nyes, please; now\n"a, b"\ntext') == [
        {"text": t} for t in ("yes, please; now", "a, b", "text")
    ]
    assert read("anything\n007", schema={"type": "string"}) == ["007"]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (b'"never closed,1', "quote is not closed"),
        (b'"closed" early,1', "quote is not closed"),
        (b"one, comma too many,1", "has 3 cells"),
        (b"x" * (MAX_ROW_LENGTH + 5) + b",1", "longer than"),
    ],
    ids=lambda value: str(value[:20]),
)
@pytest.mark.parametrize("last", [b"c,3", b'"c",3'])
def test_a_bad_table_row_spoils_no_other(read, bad, cause, last):
    first, error, *rest = read(b"text,paid\na,1\n" + bad + b"\nb,2\n" + last)
    assert error.startswith("rows.csv:3: ") and cause in error
    assert [first, *rest] == [{"text": "a", "paid": 1}, {"text": "b", "paid": 2}, {"text": "c", "paid": 3}]


def test_an_open_quote_is_given_up_at_the_row_limit(read):
    error, *rest = read('text,paid\n"open,1\n' + f"{'x' * 100_000},2\n" * 30)
    assert "not closed within" in error
    assert [row["paid"] for row in rest] == [2] * 30


@pytest.mark.parametrize(
    "bad",
    [
        '{"text": ',
        '{"text": NaN}',
        '{"text": "a", "text": "b"}',
        '{"text": "\\ud800"}',
        "[" * 9999,
        "9" * 9999,
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_line_spoils_no_other(read, bad):
    first, error, last = read(f'{{"text": "a"}}\n\n{bad}\n{{"text": "b"}}', "rows.jsonl")
    assert (first, last) == ({"text": "a"}, {"text": "b"})
    assert error.startswith("rows.jsonl:3: ")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("rows.csv", CLEAN.encode("utf-16"), "not UTF-8"),
        ("rows.csv", CLEAN.encode("utf-16-le", "ignore").replace(b"\xeb", b"e"), "not UTF-8"),
        ("rows.csv", "text\n谢谢\n你好\n".encode("gbk"), "rows.csv:3: The file is not UTF-8"),
        pytest.param("a.jsonl", b'{"text": "a"}\r\n' * 9999 + b'"\xe9"', ":10000: .* not UTF-8", id="late"),
        ("rows.xlsx", b"PK\x03\x04\x14\x00", "it is damaged"),
        ("rows.jsonl", json.dumps(VALUES[0], indent=2), "not a list of rows"),
        ("rows.csv", "paid\n1", "no column `text`"),
        ("rows.csv", "text,Text\na,b", "two columns"),
        ("rows.csv", "text,buyer,buyer.zip\na,b,c", "two columns"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_whole(read, name, content, cause):
    with pytest.raises(UsageError, match=cause):
        read(content, name)


@pytest.mark.parametrize(
    ("name", "content"), [("a.csv", "text,piad\nx,1"), ("a.jsonl", '{"text": "x", "piad": 1}')]
)
def test_a_column_that_the_schema_forbids_is_left_out_and_named(read, name, content):
    notes = []
    assert read(content, name, notes=notes) == [{"text": "x"}]
    assert "`piad`" in notes[0] and "Did you mean `paid`?" in notes[0]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "Text,texts,piad,remark\nx,y,1,z"),
        ("a.jsonl", '{"text": "x", "texts": "y", "piad": "1", "remark": "z"}'),
    ],
)
def test_an_allowed_column_that_is_close_to_an_unfilled_field_is_kept_and_named(read, name, content):
    notes = []
    rows = read(content, name, {**ORDER, "additionalProperties": True}, notes)
    assert rows == [{"text": "x", "texts": "y", "piad": "1", "remark": "z"}]
    assert notes == ["The input's schema has no `piad`. Did you mean `paid`?"]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.234", "19,90"], [1234, 19.9]),
        (["1,234", "19.90"], [1234, 19.9]),
        (["1,234", "0,5"], [1.234, 0.5]),
    ],
)
def test_a_column_shows_its_decimal_mark(read, cells, numbers):
    rows = read("text\tpaid\n" + "".join(f"x\t{cell}\n" for cell in cells))
    assert [row["paid"] for row in rows] == numbers


def test_a_column_with_both_decimal_marks_settles_nothing(read):
    assert "--decimal" in read("text\tpaid\nx\t1.234\nx\t1,5\nx\t1.5")[0]


def test_headers_and_choices_match_in_any_unicode_form(read):
    schema = {"type": "object", "required": ["caf\xe9"], "properties": {"caf\xe9": {"enum": ["cr\xe8me"]}}}
    assert read("Cafe\u0301\ncre\u0300me", schema=schema) == [{"caf\xe9": "cr\xe8me"}]


def dated(format="date"):
    return {"type": "object", "properties": {"on": {"type": "string", "format": format}}}


@pytest.mark.parametrize(
    "cell",
    [
        *("14.03.2024", "14. 3. 2024", "3/14/2024", "14-03-2024", "2024/03/14", "2024-3-14", "20240314"),
        *("14 March 2024", "Mar 14, 2024", "14-MAR-2024", "Thursday, March 14th, 2024", "14. März 2024"),
        *("Donnerstag, den 14. März 2024", "jeudi 14 mars 2024", "quinta-feira, 14º de março de 2024"),
        *("2024年3月14日", " 2024-03-14 ", "2024-03-14 00:00:00", "3/14/2024 12:00 AM"),
    ],
)
def test_a_date_with_one_meaning_is_read(read, cell):
    assert read(f'on\n"{cell}"', schema=dated()) == [{"on": "2024-03-14"}]


@pytest.mark.parametrize(
    ("format", "cell", "value"),
    [
        ("date", "05/05/2024", "2024-05-05"),
        ("date-time", "14.03.2024 9:30 +0100", "2024-03-14T09:30:00+01:00"),
        ("date-time", "2024-03-14 09:30:05.25-05", "2024-03-14T09:30:05.25-05:00"),
        ("date-time", "Thu, 14 Mar 2024 21:30:00 GMT", "2024-03-14T21:30:00Z"),
        ("time", "9:30 PM UTC", "21:30:00Z"),
    ],
)
def test_a_moment_with_one_meaning_is_read(read, format, cell, value):
    assert read(f'on\n"{cell}"', schema=dated(format)) == [{"on": value}]


@pytest.mark.parametrize(("last", "first"), [("14/03/2024", "2024-02-01"), ("03/14/2024", "2024-01-02")])
def test_a_column_shows_the_order_of_day_and_month(read, last, first):
    assert read(f"on\n01/02/2024\n{last}", schema=dated()) == [{"on": first}, {"on": "2024-03-14"}]


@pytest.mark.parametrize(
    ("format", "cells", "cause"),
    [
        ("date", "01/02/2024\n2024-03-14", "2024-02-01 or 2024-01-02, and no other date shows"),
        ("date", "01/02/2024\n14/03/2024\n03/14/2024", "line 3) and the month first (03/14/2024 on line 4)"),
        ("date", "14/03/24", "century"),
        ("date", "45365", "count of days"),
        ("date", "31.02.2024", "not a day of the calendar"),
        ("date", "Monday 14 March 2024", "not a day of the calendar"),
        ("date", "March 2024", "is not a date"),
        ("date", "2024-03-14 23:30", "has a time of day"),
        ("date-time", "2024-03-14 09:30", "no offset"),
        ("date-time", "2024-03-14 09:30 CST", "no offset"),
    ],
)
def test_a_date_without_one_meaning_is_reported_with_the_cause(read, format, cells, cause):
    error = read(f"on\n{cells}", schema=dated(format))[0]
    assert error.startswith("rows.csv:2: on: ") and cause in error


def test_an_empty_cell_where_a_date_is_required_is_reported_with_its_line(read):
    schema = {"properties": {"on": {"type": "string", "format": "date"}}, "required": ["on"]}
    [error] = read("on,note\n\n,late", schema=schema)
    assert error == "rows.csv:3: on: The cell is empty, and needs a date."


SALES = "text,order_id,paid\na,x,10\nb,y,20\n"


@pytest.mark.parametrize(
    "ending",
    [
        *("Total,,30", "\nGRAND TOTAL:,,$30.00\n,,\n", ",Summe,30", "Total,2,30", "Total,,=SUM(C2:C3)"),
        *("Total (2 orders),,30", "Total,,30\nAverage,,15", ",,30"),
    ],
)
def test_a_totals_row_is_left_out_and_named(read, ending):
    notes = []
    assert [row["text"] for row in read(SALES + ending, notes=notes)] == ["a", "b"]
    assert "totals row" in notes[0]


def test_subtotals_are_left_out(read):
    rows = read(SALES + "Subtotal,,30\nc,z,5\nSubtotal,,5\nTotal,,35")
    assert [row["text"] for row in rows] == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("content", "count"),
    [
        (SALES + "Total,z,30", 3),
        (SALES + "Total,,7", 3),
        (SALES + ",,7", 3),
        (SALES + ",,30\nc,z,5", 4),
        (SALES + "Total,,", 3),
        ("text,paid\nShell,30\nTotal,30", 2),
        ("text,paid\nShell,10\nBP,20\nTotal,30\nEsso,5", 4),
        ("text,paid\nAlien,10\nUp,20\nTotal Recall,30", 3),
        ("text\na\nTotal", 2),
    ],
)
def test_a_real_row_that_says_total_is_kept(read, content, count):
    assert len(read(content)) == count
