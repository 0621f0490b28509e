import itertools
import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

import surestep
from support.play import COUNT


@pytest.fixture(autouse=True)
def no_live_provider(monkeypatch):
    """Without keys or a default model, no test reaches a hosted provider by accident."""
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_API_BASE", "_BASE_URL", "_AUTH_TOKEN")) or name.startswith(
            "SURESTEP_"
        ):
            monkeypatch.delenv(name)


@pytest.fixture
def write(tmp_path):
    """Writes dedented text to a file in the test's folder, and returns its path."""

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    return write


@pytest.fixture
def cli(tmp_path):
    """Runs the real command, in the test's folder unless told otherwise."""

    def cli(*arguments, stdin="", env=None, cwd=tmp_path):
        return subprocess.run(
            [Path(sys.executable).with_name("surestep"), *map(str, arguments)],
            input=stdin,
            env=os.environ | (env or {}),
            cwd=cwd,
            capture_output=True,
            text=True,
            timeout=300,
        )

    return cli


@pytest.fixture
def flow(write):
    """Loads a workflow from its text, without `version`. `COUNT` stands for a schema of `{n: integer}`."""

    def flow(text, name="flow.yaml"):
        return surestep.load(write(name, "version: 1\n" + dedent(text).replace("COUNT", COUNT)))

    return flow


@pytest.fixture(scope="session")
def postgres():
    """Started by the first test that needs it, once in each process."""
    from support.postgres import INITDB, WHY_SKIPPED, Cluster

    if INITDB is None:
        pytest.skip(WHY_SKIPPED)
    with Cluster() as cluster:
        yield cluster


@pytest.fixture(params=["sqlite", "postgres"])
def new_store(request, tmp_path):
    """Gives the path or URL of a store that does not exist yet. The test runs on both databases."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres").url
    numbers = itertools.count()
    return lambda: tmp_path / f"stores/{next(numbers)}.db"


@pytest.fixture
def store(new_store):
    return new_store()
