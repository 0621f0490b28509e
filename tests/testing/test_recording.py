import asyncio
from pathlib import Path

import pytest

import surestep
from support.provider import Provider, Reply
from surestep import Capabilities, ModelError, ModelReply, UsageError
from surestep.errors import UnsupportedError
from surestep.hosts.answers import Reply as Answer
from surestep.hosts.memory import MemoryHost
from surestep.hosts.options import Options
from surestep.model import TokenLogprob
from surestep.testing import ScriptedModel, cut_off, refusal, tool_call
from surestep.testing.reading import read_cases
from surestep.testing.recording import NotRecordedError, Recorder
from surestep.testing.running import run_case

SECRET = "sk-do-not-keep-0123456789"
PLAIN = "steps: {say: {prompt: {text: 'Greet {{ input | tojson }}'}}}"
WITH_TOOL = """
tools:
  look: {python: "tools.py:look"}
steps:
  solve:
    prompt: {text: "Run {{ run.id }} at {{ run.now }}"}
    tools: [look]
    answer: true
    fallback: []
    repair: {attempts: 2}
    output: {type: object, properties: {n: {type: integer}}, required: [n]}
    routes: [goto: check]
  check:
    ask: Is it right
    output: {type: boolean}
    routes: [end: ["{{ steps.solve.output }}", "{{ steps.solve.calls.look }}", "{{ output }}"]]
"""
TOOLS = '''
import os

def look(id: int, deep: bool = False) -> dict:
    """Looks it up."""
    return {"$ref": id, "key": os.environ.get("SHOP_TOKEN")}
'''
HAND_WRITTEN = """\
# Ours.
cases:
-   name: ann  # kept
    replies: {say: [Hi]}

# The workflow.
workflow: flow.yaml
"""
FILE = Path("flow.test.yaml")


@pytest.fixture
def record(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("tools.py", TOOLS)

    async def run(workflow, model, input, answers):
        path = write("flow.yaml", workflow)
        program = surestep.load(path).program
        recorder, host = Recorder(FILE, path, program), MemoryHost()
        options = recorder.watching(Options(model=ScriptedModel(model) if isinstance(model, list) else model))
        result = await host.start(program, input, options)
        for answer in answers:
            result = await host.resume(result.run_id, options, Answer(answer))
        await recorder.save(input, options, result)
        return result

    return lambda workflow, model, input=None, answers=(): asyncio.run(
        run(workflow, model, input or {}, answers)
    )


def replay(path=FILE):
    return [asyncio.run(run_case(case)) for case in read_cases(path)]


def assert_replays(result):
    [played] = replay()
    assert played.notes == []
    assert played.result == result


@pytest.mark.parametrize(
    ("capabilities", "replies"),
    [
        (Capabilities(), ['{"tool": "look", "arguments": {"id": "7"}}', cut_off("{"), 'Done. {"n": 1}']),
        (
            Capabilities("full"),
            ['{"tool": "look", "arguments": {"id": 7}}', {"answer": "A", "structured": {"n": 1}}],
        ),
        (
            Capabilities("full", tools=True, schema_with_tools=True),
            [
                UnsupportedError("No schemas.", "schema"),
                ModelError("Busy.", "rate_limit", 0),
                tool_call("look", id=7),
                tool_call("final_response", structured={"n": "x"}),
                tool_call("final_response", answer="Done.", structured={"n": 1}),
            ],
        ),
    ],
    ids=["prompted", "schema", "tool"],
)
def test_a_run_replays_to_the_same_result_without_its_tool(record, write, capabilities, replies):
    result = record(WITH_TOOL, ScriptedModel(replies, capabilities=capabilities), answers=["maybe", True])
    assert result.structured[1][0]["args"] == {"id": 7, "deep": False}
    write("tools.py", "raise SystemExit('imported')")
    assert_replays(result)


@pytest.mark.parametrize(
    ("replies", "status"),
    [([ModelError("No key.", "auth")], "failed"), ([refusal("No.")], "degraded"), (['{"n": 1}'], "waiting")],
)
def test_a_run_that_stops_short_replays(record, replies, status):
    result = record(WITH_TOOL, replies)
    assert result.status == status
    assert_replays(result)


class Staggered:
    """Item 0 fails, but only after item 3 has started. Item 3 finishes last."""

    def __init__(self):
        self.third_started, self.failed = asyncio.Event(), asyncio.Event()

    async def complete(self, request):
        item = request.messages[-1].text
        if item == "0":
            await self.third_started.wait()
            self.failed.set()
            raise ModelError("No.", "auth")
        if item == "3":
            self.third_started.set()
            await self.failed.wait()
        return ModelReply(f"reply {item}")


def test_items_that_finish_out_of_order_replay(record):
    workflow = """
    steps:
      fan: {each: "[0, 1, 2, 3, 4]", concurrency: 2, prompt: {text: "{{ item }}"}, on_error: {goto: last}}
      last: {set: "{{ steps.fan.items | map(attribute='output') }}"}
    """
    result = record(workflow, Staggered())
    assert result.structured == [None, "reply 1", "reply 2", "reply 3"]
    assert_replays(result)


def test_no_secret_is_kept(record, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", SECRET)
    workflow = WITH_TOOL.replace("Run ", "{{ input | tojson | upper }} ")
    result = record(workflow, [tool_call("look", id=1), f'{SECRET} {{"n": 1}}'], {"key": SECRET}, [True])
    assert "[env.SHOP_TOKEN]" in str(result.structured)
    assert SECRET not in FILE.read_text().lower() and "[env.SHOP_TOKEN]" in FILE.read_text()
    assert replay()[0].notes == []


def test_a_run_that_depends_on_a_secret_is_not_recorded(record, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", SECRET)
    with pytest.raises(NotRecordedError):
        record("steps: {size: {set: '{{ input.key | length }}'}}", [], {"key": SECRET})
    assert not FILE.exists()


def test_a_changed_prompt_names_the_request_and_shows_a_diff(record, write):
    record(PLAIN, ["Hello"])
    write("flow.yaml", PLAIN.replace("Greet", "Welcome"))
    [note] = replay()[0].notes
    assert "Request 1 of `say` differs" in note
    assert "- [user] Greet {}\n    + [user] Welcome {}" in note


def test_hand_written_cases_and_comments_are_kept(record):
    FILE.write_text(HAND_WRITTEN, newline="\r\n")
    record(PLAIN, ["Hello"], {"name": "ann"})
    above, below = HAND_WRITTEN.replace("\n", "\r\n").encode().split(b"\r\n# The")
    assert FILE.read_bytes().startswith(above) and FILE.read_bytes().endswith(below)
    assert [(one.case.name, one.notes) for one in replay()] == [("ann", []), ("ann (2)", [])]


def test_recording_again_replaces_only_an_unedited_recording_of_that_input(record):
    for name, reply in [("ann", "One"), ("bob", "Two\n# not a comment"), ("ann", "Three"), ("bob", "Four")]:
        record(PLAIN, [reply], {"name": name})
    assert [one.result.raw_answer for one in replay()] == ["Three", "Four"]
    FILE.write_text(FILE.read_text().replace("Three", "Edited"))
    record(PLAIN, ["Five"], {"name": "ann"})
    assert [one.result.raw_answer for one in replay()] == ["Edited", "Four", "Five"]


@pytest.mark.parametrize(
    "text",
    [
        "workflow: other.yaml\ncases:\n  - name: a\n",
        "workflow: flow.yaml\ncases: [{name: a}]\n",
        "steps: {a: {set: 1}}\n",
        "cases: [",
    ],
)
def test_a_file_that_cannot_be_added_to_is_refused_before_the_run(record, text):
    FILE.write_text(text)
    model = ScriptedModel(["Hello"])
    with pytest.raises(UsageError, match="Can't add a case"):
        record(PLAIN, model)
    assert (FILE.read_text(), model.requests) == (text, [])


def test_the_command_records_a_run_on_a_provider(cli, write, tmp_path):
    write("flow.yaml", "steps: {say: {prompt: {text: Count}, output: {type: array, items: {type: integer}}}}")
    with Provider([Reply(f"Slow down, {SECRET}", status=429), {"structured": [1]}]) as provider:
        flags = ["--model", "openai/gpt-4o-mini", "--api-base", provider.url, "--record", "new/a.test.yaml"]
        done = cli("run", "flow.yaml", *flags, env={"OPENAI_API_KEY": SECRET})
    assert done.returncode == 0 and "Recorded" in done.stderr
    assert SECRET not in (tmp_path / "new/a.test.yaml").read_text()
    [played] = replay(tmp_path / "new/a.test.yaml")
    assert (played.notes, played.result.structured, played.result.usage.input_tokens) == ([], [1], 11)


def test_a_recording_of_version_1_still_passes():
    [played] = replay(Path(__file__).with_name("version-1") / "order.test.yaml")
    assert (played.notes, played.result.structured) == ([], {"days": 3, "confirmed": True})


@pytest.mark.parametrize("logprobs", [(), (TokenLogprob("true", -0.5),)])
def test_votes_and_confidence_are_recorded(record, logprobs):
    workflow = """
    steps:
      vote: {prompt: {text: Go}, output: {type: boolean}, votes: 3, routes: [goto: pick]}
      pick: {prompt: {text: Go}, output: {type: boolean}, routes: [end: "{{ confidence }}"]}
    """
    replies = ["true", "junk", "false", "false", ModelReply("true", logprobs=logprobs)]
    result = record(workflow, ScriptedModel(replies, capabilities=Capabilities(logprobs=True)))
    assert result.confidence == {"vote": 2 / 3, "pick": 0.606531 if logprobs else 0}
    assert_replays(result)
