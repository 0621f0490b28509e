import json

import pytest
from openpyxl import Workbook, load_workbook

from surestep.batch.workbook_output import WorkbookOutput
from surestep.errors import UsageError


@pytest.fixture
def column(tmp_path):
    def column(name):
        header, *rows = load_workbook(tmp_path / "out.xlsx")["Results"].rows
        return [row[[cell.value for cell in header].index(name)] for row in rows]

    return column


@pytest.fixture
def run(batch):
    return lambda *flags: batch("--no-store", *flags, out="out.xlsx")


def test_text_stays_text_and_numbers_stay_numbers(run, write, column, tmp_path):
    ids = [
        "=1+1",
        "007",
        "http://localhost/",
        " Zoë 😀 ",
        "1/2",
        "#N/A",
        "<r>&</r>",
        17,
        0.5,
        True,
        12345678901234567890,
    ]
    write("rows.jsonl", "".join(json.dumps({"id": id, "text": "=a"}) + "\n" for id in ids))
    assert run("--keep", "id")[0] == 0
    assert [cell.value for cell in column("id")] == [*ids[:-1], "12345678901234567890"]
    assert "".join(cell.data_type for cell in column("id")) == "sssssssnnbs"
    assert {(cell.value, cell.data_type) for cell in column("loud")} == {("=A", "s")}
    written = (tmp_path / "out.xlsx").stat()
    assert run("--keep", "id")[0] == 0
    assert (tmp_path / "out.xlsx").stat().st_ino == written.st_ino
    assert not list(tmp_path.glob(".out*draft"))


@pytest.mark.parametrize(
    "loud", ["😀x" * 30_000, "a\x01b\r\nc\x00", "_x000D_ _x0041_ x005F_"], ids=["long", "controls", "escapes"]
)
def test_any_text_survives_running_again(run, texts, model, tmp_path, loud):
    model.trouble["second", "a"] = json.dumps({"loud": loud})
    texts("a")
    run()
    before = [list(sheet.values) for sheet in load_workbook(tmp_path / "out.xlsx")]
    texts("a", "b")
    run()
    assert {text for _, text in model.calls} == {"b"}
    results, *long = [list(sheet.values) for sheet in load_workbook(tmp_path / "out.xlsx")]
    assert [results[:2], *long] == before
    if long:
        assert results[1][2] + "".join(piece for _, _, piece in long[0][1:]) == loud


def test_a_batch_that_dies_before_it_saves_loses_nothing(run, texts, model, column, tmp_path, monkeypatch):
    texts("a", "b", "c")
    run("--max-rows", "1")
    with monkeypatch.context() as patched:
        patched.setattr(WorkbookOutput, "_finish", WorkbookOutput._let_go)
        run()
    [draft] = tmp_path.glob(".out*draft")
    draft.write_bytes(draft.read_bytes()[:-5])
    assert len(column("loud")) == 1
    assert run()[0] == 0 and len(model.calls) == 2
    assert [cell.value for cell in column("loud")] == ["A", "B", "C"] and not draft.exists()


def test_an_output_that_someone_saved_is_continued_and_kept(run, texts, model, column, tmp_path):
    texts("a")
    run()
    edited = load_workbook(tmp_path / "out.xlsx")
    edited.create_sheet("Mine").append(["notes"])
    edited.save(tmp_path / "out.xlsx")
    texts("a", "b")
    assert run()[0] == 0 and len(model.calls) == 2
    assert [cell.value for cell in column("loud")] == ["A", "B"]
    assert "Mine" in load_workbook(tmp_path / "out.1.xlsx")


@pytest.mark.parametrize("title", ["Results", "Budget"])
def test_another_workbook_is_left_alone(run, texts, tmp_path, title):
    other = Workbook()
    other.active.title = title
    other.active.append(["row", "price"])
    other.save(tmp_path / "out.xlsx")
    before = (tmp_path / "out.xlsx").read_bytes()
    texts("a")
    with pytest.raises(UsageError, match="is not the output of a batch"):
        run()
    assert (tmp_path / "out.xlsx").read_bytes() == before and not list(tmp_path.glob(".out*draft"))
