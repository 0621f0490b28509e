import os
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from support.paths import EXAMPLES
from surestep.server import create_app
from surestep.testing import ScriptedModel

TREE = """
version: 1
name: org / chart {é}
input: &tree
  type: object
  properties:
    label: {$ref: "#/$defs/a%20label"}
    $ref: {const: {$ref: "#/not/a/reference"}}
    children: {type: array, items: {$ref: "#"}, maxItems: 2}
  required: [label]
  $defs:
    a label: {type: string, maxLength: 5}
output: *tree
steps:
  same: {set: "{{ input }}"}
"""
TREE_PATH = "/workflows/org%20%2F%20chart%20%7B%C3%A9%7D/runs"


def accepts(document, component, value):
    schema = {"$ref": f"#/components/schemas/{component}", "components": document["components"]}
    return jsonschema.Draft202012Validator(schema).is_valid(value)


def test_a_recursive_schema_keeps_its_meaning(serve, write):
    client = serve(write("tree.yaml", TREE))
    document = client.get("/openapi.json").json()
    good = {"label": "a", "$ref": {"$ref": "#/not/a/reference"}, "children": [{"label": "b"}]}
    bad = {"label": "a", "children": [{"label": "too long"}]}
    assert TREE_PATH in document["paths"]
    assert [accepts(document, "org_chart_.Input", value) for value in (good, bad)] == [True, False]
    result = client.post(TREE_PATH, json=good).json()
    assert result["structured"] == good
    judged = [
        accepts(document, "org_chart_.Result", {**result, "structured": one}) for one in (good, None, bad)
    ]
    assert judged == [True, True, False]


@pytest.mark.parametrize(
    ("step", "good", "bad"),
    [
        ("{prompt: {text: Hi}, output: {type: integer}}", 1, "1"),
        ("{prompt: {text: Hi}, output: {type: integer}, each: 'range(2)'}", [1], 1),
        ("{ask: Hi, output: {type: integer}, routes: [{end: '{{ output }}'}]}", 1, "1"),
        ("{ask: Hi, routes: [{when: output, end: {said: 'A {{ output }}'}}, {end: 7}]}", 7, {"said": 7}),
        ("{set: {kind: bug}}", {"kind": "bug"}, {"kind": "other"}),
        ("{ask: Hi, routes: [{when: output, end: 0}, {end: false}]}", False, True),
        ("{parallel: {a: {set: 1}, b: {ask: Hi, output: {type: boolean}}}}", {"a": 1, "b": True}, {"a": 1}),
    ],
)
def test_without_an_output_the_endings_give_the_schema(write, store, step, good, bad):
    document = create_app(write("w.yaml", f"version: 1\nsteps:\n  only: {step}"), store=store).openapi()
    assert [accepts(document, "w.Output", value) for value in (good, bad)] == [True, False]


def test_the_schema_allows_the_null_of_a_step_that_was_taken_over_from(serve, write):
    steps = """
    steps:
      a: {ask: Hi, output: {type: integer}, degrade: {goto: b}, routes: [{goto: b}]}
      b: {set: 1, routes: [{end: {first: "{{ steps.a.output }}"}}]}
    """
    client = serve(write("w.yaml", steps))
    run = client.post("/workflows/w/runs", json={}).headers["location"]
    value = client.post(f"{run}/decline").json()["structured"]
    assert value == {"first": None}
    document = client.get("/openapi.json").json()
    judged = [accepts(document, "w.Output", one) for one in (value, {"first": 1}, {"first": "1"})]
    assert judged == [True, True, False]


def test_a_stand_in_for_text_may_be_any_value(serve, write):
    steps = (
        "  a: {ask: Hi, routes: [{when: output, end: 1}, {goto: b}]}\n  b: {ask: Hi, degrade: {value: [2]}}"
    )
    client = serve(write("w.yaml", f"version: 1\nsteps:\n{steps}"))
    run = client.post("/workflows/w/runs", json={}).headers["location"]
    client.post(f"{run}/answer", json={"answer": ""})
    result = client.post(f"{run}/decline", json={"wait_id": "b.0"}).json()
    assert result["structured"] == [2]
    assert accepts(client.get("/openapi.json").json(), "w.Result", result)


def test_every_route_is_described(store):
    app = create_app(EXAMPLES, store=store)
    described = {path for path in app.openapi()["paths"] if not path.startswith("/workflows/")}
    generated = type(app).openapi(app)["paths"]
    assert described == generated.keys() - {"/workflows/{name}/runs"}
    assert sum(path.startswith("/workflows/") for path in app.openapi()["paths"]) == len(EXAMPLES)


def test_schemathesis_finds_nothing(serve, write, tmp_path):
    # schemathesis takes any key `$ref` for a reference, even inside a `const`.
    write("flows/tree.yaml", re.sub(r"name: .*|    \$ref: .*", "", TREE))
    client = serve(model=ScriptedModel(["Hello"], repeat=True))
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [
        Path(sys.executable).with_name("schemathesis"),
        *("run", f"{client.base_url}/openapi.json", "--checks", checks + ",response_headers_conformance"),
        *("--max-examples", "5", "--generation-deterministic", "--suppress-health-check", "all"),
        # The stream of a waiting run has no end.
        *("--exclude-operation-id", "follow_run"),
    ]
    env = os.environ | {"NO_PROXY": "127.0.0.1"}
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
