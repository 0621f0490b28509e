"""The commands under the standard OTEL_ variables, with real receivers."""

import os
import subprocess
import sys

import pytest

from support.otlp import grpc_receiver, http_receiver
from support.provider import Provider
from support.serving import APPROVE, GREET, Serve

TRACE, PARENT = "ab" * 16, "cd" * 8
TRACEPARENT = f"00-{TRACE}-{PARENT}-01"
PLAIN = "steps: {one: {set: 1}}"


def test_a_request_that_runs_a_workflow_is_one_trace(write, tmp_path):
    with http_receiver() as received, Provider(["Hello."]) as provider:
        env = {"OTEL_EXPORTER_OTLP_ENDPOINT": received.url, "SURESTEP_LOG": "info"}
        flags = "--model", "openai/m", "--api-base", provider.url
        with Serve(tmp_path / "serve.log", write("greet.yaml", GREET), *flags, env=env) as serve:
            headers = {"traceparent": TRACEPARENT}
            result = serve.client.post("/workflows/greet/runs", json={"name": "Ada"}, headers=headers).json()
            serve.process.terminate()
            serve.process.wait(60)
            assert serve.output.count(f"run_id={result['run_id']}") == 2
    assert {span.trace_id.hex() for span in received.spans} == {TRACE}
    by_id = {span.span_id: span for span in received.spans}
    line = [next(span for span in received.spans if span.name == "chat m")]
    while line[-1].parent_span_id.hex() != PARENT:
        line.append(by_id[line[-1].parent_span_id])
    assert [span.name for span in line[:3]] == ["chat m", "step hello", "invoke_workflow greet"]
    assert "gen_ai.client.token.usage" in received.metrics and received.services == {"surestep"}


def test_another_process_links_back_over_grpc_and_show_sends_nothing(write, cli):
    write("approve.yaml", APPROVE)
    with grpc_receiver() as received:
        env = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": received.url,
            "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc",
            "OTEL_SERVICE_NAME": "shop",
        }
        assert (
            cli("run", "approve.yaml", "--run-id", "a", env=env | {"TRACEPARENT": TRACEPARENT}).returncode
            == 4
        )
        assert (
            cli("resume", "a", "--answer", '{"approved": true}', "--report", "a.html", env=env).returncode
            == 0
        )
        assert cli("show", "a", env=env).returncode == 0
    assert [span.name for span in received.spans] == ["step manager", "invoke_workflow approve"] * 2
    first, second = received.spans[1::2]
    assert first.parent_span_id.hex() == PARENT
    assert [link.span_id for link in second.links] == [first.span_id]
    assert "surestep.run.duration" in received.metrics and received.services == {"shop"}


@pytest.mark.parametrize(
    ("env", "said"),
    [
        ({"OTEL_SDK_DISABLED": "true"}, ""),
        ({"OTEL_EXPORTER_OTLP_PROTOCOL": "http/json"}, "OTEL_EXPORTER_OTLP_PROTOCOL may be"),
        ({"PYTHONPATH": "without"}, "`otel` extra"),
    ],
)
def test_a_run_goes_on_where_nothing_can_be_sent(flow, write, cli, env, said):
    flow(PLAIN)
    write("without/sitecustomize.py", "import sys; sys.modules['opentelemetry.sdk'] = None")
    if "PYTHONPATH" in env:
        env = {"PYTHONPATH": os.pathsep.join(["without", *sys.path])}
    with http_receiver() as received:
        done = cli("run", "flow.yaml", "--quiet", env=env | {"OTEL_EXPORTER_OTLP_ENDPOINT": received.url})
    assert (done.returncode, received.spans, received.metrics) == (0, [], set())
    assert said in " ".join(done.stderr.split()) and bool(done.stderr) == bool(said)


def test_a_program_that_sets_up_nothing_prints_nothing_and_imports_no_opentelemetry(flow, tmp_path):
    flow("steps: {one: {set: 1, routes: [{fail: Broken.}]}}")
    program = (
        "import sys, surestep, surestep.cli.observing; print(surestep.load('flow.yaml').run().status); "
        "print([name for name in sys.modules if name.startswith('opentelemetry')])"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("failed\n[]\n", "")
