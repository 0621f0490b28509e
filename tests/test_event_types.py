"""A user's program over `surestep.events`, as type checkers see it."""

import os
import subprocess
import sys
from typing import get_args

import pytest

from surestep import events

PROGRAM = """
from typing import assert_type

import surestep
from surestep.events import AnswerDelta, Event, PartialValue, RunFinished


async def follow(workflow: surestep.Workflow) -> None:
    async for event in workflow.stream({}):
        assert_type(event, Event)
        match event:
            case surestep.events.PartialValue(value=draft):
                assert_type(event, PartialValue)
                print(draft)
            case AnswerDelta(text=text):
                assert_type(text, str)


def show(event: surestep.Event) -> None:
    if event.type == "run_finished":
        assert_type(event, RunFinished)
        assert_type(event.result, surestep.Result)
    elif event.type == "answer_delta":
        print(event.result)  # wrong
"""


def test_the_union_has_every_event_under_a_type_of_its_own():
    assert (
        set(get_args(events.Event)) == set(events.CLASSES.values()) == set(events.BaseEvent.__subclasses__())
    )


@pytest.mark.parametrize(
    "checker", [["mypy", "--strict", "--follow-imports=silent"], ["pyright", "--pythonpath", sys.executable]]
)
def test_a_type_checker_narrows_an_event(checker, write, tmp_path):
    lines = write("program.py", PROGRAM).read_text().splitlines()
    done = subprocess.run(
        [sys.executable, "-m", *checker, "program.py"],
        cwd=tmp_path,
        # Or pyright would ask the internet for its latest release.
        env=os.environ | {"PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"},
        capture_output=True,
        text=True,
    )
    errors = [line for line in done.stdout.splitlines() if " error: " in line]
    assert len(errors) == 1 and f"program.py:{len(lines)}:" in errors[0], done.stdout + done.stderr
