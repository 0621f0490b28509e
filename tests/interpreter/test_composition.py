import asyncio
import json

import pytest

import surestep
from support.play import play
from surestep import ModelError, ModelReply


def each(flow, keys="", rest=""):
    return flow(
        "input: {type: array, items: {type: integer}}\n"
        "steps:\n  count: {each: input, prompt: {text: '{{ item }}'}, output: COUNT, repair: {attempts: 0}, "
        f"retry: {{attempts: 0}}, {keys}}}\n{rest}"
    )


class Echo:
    """Answers `{"n": item}` after `item` turns of the loop. A negative item gets junk."""

    def __init__(self, down=()):
        self.asked, self.running, self.peak, self.down = [], 0, 0, down

    async def complete(self, request):
        item = int(next(m for m in request.messages if m.role == "user").text.split()[0])
        self.asked.append(item)
        self.running += 1
        self.peak = max(self.peak, self.running)
        for _ in range(abs(item)):
            await asyncio.sleep(0)
        self.running -= 1
        if item in self.down:
            raise ModelError("down")
        return ModelReply(json.dumps({"n": item}) if item >= 0 else "junk")


def test_outputs_keep_their_order_within_the_concurrency(flow):
    model, items = Echo(), [30, 20, 10, 5, 4, 3, 2, 1]
    result = each(flow, "concurrency: 3").run(items, model=model, limits={"steps": 1})
    assert (result.structured, model.peak, result.path) == ([{"n": n} for n in items], 3, ["count"])
    assert each(flow).run([], model=model).structured == []


def test_a_skipped_item_is_left_out_but_listed(flow):
    routes = "routes: [end: {kept: '{{ output }}', items: '{{ steps.count.items }}'}]"
    result = each(flow, f"degrade: {{skip: true}}, {routes}").run([-9, 1, -2], model=Echo())
    assert (result.status, result.structured["kept"]) == ("degraded", [{"n": 1}])
    listed = [
        (one["index"], one["item"], one["output"], one["error"] and one["error"]["kind"])
        for one in result.structured["items"]
    ]
    assert listed == [
        (0, -9, None, "invalid_output"),
        (1, 1, {"n": 1}, None),
        (2, -2, None, "invalid_output"),
    ]
    assert [warning.split(":")[0] for warning in result.warnings] == ["count[0]", "count[2]"]


@pytest.mark.parametrize(("items", "ran"), [([40, -1, 5, 6], [0, 1]), ([-40, 1, 2, 99, 7], [0, 1, 2, 3])])
def test_a_goto_lets_running_items_finish_and_a_replay_goes_as_far(flow, items, ran):
    pause = "  pause: {ask: Go on?, routes: [end: \"{{ steps.count.items | map(attribute='index') }}\"]}"
    workflow, model = each(flow, "concurrency: 2, degrade: {goto: pause}", pause), Echo()
    result = workflow.resume(workflow.run(items, model=model), answer="yes")
    assert (result.structured, result.usage.model_calls, len(model.asked)) == (ran, len(ran), len(ran))


def test_only_unfinished_items_are_paid_for_after_an_outage(flow):
    workflow, model = each(flow, "concurrency: 3"), Echo()
    failed = workflow.run([1, 2, 9, 3, 20, 21, 22], model=Echo(down=(2, 9)))
    assert failed.status == "failed"
    assert len(workflow.resume(failed, model=model).structured) == 7
    assert sorted(model.asked) == [2, 9, 20, 21, 22]


def test_the_call_limit_holds_under_concurrency(flow):
    model = Echo()
    assert each(flow).run([5] * 20, model=model, limits={"model_calls": 3}).status == "failed"
    assert len(model.asked) == 3


def test_several_waits_are_answered_in_any_order(flow):
    workflow = flow("steps: {sign: {each: input.names, concurrency: 1, ask: 'Sign, {{ item }}'}}")
    played = play(workflow, input={"names": ["a", "b", "c"]})
    assert [waiting.id for waiting in played.result.waiting] == ["sign.0.0", "sign.0.1", "sign.0.2"]
    with pytest.raises(surestep.UsageError, match="3 waits"):
        played.resume(answer="?")
    played.resume(answer="C", wait="sign.0.2")
    played.resume(answer="A", wait="sign.0.0")
    assert played.resume(answer="B").structured == ["A", "B", "C"]


def test_branches_run_together_and_have_their_own_policies(flow):
    workflow = flow("""
        steps:
          fan:
            parallel:
              slow: {prompt: {text: "9"}, output: COUNT}
              bad: {prompt: {text: "-1"}, output: COUNT, repair: {attempts: 0}, degrade: {value: {n: 0}}}
              person: {ask: Name?}
    """)
    model = Echo()
    played = play(workflow, model=model)
    assert [waiting.step for waiting in played.result.waiting] == ["fan.person"]
    result = played.resume(answer="x")
    assert (result.status, result.structured) == (
        "degraded",
        {"slow": {"n": 9}, "bad": {"n": 0}, "person": "x"},
    )
    assert (model.peak, len(model.asked), len(result.warnings)) == (2, 2, 1)


def test_a_branchs_trouble_goes_to_the_steps_policy(flow):
    workflow = flow("""
        steps:
          fan:
            parallel: {bad: {prompt: {text: "-1"}, output: COUNT}}
            degrade: {value: {bad: {n: 0}}}
    """)
    result = workflow.run(model=Echo())
    assert (result.structured, len(result.warnings)) == ({"bad": {"n": 0}}, 1)
    assert result.warnings[0].startswith("fan.bad:")


INNER = """
    input: COUNT
    steps:
      count:
        prompt: {text: "{{ input.n }}"}
        output: COUNT
        routes: [{when: output.n == 1, fail: One!}, {when: output.n == 2, goto: person}, end: "{{ output }}"]
      person: {ask: How many?, output: COUNT}
"""


@pytest.mark.parametrize(
    ("n", "status", "structured"),
    [
        (3, "completed", {"n": 3}),
        (-1, "degraded", {"n": 100}),
        (1, "degraded", {"n": 200}),
        (2, "waiting", None),
    ],
)
def test_a_sub_workflows_ending_is_its_steps(flow, n, status, structured):
    flow(INNER, "inner.yaml")
    workflow = flow("""
        input: COUNT
        steps:
          sub:
            workflow: inner.yaml
            args: "{{ input }}"
            degrade: {value: {n: 100}}
            on_error: {value: {n: 200}}
    """)
    result = workflow.run({"n": n}, model=Echo())
    assert (result.status, result.structured, result.path) == (status, structured, ["sub"])
    assert len(result.warnings) == (status == "degraded")
    if result.waiting:
        assert workflow.resume(result, answer={"n": 7}).structured == {"n": 7}


@pytest.mark.parametrize(
    ("outer", "inner"), [("limits: {model_calls: 1}", ""), ("", "limits: {model_calls: 1}")]
)
def test_a_limit_in_a_sub_workflow_is_not_caught(flow, outer, inner):
    flow(f"    {inner}{INNER}", "inner.yaml")
    workflow = flow(
        f"{outer}\nsteps: {{sub: {{workflow: inner.yaml, args: {{n: -1}}, on_error: {{value: {{n: 0}}}}}}}}"
    )
    result = workflow.run(model=Echo())
    assert (result.status, result.stopped_at) == ("failed", "sub.count")
    lifted = workflow.resume(result, limits={"model_calls": 100})
    assert lifted.status == ("failed" if inner else "degraded")
    assert not inner or "sub-workflow's own limit" in lifted.error


class Stalling:
    """Answers a prompt with itself, and never answers `slow` while it `stalls`."""

    def __init__(self):
        self.asked, self.stalls = [], True

    async def complete(self, request):
        self.asked.append(request.messages[-1].text)
        if self.asked[-1] == "slow" and self.stalls:
            await asyncio.Event().wait()
        return ModelReply(self.asked[-1], input_tokens=3, cost=0.25)


COMPOSITE = ["workflow: inner.yaml", "parallel: {a: {prompt: {text: quick}}, b: {prompt: {text: slow}}}"]
QUICK_THEN_SLOW = "steps: {a: {prompt: {text: quick}, routes: [goto: b]}, b: {prompt: {text: slow}}}"


@pytest.mark.parametrize("kind", COMPOSITE)
def test_a_step_of_steps_times_out_and_a_replay_agrees(flow, kind):
    flow(QUICK_THEN_SLOW, "inner.yaml")
    workflow = flow(f"""
        steps:
          work: {{{kind}, timeout: 0.3, on_error: {{goto: tell, with: {{why: "{{{{ error.kind }}}}"}}}}}}
          tell: {{ask: "{{{{ state.why }}}}"}}
    """)
    model = Stalling()
    waiting = workflow.run(model=model)
    assert (waiting.waiting[0].text, waiting.usage.model_calls, waiting.usage.cost) == ("timeout", 2, 0.25)
    assert workflow.resume(waiting) == waiting
    assert model.asked == ["quick", "slow"]


@pytest.mark.parametrize("kind", COMPOSITE)
def test_a_step_of_steps_that_timed_out_goes_on_from_there(flow, kind):
    flow(QUICK_THEN_SLOW, "inner.yaml")
    workflow, model = flow(f"steps: {{work: {{{kind}, timeout: 0.3}}}}"), Stalling()
    failed = workflow.run(model=model)
    assert (failed.status, failed.error) == ("failed", "The step did not finish within 0.3 s.")
    model.stalls = False
    result = workflow.resume(failed)
    assert (result.status, result.raw_answer) == ("completed", "slow")
    assert model.asked == ["quick", "slow", "slow"]


@pytest.mark.parametrize(("limit", "status"), [(3, "completed"), (2, "failed")])
def test_items_take_as_many_steps_as_the_longest(flow, limit, status):
    flow("steps: {a: {set: 1, routes: [goto: b]}, b: {set: 2}}", "inner.yaml")
    workflow = flow("steps: {all: {each: '[1, 2, 3, 4]', workflow: inner.yaml}}")
    assert workflow.run(limits={"steps": limit}).status == status


def test_a_sub_workflows_schema_makes_its_string_structured(flow):
    flow("output: {type: string}\nsteps: {a: {set: hello}}", "inner.yaml")
    assert flow("steps: {sub: {workflow: inner.yaml}}").run().structured == "hello"
