import asyncio
from pathlib import Path

import pytest

from support.paths import copy_examples
from surestep.cli.suggesting import suggest_cases
from surestep.testing.coverage import measure
from surestep.testing.reading import read_cases
from surestep.testing.running import run_case

INPUT = """
version: 1
input:
  type: object
  required: [text, amount, code, due]
  properties:
    text: {type: string}
    amount: {type: number, minimum: 0}
    code: {type: string, pattern: '^[A-Z]{2}-\\d{4}$'}
    due: {type: string, format: date}
    tags: {type: array, items: {type: string}}
tools:
  look:
    command: [touch, called]
    input: {type: object, properties: {id: {type: integer}}, required: [id]}
    output: {type: object, properties: {stock: {type: integer}}, required: [stock]}
"""
OUTPUT = """
    output:
      type: object
      required: [kind, score, quote]
      properties:
        kind: {enum: [a, b, c]}
        score: {type: integer, minimum: 0, maximum: 100}
        quote: {type: string, minLength: 3}
        note: {type: [string, "null"]}
        lines: {type: array, items: {type: object, required: [price], properties: {price: {type: number}}}}
"""
DEEP = f"""{INPUT}
steps:
  sort:
    prompt: {{text: Sort}}{OUTPUT}
    rules: [{{check: output.quote in input.text, message: Quote it.}}]
    on_error: {{fail: No model.}}
    routes:
      - {{when: output.kind == 'c', goto: fan, with: {{level: "{{{{ output.score }}}}"}}}}
      - end: other
  fan:
    parallel:
      one: {{call: look, args: {{id: 1}}, degrade: {{value: {{stock: 0}}}}}}
      two: {{prompt: {{text: Vote}}, output: {{type: boolean}}, votes: 3}}
    routes:
      - {{when: state.level > 90 and output.one.stock == 7 and not output.two, goto: agent}}
      - end: plain
  agent:
    prompt: {{text: Use it}}
    tools: [look]
    routes:
      - {{after: look, when: result.stock < 0 and args.id == 12, goto: check}}
      - end: fine
  check:
    ask: Again?
    output: {{type: boolean}}
    degrade: {{fail: Declined.}}
    routes:
      - {{when: steps.check.visits == 3 and not output, end: third}}
      - {{when: output, goto: check}}
      - end: done
"""


@pytest.fixture
def suggest(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def suggest(file="flow.yaml"):
        suggest_cases(Path(file), [], None, {})
        return capsys.readouterr().out

    return suggest


def missed(path="flow.test.yaml"):
    results = [asyncio.run(run_case(case)) for case in read_cases(path)]
    assert [note for one in results for note in one.notes] == []
    return [edge.label for edge in measure((one.case.program, one.events) for one in results).missed]


def with_route(condition, more=""):
    routes = f'    routes:\n      - when: "{condition}"\n        end: yes\n      - end: no\n'
    return f"{INPUT}steps:\n  sort:\n    prompt: {{text: Sort}}{OUTPUT}{more}{routes}"


@pytest.mark.parametrize(
    "condition",
    [
        "output.kind == 'b' and output.score > 73 and output.score < 75 and input.amount >= 1250.5",
        "output.score * 3 + input.amount == 400",
        "input.amount > 0.25 and input.amount < 0.3",
        "'refund' in input.text | lower and 'now' in input.text",
        "input.text | length > 280",
        "input.text | matches('^ORD-[0-9]+$')",
        "input.code == 'XY-1234'",
        "'vip' in input.tags | default([])",
        "output.lines is defined and output.lines | length >= 3",
        "output.lines | default([]) | selectattr('price', 'gt', 500) | length > 0",
        "output.note is defined and output.note is none",
        "input.due | days_until(run.today) > 30",
        "confidence > 0.4 and confidence < 0.6",
    ],
)
def test_it_finds_values_for_a_condition(suggest, write, condition):
    write("flow.yaml", with_route(condition))
    suggest()
    assert missed() == []


def test_it_reaches_deep_steps_loops_and_policies_and_calls_nothing(suggest, write, tmp_path):
    write("flow.yaml", DEEP)
    suggest()
    assert missed() == [] and not (tmp_path / "called").exists()


def test_it_keeps_what_is_there_and_adds_the_same_cases_once(cli, suggest, write, tmp_path):
    write("flow.yaml", with_route("confidence < 0.7", "    votes: 5\n"))
    own = (
        "# Ours.\nworkflow: ../flow.yaml\ncases:\n  - name: sure  # as it should be\n"
        "    input: {text: a, amount: 1, code: AB-1234, due: 2030-01-01}\n"
        "    replies: {sort: [{$value: {kind: a, score: 1, quote: abc}, times: 5}]}\n"
    )
    path = write("tests/ours.test.yaml", own)
    assert "Added 1 case to tests/ours.test.yaml" in cli("test", "--suggest", "flow.yaml").stdout
    first = path.read_text()
    assert first.startswith(own) and missed(path) == []
    assert "already take every" in suggest(path) and path.read_text() == first
    path.write_text(own)
    suggest(path)
    assert path.read_text() == first


@pytest.mark.parametrize(
    ("flow", "reason"),
    [
        (
            with_route("output.score * output.score == 2"),
            "No values were found that make its condition true.",
        ),
        (with_route("vars.on") + "vars: {on: false}", "Try --var or --profile."),
    ],
)
def test_it_lists_the_rest_with_a_reason(suggest, write, flow, reason):
    write("flow.yaml", flow)
    said = suggest()
    assert reason in said and "take 1 of 2" in said and len(missed()) == 1
    before = Path("flow.test.yaml").read_text()
    assert "Added" not in suggest() and Path("flow.test.yaml").read_text() == before


def test_it_takes_every_route_of_the_examples(suggest, tmp_path):
    copy_examples(tmp_path)
    for path in list(tmp_path.rglob("*.test.yaml")):
        path.unlink()
    for workflow in sorted(Path("workflows").glob("*.yaml")):
        if "no route to take" not in suggest(workflow):
            assert missed(workflow.with_suffix(".test.yaml")) == []


@pytest.mark.parametrize("work", ["prompt: {text: Sort}", "call: look, args: {id: 1}"])
@pytest.mark.parametrize("policy", ["on_error", "degrade"])
def test_it_covers_a_policy_that_quotes_the_error(suggest, write, work, policy):
    step = f"{work}, output: {{type: object}}, {policy}: {{fail: 'No: {{{{ error.message }}}}'}}"
    write("flow.yaml", f"{INPUT}steps:\n  sort: {{{step}}}")
    suggest()
    assert missed() == []


@pytest.mark.parametrize(
    "schema",
    [
        f"type: integer, minimum: {10**400}",
        f"type: integer, maximum: {10**400}",
        "type: number, minimum: 1.0e+308, multipleOf: 1.0e-9",
        f"type: [string, boolean], minLength: {10**30}",
    ],
    ids=["minimum", "maximum", "multiple", "length"],
)
def test_it_bears_a_huge_bound(suggest, write, schema):
    routes = "[{when: output.it | string | length == 3, end: yes}, {end: no}]"
    output = f"{{type: object, required: [it], properties: {{it: {{{schema}}}}}}}"
    write("flow.yaml", f"steps: {{sort: {{prompt: {{text: Sort}}, output: {output}, routes: {routes}}}}}")
    assert "of 2 routes" in suggest()
