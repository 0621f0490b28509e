"""The manual's wrong example for a code gives that finding alone, and its right one gives none."""

import re
from typing import get_args

import pytest

import surestep
from support.paths import ROOT
from surestep.diagnostics import ErrorCode, WarningCode

MANUAL = (ROOT / "docs" / "checks.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("code", [*get_args(ErrorCode), *get_args(WarningCode)])
def test_the_examples_of_a_code(write, code):
    section = MANUAL.partition(f"\n### {code}\n")[2].partition("\n### ")[0]
    for name, rows in re.findall(r"```csv file=(\S+)\n(.*?)```", section, re.DOTALL):
        write(name, rows)
    [diff] = re.findall(r"```diff\n(.*?)```", section, re.DOTALL)
    examples = {
        verdict: "".join(line[1:] for line in diff.splitlines(keepends=True) if line[0] in (" ", mark))
        for verdict, mark in (("Wrong", "-"), ("Right", "+"))
    }
    found = {
        verdict: [each.code for each in surestep.validate(write(f"{verdict}.yaml", f"version: 1\n{text}"))]
        for verdict, text in examples.items()
    }
    assert found == {"Wrong": [code], "Right": []}
