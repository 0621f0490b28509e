import pytest

from support.provider import Provider
from surestep import UsageError, WorkflowError


def test_the_file_gives_data_scorers_and_thresholds_and_the_caller_wins(echo, write, tmp_path, monkeypatch):
    workflow = echo()
    write("data/rows.csv", "given,got\na,A\nb,c\n")
    write("echo.eval.yaml", "data: data/rows.csv\nscore:\n  got: text\nmin_accuracy: 50%\n")
    monkeypatch.chdir(tmp_path / "data")
    assert workflow.evaluate().passed
    assert not workflow.evaluate(score={"got": "exact"}).passed
    assert not workflow.evaluate(min_accuracy={"got": 0.6}).passed
    assert not workflow.evaluate([{"given": "a", "got": "b"}]).passed


def test_a_judge_is_found_from_the_file(echo, write, tmp_path, monkeypatch):
    workflow = echo()
    write("judges/no.yaml", "steps: {s: {set: {correct: false}}}")
    write("echo.eval.yaml", "score: {got: 'judge:judges/no.yaml'}")
    monkeypatch.chdir(tmp_path / "judges")
    assert workflow.evaluate([{"given": 1, "got": 1}]).trials[0].all_fields.count == 0


@pytest.mark.parametrize(
    ("text", "position", "message"),
    [
        ("dta: rows.csv", (1, 1), "Did you mean `data`"),
        ("data: row.csv", (1, 7), "Did you mean `rows.csv`"),
        ("data: rows.csv\nscore: [", (2, 8), "syntax"),
        ("data: rows.csv\nscore: text", (2, 8), "a mapping from each field"),
        ("data: rows.csv\nscore: {got: txt}", (2, 14), "Did you mean `text`"),
        ("data: rows.csv\nscore: {gott: text}", (2, 15), "Did you mean `got`"),
        ("data: rows.csv\nscore: {got: {within: 1}}", (2, 14), "such as `within:0.5`"),
        ("data: rows.csv\nscore: {got: 'judge:j.yaml'}", (2, 14), "does not exist"),
        ("data: rows.csv\nmin_valid: 95", (2, 12), "such as 0.9 or 90%"),
        ("data: rows.csv\nmin_accuracy: {gott: 1}", (2, 22), "No row has a label `gott`"),
    ],
)
def test_a_fault_has_its_position(echo, write, text, position, message):
    write("rows.csv", "given,got\na,a\n")
    write("echo.eval.yaml", text)
    with pytest.raises(WorkflowError, match=message) as raised:
        echo().evaluate()
    [found] = raised.value.diagnostics
    assert (found.file, found.line, found.column) == ("echo.eval.yaml", *position)


def test_with_no_rows_the_error_names_the_file(echo):
    with pytest.raises(UsageError, match=r"`data` in echo\.eval\.yaml"):
        echo().evaluate()


@pytest.mark.parametrize("name", ["feedback.yaml", "feedback.eval.yaml"])
def test_a_new_project_is_measured_by_one_short_command(cli, name):
    assert cli("init", ".").returncode == 0
    with Provider(lambda request: {"quote": "e", "kind": "problem"}) as provider:
        ran = cli(
            "eval", f"workflows/{name}", "--model", "openai/test", "--api-base", provider.url, "--var=embed="
        )
    assert ran.returncode == 1
    assert "the accuracy of `queue` is 50.0% (5 of 10), below 80%" in ran.stderr


def test_validate_passes_over_it_even_where_a_shell_names_it(echo, write, cli):
    echo()
    write("echo.eval.yaml", "min_valid: 90%")
    assert cli("validate", "--strict", "echo.eval.yaml", "echo.yaml").returncode == 0
