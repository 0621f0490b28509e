"""Runs the manual's examples.

A block marked `file=NAME` is written to its page's folder. If it is a workflow, it must have no finding.
A block marked `run` is executed there, in order. A recipe's folder starts as a copy of the examples.
A block marked `from=PATH` is an excerpt of that file.
"""

import json
import os
import re
import subprocess
import sys
from itertools import groupby
from pathlib import Path
from textwrap import dedent

import pytest

import surestep
from support.paths import EXAMPLES, ROOT, copy_examples

PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    ROOT / "engine/surestep/cli/template/AGENTS.md",
    *sorted((ROOT / "docs").rglob("*.md")),
]
BLOCK = re.compile(r"^( *)(`{3,})(\w+)([^\n]*)\n(.*?)^\1\2$", re.MULTILINE | re.DOTALL)
INTERPRETERS = {"sh": ["bash", "-euc"], "python": [sys.executable, "-c"]}


def marked_blocks(page):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [
        (language, marks.split(), dedent(body)) for _, _, language, marks, body in blocks if marks.strip()
    ]


def released_pages():
    for manual in sorted((ROOT / "tests/released").glob("*/manual.jsonl")):
        lines = map(json.loads, manual.read_text(encoding="utf-8").splitlines())
        for page, blocks in groupby(lines, key=lambda line: line[0]):
            yield pytest.param([block[1:] for block in blocks], id=f"{manual.parent.name}/{page}")


def run_examples(blocks, folder):
    """Gives the workflows that they wrote."""
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    workflows = set()
    for language, marks, body in blocks:
        for name in (mark.removeprefix("file=") for mark in marks if mark.startswith("file=")):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(body, encoding="utf-8")
            if re.search("^steps:", body, re.MULTILINE):
                workflows.add(folder / name)
        if "run" in marks:
            command = [*INTERPRETERS[language], body]
            done = subprocess.run(
                command, cwd=folder, env=environment, input="", capture_output=True, text=True
            )
            assert done.returncode == 0, f"{body}\n{done.stdout}\n{done.stderr}"
    return workflows


@pytest.mark.parametrize("page", [page for page in PAGES if marked_blocks(page)], ids=lambda page: page.name)
def test_a_pages_examples_work(page, tmp_path):
    if page.parent.name == "recipes":
        copy_examples(tmp_path)
    workflows = run_examples(marked_blocks(page), tmp_path)
    assert [finding for workflow in workflows for finding in surestep.validate(workflow)] == []


def test_the_generated_parts_are_current():
    check = [sys.executable, ROOT / "scripts/manual.py", "--check"]
    done = subprocess.run(check, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_an_excerpt_is_in_its_file():
    excerpts = [
        (mark.removeprefix("from="), body)
        for page in PAGES
        for _, marks, body in marked_blocks(page)
        for mark in marks
        if mark.startswith("from=")
    ]
    assert excerpts
    assert [path for path, body in excerpts if body not in (ROOT / path).read_text(encoding="utf-8")] == []


@pytest.mark.parametrize("blocks", list(released_pages()))
def test_the_examples_of_a_released_manual_still_work(blocks, tmp_path):
    for workflow in run_examples(blocks, tmp_path):
        surestep.load(workflow)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall("^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_an_example_has_no_finding(example):
    assert surestep.validate(example) == []
