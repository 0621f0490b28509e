"""The versions that the package asks for."""

import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from support.paths import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = [line for lines in PROJECT["optional-dependencies"].values() for line in lines]


def specifiers(lines):
    return {canonicalize_name(one.name): one.specifier for one in map(Requirement, lines)}


WANTED = specifiers([*PROJECT["dependencies"], *EXTRAS])
LOCKED = {
    name: Version(str(pin).removeprefix("=="))
    for name, pin in specifiers((ROOT / "requirements.lock").read_text().splitlines()).items()
}


def test_the_lock_meets_every_requirement():
    assert [
        name for name, allowed in WANTED.items() if name not in LOCKED or LOCKED[name] not in allowed
    ] == []


@pytest.mark.parametrize("name", ["jinja2", "litellm", "mcp", "ruamel-yaml-clib", "temporalio", "uvicorn"])
def test_a_library_whose_internals_are_used_is_held_to_the_tested_minor_release(name):
    assert f"{LOCKED[name].major}.{LOCKED[name].minor + 1}" not in WANTED[name]
