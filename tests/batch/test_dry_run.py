import json

import pytest

HEAD = """
version: 1
name: bounded
input:
  type: object
  required: [text]
  properties:
    text: {type: string}
    parts: {type: array, items: {type: string}, default: []}
    rounds: {type: integer, default: 1}
steps:
"""
PRICED = """
  ask:
    model: openai/custom
    params: {max_tokens: 100, input_cost_per_token: 0.001, output_cost_per_token: 0.01}
    prompt: {text: "{{ input.text }}"}
    retry: {attempts: 1}
"""
LOOP = """
  list:
    prompt: {text: list}
    output: {type: array, maxItems: 3, items: {type: string}}
    routes: [{goto: each}]
  each:
    each: steps.list.output
    prompt: {text: "{{ item }}"}
    routes: [{goto: list, max: input.rounds}, {goto: parts}]
  parts:
    each: input.parts
    prompt: {text: "{{ item }}"}
    routes: [{when: input.text == "short", goto: one}, {goto: two}]
  one: {prompt: {text: one}}
  two:
    parallel: {a: {prompt: {text: a}}, b: {prompt: {text: b}}}
"""


def test_it_reports_bad_rows_and_bounds_the_others_and_writes_nothing(cli, write, tmp_path):
    write("flow.yaml", HEAD + PRICED)
    write("rows.json", json.dumps([{"text": "a" * 1000}, {"text": 1}, {"text": "b" * 1000}]))
    before = set(tmp_path.iterdir())
    ran = cli("batch", "flow.yaml", "rows.json", "--out", "new/out.xlsx", "--dry-run")
    rows, calls, cost = ran.stdout.splitlines()
    assert ran.returncode == 1 and "row 2 is bad" in ran.stderr
    assert rows == "2 rows can run · 1 bad"
    assert calls == "Model calls: at most 8, or 2 with no faults"
    assert 4 <= float(cost.partition(", or $")[2].split()[0]) < 5
    assert set(tmp_path.iterdir()) == before


def test_it_says_what_leaves_a_batch_unbounded_and_takes_limits_for_bounds(cli, write):
    write("flow.yaml", HEAD + LOOP.replace("maxItems: 3, ", ""))
    write("rows.csv", "text\na\nb\n")
    command = ("batch", "flow.yaml", "rows.csv", "--dry-run", "--model", "openai/gpt-4o-mini")
    ran = cli(*command)
    assert ran.returncode == 0
    assert "Model calls: unbounded\n  flow.yaml:14:13: `steps.list.output` may have any" in ran.stdout
    assert "Cost: unbounded" in ran.stdout and "Add `max_tokens`" in ran.stdout
    ran = cli(*command, "--limit", "model_calls=20", "--limit", "cost=0.5")
    assert "Model calls: at most 40\n" in ran.stdout and "Cost: at most $1.0000, and the calls" in ran.stdout


def test_a_rows_own_lists_and_counts_bound_it(cli, write):
    write("flow.yaml", HEAD + LOOP)
    write("rows.jsonl", '{"text": "short", "rounds": 0}\n{"text": "long", "rounds": 2, "parts": ["x", "y"]}')
    ran = cli("batch", "flow.yaml", "rows.jsonl", "--dry-run", "--model", "openai/gpt-4o-mini")
    assert f", or {(4 + 1) + (3 * 4 + 2 + 2)} with no faults" in ran.stdout


@pytest.mark.parametrize(
    ("steps", "is_sure"),
    [
        ("load: {read: '{{ input.path }}'}", True),
        ("look: {prompt: {text: Hi}, model: openai/gpt-4o, attach: ['{{ input.path }}']}", True),
        ("load: {read: '{{ input.path }}', on_error: {value: none}}", False),
        ("ask: {ask: Go, routes: [goto: load]}, load: {read: '{{ input.path }}'}", False),
    ],
)
def test_it_notices_a_folder_outside_files(cli, write, steps, is_sure):
    head = "files: [inside]\ninput: {type: object, required: [path], properties: {path: {type: string}}}"
    write("flow.yaml", f"version: 1\n{head}\nsteps: {{{steps}}}")
    for folder in ("inside", "outside"):
        write(f"{folder}/a.pdf", "%PDF-1.4")
    ran = cli("batch", "flow.yaml", "inside", "--dry-run")
    assert ran.returncode == 0 and "`files`" not in ran.stderr
    ran = cli("batch", "flow.yaml", "outside", "--dry-run")
    assert "under `files`" in ran.stderr
    assert (ran.returncode, "row 1 is bad" in ran.stderr) == (int(is_sure), is_sure)
