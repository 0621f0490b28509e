"""Unknown usage is never zero, and limits still bind."""

import asyncio

import pytest

from support.provider import Provider, Reply
from support.provider_calls import ANTHROPIC, GEMINI, OLLAMA, OPENAI, call, completion
from surestep.batch.spending import Meter, Spending
from surestep.interpreter.result import Usage
from surestep.model import Capabilities, ModelReply
from surestep.testing import ScriptedModel

TWICE = "steps: {one: {prompt: {text: Hi}, routes: [{goto: two}]}, two: {prompt: {text: Hi}}}"
SILENT = Reply("Hello there", omit=("usage",))
PRICES = {"input_cost_per_token": 1, "output_cost_per_token": 1}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("model", "omit"),
    [
        (OPENAI, ("usage",)),
        (OPENAI, ("completion_tokens",)),
        (OPENAI, ("prompt_tokens",)),
        (ANTHROPIC, ("input_tokens",)),
        (ANTHROPIC, ("usage",)),
        (GEMINI, ("promptTokenCount",)),
        (GEMINI, ("usageMetadata",)),
        (OLLAMA, ("prompt_eval_count", "eval_count")),
    ],
)
def test_missing_counts_are_estimated_and_priced(model, omit, stream):
    with Provider([Reply("Hello there", omit=omit), "Hello there"]) as provider:
        silent, whole = (call(model, provider.url, stream=stream, params=PRICES) for _ in range(2))
    assert (silent.estimated, silent.cost) == (True, None)
    assert silent.input_tokens > 0 < silent.output_tokens
    assert silent.estimated_cost == silent.input_tokens + silent.output_tokens
    assert (whole.estimated, whole.cost) == (False, 18)


@pytest.mark.parametrize(("limit", "calls"), [("cost: 1.0e-9", 1), ("tokens: 1", 1), ("cost: 1", 2)])
def test_a_limit_binds_on_the_estimate(flow, limit, calls):
    with Provider([SILENT], repeat=True) as provider:
        result = flow(f"limits: {{{limit}}}\n{TWICE}").run(model=OPENAI, api_base=provider.url)
    assert (len(provider.requests), result.usage.cost) == (calls, None)
    assert result.status == ("completed" if calls == 2 else "failed")


BROKEN = completion({"content": "Half of a"}, finish="aborted", usage={"cost": 0.25})
WHOLE = completion({"content": "All of it"}, usage={"cost": 0.5})


@pytest.mark.parametrize("retries", [0, 1], ids=["resumed", "retried"])
def test_a_reply_that_broke_off_is_in_the_usage(flow, store, retries):
    workflow = flow(f"steps: {{one: {{prompt: {{text: Hi}}, retry: {{attempts: {retries}}}}}}}")
    with Provider([BROKEN, WHOLE]) as provider:
        result = workflow.run(model=OPENAI, api_base=provider.url, store=store)
        if not retries:
            assert (result.status, result.usage.cost) == ("failed", 0.25)
            result = workflow.resume(result)
    assert result.raw_answer == "All of it"
    for usage in (result.usage, result.steps["one"]):
        assert (usage.model_calls, usage.input_tokens, usage.output_tokens, usage.cost) == (
            2,
            2000,
            200,
            0.75,
        )


def test_a_limit_binds_on_replies_that_broke_off(flow):
    with Provider([BROKEN], repeat=True) as provider:
        result = flow(f"limits: {{tokens: 1000}}\n{TWICE}").run(model=OPENAI, api_base=provider.url)
    assert (len(provider.requests), result.error_kind) == (1, "limit")


def test_a_batchs_budget_binds_on_replies_that_broke_off(flow):
    async def run(url):
        workflow = flow("steps: {one: {prompt: {text: Hi}, retry: {attempts: 0}}}")
        rows = workflow.batch([{}] * 5, model=OPENAI, api_base=url, budget={"tokens": 2000}, concurrency=1)
        return [row async for row in rows]

    with Provider([BROKEN], repeat=True) as provider:
        asyncio.run(run(provider.url))
    assert len(provider.requests) == 2


def test_a_model_object_that_reports_nothing_is_held_to_a_token_limit(flow):
    result = flow(f"limits: {{tokens: 1}}\n{TWICE}").run(model=ScriptedModel(["a", "b"]))
    assert "`tokens`" in result.error and result.usage.model_calls == 1


@pytest.mark.parametrize("reply", [ModelReply("a"), ModelReply("a", input_tokens=3, output_tokens=1)])
def test_a_reply_with_no_price_stops_the_next_call_under_a_cost_limit(flow, reply):
    model = ScriptedModel([reply], repeat=True, capabilities=Capabilities(priced=True))
    assert "came with no price" in flow(f"limits: {{cost: 5}}\n{TWICE}").run(model=model).error
    assert len(model.requests) == 1


@pytest.mark.parametrize("budget", [{"cost": 1e-9}, {"tokens": 1}])
def test_a_batchs_budget_binds_on_the_estimate(flow, budget):
    async def statuses(url):
        rows = flow("steps: {one: {prompt: {text: Hi}}}").batch(
            [{}] * 4, model=OPENAI, api_base=url, budget=budget
        )
        return sorted([result.status async for result in rows])

    with Provider([SILENT], repeat=True) as provider:
        assert asyncio.run(statuses(provider.url)).count("completed") == len(provider.requests) == 1


def test_rows_of_unknown_cost_count_at_the_price_of_their_tokens():
    spending = Spending({"cost": 25})
    spending.pricing = lambda read, written: read + 2 * written
    spending.add(Usage(input_tokens=10, output_tokens=2))
    assert spending.refusal() is None
    spending.settle(Usage(input_tokens=10, output_tokens=2), Meter(spending))
    assert "reached its `cost` budget" in spending.refusal()


class Slow:
    """Each call takes 100 tokens and a dollar."""

    capabilities = Capabilities(priced=True)

    def __init__(self):
        self.at_once = self.most_at_once = 0

    async def complete(self, request):
        self.at_once += 1
        self.most_at_once = max(self.most_at_once, self.at_once)
        for _ in range(200):
            await asyncio.sleep(0)
        self.at_once -= 1
        return ModelReply("Yes.", input_tokens=90, output_tokens=10, cost=1)


ITEMS = "{each: range(6) | list, prompt: {text: Hi}}"
BRANCHES = "{parallel: {" + ", ".join(f"{name}: {{prompt: {{text: Hi}}}}" for name in "abcdef") + "}}"


@pytest.mark.parametrize("step", [ITEMS, BRANCHES, "{each: range(6) | list, workflow: inner.yaml}"])
@pytest.mark.parametrize(("limit", "calls"), [({"tokens": 1}, 1), ({"tokens": 300}, 3), ({"cost": 3.5}, 4)])
def test_calls_side_by_side_stop_where_calls_in_a_row_would(flow, write, step, limit, calls):
    write("inner.yaml", "version: 1\nlimits: {tokens: 5000}\nsteps: {one: {prompt: {text: Hi}}}")
    workflow = flow(f"steps: {{all: {step}}}")
    result = workflow.run(model=Slow(), limits=limit)
    assert (result.error_kind, result.usage.model_calls) == ("limit", calls)
    result = workflow.resume(result, limits=dict.fromkeys(limit, 1000))
    assert (result.status, result.usage.model_calls) == ("completed", 6)


def test_calls_go_side_by_side_where_a_limit_has_room_for_them(flow):
    model = Slow()
    assert flow(f"steps: {{all: {ITEMS}}}").run(model=model, limits={"cost": 6}).status == "completed"
    assert model.most_at_once == 5


@pytest.mark.parametrize("limit", [{"model_calls": 6}, {"tokens": 600}, {"cost": 6}])
def test_resuming_under_the_same_limit_makes_no_call(flow, write, limit):
    write("inner.yaml", f"version: 1\n{TWICE}")
    workflow = flow("steps: {all: {each: range(6) | list, workflow: inner.yaml}}")
    result = workflow.run(model=Slow(), limits=limit)
    assert (result.error_kind, result.usage.model_calls) == ("limit", 6)
    result = workflow.resume(result)
    assert (result.error_kind, result.usage.model_calls) == ("limit", 6)


@pytest.mark.parametrize("is_called", [False, True])
def test_an_answered_item_counts_what_later_items_have_spent(flow, write, tmp_path, is_called):
    write(
        "item.yaml",
        "version: 1\nsteps: {one: {prompt: {text: Hi}, routes: [goto: ask]},"
        " ask: {ask: More, routes: [goto: two]}, two: {prompt: {text: Hi}}}",
    )
    items = (
        "limits: {tokens: 300}\nsteps: {all: {each: range(3) | list, concurrency: 1, workflow: item.yaml}}"
    )
    write("items.yaml", f"version: 1\n{items}")
    workflow = flow("steps: {outer: {workflow: items.yaml}}" if is_called else items)
    options = {"model": Slow(), "store": tmp_path / "runs.db"}
    first = workflow.run(**options)
    result = workflow.resume(first.run_id, answer="Yes", wait=first.waiting[0].id, **options)
    assert (result.error_kind, result.usage.model_calls) == ("limit", 3)


def test_a_small_call_says_nothing_of_the_size_of_another_steps_votes(flow):
    replies = [ModelReply("Yes.", input_tokens=tokens, output_tokens=1) for tokens in (1, *[500] * 5)]

    class Growing(Slow):
        async def complete(self, request):
            await super().complete(request)
            return replies.pop(0)

    workflow = flow(
        "steps: {one: {prompt: {text: Hi}, routes: [goto: two]}, two: {prompt: {text: Hi}, votes: 5}}"
    )
    result = workflow.run(model=Growing(), limits={"tokens": 300})
    assert (result.error_kind, result.usage.model_calls) == ("limit", 2)
