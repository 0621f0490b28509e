"""`read`, `wait`, `carry`, `as`, `history`, `exit`, `choices`, `ok` and a workflow as a tool."""

import asyncio
import json
import sys

import pytest

import surestep
from support.play import NATIVE_TOOLS, play
from support.provider import Provider
from surestep.testing import tool_call


@pytest.fixture
def sound(flow):
    """A workflow that passes `validate --strict`."""

    def sound(text, name="flow.yaml"):
        workflow = flow(text, name)
        assert workflow.diagnostics == ()
        return workflow

    return sound


def strings(*names):
    return json.dumps(
        {"type": "object", "properties": {n: {"type": "string"} for n in names}, "required": names}
    )


NUMBERS = "input: {type: object, properties: {all: {type: array, items: {type: integer}}}, required: [all]}\n"


@pytest.mark.parametrize(
    ("name", "content", "output", "value"),
    [
        ("a.md", "\ufeffOne\r\nTwo", "", "One\nTwo"),
        ("a.json", '{"n": 1}', "output: {type: object}", {"n": 1}),
        ("a.json", '{"n": 1}', "output: {type: string}", '{"n": 1}'),
        ("a.csv", "n;m\n01;2\n", "output: {type: array}", [{"n": "01", "m": "2"}]),
        ("a.tab", "n\tm\n01\t2\n", "output: {type: array}", [{"n": "01", "m": "2"}]),
        ("a.csv", "n\n01\n", "output: {type: array, items: COUNT}", [{"n": 1}]),
    ],
)
def test_read_gives_a_files_content(sound, tmp_path, name, content, output, value):
    (tmp_path / name).write_bytes(content.encode())
    workflow = sound(f"steps: {{a: {{read: {name}, routes: [end: {{it: '{{{{ output }}}}'}}], {output}}}}}")
    assert workflow.run().structured == {"it": value}


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("a.txt", None),
        ("../secret.txt", "not a file in a folder under `files`"),
        ("latin.txt", "latin.txt:2: "),
    ],
)
def test_a_path_from_data_stays_under_files(sound, write, tmp_path, path, said):
    write("docs/a.txt", "Hello"), write("secret.txt", "No")
    (tmp_path / "docs/latin.txt").write_bytes(b"ok\ncaf\xe9")
    workflow = sound(f"""
        input: {strings("path")}
        files: [docs]
        steps:
          a:
            read: "{{{{ input.path }}}}"
            output: {{type: string}}
            on_error: {{fail: "{{{{ error.kind }}}}: {{{{ error.message }}}}"}}
    """)
    result = workflow.run({"path": path})
    assert (
        result.error.startswith("file: ") and said in result.error if said else result.structured == "Hello"
    )


def test_a_path_from_data_needs_files(write):
    text = f"input: {strings('path')}\nsteps: {{a: {{read: '{{{{ input.path }}}}'}}}}"
    [found] = surestep.validate(write("flow.yaml", text))
    assert found.code == "format" and "under `files`" in found.message


def test_a_file_is_read_once_for_a_run_and_again_for_a_batch(sound, write, tmp_path):
    workflow = sound(
        "steps: {a: {read: a.txt, routes: [goto: b]}, b: {ask: Go, routes: [end: '{{ steps.a.output }}']}}"
    )

    async def texts():
        return [
            (workflow.resume(row, answer="Yes") if row.waiting else row).raw_answer
            async for row in workflow.batch([{}], store=tmp_path / "runs.db")
        ]

    write("a.txt", "First")
    waiting = workflow.run(store=tmp_path / "runs.db")
    assert asyncio.run(texts()) == ["First"]
    write("a.txt", "Second")
    assert workflow.resume(waiting, answer="Yes").raw_answer == "First"
    assert asyncio.run(texts()) == ["Second"]


def test_a_resumed_wait_takes_only_the_rest(sound, tmp_path, monkeypatch):
    slept, clock = [], [1000.0]

    async def sleep(seconds, real=asyncio.sleep):
        if seconds > 1:
            slept.append(seconds)
            clock[0] += 40
            if len(slept) == 1:
                raise asyncio.CancelledError
        await real(0)

    monkeypatch.setattr(asyncio, "sleep", sleep)
    monkeypatch.setattr("surestep.hosts.sql.sqlite.SqliteDatabase.now", lambda _: clock[0])
    workflow, store = sound("steps: {a: {wait: 100, routes: [end: {}]}}"), tmp_path / "runs.db"
    with pytest.raises(asyncio.CancelledError):
        workflow.run(store=store, run_id="r")
    assert (workflow.resume("r", store=store).status, slept) == ("completed", [100, 60])


@pytest.mark.parametrize("seconds", ["vars.pause", "'{{ vars.pause }}'"])
def test_a_wait_from_a_var_is_checked_before_the_run(sound, seconds):
    workflow = sound(f"vars: {{pause: 60}}\nsteps: {{a: {{wait: {seconds}, routes: [end: {{}}]}}}}")
    assert workflow.run(vars={"pause": 0}).status == "completed"
    with pytest.raises(surestep.WorkflowError, match=r"from 0 to 1e9, but `vars\.pause` is -1"):
        workflow.run(vars={"pause": -1})


def test_a_wait_may_be_zero_but_not_less(sound):
    workflow = sound(NUMBERS + "steps: {a: {wait: '{{ input.all | sum }}', routes: [end: {}]}}")
    assert workflow.run({"all": []}).status == "completed"
    result = workflow.run({"all": [-1]})
    assert result.status == "failed" and "from 0 to" in result.error and "not -1" in result.error


@pytest.mark.parametrize(("numbers", "total"), [([1, 2, 3], 106), ([], 100), ([1, -5, 2], 103), ([-1], 100)])
def test_carry_builds_a_value_over_the_items(sound, numbers, total):
    workflow = sound(
        NUMBERS
        + "steps:\n  sum:\n    each: input.all\n    as: n\n    carry: 100\n    set: '{{ carry + n }}'\n"
        "    rules: [{check: n > 0, message: No.}]\n"
        "    degrade: {skip: true}\n    routes: [end: '{{ output + 0 }}']"
    )
    assert workflow.run({"all": numbers}).structured == total


def test_a_policys_value_becomes_the_carry_and_a_wait_holds_the_later_items_back(sound, tmp_path):
    workflow = sound("""
        steps:
          tell: {each: range(3), carry: "", ask: "After {{ carry }}?", degrade: {value: "{{ carry }}-"}}
    """)
    result = workflow.run(store=tmp_path / "runs.db")
    for reply, asked in (
        ({"answer": "a"}, "After ?"),
        ({"decline": True}, "After a?"),
        ({"answer": "c"}, "After a-?"),
    ):
        assert [wait.text for wait in result.waiting] == [asked]
        result = workflow.resume(result, **reply)
    assert (result.status, result.raw_answer) == ("degraded", "c")


def test_a_first_carry_that_is_the_output_passes_the_gate(sound):
    workflow = sound(
        NUMBERS
        + "steps: {a: {each: input.all, carry: 0, set: 1, rules: [{check: output > 0, message: Low}]}}"
    )
    result = workflow.run({"all": []})
    assert (result.status, result.structured) == ("degraded", None) and "first `carry`" in result.warnings[0]


def test_only_the_last_carried_text_is_for_people(sound):
    workflow = sound("steps: {a: {each: range(2), carry: '', prompt: {text: 'Go on from {{ carry }}'}}}")
    played = play(workflow, ["One.", "Both."])
    assert (played.texts(), played.heard(), played.result.raw_answer) == (
        ["Go on from One."],
        "Both.",
        "Both.",
    )


def test_a_rules_named_item_leaves_the_steps_own_in_scope(sound):
    workflow = sound("""
        steps:
          a:
            each: "[10, 20]"
            set: [{at: "{{ index }}", of: "{{ item }}"}, {at: "{{ index }}", of: "{{ item }}"}]
            rules: [{each: output, as: line, check: line.at == index and line.of == item, message: Wrong}]
    """)
    assert workflow.run().status == "completed"


def test_history_and_a_route_whose_max_is_used_up(sound):
    workflow = sound("""
        steps:
          a:
            set: "{{ (steps.a.history | sum) + 1 }}"
            routes:
              - {when: output > 0, goto: a, max: 2}
              - end: "{{ steps.a.history }}"
    """)
    played = play(workflow)
    assert played.result.structured == [1, 2, 4]
    assert [(event.to, event.taken) for event in played.of("route_skipped")] == [("a", 2)]


@pytest.mark.parametrize(
    ("steps", "code"),
    [
        ("a: {set: 1, routes: [{end: {}, exit: 7}]}", 7),
        ("a: {workflow: inner.yaml}", 0),
        (
            "a: {set: '{{ 1 - 1 }}', rules: [{check: output > 0, message: Low}], "
            "degrade: {value: 1}, routes: [{end: {}, exit: 7}]}",
            3,
        ),
    ],
)
def test_exit_is_the_code_of_a_completed_top_level_run(flow, cli, steps, code):
    flow("steps: {a: {set: 1, routes: [{end: {}, exit: 7}]}}", "inner.yaml")
    flow(f"steps: {{{steps}}}")
    assert cli("run", "flow.yaml", "--run-id", "r").returncode == cli("resume", "r").returncode == code


ORDER = """
input:
  type: object
  properties:
    prices: {type: object, additionalProperties: {type: number}}
    teams:
      type: array
      items:
        type: object
        properties: {value: {type: string}, description: {type: string}}
        required: [value]
  required: [prices, teams]
steps:
  order:
    prompt: {text: Order.}
    output:
      type: object
      properties:
        team: {type: [string, "null"]}
        lines: {type: array, items: {type: object, properties: {sku: {type: string}}, required: [sku]}}
      required: [team, lines]
      additionalProperties: false
    choices: {team: input.teams, "lines[].sku": input.prices | list}
    degrade: {value: {team: nobody, lines: []}}
"""
SHOP = {
    "prices": {"A1": 2, "B2": 3},
    "teams": [{"value": "bar", "description": "Drinks"}, {"value": "grill"}],
}


def test_choices_are_told_mended_and_checked(sound):
    replies = [{"team": "bar", "lines": [{"sku": "Z9"}]}, {"team": "GRILL", "lines": [{"sku": "B2"}]}]
    played = play(sound(ORDER), replies, SHOP)
    assert all(word in "".join(played.texts(0)) for word in ('"bar"', '"grill"', "Drinks", '"A1"', '"B2"'))
    assert "lines[0].sku: must be one of" in played.texts()[-1]
    assert played.result.structured == {"team": "grill", "lines": [{"sku": "B2"}]}
    assert play(sound(ORDER), [{"team": None, "lines": []}], SHOP).result.status == "completed"


@pytest.mark.parametrize("model", ["openai/gpt-4o-mini", "hosted_vllm/any"])
def test_choices_are_enforced_on_the_wire(sound, model):
    with Provider([{"team": "bar", "lines": []}]) as provider:
        assert sound(ORDER).run(SHOP, model=model, api_base=provider.url).status == "completed"
    assert provider.requests[0].schema["properties"]["lines"]["items"]["properties"]["sku"]["enum"] == [
        "A1",
        "B2",
    ]


def test_with_nothing_to_choose_from_no_model_is_called(sound):
    played = play(sound(ORDER), [], {**SHOP, "teams": []})
    assert (played.result.structured, played.model.requests) == ({"team": "nobody", "lines": []}, [])
    assert played.result.warnings == ["order: There are no choices for `team`: the list is empty."]


def test_the_checker_knows_that_a_field_is_among_its_choices(sound):
    workflow = sound(f"""
        input:
          type: object
          properties: {{prices: {{type: object, additionalProperties: {{type: number}}}}}}
          required: [prices]
        steps:
          pick:
            ask: Which?
            output: {strings("sku", "size")}
            choices: {{sku: input.prices | list, size: "['s', 'l']"}}
            routes:
              - {{when: output.size == 's', end: "{{{{ input.prices[output.sku] }}}}"}}
              - {{when: output.size == 'l', end: "{{{{ input.prices[output.sku] * 2 }}}}"}}
    """)
    waiting = workflow.run({"prices": {"A1": 2}})
    assert workflow.resume(waiting, answer={"sku": "B2", "size": "l"}).status == "waiting"
    assert workflow.resume(waiting, answer={"sku": "A1", "size": "l"}).structured == 4


@pytest.mark.parametrize(("status", "result"), [(1, {"status": 1, "stdout": 3, "stderr": "Oh"}), (2, None)])
def test_an_exit_code_that_is_ok_is_a_result(sound, status, result):
    script = f"import sys; print(3); print('Oh', file=sys.stderr); sys.exit({status})"
    command = json.dumps([sys.executable, "-c", script])
    workflow = sound(f"""
        tools:
          check: {{command: {command}, ok: [1], output: {{type: integer}}}}
        steps:
          a:
            call: check
            routes: [{{when: output.stdout > 0 and output.stderr, end: "{{{{ output }}}}"}}, fail: No]
    """)
    assert workflow.run().structured == result


LOOK = """
description: Looks a thing up
input: COUNT
steps:
  think: {prompt: {text: "Think of {{ input.n }}."}, routes: [goto: sign]}
  sign: {ask: Sure, routes: [end: "{{ steps.think.output }}"]}
"""


def test_a_model_calls_a_workflow_that_waits(sound, tmp_path):
    sound(LOOK, "look.yaml")
    workflow = sound("tools: {look: {workflow: look.yaml}}\nsteps: {a: {prompt: {text: Go.}, tools: [look]}}")
    replies = {"a": [tool_call("look", n=2), "Done."], "a.look.think": ["A pair."]}
    played = play(workflow, replies, can=NATIVE_TOOLS, store=tmp_path / "runs.db")
    assert (played.model.requests[0].tools[0].description, played.result.raw_answer) == (
        "Looks a thing up",
        None,
    )
    assert [wait.step for wait in played.result.waiting] == ["a.look.sign"]
    assert (played.resume(answer="Yes").raw_answer, played.texts()[-1], played.heard()) == (
        "Done.",
        "A pair.",
        "Done.",
    )
    assert played.result.usage.model_calls == 3


def test_a_call_runs_a_workflow_unless_a_function_replaces_it(sound):
    sound("input: COUNT\nsteps: {a: {set: {twice: '{{ input.n * 2 }}'}}}", "double.yaml")
    workflow = sound("""
        tools: {double: {workflow: double.yaml}}
        steps: {a: {call: double, args: {n: 2}, routes: [end: "{{ output.twice }}"]}}
    """)
    assert [workflow.run(tools=tools).structured for tools in ({}, {"double": lambda n: {"twice": 9}})] == [
        4,
        9,
    ]


def test_a_case_scripts_files_and_workflow_tools(sound, write, cli):
    sound(LOOK, "look.yaml")
    sound("""
        tools: {look: {workflow: look.yaml}}
        steps:
          a: {read: absent.txt, routes: [goto: b]}
          b: {wait: 600, routes: [goto: c]}
          c: {call: look, args: {n: 1}, routes: [{end: "{{ steps.a.output }} {{ output }}", exit: 5}]}
    """)
    write(
        "flow.test.yaml",
        """
        workflow: flow.yaml
        cases:
          - name: scripted
            reads: {a: [Text]}
            tools: {look: [whole]}
            expect: {raw_answer: Text whole, exit: 5}
          - name: run
            reads: {a: [Text]}
            replies: {c.look.think: [inner]}
            answers: {c.look.sign: ["Yes"]}
            expect: {raw_answer: Text inner}
    """,
    )
    ran = cli("test", "flow.test.yaml", "--report", "report.html")
    assert ran.returncode == 0, ran.stdout
    assert "runs look" in cli("graph", "flow.yaml").stdout


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("steps: {a: {set: 1, carry: 0}}", "`carry` goes with `each`"),
        ("steps: {a: {each: '[1]', as: input, set: 1}}", "has a meaning already"),
        ("steps: {a: {each: '[1]', as: n, set: '{{ item }}'}}", "`item`"),
        ("steps: {a: {each: '[1]', carry: '', set: '{{ carry + 1 }}'}}", "text"),
        (
            NUMBERS + "steps: {a: {each: input.all, carry: null, set: 1, output: {type: integer}}}",
            "If no item",
        ),
        ("steps: {a: {set: 1, routes: [{fail: No, exit: 2}]}}", "`exit` goes with `end`"),
        ("steps: {a: {wait: soon}}", "must be a number"),
        ("steps: {a: {wait: 1, routes: [goto: a]}}", "for ever"),
        ("steps: {a: {set: {n: 1}, routes: [end: '{{ steps.a.history[0].m }}']}}", "`m`"),
        (
            f"steps: {{a: {{ask: Hm, output: {strings('team')}, choices: {{taem: '[1]'}}}}}}",
            "Did you mean `team`",
        ),
        (
            f"steps: {{a: {{ask: Hm, output: {strings('team')}, choices: {{team: '[1]'}}}}}}",
            "each of its choices",
        ),
        ("tools: {t: {python: 'os:getcwd', ok: [1]}}\nsteps: {a: {call: t}}", "`ok` goes with"),
        ("tools: {t: {workflow: flow.yaml}}\nsteps: {a: {call: t}}", "can't run itself"),
    ],
)
def test_a_fault_is_found_before_the_run(write, text, said):
    [found] = surestep.validate(write("flow.yaml", text))
    assert found.severity == "error" and said in found.message


@pytest.mark.parametrize("required", [True, False])
def test_the_checker_knows_the_choices_of_lists_within_lists(sound, required):
    def holding(name, schema):
        return {"type": "object", "properties": {name: schema}, "required": [name] * required}

    def listing(schema):
        return {"type": "array", "items": schema}

    lines = listing(listing(holding("sku", {"type": "string"})))
    output = holding("boxes", listing(holding("is-packed", holding("lines", lines))))
    prices = (
        "{% for box in output.boxes | default([]) %}{% for row in box['is-packed'].lines | default([]) %}"
        "{% for line in row %}{% if line.sku %}{{ input[line.sku] }}{% endif %}"
        "{% endfor %}{% endfor %}{% endfor %}"
    )
    workflow = sound(f"""
        input: {{type: object, additionalProperties: {{type: number}}}}
        steps:
          pack:
            prompt: {{text: Pack.}}
            output: {json.dumps(output)}
            choices: {{"boxes[].is-packed.lines[][].sku": input | list}}
            routes: [end: "{prices}"]
    """)
    replies = [{"boxes": [{"is-packed": {"lines": [[{"sku": sku}]]}}]} for sku in ("Z9", "A1")]
    assert play(workflow, replies, {"A1": 2}).result.raw_answer == "2"


def test_a_path_from_a_var_is_read_and_typed_like_a_written_one(sound, write):
    write("a.txt", "Hello")
    workflow = sound("""
        vars: {file: a.txt}
        steps: {a: {read: "{{ vars.file }}", routes: [end: "{{ output | upper }}"]}}
    """)
    assert workflow.run().raw_answer == "HELLO"


def test_the_output_of_a_table_must_be_a_list(write):
    [finding] = surestep.validate(write("flow.yaml", "steps: {a: {read: a.csv, output: {type: object}}}"))
    assert finding.code == "type-mismatch" and "list of rows" in finding.message


@pytest.mark.parametrize(("default", "given"), [("none.png", "a.png"), ("[]", ["a.png"]), ("null", "a.png")])
def test_an_attachment_from_a_var_needs_no_files(sound, tmp_path, default, given):
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    workflow = sound(f"""
        vars: {{scan: {default}}}
        steps: {{a: {{prompt: {{text: Look.}}, attach: "{{{{ vars.scan }}}}"}}}}
    """)
    with Provider(["Seen."]) as provider:
        result = workflow.run(vars={"scan": given}, model="openai/gpt-4o", api_base=provider.url)
    assert result.raw_answer == "Seen." and "data:image/png" in json.dumps(provider.requests[0].body)


def test_a_profiles_command_keeps_the_tools_other_keys(sound):
    command = json.dumps([sys.executable, "-c", "import sys; print(input()); sys.exit(1)"])
    workflow = sound(f"""
        tools: {{check: {{command: [absent], stdin: Hello, ok: [1]}}}}
        profiles: {{dev: {{tools: {{check: {{command: {command}}}}}}}}}
        steps: {{a: {{call: check, routes: [end: "{{{{ output.status }}}} {{{{ output.stdout | trim }}}}"]}}}}
    """)
    assert workflow.run(profile="dev").raw_answer == "1 Hello"
