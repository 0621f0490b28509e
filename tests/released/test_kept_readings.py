"""A stored run or a recording keeps its past, though today's reader would decide otherwise."""

import shutil
from pathlib import Path

import pytest

from surestep.testing import ScriptedModel

KEPT = Path(__file__).parent / "0.1.0/readings"
SECOND = {"note": "second"}


@pytest.fixture
def resume(flow, tmp_path):
    store = shutil.copy(KEPT / "runs.db", tmp_path / "runs.db")

    def go_on(run_id, replies=()):
        used, model = [], ScriptedModel(replies)
        options = {"store": store, "model": model, "tools": {"look": lambda note: used.append(note)}}
        result = flow("name: readings\nsteps: {read: {set: 1}}").resume(run_id, answer="Yes.", **options)
        assert (len(model.requests), used) == (len(replies), [])
        return result

    return go_on


@pytest.mark.parametrize(
    ("run_id", "output"),
    [
        *((run_id, SECOND) for run_id in ("repaired", "tag-repaired", "prefixed")),
        *((run_id, SECOND) for run_id in ("refused-arguments", "taken-arguments")),
        ("judged", "bug"),
        ("gave-up", "2"),
        ("control", {"note": "C:\new\table"}),
        ("rounded", 100),
        ("taken-back", ["oak"]),
        ("draft", {"note": "draft"}),
        ("empty", ""),
        ("channels", "analysisHm.assistantfinalHello."),
        ("tag-as-answer", '<tool_call>{"name": "look", "arguments": {"note": "a"}}</tool_call>'),
    ],
)
def test_a_run_goes_on_with_the_output_that_it_had(resume, run_id, output):
    result = resume(run_id)
    ending = result.raw_answer or "" if isinstance(output, str) else result.structured
    assert (result.error, result.path, ending) == (None, ["read", "check"], output)


def test_what_was_said_to_a_person_stays_a_message(resume):
    [wait] = resume("chatting", [SECOND]).waiting
    assert wait.step == "check" and "second" in wait.text


def test_a_recorded_repair_still_follows_its_reply(cli):
    ran = cli("test", KEPT)
    assert ran.returncode == 0 and "2 passed" in ran.stdout + ran.stderr, ran.stdout
