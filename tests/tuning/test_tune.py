"""`tune` against a loopback provider whose accuracy on a row depends on the instruction."""

import json
import re
import signal
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import pytest

import surestep
from support.http_server import serving
from support.provider import Provider, Reply
from support.shots import embedded_by, embeddings

FLOW = """
input: {type: object, required: [text], properties: {text: {type: string}}}
vars: {hint: right 50, pad: 0, limit: 1}
steps:
  sort:
    prompt: {text: "Hint: {{ vars.hint }}. Pad {{ vars.pad }}. Row: {{ input.text }}"}
    output: {type: object, required: [kind], properties: {kind: {enum: [good, bad]}}}
"""


def number_of(asked):
    return int(re.search(r"ticket (\d+)", asked.text)[1])


def answer(asked):
    """`right N` gets N% of the rows right. `Pad N` takes N more tokens."""
    if "<instruction>" in asked.text:
        return Reply({"wordings": ["right 20", "right 100, {{ nope }}", "right 95"]}, input_tokens=200)
    if "Judge" in asked.text:
        return {"correct": "good" in asked.text}
    is_right = number_of(asked) * 37 % 100 < int(re.search(r"right (\d+)", asked.text)[1])
    pad = int(re.search(r"Pad (\d+)", asked.text)[1])
    return Reply({"kind": "good" if is_right else "bad"}, input_tokens=40 + pad, output_tokens=10)


@pytest.fixture
def provider():
    with Provider(answer) as provider:
        yield provider


@pytest.fixture
def tune(cli, write, provider):
    write("flow.yaml", FLOW)
    write("rows.csv", "text,kind\n" + "".join(f"ticket {n},good\n" for n in range(90)))

    def tune(*flags, code=0):
        provider.requests.clear()
        ran = cli(*command(provider), "--json", *flags)
        assert ran.returncode == code, ran.stderr
        return json.loads(ran.stdout) if code < 2 else ran.stderr

    return tune


def command(provider):
    return "tune", "flow.yaml", "rows.csv", "--model", "openai/gpt-4o", "--api-base", provider.url


def tokens_of(provider):
    replies = [provider.reply_to(asked) for asked in provider.requests]
    return sum(reply.input_tokens + reply.output_tokens for reply in replies)


def test_the_best_values_win_and_become_a_profile(tune, provider, write, tmp_path):
    flags = "--try", 'hint=right 5,"right 95, surely"', "--try", "pad=30,0", "--out", "tuned.yaml"
    found = tune(*flags, "--var", "limit=7", "--report", "tune.html")
    assert found["winner"] == {"hint": "right 95, surely", "pad": 0}, "the cheaper of two that are as right"
    assert found["change"]["verdict"] == "gain" and found["change"]["rows"] == 30
    calls = Counter(re.search(r"right \d+|$", asked.text)[0] for asked in provider.requests)
    assert calls["right 5"] <= 2 * 9 and calls["right 95"] == 2 * 60 + 30
    held_out = {row - 1 for row in found["held_out_rows"]}
    assert not any(number_of(asked) in held_out for asked in provider.requests[:-60])
    assert "right 95, surely" in (tmp_path / "tune.html").read_text()

    write("flow.yaml", "use: [tuned.yaml]" + FLOW)
    assert surestep.validate(tmp_path / "flow.yaml") == []
    assert "limit: 7" in (tmp_path / "tuned.yaml").read_text()
    assert tune(*flags, "--var", "limit=7")["winner"] == found["winner"] and not provider.requests
    options = {"model": "openai/gpt-4o", "api_base": provider.url}
    surestep.load(tmp_path / "flow.yaml").run({"text": "ticket 1"}, profile="tuned", **options)
    assert "right 95, surely. Pad 0" in provider.requests[0].text


def test_a_lead_of_one_row_does_not_buy_dearer_values(tune, write, provider):
    [first, *_] = tune("--try", "limit=2")["search_rows"]
    provider._script = lambda asked: Reply(
        {"kind": "bad" if "Pad 1." in asked.text and number_of(asked) == first - 1 else "good"},
        input_tokens=answer(asked).input_tokens,
    )
    assert tune("--var", "pad=100", "--try", "pad=1")["winner"] == {"pad": 1}


def test_equal_rows_stay_on_one_side_and_todays_values_keep_a_tie(tune, write, provider):
    write("rows.csv", "text,kind\n" + "".join(f"ticket {n % 12},good\n" for n in range(36)))
    found = tune("--try", "limit=2,3")
    assert found["winner"] == {"limit": 1} and found["change"] is None
    searched, held_out = (
        {(row - 1) % 12 for row in found[part]} for part in ("search_rows", "held_out_rows")
    )
    assert len(searched) == 8 and len(held_out) == 4 and not searched & held_out
    assert len(provider.requests) == 36, "a var that changes no request costs no call"


@pytest.mark.parametrize("budget", ["tokens=2500", "cost=0.03"])
def test_the_budget_holds_over_judges_rewriters_and_a_second_invocation(tune, write, provider, budget):
    write(
        "judge.yaml",
        """
        input: {type: object, required: [actual, input], properties: {actual: {type: string}, input: {}}}
        steps:
          judge:
            prompt: {text: "Judge {{ input.actual }} {{ input.input | tojson }}"}
            output: {type: object, required: [correct], properties: {correct: {type: boolean}}}
        """,
    )
    flags = "--try", "hint=right 5,right 80", "--rewrite", "hint", "--score", "kind=judge:judge.yaml"
    found = tune(*flags, "--budget", budget)
    name, most = budget.split("=")
    assert found["spent"]["tokens"] == tokens_of(provider)
    assert float(most) / 2 < found["spent"][name] <= float(most)
    assert found["held_out_rows"]
    again = tune(*flags, "--budget", budget)
    assert not provider.requests and again["candidates"] == found["candidates"]


def test_a_budget_for_less_than_a_row_each_is_refused(tune, provider):
    assert "too small" in tune("--try", "pad=1,2,3,4,5,6", "--budget", "tokens=300", code=2)
    assert tokens_of(provider) <= 300


def test_new_wordings_come_from_search_rows_and_compete(tune, provider):
    found = tune("--rewrite", "hint")
    assert found["winner"] == {"hint": "right 95"} and found["candidates"][0]["is_rewritten"]
    assert len(found["candidates"]) == 3
    prompts = " ".join(asked.text for asked in provider.requests if "<instruction>" in asked.text)
    shown = {int(number) + 1 for number in re.findall(r"ticket (\d+)", prompts)}
    assert shown and shown <= set(found["search_rows"])


@pytest.mark.skipif(sys.platform == "win32", reason="signals")
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_a_stopped_search_goes_on_without_paying_again(tune, provider, tmp_path, how):
    flags, reached = ("--try", "hint=right 60,right 95", "--budget", "tokens=8000"), threading.Event()

    def stalling(asked):
        if len(provider.requests) == 40 and not reached.is_set():
            reached.set()
            return Reply(fault="stall")
        return answer(asked)

    provider._script = stalling
    arguments = [Path(sys.executable).with_name("surestep"), *command(provider), *flags, "--concurrency", "1"]
    with subprocess.Popen(arguments, cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        assert reached.wait(120)
        process.send_signal(getattr(signal, how))
    found = tune(*flags)
    assert len(provider.requests) == found["spent"]["calls"] - 39
    assert found["candidates"] == tune(*flags, "--no-store")["candidates"]


def test_a_tool_with_side_effects_runs_once_for_a_row(tune, write, tmp_path):
    write("log.py", "def log(text: str):\n    open('log.txt', 'a').write(text + '\\n')\n")
    flow = """    routes: [goto: log]
  log:
    call: log
    args: {text: "TEXT"}
    routes: [end: "{{ steps.sort.output }}"]
tools: {log: {python: "log.py:log"}}
"""
    write("flow.yaml", FLOW + flow.replace("TEXT", "{{ input.text }}"))
    assert tune("--try", "hint=right 95")["winner"] == {"hint": "right 95"}
    assert max(Counter((tmp_path / "log.txt").read_text().splitlines()).values()) == 1
    write("flow.yaml", FLOW + flow.replace("TEXT", "{{ input.text }} {{ steps.sort.output.kind }}"))
    (tmp_path / "log.txt").unlink()
    found = tune("--try", "hint=right 95", "--no-store", "--out", "tuned.yaml", code=1)
    assert found["held_back"] and "--repeat-tools" in found["unmet"][0]
    assert max(Counter(re.findall(r"\d+", (tmp_path / "log.txt").read_text())).values()) == 1
    assert not (tmp_path / "tuned.yaml").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--try", "pad=1,x"], "`pad` must be a whole number"),
        (["--try", "hnit=a"], "Did you mean `hint`?"),
        (["--rewrite", "pad"], "a var that is text"),
        (["--try", "pad=0"], "Give values to compare"),
        (["--try", "pad=1", "--out", "rows.csv"], "would overwrite"),
    ],
)
def test_bad_usage_costs_nothing(tune, provider, flags, message):
    assert message in tune(*flags, code=2) and not provider.requests


def test_embeddings_count_against_the_budget_also_once_they_are_cached(
    tune, write, provider, monkeypatch, tmp_path
):
    monkeypatch.setenv("SURESTEP_CACHE", str(tmp_path / "cache"))
    with serving() as server:
        server.replies += [embeddings] * 200
        embed = f"{{model: ollama/test, api_base: '{server.url}'}}"
        write(
            "flow.yaml", FLOW + f"    shots: {{from: rows.csv, count: 1, by: input.text, embed: {embed}}}\n"
        )
        flags = "--try", "hint=right 95", "--budget", "tokens=1500"
        found = tune(*flags)
        assert found["spent"]["tokens"] == tokens_of(provider) + len(embedded_by(server)) <= 1500
        assert tune(*flags)["spent"] == found["spent"] and not provider.requests


def test_the_path_that_is_given_for_use_starts_from_the_workflow(tune, cli, write, provider):
    write("flows/flow.yaml", FLOW)
    flags = "--try", "hint=right 95", "--max-rows", "12", "--no-store", "--out", "lib/tuned.yaml"
    said = cli("tune", "flows/flow.yaml", *command(provider)[2:], *flags).stderr
    listed = re.search(r"List\s+`(.+)`\s+under", said)[1]
    path = write("flows/flow.yaml", f"use: [{listed}]{FLOW}")
    assert cli("validate", path, "--profile", "tuned").returncode == 0
    again = cli("tune", "flows/flow.yaml", *command(provider)[2:], *flags).stderr
    assert "lib/tuned.yaml. Give --profile tuned." in " ".join(again.split())
