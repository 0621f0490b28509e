"""`partial_value` events."""

import asyncio
import json

import pytest

from support.play import no_pauses
from support.provider import Provider
from support.serving import events_in, in_thread
from surestep import Capabilities, Chunk, ModelError, ModelReply, ToolCall
from surestep.server import create_app
from surestep.testing import ScriptedModel

NOTE = """
steps:
  write:
    prompt: {text: Write.}
    output: {type: object, properties: {title: {type: string}, sums: {type: array}}, required: [title]}
"""
LOOK = "tools: {look: {description: Looks., command: [echo], input: {type: object}}}"
VALUE = {"title": 'A "b" \U0001f600 é\n12', "sums": [12345, -0.25, 1e21, True, None, {"n": 678}]}
TEXT = json.dumps(VALUE)


class Typist:
    """Streams each reply in pieces. An exception in a list of parts is raised where it stands."""

    def __init__(self, *replies, can=None, tool=None, size=1):
        self.replies, self.tool, self.size = list(replies), tool, size
        self.capabilities = can or Capabilities()

    async def complete(self, request):
        reply = self.replies.pop(0)
        for part in reply if isinstance(reply, list) else [reply]:
            if isinstance(part, Exception):
                raise part
            for at in range(0, len(part), self.size):
                request.on_chunk(Chunk(part[at : at + self.size], self.tool))
        return ModelReply(tool_calls=(ToolCall("1", self.tool, reply),)) if self.tool else ModelReply(reply)


def streamed(workflow, model, input=None, **options):
    async def listen():
        return [event async for event in workflow.stream(input, model=model, **options)]

    return asyncio.run(listen())


def drafts(events):
    return [event.value for event in events if event.type == "partial_value"]


def begins(whole, draft):
    if isinstance(draft, dict):
        return all(key in whole and begins(whole[key], member) for key, member in draft.items())
    if isinstance(draft, list):
        return len(draft) <= len(whole) and all(map(begins, whole, draft))
    return whole.startswith(draft) if isinstance(draft, str) else whole == draft


@pytest.mark.parametrize(
    ("keys", "reply", "how"),
    [
        ("", TEXT, {}),
        ("", TEXT, {"can": Capabilities("full")}),
        ("", f"Here it is [1]:\n```json\n{TEXT}\n```\nAnything else?", {}),
        ("", f'<think>Perhaps {{"title": "private"}}</think>{TEXT}', {}),
        ("", f'{{"structured": {TEXT}}}', {"can": Capabilities(tools=True), "tool": "final_response"}),
        ("answer: true", f'{{"answer": "Here.", "structured": {TEXT}}}', {"can": Capabilities("full")}),
        ("answer: true", f"Here.\n```json\n{TEXT}\n```", {}),
        ("tools: [look]", f'{{"tool": "final_response", "arguments": {{"structured": {TEXT}}}}}', {}),
    ],
)
def test_each_draft_is_a_beginning_of_the_value(flow, keys, reply, how):
    events = streamed(flow(f"{LOOK}{NOTE}    {keys}"), Typist(reply, **how))
    seen = drafts(events)
    assert len(seen) > 8
    assert [draft for draft in seen if not begins(VALUE, draft)] == []
    assert seen[-1] == events[-1].result.structured == VALUE


def test_a_cut_anywhere_gives_no_half_number_or_escape(flow):
    workflow = flow(NOTE)
    for cut in range(1, len(TEXT)):
        seen = drafts(streamed(workflow, Typist(TEXT, size=cut)))
        assert all(begins(VALUE, draft) for draft in seen) and seen[-1] == VALUE


def test_a_list_has_drafts_inside_its_envelope_and_without_one(flow):
    workflow = flow("steps: {list: {prompt: {text: List.}, output: {type: array, items: {type: string}}}}")
    for model in Typist('["ab", "c"]'), Typist('{"structured": ["ab", "c"]}', can=Capabilities("full")):
        seen = drafts(streamed(workflow, model))
        assert len(seen) > 1 and seen[-1] == ["ab", "c"] and all(begins(seen[-1], one) for one in seen)


def test_a_call_of_a_tool_is_no_draft(flow):
    model = Typist('{"tool": "look", "arguments": {"title": "elsewhere"}}', TEXT)
    seen = drafts(streamed(flow(f"{LOOK}{NOTE}    tools: [look]"), model))
    assert seen and all(begins(VALUE, draft) for draft in seen)


def test_all_drafts_together_are_linear_in_the_reply(flow):
    text = json.dumps({"title": "t", "sums": [{"n": n} for n in range(5000)]})
    seen = drafts(streamed(flow(NOTE), Typist(text, size=4)))
    assert len(seen) > 50 and sum(len(json.dumps(draft)) for draft in seen) < 20 * len(text)


def test_a_retry_and_a_repair_start_anew_and_a_draft_is_no_result(flow, monkeypatch):
    no_pauses(monkeypatch)
    model = Typist(
        ['{"title": "lost', ModelError("Gone.", "outage")], '{"sums": [1]}', '{"sums": [2]}', size=99
    )
    events = streamed(flow(NOTE), model)
    assert drafts(events) == [{"title": "lost"}, {"sums": [1]}, {"sums": [2]}]
    assert (events[-1].result.status, events[-1].result.structured) == ("degraded", None)


def test_a_listener_may_edit_a_draft(flow):
    def spoil(event):
        if event.type == "partial_value":
            assert begins(VALUE, event.value)
            event.value.get("sums", []).append("spoilt")

    assert streamed(flow(NOTE), Typist(TEXT), on_event=spoil)[-1].result.structured == VALUE


def test_no_part_of_a_secret_is_in_a_draft(flow, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "zq-0123456789abcdef")
    seen = drafts(streamed(flow(NOTE), Typist('{"title": "It is zq-0123456789abcdef."}')))
    assert seen[-1] == {"title": "It is [env.SHOP_API_KEY]."} and "z" not in json.dumps(seen)


def test_items_have_drafts_of_their_own(flow):
    workflow = flow(f"{NOTE}    each: '[1, 2]'")
    events = streamed(workflow, ScriptedModel([{"title": "first item"}, {"title": "second item"}]))
    latest = {event.visit: event.value["title"] for event in events if event.type == "partial_value"}
    assert latest == {"write.0.0": "first item", "write.0.1": "second item"}


def test_nothing_streams_where_nobody_asks_for_it(flow):
    model = ScriptedModel([VALUE])
    flow(NOTE).run(model=model)
    assert model.requests[0].on_chunk is None


def test_the_events_file_has_drafts(flow, cli, tmp_path):
    flow(NOTE)
    with Provider([TEXT]) as provider:
        flags = "--model", "openai/m", "--api-base", provider.url, "--no-store", "--events", "events.jsonl"
        assert cli("run", "flow.yaml", *flags).returncode == 0
    lines = map(json.loads, (tmp_path / "events.jsonl").read_text().splitlines())
    assert [line["value"] for line in lines if line["type"] == "partial_value"][-1] == VALUE


def test_a_subscriber_that_reconnects_gets_each_draft_once(flow, tmp_path):
    class Halting:
        go_on = False

        async def complete(self, request):
            request.on_chunk(Chunk(TEXT[:12]))
            while not self.go_on:
                await asyncio.sleep(0.01)
            request.on_chunk(Chunk(TEXT[12:]))
            return ModelReply(TEXT)

    model = Halting()
    with in_thread(create_app(flow(NOTE), store=tmp_path / "runs.db", model=model)) as client:
        url = client.post("/workflows/flow/runs?wait=false", json={}).headers["location"] + "/events"
        with client.stream("GET", url) as stream:
            first = next(one for one in events_in(stream.iter_lines()) if one["type"] == "partial_value")
        with client.stream("GET", url, headers={"Last-Event-ID": first["id"]}) as stream:
            model.go_on = True
            rest = [one for one in events_in(stream.iter_lines()) if one["type"] == "partial_value"]
    assert [one["value"] for one in (first, *rest)] == [{"title": "A"}, VALUE]


def test_votes_have_no_drafts(flow):
    events = streamed(flow(f"{NOTE}    votes: 3"), ScriptedModel([VALUE], repeat=True))
    assert (drafts(events), events[-1].result.structured) == ([], VALUE)
