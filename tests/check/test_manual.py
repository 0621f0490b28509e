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
    examples = re.findall(r"```yaml\n# (Wrong|Right)\n(.*?)```", section, re.DOTALL)
    found = {
        verdict: [each.code for each in surestep.validate(write(f"{verdict}.yaml", f"version: 1\n{text}"))]
        for verdict, text in examples
    }
    assert found == {"Wrong": [code], "Right": []}
