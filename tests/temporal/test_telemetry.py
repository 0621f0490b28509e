import logging

from support.otlp import Sdk
from surestep.testing import ScriptedModel

APPROVAL = """
steps:
  count:
    prompt: {text: Count.}
    output: {type: integer}
    routes: [{goto: approve}]
  approve:
    ask: Fine?
    routes: [{goto: thank}]
  thank:
    prompt: {text: Thank.}
"""
RUN = "invoke_workflow flow"


def test_a_workers_calls_join_the_callers_trace_and_a_replay_adds_nothing(
    temporal, world, monkeypatch, caplog
):
    sdk = Sdk(monkeypatch)
    caplog.set_level(logging.INFO, "surestep")
    world.model = ScriptedModel(["many", "1", "Thanks."])
    assert temporal.resume(temporal.start(APPROVAL), answer="Yes.").status == "completed"
    assert sdk.paths() == [RUN, RUN, *[f"{RUN} > chat scripted"] * 3]
    first, second = sdk.named(RUN)
    assert [link.context.span_id for link in second.links] == [first.context.span_id]
    assert [point.value for point in sdk.points("surestep.repairs")] == [1]
    assert caplog.text.count("structured_repair_attempt") == 1
