import json

import pytest
from typer.testing import CliRunner

from support.paths import ROOT
from surestep.cli.app import build_app
from surestep.errors import UsageError

FLOW = """
version: 1
vars: {votes: 1}
profiles: {careful: {vars: {votes: 3}}}
defaults:
  model: openai/custom
  params: {max_tokens: 100, input_cost_per_token: 0, output_cost_per_token: 0.001, api_key: "{{ env.UNSET }}"}
  retry: {attempts: 0}
input:
  type: object
  required: [parts]
  properties:
    parts: {type: array, maxItems: 4, items: {type: string, maxLength: 50}}
steps:
  ask: {each: input.parts, prompt: {text: "{{ item }}"}, votes: vars.votes}
"""
READS = FLOW.replace("input_cost_per_token: 0,", "input_cost_per_token: 0.001,")


@pytest.fixture
def cost(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def cost(text, *flags):
        write("flow.yaml", text)
        return CliRunner().invoke(build_app(["cost"]), ["cost", "flow.yaml", *flags], catch_exceptions=False)

    return cost


def figures(cost, text, *flags):
    return json.loads(cost(text, "--json", *flags).stdout)


def test_it_shows_the_path_with_no_faults_beside_the_worst_and_needs_no_key(cli, write):
    write("flow.yaml", FLOW)
    ran = cli("cost", "flow.yaml", "--max", "cost=0.8", "--max", "model_calls=8")
    assert ran.returncode == 0
    assert ran.stdout.splitlines()[1].split() == ["ask", "1", "4", "/", "8", "0", "$0.4000", "/", "$0.8000"]
    assert "Cost: at most $0.8000, or $0.4000 with no faults" in ran.stdout


@pytest.mark.parametrize(
    ("flags", "calls"),
    [(["--profile", "careful"], 24), (["--var", "votes=2"], 16), (["--limit", "model_calls=5"], 5)],
)
def test_settings_change_it(cost, flags, calls):
    found = figures(cost, FLOW, *flags)
    assert (found["model_calls"], found["tool_calls"], found["cost"]) == (calls, 0, calls / 10)


def test_max_fails_above_it_and_with_no_bound(cost):
    assert cost(FLOW, "--max", "model_calls=7").exit_code == 1
    assert cost(FLOW.replace("maxItems: 4, ", ""), "--max", "cost=1e9").exit_code == 1
    assert cost(FLOW.replace("maxItems: 4, ", "")).exit_code == 0
    with pytest.raises(UsageError, match="Did you mean `cost`"):
        cost(FLOW, "--max", "costs=1")


@pytest.mark.parametrize(
    ("dropped", "line", "advice", "affects"),
    [
        ("maxItems: 4, ", 12, "`maxItems`", ["model_calls", "cost"]),
        (", maxLength: 50", 12, "`maxLength`", ["cost"]),
        ("max_tokens: 100, ", 6, "`max_tokens`", ["cost"]),
        ("input_cost_per_token: 0.001, output_cost_per_token: 0.001, ", 5, "no known price", ["cost"]),
    ],
)
def test_it_points_at_the_missing_bound(cost, dropped, line, advice, affects):
    found = figures(cost, READS.replace(dropped, ""))
    [lack] = found["unbounded"]
    assert (lack["file"], lack["line"], lack["affects"]) == ("flow.yaml", line, affects)
    assert advice in lack["message"] and all(found[key] is None for key in affects)


def test_a_cost_limit_bounds_it_with_the_calls_under_way(cost):
    endless = FLOW.replace("maxItems: 4, ", "") + "limits: {cost: 2}"
    assert figures(cost, endless)["cost"] == pytest.approx(2 + 8 * 0.1)


def test_a_value_that_is_handed_round_a_loop_stays_bounded_unless_it_grows(cost):
    loop = READS.partition("steps:")[0] + (
        "steps:\n  first: {set: 1, routes: [{goto: ask, with: {seen: '{{ input.parts }}'}}]}\n"
        "  ask:\n    prompt: {text: '{{ state.seen }}'}\n"
        "    routes: [{goto: ask, max: 2, with: {seen: '{{ NEXT }}'}}, {end: done}]"
    )
    assert figures(cost, loop.replace("NEXT", "state.seen"))["cost"]
    assert (
        "may grow" in figures(cost, loop.replace("NEXT", "state.seen + [output]"))["unbounded"][0]["message"]
    )


def test_the_dearest_of_the_models_that_a_step_may_choose_counts(cost):
    text = """
    version: 1
    input: {type: object, required: [model], properties: {model: {enum: MODELS}}}
    steps: {ask: {prompt: {text: Go}, model: "openai/{{ input.model }}", params: {max_tokens: 1000}}}
    """
    cheap, dear, both = (
        figures(cost, text.replace("MODELS", f"[{names}]"))["cost"]
        for names in ("gpt-4o-mini", "gpt-4o", "gpt-4o-mini, gpt-4o")
    )
    assert 0 < cheap < dear == both


def test_hosted_embeddings_count_each_batch_of_rows_and_the_text(cost, write):
    write("rows.csv", "text,expect\n" + "".join(f"row {number},yes\n" for number in range(200)))
    text = """
    version: 1
    input: {type: object, required: [text], properties: {text: {type: string, maxLength: 9}}}
    steps:
      ask:
        {prompt: {text: "{{ input.text }}"}, model: openai/gpt-4o, params: {max_tokens: 9},
         shots: {from: rows.csv, by: input.text, embed: EMBED}}
    """
    local = figures(cost, text.replace("EMBED", "local/some/model"))["no_faults"]
    hosted = figures(cost, text.replace("EMBED", "openai/text-embedding-3-small"))["no_faults"]
    assert (local["model_calls"], hosted["model_calls"]) == (1, 1 + 3 + 1) and hosted["cost"] > local["cost"]


def test_the_first_example_is_bounded_once_it_has_a_model(cli):
    done = cli("cost", ROOT / "workflows/triage.yaml", "--model", "openai/gpt-4o-mini", "--max", "cost=0.1")
    assert done.returncode == 0 and "unbounded" not in done.stdout


@pytest.mark.parametrize(
    ("source", "own", "other"),
    [
        ("command: [ls], ok: [1]", "stdout", "stderr"),
        ("http: {url: 'http://a.test'}, ok: [404]", "body", "headers"),
    ],
)
def test_the_advice_for_a_tool_with_ok_can_be_followed(cost, source, own, other):
    def lacks(read, bound=""):
        text = READS.partition("steps:")[0] + (
            f"tools:\n  look:\n    {{{source},\n     output: {{type: string{bound}}}}}\n"
            "steps:\n  get: {call: look, routes: [goto: say]}\n"
            f"  say: {{prompt: {{text: '{{{{ steps.get.output{read} }}}}'}}}}\n"
        )
        return [(each["line"], each["message"]) for each in figures(cost, text)["unbounded"]]

    assert lacks(f".{own}") == [(16, f"`look().{own}` may be of any length. Add `maxLength` here.")]
    [(_, advice)] = lacks("", ", maxLength: 9")
    assert f"`look().{other}` may be of any size. Let a model read only `status` and `{own}`" in advice
    assert lacks(f".{own}", ", maxLength: 9") == lacks(".status") == []


def test_it_counts_a_step_whose_schema_allows_nothing(cost):
    step = "{prompt: {text: Hi}, output: {allOf: [{type: string}, {type: integer}]}}"
    assert (
        figures(cost, f"{FLOW.partition('steps:')[0]}steps: {{ask: {step}}}")["no_faults"]["model_calls"] == 1
    )


@pytest.mark.parametrize("huge", [10**300, 10**400], ids=["float", "beyond"])
@pytest.mark.parametrize(
    "place", ["maxLength: 50", "max_tokens: 100", "votes: 1", "tokens: 9", "cost: 9", "steps: 9"]
)
def test_it_counts_with_a_huge_number(cost, place, huge):
    flow = READS + "limits: {tokens: 9, cost: 9, steps: 9}"
    flow = flow.replace(place, f"{place.split()[0]} {huge}")
    assert cost(flow).exit_code == 0 and figures(cost, flow)["model_calls"] >= 4
