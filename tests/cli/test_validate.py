import json
import subprocess
import sys

import pytest

from support.paths import ROOT
from surestep.diagnostics import Diagnostic
from surestep.report.findings import as_github, as_sarif
from surestep.spec.discovery import find_workflows
from surestep.spec.ignore import without_ignored

SOUND = "version: 1\nsteps:\n  a: {set: 1}\n"


def test_a_finding_shows_its_line_and_a_caret(write, cli):
    write("a.yaml", 'steps:\n  a: {set: "日本 {{ inptu }}"}\n')
    done = cli("validate", "a.yaml")
    heading, source, caret = done.stdout.splitlines()[:3]
    assert done.returncode == 1
    assert heading.startswith("a.yaml:2:19: error[unknown-name]")
    assert caret.index("^") == source.index("inptu") + 2  # Each of the two wide characters takes two cells.


def test_warnings_fail_only_when_strict(write, cli):
    write("a.yaml", SOUND + "  b: {set: 2}\n")
    assert [cli("validate", "a.yaml", *flags).returncode for flags in ([], ["--strict"])] == [0, 1]


def test_a_fault_in_a_shared_file_is_reported_once(write, cli):
    write("p.md", "Hello\n{{ nobody }}")
    for name in ("a.yaml", "more/b.yaml"):
        write(name, f"steps: {{a: {{prompt: {'../' * name.count('/')}p.md}}}}")
    [finding] = json.loads(cli("validate", ".", "--format", "json").stdout)
    assert list(finding.values())[:5] == ["p.md", 2, 4, "error", "unknown-name"]


@pytest.mark.parametrize("path", [".", "gone.yaml"])
def test_finding_no_workflow_is_bad_usage(cli, path):
    assert cli("validate", path).returncode == 2


def test_a_folder_gives_its_workflows_even_broken_ones(write, tmp_path):
    workflows = [
        write("a.yaml", SOUND),
        write("b.yml", "steps:\n  a:\n    set: [1\n"),
        write("c.json", '{"steps": {"a": {"set": 1},}}'),
        write("d.yaml", "version: 1\nstep:\n  a: {set: 1}"),
    ]
    write("a.test.yaml", SOUND)
    write(".github/w.yaml", SOUND)
    write("schema.json", '{"properties": {"steps": {"type": "array"}}}')
    write("azure-pipelines.yml", "trigger: [main]\nsteps:\n  - script: make")
    assert find_workflows([tmp_path, workflows[0]]) == list(map(str, workflows))


@pytest.mark.parametrize(
    ("file", "line", "code", "is_silenced"),
    [
        ("a.yaml", "a: b  # surestep: ignore[dead-route, unchecked]", "unchecked", True),
        ("a.yaml", "a: b  # surestep: ignore[dead-route]", "unchecked", False),
        ("a.yaml", "a: b  # surestep: ignore[unknown-step]", "unknown-step", False),
        ("p.md", "{{ a }} {# surestep: ignore[unchecked] #}", "unchecked", True),
        ("p.md", "{{ a }} # surestep: ignore[unchecked]", "unchecked", False),
    ],
)
def test_a_comment_silences_its_code_on_its_line(file, line, code, is_silenced):
    here, below = (Diagnostic(file, number, 1, "error", code, "") for number in (1, 2))
    assert without_ignored([below, here], {file: f"{line}\nx"}) == ([below] if is_silenced else [here, below])


ODD = Diagnostic("a, b.yaml", 2, 3, "warning", "unchecked", "100% {x}\n::error::y")


def test_github_annotations_are_escaped():
    expected = "::warning file=a%2C b.yaml,line=2,col=3,title=unchecked::100%25 {x}%0A::error::y"
    assert as_github([ODD]) == expected


def test_sarif_has_a_rule_and_a_uri_for_a_finding():
    [run] = json.loads(as_sarif([ODD]))["runs"]
    [result] = run["results"]
    assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"] == "unchecked"
    assert result["locations"][0]["physicalLocation"]["artifactLocation"] == {"uri": "a%2C%20b.yaml"}


def test_each_format_has_the_range_and_sarif_the_fix(write, cli):
    write("a.yaml", 'steps:\n  a: {set: "{{ inptu }}"}\n')
    found, github, sarif = (
        cli("validate", "a.yaml", "--format", each).stdout for each in ("json", "github", "sarif")
    )
    where = {"line": 2, "column": 16, "end_line": 2, "end_column": 21}
    assert json.loads(found)[0].items() >= {**where, "fix": {**where, "text": "input"}}.items()
    assert "line=2,col=16,endColumn=21," in github
    [result] = json.loads(sarif)["runs"][0]["results"]
    region = {"startLine": 2, "startColumn": 16, "endLine": 2, "endColumn": 21}
    assert result["locations"][0]["physicalLocation"]["region"] == region
    [change] = result["fixes"][0]["artifactChanges"]
    assert change["replacements"] == [{"deletedRegion": region, "insertedContent": {"text": "input"}}]


def test_a_file_of_another_kind_is_named_as_such(cli, write):
    files = (
        write("a.test.yaml", "workflow: a.yaml\ncases: []"),
        write("b.yaml", "type: object\nproperties: {}"),
    )
    findings = json.loads(cli("validate", *files, "--format", "json").stdout)
    assert [finding["message"].partition(".")[0] for finding in findings] == [
        "This is not a workflow, but a test file",
        "This is not a workflow, but a schema",
    ]


def test_it_loads_nothing_of_what_runs_a_workflow():
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules))"
    command = [sys.executable, "-c", f"{report}; from surestep.cli.main import main; main()", "validate"]
    done = subprocess.run(
        [*command, ROOT / "workflows/triage.yaml"], capture_output=True, text=True, check=True
    )
    loaded = set(done.stdout.split())
    assert "surestep.check" in loaded
    unwanted = {
        "surestep.interpreter",
        "surestep.hosts",
        "surestep.adapters",
        "surestep.rows.reader",
        "asyncio",
        "typer",
        "pydantic",
        "pydantic_core",
    }
    assert not loaded & unwanted


def test_help_shows_an_argument_by_its_name_alone(cli):
    lines = cli("validate", "--help").stdout.splitlines()
    assert lines[0] == "Usage: surestep validate [OPTIONS] PATH..."
    assert lines[lines.index("Arguments:") + 1].split()[:3] == ["PATH", "Workflow", "files,"]
