"""The examples that use a command or HTTP, with only their model scripted."""

import json
from urllib.parse import parse_qs, urlsplit

import surestep
from support.http_server import Reply
from support.paths import ROOT
from surestep.testing import ScriptedModel


def example(name):
    input = json.loads((ROOT / "workflows/inputs" / f"{name}.json").read_text())
    return surestep.load(ROOT / "workflows" / f"{name}.yaml"), input


def test_code_is_repaired_from_what_its_tests_printed():
    workflow, input = example("code")
    attempts = [
        "def is_leap(year)\n    return True",
        "def is_leap(year):\n    return year % 4 == 0",
        "from calendar import isleap as is_leap",
    ]
    model = ScriptedModel([{"code": code} for code in attempts])
    result = workflow.run(input, model=model, profile="unattended")
    assert result.structured == {"code": attempts[2], "repairs": 2}
    assert "SyntaxError" in str(model.requests[1].messages)
    assert "AssertionError: 1900 is no leap year" in str(model.requests[2].messages)


def test_a_job_is_started_once_and_polled_until_it_is_done(server):
    workflow, input = example("job")
    server.replies += [
        Reply({"id": "j/7"}, 202),
        Reply({"status": "queued"}),
        Reply({"status": "running", "progress": 0.5}),
        Reply({"status": "done", "result": {"January": 12}}),
    ]
    model = ScriptedModel(["There were 12."])
    result = workflow.run(input, model=model, vars={"api": server.url, "pause": 0})
    assert result.structured == {"result": {"January": 12}, "explanation": "There were 12."}
    asked = [(request.method, request.target) for request in server.requests]
    assert asked == [("POST", "/jobs"), *[("GET", "/jobs/j%2F7")] * 3]
    assert json.loads(server.requests[0].body) == input


def test_only_a_result_that_the_model_was_shown_can_be_cited(server):
    workflow, input = example("cite")
    urls = [f"https://example.com/{number}" for number in range(6)]
    server.replies.append(
        Reply({"results": [{"url": url, "title": "Hours", "content": "Six"} for url in urls]})
    )
    model = ScriptedModel([{"answer": "At six.", "sources": [url]} for url in (urls[5], urls[4])])
    result = workflow.run(input, model=model, vars={"search_url": f"{server.url}/search"})
    assert result.structured == {"answer": "At six.", "sources": [urls[4]]}
    assert parse_qs(urlsplit(server.requests[0].target).query) == {
        "q": [input["question"]],
        "format": ["json"],
    }
