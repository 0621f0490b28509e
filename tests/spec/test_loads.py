"""`loads`: what a customer's workflow can use, and what stays closed to it."""

import asyncio
import base64
import sys
from typing import get_args

import pytest

import surestep
from support.http_server import serving
from support.provider import Provider
from support.shots import BILLING, ROWS, classifier, embeddings
from surestep.spec import format
from surestep.spec.keys import Keys, fields_of
from surestep.spec.sandbox import Permission, Sandbox
from surestep.testing import ScriptedModel

SAY = "{prompt: {text: Hi}, %s}"
PNG = b"\x89PNG\r\n\x1a\n"


def step(body, top=""):
    return f"steps:\n  a: {body}\n{top}"


def findings(text, **options):
    with pytest.raises(surestep.WorkflowError) as raised:
        surestep.loads(text, **options)
    return [each for each in raised.value.diagnostics if each.severity == "error"]


def test_everything_can_come_from_given_files(tmp_path):
    files = {
        "lib/shop.yaml": "vars: {shop: Acme}\ndata: {teams: teams.csv}",
        "lib/teams.csv": "name\nbilling\n",
        "ask.md": "{% include 'tone.md' %} {{ vars.shop }} {{ data.teams[0].name }} {{ input.text }}",
        "./tone.md": "Be brief.",
        "kind.json": '{"$ref": "defs.json#/kind"}',
        "defs.json": '{"kind": {"properties": {"n": {"type": "integer"}}, "required": ["n"]}}',
        "rows.jsonl": '{"text": "Shown", "n": 7}\n',
        "inner.yaml": "steps: {r: {read: notes.txt}}",
        "notes.txt": "Noted",
    }
    source = {
        "use": ["lib/shop.yaml"],
        "input": {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
        "steps": {
            "wait": {"ask": "Ready?", "routes": [{"goto": "a"}]},
            "a": {
                "prompt": "ask.md",
                "output": "kind.json",
                "shots": {"from": "rows.jsonl"},
                "routes": [{"goto": "b"}],
            },
            "b": {"workflow": "inner.yaml"},
        },
    }
    workflow, model = surestep.loads(source, files=files), ScriptedModel([{"n": 1}])
    options = {"model": model, "store": tmp_path / "runs.db"}
    workflow.run({"text": "Hm"}, run_id="one", **options)
    result = workflow.resume("one", answer="yes", **options)
    assert (result.structured or result.raw_answer) == "Noted"
    told = str(model.requests[0].messages)
    assert "Be brief. Acme billing Hm" in told
    assert "Shown" in told


@pytest.mark.parametrize(
    "text",
    [
        step("{prompt: PATH}"),
        step("{prompt: {text: \"{% include 'PATH' %}\"}}"),
        step("{set: 1}", "use: [PATH]"),
        step("{set: 1}", "data: {d: PATH}"),
        step("{read: PATH}"),
        step("{read: '{{ vars.p }}'}", "vars: {p: PATH}"),
        step("{workflow: PATH}"),
        step("{call: t}", "tools: {t: {workflow: PATH}}"),
        step("{set: 1, output: PATH}"),
        step("{set: 1, output: {$ref: PATH}}"),
        step("{set: 1, output: {$ref: 'file://PATH'}}"),
        step(SAY % "example: PATH"),
        step(SAY % "system: PATH"),
        step(SAY % "attach: PATH"),
        step(SAY % "attach: '{{ vars.p }}'", "vars: {p: PATH}"),
        step(SAY % "shots: {from: PATH}"),
        step("{prompt: {text: Hi}}", "profiles: {p: {defaults: {system: PATH}}}"),
    ],
)
@pytest.mark.parametrize("is_absolute", [True, False])
def test_a_file_on_the_disk_is_refused_like_one_that_is_not(text, is_absolute, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = text.replace("PATH", str(tmp_path / "secret.json") if is_absolute else "secret.json")
    absent = findings(text)
    (tmp_path / "secret.json").write_text("{}")
    assert findings(text) == absent
    assert all(each.file == "workflow.yaml" and each.line > 1 for each in absent)


@pytest.mark.parametrize(
    ("text", "permission"),
    [
        (step("{call: t}", "tools: {t: {python: 'json:dumps'}}"), "python"),
        (step("{call: t}", "tools: {t: {command: [cat], stdin: x}}"), "command"),
        (step("{call: t}", "tools: {t: {http: {url: 'https://shop.example/'}}}"), "http"),
        (step("{call: t}", "tools: {t: {mcp: {command: [cat]}}}"), "mcp"),
        (step("{call: t}", "tools: {t: {}}\nprofiles: {p: {tools: {t: {command: [cat]}}}}"), "command"),
        (step(SAY % "api_base: 'https://shop.example/'"), "api_base"),
        (step(SAY % "fallback: {model: openai/x, api_base: 'https://shop.example/'}"), "api_base"),
        (step(SAY % "params: {api_key: k}"), "api_base"),
        (step(SAY % "model: ollama_chat/x"), "api_base"),
        (step(SAY % "model: '{{ env.HOME }}'"), "env"),
        (step(SAY % "params: {stop: '{{ env.HOME }}'}"), "env"),
        (step(SAY % "model: local/some/model"), "local"),
        (step(SAY % "fallback: bedrock/x"), "providers"),
        (step(SAY % "model: 'openai/https://shop.example/'"), "providers"),
        (step(SAY % "model: gemini/../files"), "providers"),
        (step(SAY % "model: '{{ vars.m }}'", "vars: {m: vertex_ai/x}"), "providers"),
        (step(SAY % "params: {extra_headers: {Host: x}}"), "params"),
        (step(SAY % "params: {ssl_verify: ca.pem}"), "params"),
        (step(SAY % "params: {input_cost_per_token: 0}"), "params"),
    ],
)
def test_a_way_out_is_closed_until_it_is_allowed(text, permission):
    commented = "\n".join(f"{line}  # surestep: ignore[format, bad-tool]" for line in text.splitlines())
    assert f"allow `{permission}`" in findings(commented)[0].message
    surestep.loads(text, allow=[permission])


def test_every_key_of_the_format_is_open_or_has_a_permission():
    everything = Sandbox(frozenset(get_args(Permission)))
    models = {kind for kind in vars(format).values() if isinstance(kind, type) and issubclass(kind, Keys)}
    keys = {key for model in models - {format.Http, format.Mcp} for key in fields_of(model)}
    assert "narrow" in keys
    assert [key for key in keys if everything.objection_to_key(key)] == []


def test_a_path_from_data_reads_only_given_files_under_files(tmp_path):
    (tmp_path / "secret.md").write_text("Secret")
    text = step("{read: '{{ input }}'}", f"input: {{type: string}}\nfiles: [faq, '{tmp_path}']")
    workflow = surestep.loads(text, files={"faq/en.md": "Hello", "private.md": "Private"})
    assert [workflow.run(path).raw_answer for path in ("faq/en.md", "en.md")] == ["Hello", "Hello"]
    for path in ("private.md", "faq/../private.md", "secret.md", str(tmp_path / "secret.md")):
        assert "is not among the files" in workflow.run(path).error


def test_a_schema_fetches_nothing():
    with serving() as server:
        assert findings(step(f"{{set: 1, output: {{$ref: '{server.url}/s.json'}}}}"))
        for key in ("$schema", "$id"):
            try:
                surestep.loads(step(f"{{set: 1, output: {{{key}: '{server.url}/s.json'}}}}")).run()
            except surestep.WorkflowError:
                continue
    assert server.requests == []


def test_what_only_a_run_can_tell_is_refused_then_and_after_a_resume_by_the_command(tmp_path, cli):
    (tmp_path / "scan.png").write_bytes(PNG)
    text = """
input: {type: string}
steps:
  wait: {ask: Ready, routes: [{goto: a}]}
  a: {prompt: {text: Hi}, attach: "{{ input }}", model: openai/test}
"""
    workflow, store = surestep.loads(text), tmp_path / "runs.db"
    workflow.run(str(tmp_path / "scan.png"), run_id="path", store=store)
    workflow.run(f"data:image/png;base64,{base64.b64encode(PNG).decode()}", run_id="data", store=store)
    with Provider(["Seen"]) as provider:
        rest = ("--answer", '"y"', "--store", store, "--api-base", provider.url)
        assert "must be a data URL" in cli("resume", "path", *rest).stderr
        assert cli("resume", "data", *rest).stdout.strip() == "Seen"


@pytest.mark.parametrize("model", ["local/some/model", "bedrock/x", "anthropic.claude-v2"])
def test_a_model_that_data_chooses_is_held_to_the_same_rules(model):
    text = step(SAY % "model: '{{ input }}'", f"input: {{enum: [{model}]}}")
    error = surestep.loads(text).run(model).error
    assert "not allowed" in error or "There is no model" in error


def test_only_the_callers_own_choice_of_model_gets_the_keys_of_the_process(monkeypatch):
    with Provider(["Hi"], repeat=True) as ours, Provider(["Hi"], repeat=True) as theirs:
        monkeypatch.setenv("OPENAI_API_KEY", "key-of-the-process")
        monkeypatch.setenv("OPENAI_API_BASE", ours.url)
        assert "give OPENAI_API_KEY in `env=`" in surestep.loads(step(SAY % "model: openai/x")).run().error
        text = step(SAY % f"model: openai/x, api_base: '{theirs.url}'")
        workflow = surestep.loads(text, allow=["api_base"])
        workflow.run()
        workflow.run(models={"openai/x": "openai/y"})
        surestep.loads(step(SAY % "model: fast")).run(models={"fast": "openai/y"})
        assert "is not sent" in workflow.run(api_key="key-of-the-caller").error
        assert "Choose from `fast`" in workflow.run(models={"fast": "openai/y"}).error
    assert [request.headers["authorization"] for request in theirs.requests] == ["Bearer none"] * 2
    assert [request.headers["authorization"] for request in ours.requests] == ["Bearer key-of-the-process"]


def test_the_model_of_the_process_does_not_apply(monkeypatch):
    workflow = surestep.loads(step(SAY % "retry: {attempts: 0}"))
    with Provider(["Hi"], repeat=True) as provider:
        env = {"SURESTEP_MODEL": "openai/x", "OPENAI_API_KEY": "some-key", "OPENAI_API_BASE": provider.url}
        for name, value in env.items():
            monkeypatch.setenv(name, value)
        assert "no model is named" in workflow.run().error
        assert "Choose from `fast`" in workflow.run(models={"fast": "openai/y"}).error
        assert provider.requests == []
        assert workflow.run(env=env).raw_answer == "Hi"


def test_an_embedding_model_that_a_customer_names_does_not_get_the_callers_key(tmp_path, monkeypatch):
    monkeypatch.setenv("SURESTEP_CACHE", str(tmp_path))
    workflow = surestep.loads(
        classifier("count: 1, by: input.text, narrow: 0.9, embed: openai/dear"), files={"rows.csv": ROWS}
    )
    with Provider([BILLING]) as ours, serving() as theirs:
        theirs.replies = [embeddings] * 2
        result = workflow.run(
            {"text": "My money"},
            model="openai/x",
            api_base=ours.url,
            api_key="key-of-the-caller",
            env={"OPENAI_API_KEY": "key-of-the-customer", "OPENAI_API_BASE": theirs.url},
        )
    assert (result.structured, ours.strays) == (BILLING, []), result.error
    assert {request.headers["Authorization"] for request in theirs.requests} == {"Bearer key-of-the-customer"}


def test_masking_does_not_confirm_a_guess_at_a_secret_of_the_process(monkeypatch):
    monkeypatch.setenv("DATABASE_PASSWORD", "hunter2hunter2")
    files = {"guess.txt": "hunter2hunter2", "rows.csv": "text,team\nhunter2hunter2,other\n"}
    assert surestep.loads(step("{read: guess.txt}"), files=files).run().raw_answer == "hunter2hunter2"
    model = ScriptedModel([BILLING])
    surestep.loads(classifier(), files=files).run({"text": "Hm"}, model=model)
    assert "hunter2hunter2" in str(model.requests[0].messages)


def test_the_profile_of_the_process_does_not_apply(monkeypatch):
    monkeypatch.setenv("SURESTEP_PROFILE", "dev")
    workflow = surestep.loads(step("{set: '{{ vars.n }}'}", "vars: {n: 1}\nprofiles: {dev: {vars: {n: 2}}}"))
    assert [workflow.run(profile=name).structured for name in (None, "dev")] == [1, 2]


def test_limits_cannot_be_raised_from_inside():
    inner = "limits: {model_calls: 99}\n" + step(SAY % "each: 'range(9)'")
    top = "limits: {model_calls: 99, seconds: 1e9}\nprofiles: {p: {limits: {model_calls: 1000000}}}"
    workflow = surestep.loads(step("{workflow: inner.yaml}", top), files={"inner.yaml": inner})
    result = workflow.run(model=ScriptedModel(["Hi"], repeat=True), limits={"model_calls": 3}, profile="p")
    assert (result.status, result.usage.model_calls) == ("failed", 3)
    endless = step("{set: 1, routes: [{goto: a, max: 5000}, {end: 1}]}", "limits: {steps: 9999}")
    assert "`steps` of 1,000" in surestep.loads(endless).run().error


def test_many_calls_at_once_do_not_outrun_a_limit_on_tokens():
    class Slow:
        async def complete(self, request):
            await asyncio.sleep(0.01)
            return surestep.ModelReply("Hi", input_tokens=100, output_tokens=1)

    workflow = surestep.loads(step(SAY % "each: 'range(500)', concurrency: 500"))
    assert workflow.run(model=Slow(), limits={"tokens": 100}).usage.model_calls <= 8


@pytest.mark.parametrize(
    "body",
    [
        "{each: 'range(200)', set: '{{ vars.long }}{{ index }}'}",
        "{each: 'range(200)', read: long.txt}",
        "{each: 'range(10)', workflow: wide.yaml}",
        "{set: [" + "'{{ vars.long }}{{ run.id }}', " * 200 + "]}",
    ],
    ids=["items", "reads", "steps", "members"],
)
def test_memory_is_bounded_unless_allowed(body, monkeypatch):
    monkeypatch.setattr("surestep.spec.sandbox.QUOTA", 100_000)
    text = step(body, f"vars: {{long: {'x' * 10_000}}}")
    files = {"long.txt": "x" * 10_000, "wide.yaml": step("{each: 'range(150)', set: 1}")}
    result = surestep.loads(text, files=files).run()
    assert (result.error_kind, "more than 1 MB in all" in result.error) == ("limit", True)
    assert surestep.loads(text, files=files, allow=["memory"]).run().status == "completed"


def test_nested_concurrency_does_not_multiply_without_bound(monkeypatch):
    monkeypatch.setattr("surestep.interpreter.fanout.MAX_TASKS", 10)
    under_way, most = set(), []

    async def work(call: surestep.ToolContext):
        under_way.add(call.key)
        most.append(len(under_way))
        await asyncio.sleep(0.001)
        under_way.remove(call.key)

    wide = "{each: 'range(15)', concurrency: 15, %s}"
    files = {"inner.yaml": step(wide % "call: work", "tools: {work: {}}")}
    result = surestep.loads(step(wide % "workflow: inner.yaml"), files=files).run(tools={"work": work})
    assert (result.status, len(most)) == ("completed", 15 * 15)
    assert 1 < max(most) <= 10


def test_shots_cannot_fill_the_memory_as_they_are_checked(monkeypatch):
    monkeypatch.setattr("surestep.spec.sandbox.QUOTA", 100_000)
    text = classifier("by: vars.long ~ input.text", top=f"vars: {{long: {'x' * 10_000}}}")
    rows = "text,team\n" + "".join(f"{number},other\n" for number in range(200))
    assert "1 MB in all" in findings(text, files={"rows.csv": rows})[0].message


def test_loading_is_bounded(monkeypatch):
    shared = ["x"]
    for _ in range(40):
        shared = [shared, shared]
    assert "2,000,000 characters" in findings({"steps": {"a": {"set": shared}}})[0].message
    assert "200 files" in findings(step("{set: 1}"), files=dict.fromkeys(map(str, range(201)), ""))[0].message
    monkeypatch.setattr("surestep.api.untrusted.MAX_CPU_SECONDS", 0)
    tracer = sys.gettrace()
    assert "takes more than" in findings({"steps": {f"s{n}": {"set": n} for n in range(200)}})[0].message
    assert sys.gettrace() is tracer


def test_a_text_cannot_stand_for_a_workbook_or_for_code():
    assert "CSV" in findings(step("{set: 1}", "data: {d: a.xlsx}"), files={"a.xlsx": "x"})[0].message
    text = step("{call: t}", "tools: {t: {python: 'own.py:f'}}")
    assert "on the disk" in findings(text, files={"own.py": "def f(): ..."}, allow=["python"])[0].message


def test_a_misspelt_permission_is_an_error():
    with pytest.raises(surestep.UsageError, match="Did you mean `http`"):
        surestep.loads(step("{set: 1}"), allow=["htp"])
