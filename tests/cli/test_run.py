import json
import os
import pty
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support.paths import ROOT
from support.provider import Provider, Reply
from surestep.wording import dollars

COMMAND = Path(sys.executable).with_name("surestep")
TRIAGE = ROOT / "workflows/triage.yaml"
ECHO = """
    version: 1
    input:
      type: object
      properties:
        zip: {type: string}
        count: {type: integer}
        urgent: {type: boolean}
        place: {type: object, properties: {floor: {type: [number, "null"]}}}
    steps: {echo: {set: "{{ input }}"}}
"""
ASKING = """
    version: 1
    steps:
      check:
        ask: How many?
        output: {type: object, properties: {n: {type: integer}, sure: {type: boolean}}, required: [n]}
"""


def test_progress_goes_to_standard_error_and_the_result_to_standard_output(cli, tmp_path):
    replies = [
        {"kind": "billing", "refund": 50},
        {"kind": "billing", "refund": 20},
        "We refund \x1b[2J[red]20.",
    ]
    with Provider(replies) as provider:
        done = cli(
            *("run", TRIAGE, "--set", "text=Charged twice", "--set", "paid=20", "--json", "--no-store"),
            *("--model", "openai/test", "--api-base", provider.url, "--events", "events.jsonl"),
        )
    assert (done.returncode, json.loads(done.stdout)["structured"]) == (0, {"queue": "billing", "refund": 20})
    for part in ("● classify", "↻ repair 1", "→ reply when output.kind == 'billing'", "\\x1b[2J[red]20."):
        assert part in done.stderr
    events = [json.loads(line) for line in (tmp_path / "events.jsonl").read_text().splitlines()]
    assert all({"type", "run_id", "step", "at"} <= event.keys() for event in events)
    assert (events[0]["type"], events[-1]["type"]) == ("run_started", "run_finished")
    assert [path.name for path in tmp_path.iterdir()] == ["events.jsonl"]


def test_progress_shows_once_a_text_that_was_not_streamed(cli, write):
    workflow = write("w.yaml", "steps: {reply: {prompt: {text: Hi}}}")
    with Provider(["Good day."]) as provider:
        done = cli("run", workflow, "--model", "openai/test", "--api-base", provider.url)
    assert (done.stdout, done.stderr.count("Good day.")) == ("Good day.\n", 1)


def test_set_reads_text_by_the_schema(cli, write):
    settings = ["zip=00123", "count=7", "urgent=TRUE", "place.floor=null", "other=[1]", "note=a=b"]
    done = cli(
        "run", write("echo.yaml", ECHO), "--input", '{"count": 1}', *(f"--set={one}" for one in settings)
    )
    expected = {
        "count": 7,
        "zip": "00123",
        "urgent": True,
        "place": {"floor": None},
        "other": [1],
        "note": "a=b",
    }
    assert json.loads(done.stdout) == expected


def test_yes_is_true_only_where_a_boolean_is_wanted(cli, write):
    done = cli("run", write("echo.yaml", ECHO), "--set=urgent=Yes", "--set=zip=no", "--set=other=no")
    assert json.loads(done.stdout) == {"urgent": True, "zip": "no", "other": "no"}


def test_input_comes_from_a_file_or_standard_input(cli, write, tmp_path):
    workflow = write("echo.yaml", ECHO)
    (tmp_path / "in.json").write_bytes(b'\xef\xbb\xbf{\r\n"zip": "\xc3\xa9"}\r\n')
    write("in.yaml", "zip: é")
    for source in ("@in.json", "@in.yaml", "-"):
        assert json.loads(cli("run", workflow, "--input", source, stdin='\ufeff{"zip": "é"}').stdout) == {
            "zip": "é"
        }


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--input", "{zip"], "--input:1:2"),
        (["--input", '{"count": NaN}'], "--input:1:11"),
        (["--input", "[" * 10_000], "deep"),
        (["--input", "@nowhere.json"], "nowhere.json does not exist"),
        (["--set", "count=many"], "count: must be an integer"),
        (["--set", "count"], "KEY=VALUE"),
        (["--limit", "step=1"], "Did you mean `steps`?"),
        (["--run-id", "../x"], "A run id is"),
        (["--events", "."], "--events cannot write"),
        (["--events", "-"], "not `-`"),
        (["--record", "case.yaml"], "ends in .test.yaml"),
    ],
)
def test_bad_usage_exits_2_with_a_sentence(cli, write, arguments, said):
    done = cli("run", write("echo.yaml", ECHO), *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("step", "code"),
    [
        ("{set: 1, routes: [fail: No.]}", 1),
        ("{set: 1, routes: [goto: nowhere]}", 2),
        ("{set: 1, rules: [{check: input.ok, message: No.}]}", 3),
        ("{ask: Well?}", 4),
    ],
)
def test_exit_codes(cli, write, step, code):
    assert cli("run", write("flow.yaml", f"version: 1\nsteps: {{only: {step}}}")).returncode == code


def test_dot_env_is_read_but_never_overrides(cli, write):
    write(".env", "FIRST=file\nSECOND=file\n")
    tool = "{command: [echo, '{{ env.FIRST }}-{{ env.SECOND }}']}"
    workflow = write("flow.yaml", f"version: 1\ntools: {{say: {tool}}}\nsteps: {{only: {{call: say}}}}")
    assert cli("run", workflow, env={"SECOND": "real"}).stdout == "file-real\n"


def test_what_a_tool_prints_stays_out_of_the_result(cli, write):
    write("tools.py", "def noisy():\n    print('debugging')\n    return 1\n")
    workflow = write(
        "flow.yaml", "version: 1\ntools: {t: {python: 'tools.py:noisy'}}\nsteps: {only: {call: t}}"
    )
    done = cli("run", workflow, "--json")
    assert json.loads(done.stdout)["structured"] == 1
    assert "debugging" in done.stderr


def test_render_prints_the_request_that_is_sent(cli):
    given = ("--set", "text=Hello", "--set", "paid=1", "--model", "openai/test")
    with Provider([{"kind": "bug", "refund": 0}]) as provider:
        shown = json.loads(
            cli("render", TRIAGE, "classify", *given, "--api-base", provider.url, "--json").stdout
        )
        assert provider.requests == []
        cli("run", TRIAGE, *given, "--api-base", provider.url)
    [request] = provider.requests
    assert "\n".join(message["text"] for message in shown["messages"]) == request.text
    assert shown["schema"] == request.schema
    assert "--state" in cli("render", TRIAGE, "reply", *given).stderr
    assert "refunding $5." in cli("render", TRIAGE, "reply", *given[:4], "--state", '{"refund": 5}').stdout


def test_a_stored_run_is_listed_shown_answered_and_pruned(cli, write):
    workflow = write("flow.yaml", ASKING)
    said = cli("run", workflow, "--run-id", "first").stderr
    assert "surestep resume first --answer" in said and '"sure": {"type": "boolean"}' in said
    cli("run", workflow, "--run-id", "second")
    workflow.unlink()
    refused = cli("resume", "first", "--answer", '{"n": "x"}')
    assert (refused.returncode, "n: must be an integer" in refused.stderr) == (4, True)
    assert json.loads(cli("resume", "first", "--answer", '{"n": 2}').stdout) == {"n": 2}
    assert json.loads(cli("show", "first", "--json").stdout)["status"] == "completed"
    assert '✎ answered {"n": 2}' in cli("show", "first").stderr
    assert [run["run_id"] for run in json.loads(cli("runs", "--status", "waiting", "--json").stdout)] == [
        "second"
    ]
    assert cli("prune", "--older-than", "1d").stdout == "Deleted 0 runs.\n"
    assert cli("prune", "--older-than", "0s").stdout == "Deleted 1 run.\n"
    assert [line.split()[0] for line in cli("runs").stdout.splitlines()] == ["ID", "second"]
    assert cli("resume", "second", "--decline").returncode == 3


def test_no_secret_reaches_the_store(cli, write, tmp_path):
    step = "{prompt: {text: Hi}, model: openai/test, params: {api_key: '{{ env.MY_KEY }}'}}"
    workflow, env = write("flow.yaml", f"version: 1\nsteps: {{only: {step}}}"), {"MY_KEY": "sesame-1234"}
    with Provider([Reply("Bad key sesame-1234", status=401)]) as provider:
        address = provider.url.replace("//", "//me:open-5678@")
        assert cli("run", workflow, "--api-base", address, "--run-id", "run", env=env).returncode == 1
    stored = b"".join(
        path.read_bytes() for path in (tmp_path / ".surestep").glob("runs.db*") if path.is_file()
    )
    assert b"env.MY_KEY" in stored
    assert b"sesame-1234" not in stored
    assert b"open-5678" not in stored
    assert "Give it again" in cli("resume", "run", env=env).stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_says_how_to_go_on(cli, write, tmp_path, stop):
    workflow = write("flow.yaml", "version: 1\nsteps: {only: {prompt: {text: Hi}}}")

    def answer(request):
        if len(provider.requests) > 1:
            return "Hello"
        process.send_signal(stop)
        return Reply(fault="stall")

    with Provider(answer) as provider:
        arguments = [
            "run",
            workflow,
            "--model",
            "openai/test",
            "--api-base",
            provider.url,
            "--store",
            "my runs.db",
        ]
        process = subprocess.Popen(
            [COMMAND, *arguments, "--run-id", "run"],
            cwd=tmp_path,
            stderr=subprocess.PIPE,
            # A suite that was started in the background would pass on that it ignores SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        said = process.communicate(timeout=120)[1].decode()
        assert process.returncode == 130
        assert "To go on: surestep resume run --store 'my runs.db'" in said
        assert cli("resume", "run", "--store", "my runs.db").stdout == "Hello\n"


def test_in_a_terminal_it_asks_and_goes_on(write, tmp_path):
    ours, theirs = pty.openpty()
    command = [COMMAND, "run", write("flow.yaml", ASKING), "--no-store"]
    process = subprocess.Popen(command, cwd=tmp_path, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE)
    os.write(ours, b"many\n\n3\ny\n")
    printed = process.communicate(timeout=120)[0]
    screen = b""
    while select.select([ours], [], [], 0)[0]:
        screen += os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    assert (process.returncode, json.loads(printed)) == (0, {"n": 3, "sure": True})
    assert b"refused: n: must be an integer" in screen


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (("run", "echo.yaml", "--input", "echo.yaml"), "write --input @echo.yaml."),
        (("run", "echo.yaml", "--input", "{zip: 1}"), "needs its double quotes"),
        (("run", "echo.yaml", "--input", "zip=1"), "write --set KEY=VALUE."),
        (("resume", "any", "--answer", "go on"), """write --answer '"go on"'."""),
        (("resume", "any", "--answer", "Yes"), "write --answer true."),
    ],
)
def test_an_argument_that_is_not_json_is_told_what_to_write(cli, write, arguments, advice):
    write("echo.yaml", ECHO)
    done = cli(*arguments)
    assert done.returncode == 2
    assert advice in done.stderr


def test_a_misspelt_field_gets_a_warning(cli, write):
    settings = ("--set", "urgnt=yes", "--set", "place.flor=2", "--set", "zip=1")
    done = cli("run", write("echo.yaml", ECHO), *settings, "--no-store", "--quiet")
    assert done.stderr.splitlines() == [
        "warning: The input's schema has no `urgnt`. Did you mean `urgent`?",
        "warning: The input's schema has no `flor`. Did you mean `floor`?",
    ]


def test_help_shows_no_value_for_a_switch(cli):
    (line,) = (line for line in cli("run", "--help").stdout.splitlines() if "--no-store" in line)
    assert line.split()[:2] == ["--no-store", "Keeps"]


def test_a_folder_in_which_nothing_has_run_has_no_runs(cli, tmp_path):
    listed = cli("runs", "--json")
    assert (listed.returncode, json.loads(listed.stdout), list(tmp_path.iterdir())) == (0, [], [])
    assert "no store at typo.db" in cli("runs", "--store", "typo.db").stderr


def test_events_get_their_folder_and_overwrite_nothing_that_is_read(cli, write, tmp_path):
    path, given = write("echo.yaml", ECHO), write("given.json", "{}")
    assert cli("run", path, "--events", "logs/events.jsonl").returncode == 0
    assert "run_finished" in (tmp_path / "logs/events.jsonl").read_text()
    refused = cli("run", path, "--input", f"@{given}", "--events", given)
    assert (refused.returncode, given.read_text()) == (2, "{}")


def test_no_report_overwrites_the_store_or_a_file_of_the_workflow(cli, write):
    schema = write("count.json", '{"type": "integer"}')
    path = write("ask.yaml", "steps: {check: {ask: How many, output: count.json}}")
    assert cli("run", path, "--run-id", "one").returncode == 4
    for command in (
        ("run", path, "--report", schema),
        ("eval", path, write("rows.jsonl", "{}"), "--report", schema),
        ("show", "one", "--report", ".surestep/runs.db"),
        ("resume", "one", "--report", ".surestep/runs.db"),
    ):
        assert "--report would overwrite" in cli(*command).stderr
    assert schema.read_text() == '{"type": "integer"}'
    assert cli("resume", "one", "--answer", "7").stdout == "7\n"


@pytest.mark.parametrize("other", ["--store", "--events", "--record"])
def test_two_flags_cannot_name_one_new_file(cli, write, tmp_path, other):
    done = cli(
        "run", write("echo.yaml", ECHO), other, "new.test.yaml", "--report", tmp_path / "new.test.yaml"
    )
    assert (done.returncode, "would overwrite" in done.stderr) == (2, True)
    assert not (tmp_path / "new.test.yaml").exists()


def test_resume_writes_the_report_of_the_whole_run(cli, write, tmp_path):
    cli("run", write("ask.yaml", ASKING), "--run-id", "one")
    done = cli("resume", "one", "--answer", '{"n": 7}', "--report", "run.html")
    assert done.returncode == 0 and "A person answered" in (tmp_path / "run.html").read_text()
    assert "  → end\n" in done.stderr


def test_the_result_is_json_in_any_locale(cli, write):
    done = cli("run", write("echo.yaml", ECHO), "--set", "zip=Süd", env={"PYTHONIOENCODING": "ascii"})
    assert json.loads(done.stdout) == {"zip": "Süd"}


def test_what_a_tool_prints_stays_out_of_render_and_eval(cli, write):
    write("noisy.py", "print('loading')\n\ndef one() -> int:\n    print('working')\n    return 1")
    tools = "tools: {one: {python: 'noisy.py:one'}}\n"
    offers = write("offers.yaml", tools + "steps: {say: {prompt: {text: Hi}, tools: [one]}}")
    rendered = cli("render", offers, "say", "--json")
    assert json.loads(rendered.stdout)["messages"][-1]["text"].startswith("Hi")
    assert "loading" in rendered.stderr
    calls = write("calls.yaml", tools + "steps: {use: {call: one}}")
    done = cli("eval", calls, write("rows.jsonl", '{"expect": 1}'), "--json")
    assert json.loads(done.stdout)["trials"][0]["fields"]["result"]["rate"] == 1
    assert "working" in done.stderr


def test_the_hints_for_an_answer_have_the_form_of_its_schema(cli, write):
    output = "{type: object, required: [ok, note], properties: {ok: {type: boolean}, note: {type: string}}}"
    write("form.yaml", f"steps:\n  one:\n    ask: Well?\n    output: {output}")
    form = """--answer '{"ok": BOOLEAN, "note": "TEXT"}'"""
    assert f"surestep resume it {form} --wait one.0" in cli("run", "form.yaml", "--run-id", "it").stderr
    refused = cli("resume", "it", "--answer", "yes")
    assert refused.returncode == 2 and form in refused.stderr and "--answer true" not in refused.stderr
    write("rows.jsonl", '{"a": 1}')
    said = cli("batch", "form.yaml", "rows.jsonl", "--out", "out.jsonl", "--store", "own.db").stderr
    assert "surestep ui --store own.db, or surestep resume RUN_ID --store own.db" in said


@pytest.mark.parametrize(("members", "form"), [("[a, 2]", '"a"|2'), ("[a, b, c, d, e, f]", '"CHOICE"')])
def test_the_hint_for_an_enum_does_not_ask_for_any_text(cli, write, members, form):
    write("pick.yaml", f"steps: {{one: {{ask: Which, output: {{enum: {members}}}}}}}")
    assert f"--answer '{form}' --wait" in cli("run", "pick.yaml").stderr


@pytest.mark.parametrize(
    ("cost", "shown"), [(0, "$0.0000"), (1.96e-6, "$0.0000020"), (1234.5, "$1,234.5000")]
)
def test_only_a_cost_of_nothing_is_shown_as_zero(cost, shown):
    assert dollars(cost) == shown
