import zipfile
from datetime import date, datetime, time, timedelta

import pytest
import xlsxwriter

import surestep
from surestep.errors import UsageError
from surestep.rows.inputs import read_inputs
from surestep.spec.schema import Schema

TEXT, NUMBER = {"type": "string"}, {"type": "number"}


@pytest.fixture
def book(tmp_path):
    return xlsxwriter.Workbook(tmp_path / "rows.xlsx")


@pytest.fixture
def read(book):
    def read(properties=None, notes=None, **options):
        if not book.fileclosed:
            book.close()
        schema = properties and Schema.from_json({"type": "object", "properties": properties})
        rows = read_inputs(str(book.filename), schema, [] if notes is None else notes, **options)
        return [row.error or row.kept or row.value for row in rows]

    return read


def sheet_of(book, *rows, name=None):
    sheet = book.add_worksheet(name)
    for number, cells in enumerate(rows):
        sheet.write_row(number, 0, cells)
    return sheet


@pytest.mark.parametrize(
    ("value", "number_format", "wanted", "expected"),
    [
        ("00123", "@", TEXT, "00123"),
        (123, "00000", TEXT, "00123"),
        (123456, "000", TEXT, "123456"),
        (123, "00000", {"type": "integer"}, 123),
        (12345678, r"000\-00\-0000", TEXT, "012-34-5678"),
        (7, '"A-"000', TEXT, "A-007"),
        (4006381333931, "General", TEXT, "4006381333931"),
        (1234, "#,##0", TEXT, "1234"),
        (19.9, "0.00", TEXT, "19.90"),
        (1.234, "0.00", NUMBER, 1.234),
        (0.1 + 0.2, "General", NUMBER, 0.3),
        (-5.5, "[$€-407] #,##0.00;[Red]-#,##0.00", NUMBER, -5.5),
        (0.15, "0%", NUMBER, 0.15),
        (0.15, "0%", TEXT, "15%"),
        (2, "General", {"enum": ["1", "2"]}, "2"),
        (1, "General", {"type": "boolean"}, True),
        (False, "General", {"type": "boolean"}, False),
        (date(2024, 2, 1), "mm/dd/yy", {"type": "string", "format": "date"}, "2024-02-01"),
        (datetime(2024, 2, 1, 9, 30), "d.m.yyyy h:mm", TEXT, "2024-02-01 09:30:00"),
        (time(9, 30), "h:mm", TEXT, "09:30:00"),
        (timedelta(hours=26, minutes=5), "[h]:mm", TEXT, "26:05:00"),
        ("Zoë\r\n日本\x0b", "General", TEXT, "Zoë\n日本\x0b"),
    ],
)
def test_a_cell_is_read_as_it_was_typed(book, read, value, number_format, wanted, expected):
    sheet_of(book, ["cell"]).write(1, 0, value, book.add_format({"num_format": number_format}))
    [row] = read({"cell": wanted}, decimal=",")
    assert row == {"cell": expected} and type(row["cell"]) is type(expected)


def test_dates_of_a_workbook_that_counts_from_1904(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "mac.xlsx", {"date_1904": True}) as book:
        sheet_of(book, ["day"]).write(1, 0, date(2024, 2, 1), book.add_format({"num_format": 14}))
    assert [row.value for row in read_inputs(str(tmp_path / "mac.xlsx"), None, [])] == [{"day": "2024-02-01"}]


def test_a_formula_gives_its_stored_value_and_one_with_an_error_or_none_is_a_bad_row(book, read):
    sheet = sheet_of(book, ["id", "paid"], ["a"], ["b"], ["c"])
    for row, value in enumerate([2, "#DIV/0!", ""], 1):
        sheet.write_formula(row, 1, "=1+1", None, value)
    good, error, uncomputed = read({"paid": NUMBER})
    assert good == {"id": "a", "paid": 2}
    assert error.startswith('rows.xlsx:3: paid: "#DIV/0!" is not a number')
    assert uncomputed.startswith("rows.xlsx:4: paid: The formula has no value yet")


@pytest.mark.parametrize("properties", [None, {"text": TEXT}])
def test_a_title_blank_rows_a_side_note_and_a_total_are_left_out(book, read, properties):
    rows = [[], ["Spring"], [], ["", "text", "paid"], ["", "a", 1], [], ["", "b", 2], ["", "Total", 3]]
    sheet = sheet_of(book, *rows)
    sheet.merge_range("A1:C1", "Orders")
    sheet.write("G30", "a note")
    assert read(properties, notes := []) == [{"text": "a", "paid": "1"}, {"text": "b", "paid": "2"}]
    assert "The header is on line 4" in notes[0]


def test_merged_header_cells_group_the_names_under_them(book, read):
    sheet = sheet_of(
        book, [], ["", "Name", "Zip", "Text", "Paid"], [1, "Ann", "01", "a", 2], ["", "Bo", "02", "b", 3]
    )
    for cells, text in [("A1:A2", "ID"), ("B1:C1", "Buyer"), ("D1:E1", "Order"), ("A3:A4", "x")]:
        sheet.merge_range(cells, text)
    buyer = {"type": "object", "properties": {"name": TEXT, "zip": TEXT}}
    assert read({"id": TEXT, "buyer": buyer, "text": TEXT, "paid": NUMBER}) == [
        {"id": "x", "buyer": {"name": "Ann", "zip": "01"}, "text": "a", "paid": 2},
        {"id": "x", "buyer": {"name": "Bo", "zip": "02"}, "text": "b", "paid": 3},
    ]


def test_a_name_that_is_merged_only_to_widen_its_column_is_no_group(book, read):
    sheet_of(book, ["", "", "id"], ["a", "", "1"]).merge_range("A1:B1", "text")
    assert read({"text": TEXT}) == [{"text": "a", "id": "1"}]


def test_a_kept_number_stays_one_unless_it_shows_more(book, read):
    sheet = sheet_of(book, ["id", "text"], [17, "a"], ["007", "b"], ["", "c"])
    sheet.write(3, 0, 8, book.add_format({"num_format": "000"}))
    assert read(keep=["id"]) == [{"id": 17}, {"id": "007"}, {"id": "008"}]


def test_empty_and_hidden_sheets_need_no_choice(book, read):
    sheet_of(book)
    sheet_of(book, ["text"], ["hidden"]).hide()
    sheet_of(book, ["text"], ["a"])
    assert read() == [{"text": "a"}]


def test_the_one_sheet_that_has_the_columns_needs_no_choice(book, read):
    sheet_of(book, ["Fill in the next sheet"], name="Read me")
    sheet_of(book, ["text"], ["a"], name="March")
    assert read({"text": TEXT}, notes := []) == [{"text": "a"}]
    assert notes[0].startswith("Only the sheet `March` is read")


def test_one_of_several_sheets_must_be_named(book, read):
    sheet_of(book, ["text"], ["a"], name="March")
    sheet_of(book, ["text"], ["b"], name="Août")
    assert read(sheet="août") == [{"text": "b"}]
    with pytest.raises(UsageError, match=r"several sheets: `March` and `Août`. Choose one with --sheet"):
        read({"text": TEXT})
    with pytest.raises(UsageError, match=r"no sheet `Marsh`. Did you mean `March`"):
        read(sheet="Marsh")


def test_an_archive_that_unpacks_past_the_limit_is_refused(book, read):
    sheet_of(book, ["text"], ["a"])
    book.close()
    with zipfile.ZipFile(book.filename, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/media/padding.bin", bytes(30_000_000))
    with pytest.raises(UsageError, match=r"unpacks to 30 MB. The limit is"):
        read()


def test_a_cell_in_the_far_corner_is_no_burden(book, read):
    sheet_of(book, ["text"], ["a"]).write("XFD100000", "far")
    assert read() == [{"text": "a"}]


def test_a_workflow_has_a_workbook_as_data_and_reads_one_and_a_stored_run_keeps_it(book, write, tmp_path):
    sheet_of(book, ["team", "size"], ["Zoë", 3])
    book.close()
    text = """
    version: 1
    name: teams
    data: {teams: rows.xlsx}
    steps:
      load:
        read: rows.xlsx
        output: {type: array, items: {type: object, properties: {size: {type: integer}}}}
        routes: [{goto: wait}]
      wait:
        ask: Go on?
        routes: [{end: ["{{ data.teams }}", "{{ steps.load.output }}"]}]
    """
    workflow, store = surestep.load(write("flow.yaml", text)), tmp_path / "runs.db"
    waiting = workflow.run({}, store=store)
    (tmp_path / "rows.xlsx").unlink()
    result = workflow.resume(waiting.run_id, answer="yes", store=store)
    assert result.structured == [[{"team": "Zoë", "size": "3"}], [{"team": "Zoë", "size": 3}]]


@pytest.mark.parametrize("output", ["output: {type: object, properties: {same: {type: number}}}", ""])
def test_a_label_that_is_a_number_has_its_exact_value_as_an_input_does(book, write, output):
    sheet = sheet_of(book, ["given", "same"])
    for row, (value, shown) in enumerate([(0.15, "0%"), (7, '"A-"000'), (123, "00000")], 1):
        sheet.write_row(row, 0, [value, value], book.add_format({"num_format": shown}))
    book.close()
    text = f"""
    input: {{type: object, required: [given], properties: {{given: {{type: number}}}}}}
    {output}
    steps:
      echo: {{set: {{same: "{{{{ input.given + 0 }}}}"}}}}
    """
    scores = surestep.load(write("flow.yaml", text)).evaluate(book.filename)
    assert (scores.trials[0].fields["same"].count, scores.warnings) == (3, [])
