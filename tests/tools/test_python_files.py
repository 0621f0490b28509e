import importlib
import sys

import pytest

from surestep.errors import ToolError


def test_a_file_is_imported_once(bench, write):
    write("tools.py", "calls = []\ndef count():\n    calls.append(1)\n    return len(calls)\n")
    assert [bench.call(bench.tool(python="tools.py:count")) for _ in range(2)] == [1, 2]
    assert not (bench.folder / "__pycache__").exists()


@pytest.mark.parametrize("line", ["from shelf.own import NAME", "from shelf import own; NAME = own.NAME"])
def test_a_bare_folder_on_the_path_does_not_hide_a_sibling_folder(bench, write, monkeypatch, line):
    monkeypatch.syspath_prepend(write("site/shelf/other.py", "").parents[1])
    write("flows/shelf/own.py", "NAME = 'ours'")
    write("flows/tools.py", f"{line}\ndef name():\n    return NAME\n")
    assert bench.call(bench.tool(bench.folder / "flows", python="tools.py:name")) == "ours"


def test_each_folder_has_its_own_siblings(bench, write):
    for name in ("one", "two"):
        write(f"{name}/helpers.py", "from lib.deep import NAME")
        write(f"{name}/lib/deep.py", f"import lib.deeper\nNAME = lib.deeper.PREFIX + {name!r}")
        write(f"{name}/lib/deeper.py", "PREFIX = 'in '")
        write(f"{name}/tools.py", "def name():\n    import helpers\n    return helpers.NAME\n")
    tools = [bench.tool(bench.folder / name, python="tools.py:name") for name in ("one", "two")]
    assert [bench.call(tool) for tool in tools] == ["in one", "in two"]
    assert "helpers" not in sys.modules


@pytest.mark.parametrize("library", ["json", "jinja2"])
def test_a_file_named_after_a_library_still_imports_the_library(bench, write, library):
    write(f"{library}.py", f"import {library}\ndef name():\n    return {library}.__name__\n")
    assert bench.call(bench.tool(python=f"{library}.py:name")) == library


def test_a_module_that_the_program_has_imported_is_shared(bench, write, monkeypatch):
    write("shop_state.py", "stock = 0")
    write("tools.py", "import shop_state\ndef stock():\n    return shop_state.stock\n")
    monkeypatch.syspath_prepend(bench.folder)
    importlib.import_module("shop_state").stock = 7
    assert bench.call(bench.tool(python="tools.py:stock")) == 7


def test_postponed_annotations_with_a_bom_and_crlf(bench):
    source = """\ufefffrom __future__ import annotations
import datetime
from dataclasses import dataclass
from typing import TYPE_CHECKING
if TYPE_CHECKING:
    from nowhere import Thing

def later(stay: Stay, thing: Thing = None) -> datetime.date:
    return stay.start + datetime.timedelta(stay.nights)

@dataclass
class Stay:
    start: datetime.date
    nights: int
"""
    (bench.folder / "my-tools.v2.py").write_bytes(source.replace("\n", "\r\n").encode())
    tool = bench.tool(python="my-tools.v2.py:later")
    assert bench.call(tool, stay={"start": "2026-02-27", "nights": 2}) == "2026-03-01"
    assert bench.describe(tool).output == {"type": "string", "format": "date"}


def test_a_function_of_an_installed_module(bench):
    assert bench.call(bench.tool(python="urllib.parse:quote"), string="a b") == "a%20b"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def multiple(): ...", "no function `multiply`. Did you mean `multiple`?"),
        ("multiply = 3", "is a int, not a function"),
        ("\nimport no_such_module", "failed (line 2): it raised ModuleNotFoundError"),
        ("raise SystemExit(1)", "failed (line 1): it raised SystemExit"),
        ("def multiply(:", "SyntaxError"),
    ],
)
def test_a_bad_file_is_found_beforehand(bench, source, message):
    (bench.folder / "tools.py").write_text(source)
    with pytest.raises(ToolError) as raised:
        bench.toolbox.check(bench.tool(python="tools.py:multiply"))
    assert message in str(raised.value)
