import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from support.paths import ROOT
from surestep.spec.format import format_schema
from surestep.testing.format import CaseFile
from surestep.testing.reading import read_cases

CASES = """
workflow: ../flow.yaml
cases:
  - name: Good one
    replies: {ask: [a]}
  - name: bad <one>
    replies: {ask: ["[bold]\\e[31m"]}
    expect: {raw_answer: b}
  - name: broken
    replies: {nobody: [a]}
"""


@pytest.fixture(autouse=True)
def project(write):
    routes = "[{when: output == 'z', end: 1}, {end: '{{ output }}'}]"
    write("flow.yaml", f"steps:\n  ask:\n    prompt: {{text: Hi}}\n    routes: {routes}")
    write("tests/flow.test.yaml", CASES)
    write(".venv/other.test.yaml", "not: ours")


def test_failures_exit_1_and_reach_the_reports(cli, tmp_path):
    done = cli("test", "--junit", "out/junit.xml", "--report", "out/report.html")
    assert done.returncode == 1 and "2 failed, 1 passed" in done.stdout
    assert "+ [bold]\\x1b[31m" in done.stdout
    root = ElementTree.parse(tmp_path / "out/junit.xml").getroot()
    assert [root.get(key) for key in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert "flow.test.yaml:7:26" in root.find(".//testcase[@name='bad <one>']/failure").text
    assert "Good one" in (tmp_path / "out/report.html").read_text()


def test_a_workflow_stands_for_the_test_files_that_name_it(cli, write):
    write("other.yaml", "steps: {one: {set: 1}}")
    write("tests/more.test.yaml", "workflow: ../other.yaml\ncases: [name: it runs]")
    done = cli("test", "other.yaml")
    assert done.returncode == 0 and done.stdout.endswith("\n1 passed\n")


def test_selection_and_the_coverage_gate(cli):
    assert cli("test", "tests", "tests/flow.test.yaml", "-k", "good", "--fail-under", "50").returncode == 0
    done = cli("test", "-k", "good", "--fail-under", "51")
    assert done.returncode == 1 and "1 passed, 2 not selected" in done.stdout
    assert "flow.yaml:4:14: ask: route never taken: when output == 'z': end" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        (["-k", "nothing"], 1, "No tests ran"),
        (["empty"], 1, "No tests ran"),
        (["absent"], 2, "does not exist"),
        (["other.yaml"], 2, "surestep test --suggest other.yaml"),
        (["--junit", "tests/flow.test.yaml"], 2, "--junit"),
        (["--fail-under", "101"], 2, "from 0 to 100"),
    ],
)
def test_no_tests_and_bad_usage(cli, tmp_path, arguments, code, said):
    (tmp_path / "empty").mkdir()
    (tmp_path / "other.yaml").write_text("steps: {one: {set: 1}}")
    done = cli("test", *arguments)
    assert done.returncode == code and said in done.stderr


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "The file is empty"),
        ("[1]", "must be a mapping"),
        ("workflow: flow.yaml\ncases: []", "`cases` is empty"),
        ("workflow: flwo.yaml\ncases: [name: a]", "Did you mean `flow.yaml`?"),
        ("workflow: tests/flow.test.yaml\ncases: [name: a]", "flow.test.yaml:1:1"),
        ("version: 2\nworkflow: flow.yaml\ncases: [name: a]", "needs a later Surestep"),
        ("workflow: flow.yaml\ncases: [name: a, name: a]", "has the same name"),
    ],
)
def test_a_bad_file_is_a_failing_case(write, text, said):
    assert said in str(read_cases(write("bad.test.yaml", text))[-1].faults[0])


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    path = tmp_path / "tests/flow.test.yaml"
    clean = [(case.name, case.position, case.faults) for case in read_cases(path)]
    path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert [(case.name, case.position, case.faults) for case in read_cases(path)] == clean


def test_pytest_collects_a_test_for_each_case(write, tmp_path):
    write("tests/foreign.test.yaml", "suite: another tool's")
    write("tests/slip.test.yaml", "workflow: ../flow.yaml\ncase: [name: a]")
    done = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True, text=True)
    assert "3 failed, 1 passed" in done.stdout
    assert "tests/flow.test.yaml:7:26: `raw_answer` is not as expected." in done.stdout


def test_loading_the_plug_in_does_not_load_the_engine():
    code = "import sys, surestep.testing.plugin; print({'surestep.api', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_the_published_schema_is_current():
    assert json.loads((ROOT / "schemas/test.schema.json").read_text()) == format_schema(CaseFile)


def test_the_output_is_utf_8_in_any_locale(cli, write):
    write("one.test.yaml", "workflow: flow.yaml\ncases: [{name: café, replies: {ask: [a]}}]")
    done = cli("test", "one.test.yaml", env={"PYTHONIOENCODING": "ascii"})
    assert done.returncode == 0 and "café" in done.stdout
