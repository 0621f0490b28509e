import json
import os
import shutil

import jsonschema
import pytest

import surestep
from support.paths import EXAMPLES, ROOT
from surestep.documents.parsing import parse_document
from surestep.spec.compiled import Skip
from surestep.spec.discovery import find_workflows
from surestep.spec.format import format_schema
from surestep.spec.loader import compile_bundle, compile_file

# Each has one fault, which stands right after the `^`.
FAULTS = [
    ("^[a]", "format", "must be a mapping"),
    ("^stpes: {a: {set: 1}}", "format", "`steps`?"),
    ("version: ^2\nsteps: {a: {set: 1}}", "format", "must be 1"),
    ("steps: ^{}", "format", "empty mapping"),
    ("start: ^b\nsteps: {a: {set: 1}}", "unknown-step", "no step `b`"),
    ("limits: {steps: ^true}\nsteps: {a: {set: 1}}", "format", "whole number"),
    ("limits: {steps: ^1.5}\nsteps: {a: {set: 1}}", "format", "whole number"),
    ("steps: {^a b: {set: 1}}", "format", "letters"),
    ("steps: {^a: {description: x}}", "format", "needs one of"),
    ("steps: {a: {^llm: x}}", "format", "needs one of"),
    ("steps: {a: {^promt: {text: x}}}", "format", "`prompt`?"),
    ("steps: {a: {set: 1, ^ask: x}}", "format", "one kind"),
    ("steps: {a: {set: 1, ^model: x}}", "format", "Only `prompt` steps"),
    ("steps: {a: {set: 1, ^route: b}, b: {set: 1}}", "format", "`routes`?"),
    ("steps: {a: {set: 1, ^next: b}, b: {set: 1}}", "format", "under `routes`"),
    ("steps: {a: {set: 1, routes: ^{goto: b}}, b: {set: 1}}", "format", "a list"),
    ("steps: {a: {set: 1, routes: [{goto: ^reviw}]}, review: {set: 1}}", "unknown-step", "`review`?"),
    ("steps: {a: {set: 1, routes: [{end: 1, ^with: {}}]}}", "format", "goes with `goto`"),
    ("steps: {a: {set: 1, routes: [{end: 1, ^fail: x}]}}", "format", "keep one"),
    ("steps: {a: {set: 1, routes: [{goto: b, ^message: x}]}, b: {set: 1}}", "format", "not a prompt step"),
    ("steps: {a: {set: 1, routes: [{when: ^{{ output }}, end: 1}, {end: 2}]}}", "syntax", "bare expression"),
    ("steps: {a: {set: 1, rules: [^{check: output > 0}]}}", "format", "needs `message`"),
    ("steps: {a: {set: 1, degrade: ^{skip: true}}}", "format", "`each`"),
    ("steps: {a: {set: 1, degrade: {value: 1, ^max: 1}}}", "format", "goes with `goto`"),
    ("steps: {a: {set: 1, ^concurrency: 2}}", "format", "`each`"),
    ("steps: {a: {set: 1, output: {type: ^strng}}}", "bad-schema", "string"),
    ("steps: {a: {set: 1, output: {$ref: ^gone.json}}}", "missing-file", "gone.json"),
    ("steps: {a: {set: '{{ 1 | ^nope }}'}} # surestep: ignore[unknown-name]", "syntax", "nope"),
    ("steps: {a: {prompt: ^Say hello to them.}}", "missing-file", "{text:"),
    ("steps: {a: {prompt: ^.}}", "missing-file", "a folder"),
    ("steps: {a: {prompt: {text: x}, ^answer: true}}", "format", "`output`"),
    ("steps: {a: {prompt: {text: x}, each: '[1]', ^chat: true}}", "format", "`each`"),
    ("steps: {a: {prompt: {text: x}, params: {^num_retries: 3}}}", "format", "`retry`"),
    ("steps: {a: {prompt: {text: x}, attach: ^gone.png}}", "missing-file", "gone.png"),
    (
        "tools: {t: {}}\nsteps: {a: {prompt: {text: x}, routes: [{after: ^t, end: 1}]}}",
        "unknown-tool",
        "offers",
    ),
    ("steps: {a: {call: ^t}}", "unknown-tool", "Declare"),
    ("steps: {a: {workflow: ^a.yaml}}", "format", "itself"),
    ("steps: {a: {parallel: {b: {set: 1, ^routes: [{end: 1}]}}}}", "format", "branch"),
    (
        "steps: {a: {parallel: {b: {prompt: &p {text: x}, memory: m}, c: {prompt: *p, ^memory: m}}}}",
        "format",
        "share",
    ),
    ("tools: {^final_response: {}}\nsteps: {a: {set: 1}}", "format", "Rename"),
    ("tools: {t: {python: ^tools.py}}\nsteps: {a: {set: 1}}", "format", "file.py:function"),
    ("tools: {t: {python: ^'gone.py:f'}}\nsteps: {a: {set: 1}}", "missing-file", "gone.py"),
    ("tools: {t: {command: ^wc -w}}\nsteps: {a: {set: 1}}", "format", "a list"),
    ("tools: {t: {^stdin: x}}\nsteps: {a: {set: 1}}", "format", "`command`"),
    ("tools: {t: {mcp: {command: [x], ^headers: {}}}}\nsteps: {a: {set: 1}}", "format", "`url`"),
    (
        "defaults: {degrade: {goto: ^c}}\nsteps: {a: {set: 1, routes: [{goto: b}]}, b: {set: 1}}",
        "unknown-step",
        "`c`",
    ),
]


@pytest.mark.parametrize(("marked", "code", "words"), FAULTS)
def test_one_fault_gives_one_finding_at_its_place(write, marked, code, words):
    lines = marked.partition("^")[0].split("\n")
    [finding] = surestep.validate(write("a.yaml", marked.replace("^", "")))
    assert (finding.code, finding.line, finding.column) == (code, len(lines), len(lines[-1]) + 1)
    assert words in finding.message


def test_a_bad_key_hides_no_other_fault(write):
    path = write("a.yaml", "steps:\n  a:\n    promt: gone.md\n    mode: json\n    routes: [{goto: b}]")
    found = [(finding.line, finding.code) for finding in compile_file(path).diagnostics]
    assert found == [(3, "format"), (3, "missing-file"), (4, "format"), (5, "unknown-step")]


def test_a_value_of_any_kind_at_any_place_never_raises(tmp_path):
    route = {"when": "true", "goto": "a", "max": 1, "with": {}, "after": "t", "message": "x"}
    step = {"prompt": {"text": "x"}, "tools": ["t"], "routes": [route], "fallback": ["m"], "attach": []}
    step |= {"repair": {"attempts": 1}, "degrade": {"value": 1}, "example": 1, "output": {}, "params": {}}
    workflow = {
        "files": ["."],
        "start": "a",
        "defaults": {"retry": {"attempts": 1}},
        "tools": {"t": {"http": {"url": "u", "method": "GET"}}, "u": {"mcp": {"command": ["x"]}}},
        "steps": {"a": step, "b": {"parallel": {"c": {"call": "t"}, "d": {"workflow": "a.json"}}}},
    }

    def mutants(value):
        yield from (None, 1.5, "", "a\0", [[]], {"x": 1})
        if isinstance(value, dict):
            yield from (value | {key: other} for key in value for other in mutants(value[key]))
        elif isinstance(value, list) and value:
            yield from ([other] for other in mutants(value[0]))

    for mutant in mutants(workflow):
        (tmp_path / "a.json").write_text(json.dumps(mutant))
        assert isinstance(surestep.validate(tmp_path / "a.json"), list)


def test_defaults_reach_the_steps_that_they_suit(write):
    text = """
        defaults: {model: m, params: {seed: 1}, timeout: 5, degrade: {skip: true}, on_error: {goto: b}}
        steps:
          a: {prompt: {text: "{{ run.now }}"}, each: input, params: {top_p: 1}, fallback: [other]}
          b: {prompt: {text: x}, repair: {attempts: 0}}
          c: {parallel: {d: {prompt: {text: x}}}}
          e: {ask: x}
        """
    a, b, c, d, e = compile_file(write("w.yaml", text)).program.steps.values()
    assert [step.timeout for step in (a, b, c, d, e)] == [5, 5, None, 5, None]
    assert [step.on_error and step.on_error.id for step in (a, b, d)] == ["w.yaml#a/on_error", None, None]
    assert (type(a.degrade.action), b.degrade) == (Skip, None)
    assert [model.model.constant for model in a.models] == ["m", "other"]
    assert (a.models[0].params.evaluate({}), a.models[1].params) == ({"top_p": 1}, None)
    assert (a.repairs, b.repairs, a.reads_run, b.reads_run, d.id) == (1, 0, True, False, "w.yaml#c.d")


def test_a_fault_in_a_referenced_schema_is_shown_in_its_file(write, tmp_path, monkeypatch):
    write("flows/a.yaml", "input: ../schemas/a.json\nsteps: {a: {set: 1}}")
    write("schemas/a.json", '{"$ref": "b é.yaml"}')
    write("schemas/b é.yaml", "title: x\ntype: strng")
    monkeypatch.chdir(tmp_path)
    [finding] = compile_file("./flows/a.yaml").diagnostics
    assert (finding.file, finding.line, finding.code) == ("schemas/b é.yaml", 2, "bad-schema")


def test_a_bundle_compiles_without_its_files(write, tmp_path):
    write("p/s.json", '{"$ref": "t.json"}')
    write("p/t.json", '{"type": "integer"}')
    write("p/sub/b.yaml", "steps: {b: {prompt: ../b.md, output: ../s.json}}")
    (tmp_path / "p/b.md").write_bytes(b"\xef\xbb\xbfone\r\ntwo")
    first = compile_file(write("p/a.yaml", "input: s.json\nsteps: {a: {workflow: sub/b.yaml}}")).program
    shutil.rmtree(tmp_path / "p")
    again = compile_bundle(first.bundle)
    step = again.program.steps["sub/b.yaml#b"]
    assert (again.diagnostics, again.program.flow.name, step.prompt.constant) == ([], "a", "one\ntwo")
    assert step.output is again.program.flow.input
    assert not step.output.is_valid("x")


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (os.mkfifo, "a pipe"),
        (os.mkdir, "a folder"),
        (lambda path: path.write_text("a: é", encoding="utf-16"), "UTF-8"),
        (lambda path: path.write_bytes(b"#" * 2_000_001), "2 MB"),
    ],
)
def test_what_is_no_text_file_is_refused(tmp_path, make, words):
    make(tmp_path / "a.yaml")
    [finding] = compile_file(tmp_path / "a.yaml").diagnostics
    assert words in finding.message


@pytest.mark.parametrize("saved", [b"", b" \r\n\r\n", b"\xef\xbb\xbf"])
@pytest.mark.parametrize(
    "step", ["prompt: p.md", "prompt: {text: x}, system: p.md", "prompt: {text: x}, repair: {prompt: p.md}"]
)
def test_an_empty_prompt_file_is_refused(write, tmp_path, saved, step):
    (tmp_path / "p.md").write_bytes(saved)
    [finding] = surestep.validate(write("a.yaml", f"steps: {{a: {{{step}}}}}"))
    assert finding.code == "format"
    assert "p.md` is empty" in finding.message


def test_a_whole_number_may_be_written_with_a_point_or_an_exponent(write):
    path = write(
        "a.yaml", "version: 1.0\nlimits: {tokens: 1e6}\nsteps: {a: {set: 2.0, retry: {attempts: 3.0}}}"
    )
    compiled = compile_file(path)
    flow = compiled.program.flow
    assert compiled.diagnostics == []
    found = [flow.limits["tokens"], flow.steps["a"].retries, flow.steps["a"].value.evaluate({})]
    assert json.dumps(found) == "[1000000, 3, 2.0]"


def test_a_folder_does_not_pass_over_a_file_that_is_not_utf_8(tmp_path):
    (tmp_path / "a.yaml").write_text("steps: {a: {set: 1}}", encoding="utf-16")
    assert find_workflows([tmp_path]) == [str(tmp_path / "a.yaml")]


def test_a_long_chain_of_workflows_is_refused(write):
    paths = [write(f"{n}.yaml", f"steps: {{a: {{workflow: {n + 1}.yaml}}}}") for n in range(30)]
    [finding] = compile_file(paths[0]).diagnostics
    assert "at most 20 levels" in finding.message


def test_the_published_schema_is_current_and_describes_every_key():
    schema = format_schema()
    assert json.loads((ROOT / "schemas/workflow.schema.json").read_text()) == schema, "Run `surestep schema`."
    for model in (schema, *schema["$defs"].values()):
        assert all(key["description"] for key in model["properties"].values())


def test_the_published_schema_tells_good_workflows_from_bad():
    validator = jsonschema.Draft202012Validator(format_schema())
    for path in EXAMPLES:
        validator.validate(parse_document(path.read_text(encoding="utf-8"), path.name).root.value)
    assert not validator.is_valid({"steps": {"a": {"parallel": {"b": {"set": 1, "model": "m"}}}}})


def test_the_published_schema_takes_a_library_but_no_workflow_without_steps():
    validator = jsonschema.Draft202012Validator(format_schema())
    validator.validate({"vars": {"n": 1}, "tools": {"t": {"command": ["ls"]}}, "profiles": {"dev": {}}})
    assert not validator.is_valid({"vars": {"n": 1}, "input": {"type": "object"}})
