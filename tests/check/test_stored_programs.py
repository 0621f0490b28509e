"""A run that was stored goes on, whatever the checker has to say of its files."""

from pathlib import Path

import pytest

import surestep
from surestep.spec.bundles import pack, unpack
from surestep.spec.loader import compile_file


@pytest.mark.parametrize("name", ["written-operands", "undescribed-keys", "refused-tools"])
def test_a_stored_program_is_not_refused_by_the_checker(name):
    path = Path(__file__).parent / "faulty" / f"{name}.yaml"
    assert any(finding.severity == "error" for finding in surestep.validate(path))
    program = compile_file(path).program
    assert unpack(pack(program)[1]).steps.keys() == program.steps.keys()
