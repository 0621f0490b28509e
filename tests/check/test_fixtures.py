"""A line of a faulty fixture lists its findings: `# expect: CODE part of the message; CODE`."""

import re
from pathlib import Path
from typing import get_args

import pytest

import surestep
from surestep.diagnostics import ErrorCode, WarningCode
from surestep.spec.loader import compile_file

HERE = Path(__file__).parent
SOUND = sorted((HERE / "sound").glob("*.yaml"))
FAULTY = sorted((HERE / "faulty").glob("*.yaml"))


def expected_in(path):
    return sorted(
        (file, number, *entry.strip().partition(" ")[::2])
        for file, text in compile_file(path).texts.items()
        for number, line in enumerate(text.splitlines(), 1)
        if (marked := re.search(r"# expect: (.*?)(?: #\})?$", line))
        for entry in marked[1].split(";")
    )


@pytest.mark.parametrize("path", SOUND, ids=lambda path: path.stem)
def test_a_sound_workflow_has_no_findings(path):
    assert [str(finding) for finding in surestep.validate(path)] == []


@pytest.mark.parametrize("path", FAULTY, ids=lambda path: path.stem)
def test_each_fault_gives_one_finding_at_its_line(path):
    findings = sorted(surestep.validate(path), key=lambda each: (each.file, each.line, each.code))
    expected = expected_in(path)
    assert [(each.file, each.line, each.code) for each in findings] == [each[:3] for each in expected]
    for finding, (*_, words) in zip(findings, expected, strict=True):
        assert words in finding.message


def test_the_fixtures_have_every_code():
    marked = {code for path in FAULTY for _, _, code, _ in expected_in(path)}
    assert marked == {*get_args(ErrorCode), *get_args(WarningCode)}
