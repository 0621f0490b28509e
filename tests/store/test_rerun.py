"""A rerun pays only for the requests that have changed, and never repeats a side effect by itself."""

import asyncio
import hashlib
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import surestep
from support.provider import Provider
from surestep import ModelReply, UsageError
from surestep.hosts.savings import was_held_back

CHAIN = """
name: chain
steps:
  first: {prompt: {text: "one {{ input.text }}"}, routes: [goto: second]}
  second: {prompt: {text: "two {{ steps.first.output }}"}, routes: [goto: third]}
  third: {prompt: {text: "three {{ steps.second.output }}"}}
"""
PAYING = """
name: paying
tools:
  pay:
    input: {type: object, properties: {amount: {type: integer}}}
    confirm: CONFIRM
steps:
  first: {prompt: {text: one}, routes: [goto: pay]}
  pay: {call: pay, args: {amount: 5}, routes: [goto: last]}
  last: {prompt: {text: two}}
"""


class Counter:
    """No two of its replies are the same."""

    def __init__(self):
        self.asked = []

    async def complete(self, request):
        self.asked.append(request.messages[-1].text)
        return ModelReply(f"reply {len(self.asked)}", input_tokens=3, output_tokens=2, cost=0.5)


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def home(request, tmp_path):
    if request.param == "postgres":
        return {"store": request.getfixturevalue("postgres").url()}
    return {"store": tmp_path / "runs.db"} if request.param == "sqlite" else {}


@pytest.fixture
def model():
    return Counter()


@pytest.fixture
def paid():
    return []


@pytest.fixture
def paying(flow, model, home, paid):
    """Loads the workflow with some edits. `options` are for its first run."""

    def paying(*edits, confirm=False):
        text = PAYING.replace("CONFIRM", json.dumps(confirm))
        for old, new in edits:
            text = text.replace(old, new)
        return flow(text)

    def pay(amount: int):
        paid.append(amount)
        return {"receipt": len(paid)}

    paying.options = {"model": model, "tools": {"pay": pay}, **home}
    return paying


@pytest.mark.parametrize(
    ("old", "new", "asked"),
    [
        ("steps:", "# A comment.\nsteps:", []),
        ("third", "renamed", []),
        ("[goto: third]", "[{when: 'output == \"\"', fail: empty}, goto: third]", []),
        ("three", "3", ["3 reply 2"]),
        ("two", "2", ["2 reply 1", "three reply 4"]),
        ("third: {", "third: {params: {temperature: 1}, ", ["three reply 2"]),
    ],
)
def test_an_edit_costs_only_the_requests_that_it_changes(flow, model, home, old, new, asked):
    first = flow(CHAIN).run({"text": "a"}, model=model, **home)
    second = flow(CHAIN.replace(old, new)).rerun(first)
    assert model.asked[3:] == asked
    assert second.status == "completed" and second.run_id == f"{first.run_id}-rerun-1"
    usage = second.usage
    assert (usage.model_calls, usage.reused_calls) == (len(asked), 3 - len(asked))
    assert (usage.input_tokens, usage.cost or 0) == (3 * len(asked), 0.5 * len(asked))


@pytest.mark.parametrize(
    ("how", "calls"),
    [({"from_step": "second"}, 2), ({"fresh": True}, 3), ({"limits": {"model_calls": 0}}, 0)],
)
def test_reuse_can_be_cut_short_and_counts_against_no_limit(flow, model, home, how, calls):
    workflow = flow(CHAIN)
    second = workflow.rerun(workflow.run({"text": "a"}, model=model, **home), **how)
    assert (second.status, second.usage.model_calls, len(model.asked)) == ("completed", calls, 3 + calls)


def test_another_model_is_asked_itself(flow, model, home):
    workflow = flow(CHAIN)
    assert (
        workflow.rerun(workflow.run({"text": "a"}, model=model, **home), model=Counter()).usage.model_calls
        == 3
    )


def test_an_unknown_step_and_another_workflow_are_refused(flow, model, home):
    first = flow(CHAIN).run({"text": "a"}, model=model, **home)
    with pytest.raises(UsageError, match="Did you mean `second`"):
        flow(CHAIN).rerun(first, from_step="secnd")
    with pytest.raises(surestep.errors.RunConflictError, match="`chain`"):
        flow(CHAIN.replace("name: chain", "name: other")).rerun(first)


def test_equal_requests_stay_samples_of_their_own(flow, model, home):
    text = "steps:\n  draw: {each: range(N) | list, prompt: {text: draw}, routes: [end: '{{ output }}']}"
    first = flow(text.replace("N", "3")).run(model=model, **home)
    second = flow(text.replace("N", "5")).rerun(first)
    third = flow(text.replace("N", "6")).rerun(first)
    assert second.structured[:3] == first.structured
    assert len(set(third.structured)) == len(model.asked) == 6


def test_a_changed_rule_pays_only_for_its_repair(flow, home):
    text = "steps: {n: {prompt: {text: n}, output: COUNT, rules: [{check: output.n > MIN, message: SAY}]}}"
    with Provider([{"n": 1}, {"n": 5}, {"n": 6}]) as provider:
        options = {"model": "openai/test", "api_base": provider.url, **home}
        first = flow(text.replace("MIN", "2").replace("SAY", "more")).run(**options)
        results = [
            flow(text.replace("MIN", least).replace("SAY", say)).rerun(first)
            for least, say in [("0", "more"), ("3", "more"), ("3", "higher")]
        ]
    assert [(one.structured["n"], one.usage.model_calls) for one in results] == [(1, 0), (5, 0), (6, 1)]


def test_the_same_call_of_a_tool_is_reused_and_needs_no_approval(paying, paid):
    workflow = paying(confirm=True)
    first = workflow.resume(workflow.run(**paying.options), answer=True)
    events = []
    second = paying(("text: one", "text: uno"), confirm=True).rerun(first, on_event=events.append)
    assert (second.status, paid) == ("completed", [5])
    assert [(e.result, e.reused) for e in events if e.type == "tool_called"] == [({"receipt": 1}, True)]


@pytest.mark.parametrize(
    ("edits", "how"),
    [
        ([("amount: 5", "amount: 6")], {}),
        ([], {"fresh": True}),
        ([], {"from_step": "pay"}),
        ([("amount: 5}", "amount: 6}, on_error: {goto: last}")], {}),
    ],
)
def test_a_tool_with_nothing_to_reuse_stops_the_run(paying, paid, edits, how):
    first, edited = paying().run(**paying.options), paying(*edits)
    stopped = edited.rerun(first, **how)
    assert (stopped.status, stopped.stopped_at, paid) == ("failed", "pay", [5])
    assert "--repeat-tools" in stopped.error and edited.resume(stopped).status == "failed"
    assert (edited.resume(stopped, repeat_tools=True).status, len(paid)) == ("completed", 2)


def test_a_renamed_tool_is_still_held_back(paying, paid):
    first = paying().run(**paying.options)
    renamed = paying(("  pay:\n", "  charge:\n"), ("call: pay", "call: charge"))
    assert renamed.rerun(first, tools={"charge": paying.options["tools"]["pay"]}).status == "failed"
    assert paid == [5]


def test_a_tool_that_only_a_rerun_reached_is_not_run_by_the_next(paying, paid):
    first = paying(("[goto: pay]", "[{when: 'output == \"\"', goto: pay}, goto: last]")).run(**paying.options)
    assert [paying().rerun(first).status for _ in range(2)] == ["completed"] * 2
    assert paid == [5]


def test_an_approval_is_not_carried_to_a_call_that_is_made_again(paying, paid):
    workflow = paying(confirm=True)
    first = workflow.resume(workflow.run(**paying.options), answer=True)
    second = workflow.rerun(first, from_step="pay", repeat_tools=True)
    assert (second.status, paid) == ("waiting", [5])
    assert (workflow.resume(second, answer=True).status, paid) == ("completed", [5, 5])


def test_a_denial_holds(paying, paid):
    workflow = paying(confirm=True)
    first = workflow.resume(workflow.run(**paying.options), answer=False)
    assert (workflow.rerun(first).status, paid) == ("degraded", [])


def test_an_idempotent_tool_is_asked_again(paying, paid):
    workflow = paying(("confirm: false", "idempotent: true"))
    assert workflow.rerun(workflow.run(**paying.options)).usage.model_calls == 0
    assert paid == [5, 5]


def test_answers_are_reused_and_a_rerun_that_waited_goes_on_reusing(flow, model, home):
    text = """
    steps:
      name: {ask: Name?, routes: [goto: age]}
      age: {ask: Age?, routes: [goto: greet]}
      greet: {prompt: {text: "Greet {{ steps.name.output }}"}}
    """
    first = flow(text).resume(flow(text).run(model=model, **home), answer="A")
    first = flow(text).resume(first, answer="3")
    edited = flow(text.replace("Age?", "Years?"))
    second = edited.rerun(first)
    assert [wait.text for wait in second.waiting] == ["Years?"]
    assert (edited.resume(second, answer="4").usage.reused_calls, model.asked) == (1, ["Greet A"])


def test_the_command_uses_today_s_files_and_the_run_s_own_settings(cli, flow, write):
    text = "vars: {word: one}\n" + CHAIN.replace('"one', '"{{ vars.word }}')
    flow(text)
    with Provider(lambda request: f"to {request.text}") as provider:
        model = ("--model", "openai/gpt-4o", "--api-base", provider.url)
        cli("run", "flow.yaml", "--set", "text=a", "--var", "word=uno", "--run-id", "r", *model)
        flow(text.replace("three", "3"))
        ran = cli("rerun", "r")
        assert (ran.returncode, ran.stdout, len(provider.requests)) == (0, "to 3 to two to uno a\n", 4)
        assert "Reused 2 model calls, which saved 36 tokens and $" in ran.stderr
        assert json.loads(cli("show", "r-rerun-1", "--json").stdout)["usage"]["reused_calls"] == 2
        assert cli("rerun", "r-rerun-1", "--from", "third").returncode == 0 and len(provider.requests) == 5
    assert "Temporal cannot be reused" in cli("rerun", "r", "--temporal", "127.0.0.1:1").stderr


class Deterministic:
    async def complete(self, request):
        said = json.dumps([[message.text for message in request.messages], dict(request.params)])
        await asyncio.sleep(0)
        return ModelReply(json.dumps({"n": hashlib.sha256(said.encode()).digest()[0] % 4}))


STEPS = st.lists(
    st.fixed_dictionaries(
        {
            "word": st.sampled_from("ab"),
            "reads": st.booleans(),
            "least": st.integers(0, 2),
            "message": st.sampled_from(["low", "small"]),
            "items": st.integers(0, 2),
            "loops": st.booleans(),
            "seed": st.integers(0, 1),
        }
    ),
    min_size=1,
    max_size=3,
)


def written(steps):
    body = {}
    for index, step in enumerate(steps):
        before = f" {{{{ steps.s{index - 1}.output }}}}" * (step["reads"] and index > 0)
        onward = {"goto": f"s{index + 1}"} if index + 1 < len(steps) else {"end": {"last": "{{ output }}"}}
        body[f"s{index}"] = {
            "prompt": {"text": step["word"] + before},
            "params": {"seed": step["seed"]},
            "output": {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]},
            "rules": [{"check": f"output.n >= {step['least']}", "message": step["message"]}],
            "routes": [{"goto": f"s{index}", "max": 1}] * step["loops"] + [onward],
        } | ({"each": f"range({step['items']}) | list", "concurrency": 1} if step["items"] else {})
    return f"steps: {json.dumps(body)}"


@settings(max_examples=40, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(before=STEPS, edits=STEPS, data=st.data())
def test_a_rerun_gives_what_a_fresh_run_would(flow, home, before, edits, data):
    after = [
        {key: data.draw(st.sampled_from([value] * 4 + [edit[key]])) for key, value in step.items()}
        for step, edit in zip(before, edits, strict=False)
    ]
    model = Deterministic()
    first, edited = flow(written(before)).run(model=model, **home), flow(written(after))
    again, fresh = edited.rerun(first), edited.run(model=model)
    incidental = {"run_id", "usage", "steps"}
    assert again.model_dump(exclude=incidental) == fresh.model_dump(exclude=incidental)
    assert again.usage.model_calls + again.usage.reused_calls == fresh.usage.model_calls
    assert before != after or again.usage.model_calls == 0


def test_a_rerun_that_is_approved_second_reuses_the_call(paying, paid):
    workflow = paying(confirm=True)
    first = workflow.run(**paying.options)
    second = workflow.rerun(first)
    assert [workflow.resume(run, answer=True).status for run in (first, second)] == ["completed"] * 2
    assert paid == [5]


def test_a_run_that_is_approved_after_its_rerun_stops_before_the_tool(paying, paid):
    workflow = paying(confirm=True)
    first = workflow.run(**paying.options)
    assert workflow.resume(workflow.rerun(first), answer=True).status == "completed"
    stopped = workflow.resume(first, answer=True)
    assert "--repeat-tools" in stopped.error and paid == [5]
    assert workflow.resume(stopped, repeat_tools=True).status == "completed" and paid == [5, 5]


def test_a_rerun_that_begins_just_as_its_run_is_resumed_is_not_forgotten(flow, store, paid, monkeypatch):
    options = {"store": store, "model": Counter(), "tools": {"pay": lambda amount: paid.append(amount)}}
    careful, hasty = (flow(PAYING.replace("CONFIRM", confirm)) for confirm in ("true", "false"))
    careful.run(run_id="r", **options)
    add, reopen = surestep.Store.add, surestep.Store.reopen

    async def both():
        is_allowed, is_read = asyncio.Event(), asyncio.Event()

        async def add_late(*arguments):
            is_allowed.set()
            await is_read.wait()
            return await add(*arguments)

        async def reopen_late(*arguments):
            is_read.set()
            await rerun
            return await reopen(*arguments)

        monkeypatch.setattr(surestep.Store, "add", add_late)
        monkeypatch.setattr(surestep.Store, "reopen", reopen_late)
        rerun = asyncio.create_task(hasty.arerun("r", **options))
        await is_allowed.wait()
        return await careful.aresume("r", answer=True, **options)

    assert was_held_back(asyncio.run(both())) and paid == [5]
    monkeypatch.setattr(surestep.Store, "reopen", reopen)
    assert was_held_back(careful.resume("r", **options)) and paid == [5]


def test_a_rerun_sees_a_tool_that_its_run_started_meanwhile(flow, store, paid):
    options = {"store": store, "tools": {"pay": lambda amount: paid.append(amount)}}
    careful = flow(PAYING.replace("CONFIRM", "true"))
    hasty = flow(PAYING.replace("CONFIRM", "false").replace("text: one", "text: uno"))
    careful.run(run_id="r", model=Counter(), **options)

    class Slow(Counter):
        async def complete(self, request):
            await careful.aresume("r", answer=True, model=Counter(), **options)
            return await super().complete(request)

    stopped = hasty.rerun("r", model=Slow(), **options)
    assert was_held_back(stopped) and paid == [5]


def test_a_run_is_not_held_back_by_its_own_call_that_a_rerun_reused(paying, paid):
    asking = "last: {ask: More, routes: [goto: more]}\n  more: {call: pay, args: {amount: 6}}"
    workflow = paying(("last: {prompt: {text: two}}", asking))
    first = workflow.run(**paying.options)
    assert workflow.rerun(first).status == "waiting"
    assert workflow.resume(first, answer="yes").status == "completed" and paid == [5, 6]


@pytest.mark.parametrize(
    ("old", "new", "calls"),
    [
        ("why: {}, verdict: {}", "verdict: {}, why: {}", 1),
        ("why: a, verdict: b", "verdict: b, why: a", 1),
        ("type: object, title: T", "title: T, type: object", 0),
    ],
)
def test_the_order_of_fields_is_part_of_a_request(flow, home, old, new, calls):
    text = """
    steps:
      judge:
        prompt: {text: judge}
        output: {type: object, title: T, properties: {why: {}, verdict: {}}}
        example: {why: a, verdict: b}
    """
    with Provider([{"why": "x", "verdict": "y"}], repeat=True) as provider:
        first = flow(text).run(model="openai/test", api_base=provider.url, **home)
        assert flow(text.replace(old, new)).rerun(first).usage.model_calls == calls


def test_a_failure_is_known_by_its_kind_and_not_by_its_words(flow, home):
    paying, options = flow(PAYING.replace("CONFIRM", "false")), {"model": Counter(), **home}
    first = paying.run(tools={"pay": lambda amount: amount}, **options)
    held = paying.rerun(first, fresh=True)
    echoed = flow("steps: {a: {set: 1, routes: [fail: '{{ input }}']}}", "echo.yaml").run(held.error, **home)
    assert echoed.error.endswith(held.error)
    assert [(one.error_kind, was_held_back(one)) for one in (held, echoed)] == [
        ("repeat", True),
        ("fail", False),
    ]


def test_a_pause_is_not_taken_for_a_tool_that_has_run(paying, paid):
    pause = ("{prompt: {text: one}, routes: [goto: pay]}", "{wait: 0.001, routes: [ROUTE]}")
    first = paying(pause, ("ROUTE", "{when: input.pay, goto: pay}, goto: last")).run(
        {"pay": False}, **paying.options
    )
    second = paying(pause, ("ROUTE", "goto: pay")).rerun(first)
    assert (second.status, paid) == ("completed", [5])
