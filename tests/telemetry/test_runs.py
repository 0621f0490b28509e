"""The spans, metrics and log lines of a run in Python."""

import asyncio
import json
import logging

import pytest
from opentelemetry.trace import SpanKind, StatusCode

from support.http_server import serving
from support.play import no_pauses
from support.shots import BILLING, ROWS, classifier, embeddings
from surestep import ModelError, ModelReply, loads
from surestep.testing import ScriptedModel

COUNTING = "steps: {count: {prompt: {text: 'Count {{ input.what }}.'}, output: COUNT}}"
SHEEP = {"what": "private sheep"}
SHOP = """
tools:
  look: {description: Looks., input: {type: object}, output: {type: integer}}
steps:
  count:
    prompt: {text: Count.}
    output: COUNT
    routes: [{goto: check}]
  check:
    call: look
"""
APPROVAL = """
steps:
  count:
    prompt: {text: Count.}
    output: COUNT
    routes: [{goto: approve}]
  approve:
    each: "[1, 2]"
    ask: Fine?
    routes: [{goto: thank}]
  thank:
    prompt: {text: Thank.}
"""
RUN = "invoke_workflow flow"


async def drain(stream):
    return [one async for one in stream]


async def within_a_loop(workflow, **options):
    return workflow.run(**options)


@pytest.mark.parametrize(
    "start",
    [
        lambda workflow, **options: workflow.run(**options),
        lambda workflow, **options: asyncio.run(within_a_loop(workflow, **options)),
        lambda workflow, **options: asyncio.run(workflow.arun(**options)),
        lambda workflow, **options: asyncio.run(drain(workflow.stream(**options))),
        lambda workflow, **options: asyncio.run(drain(workflow.batch([{}], **options))),
    ],
    ids=["run", "run in a loop", "arun", "stream", "batch"],
)
def test_spans_nest_from_the_caller_down_into_a_tool(sdk, flow, start):
    def look():
        with sdk.span("query"):
            return 1

    with sdk.span("request"):
        start(flow(SHOP), model=ScriptedModel([{"n": 1}]), tools={"look": look})
    assert [path.removeprefix(f"request > {RUN} > ") for path in sdk.paths()[2:]] == [
        "step check",
        "step check > execute_tool look",
        "step check > execute_tool look > query",
        "step count",
        "step count > chat scripted",
    ]


def test_concurrent_items_are_each_the_parent_of_their_own_call(sdk, flow):
    class Slow:
        async def complete(self, request):
            await asyncio.sleep(0.01 * (3 - int(request.messages[0].text)))
            return ModelReply("done")

    flow("steps: {say: {each: '[0, 1, 2]', prompt: {text: '{{ item }}'}}}").run(model=Slow())
    visits = {span.context.span_id: span.attributes["surestep.visit"] for span in sdk.named("item say")}
    calls = [span for span in sdk.spans if span.kind == SpanKind.CLIENT]
    assert len(visits) == 3
    assert sorted(visits.values()) == sorted(call.attributes["surestep.visit"] for call in calls)
    assert all(visits[call.parent.span_id] == call.attributes["surestep.visit"] for call in calls)


def test_a_call_has_the_conventions_attributes_and_is_counted(sdk, flow):
    model = ScriptedModel(["no", ModelReply('{"n": 1}', input_tokens=30, output_tokens=5, cost=0.25)])
    model.name = "gemini/flash"
    flow(COUNTING).run(SHEEP, model=model, run_id="one")
    assert dict(sdk.named("chat flash")[1].attributes) == {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "gcp.gemini",
        "gen_ai.request.model": "flash",
        "gen_ai.output.type": "json",
        "gen_ai.response.finish_reasons": ("stop",),
        "gen_ai.usage.input_tokens": 30,
        "gen_ai.usage.output_tokens": 5,
        "gen_ai.workflow.name": "flow",
        "surestep.cost": 0.25,
        "surestep.mode": "prompted",
        "surestep.run.id": "one",
        "surestep.step": "count",
        "surestep.visit": "count.0",
    }
    assert [point.value for name in ("cost", "repairs") for point in sdk.points(f"surestep.{name}")] == [
        0.25,
        1,
    ]
    tokens = sdk.points("gen_ai.client.token.usage")
    assert [point.count for point in (*tokens, *sdk.points("gen_ai.client.operation.duration"))] == [2, 2, 2]
    assert not {"surestep.run.id", "surestep.visit"} & set(tokens[0].attributes)
    assert [request.on_chunk for request in model.requests] == [None, None]


def test_names_have_a_bound_in_metrics(sdk, flow, monkeypatch):
    monkeypatch.setattr("surestep.telemetry.metrics.MAX_VALUES", 2)
    for name in "abcd":
        flow(f"name: {name}\nsteps: {{one: {{set: 1}}}}").run()
    counts = {
        one.attributes["gen_ai.workflow.name"]: one.count for one in sdk.points("surestep.run.duration")
    }
    assert counts == {"a": 1, "b": 1, "_OTHER": 2}


def misbehave(flow):
    def look():
        raise ValueError("private")

    replies = [ModelError("private", "outage"), {"n": "private"}, {"n": 1, "private": 1}]
    flow(COUNTING).run(SHEEP, model=ScriptedModel(replies), run_id="first")
    flow(SHOP).run(model=ScriptedModel([{"n": 1}]), tools={"look": look})


def test_repairs_and_degrades_are_events_and_errors_a_status_with_no_value_in_them(sdk, flow, monkeypatch):
    no_pauses(monkeypatch)
    misbehave(flow)
    assert [event.name for event in sdk.named("step count")[0].events] == [
        "surestep.call_retried",
        "surestep.structured_repair_attempt",
        "surestep.structured_degraded",
    ]
    failed = [span for span in sdk.spans if span.status.status_code == StatusCode.ERROR]
    assert [(span.name, span.attributes["error.type"]) for span in failed] == [
        ("chat scripted", "outage"),
        ("execute_tool look", "ValueError"),
        ("step check", "tool"),
        (RUN, "tool"),
    ]
    assert [one.attributes["surestep.kind"] for one in sdk.points("surestep.degrades")] == ["invalid_output"]
    assert "private" not in "".join(span.to_json() for span in sdk.spans)


def test_content_is_there_when_asked_for_with_secrets_masked(sdk, flow, monkeypatch):
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "SPAN_ONLY")
    monkeypatch.setenv("SHOP_API_KEY", "zq-0123456789abcdef")
    flow(COUNTING).run(SHEEP, model=ScriptedModel(["zq-0123456789abcdef", {"n": 1}]))
    call = sdk.named("chat scripted")[0].attributes
    assert "Count private sheep." in json.loads(call["gen_ai.input.messages"])[-1]["parts"][0]["content"]
    assert json.loads(call["gen_ai.output.messages"]) == [
        {
            "role": "assistant",
            "parts": [{"type": "text", "content": "[env.SHOP_API_KEY]"}],
            "finish_reason": "stop",
        }
    ]


@pytest.mark.parametrize("stored", [False, True])
def test_a_resumed_run_links_back_and_reports_only_what_is_new(sdk, flow, tmp_path, caplog, stored):
    workflow, model = flow(APPROVAL), ScriptedModel(["no", {"n": 1}, "Thanks."])
    result = workflow.run(model=model, store=tmp_path / "runs.db" if stored else None)
    caplog.set_level(logging.DEBUG, "surestep")
    approved = [RUN, f"{RUN} > step approve", f"{RUN} > step approve > item approve"]
    for new in approved, [*approved, f"{RUN} > step thank", f"{RUN} > step thank > chat scripted"]:
        [earlier] = sdk.named(RUN)
        assert earlier.attributes["surestep.status"] == "waiting"
        sdk.exporter.clear()
        result = workflow.resume(result, answer="Yes.", wait=result.waiting[0].id)
        assert sdk.paths() == new
        assert [link.context.span_id for link in sdk.named(RUN)[0].links] == [earlier.context.span_id]
    assert [point.value for point in sdk.points("surestep.repairs")] == [1]
    assert "step=thank" in caplog.text and "step=count" not in caplog.text


def test_a_reused_call_is_not_reported_again(sdk, flow):
    workflow = flow(COUNTING)
    result = workflow.run(SHEEP, model=ScriptedModel(["no", {"n": 1}]))
    sdk.exporter.clear()
    assert workflow.rerun(result).usage.reused_calls == 2
    assert sdk.paths() == [RUN, f"{RUN} > step count"]
    assert [point.value for point in sdk.points("surestep.repairs")] == [1]


def test_at_the_default_level_only_trouble_is_logged(flow, caplog):
    flow(COUNTING).run(SHEEP, model=ScriptedModel([{"n": 1}]))
    flow(COUNTING).run(SHEEP, model=ScriptedModel([]), run_id="second")
    [line] = caplog.records
    assert (line.levelname, line.run_id, line.step) == ("ERROR", "second", "count")


def test_log_lines_name_the_run_and_step_and_hold_no_value(flow, caplog, monkeypatch):
    no_pauses(monkeypatch)
    caplog.set_level(logging.DEBUG, "surestep")
    misbehave(flow)
    lines = [record for record in caplog.records if record.name == "surestep.run"]
    assert [(one.levelname, one.message.split(":")[0]) for one in lines if one.run_id == "first"] == [
        ("INFO", "chat scripted"),
        ("WARNING", "call_retried"),
        ("INFO", "chat scripted"),
        ("INFO", "structured_repair_attempt"),
        ("INFO", "chat scripted"),
        ("WARNING", "structured_degraded"),
        ("DEBUG", "step"),
        ("WARNING", "run"),
    ]
    assert "run_id=first step=count" in lines[0].message and lines[-1].levelname == "ERROR"
    assert "private" not in "".join(record.message for record in lines)


def test_requests_to_an_embedding_model_are_spans_with_their_cost(sdk, flow, write, monkeypatch, tmp_path):
    monkeypatch.setenv("SURESTEP_CACHE", str(tmp_path / "cache"))
    write("rows.csv", ROWS)
    with serving() as server:
        server.replies = [embeddings] * 2
        embed = f"{{model: openai/small, api_base: '{server.url}', params: {{input_cost_per_token: 0.5}}}}"
        workflow = flow(classifier(f"count: 1, by: input.text, embed: {embed}"))
        usage = workflow.run({"text": "My money"}, model=ScriptedModel([BILLING])).usage
    assert len(sdk.named("embeddings small")) == len(server.requests) == usage.model_calls - 1
    assert [point.value for point in sdk.points("surestep.cost")] == [2.5]


def test_a_workflows_name_cannot_forge_a_line_of_the_log(caplog):
    loads({"name": "a\nERROR run_id=x", "steps": {"a": {"set": 1, "routes": [{"fail": "No"}]}}}).run()
    [line] = caplog.text.splitlines()
    assert "error=fail " in line
    assert r'workflow="a\nERROR run_id=x"' in line
