"""Generated workflows are run against a model that wastes all it can, and never take more than the bound."""

import asyncio
import itertools
import json
import random

import pytest

import surestep
from surestep import Capabilities, ModelReply
from surestep.cost.bounds import Most
from surestep.cost.counting import Counter
from surestep.cost.expressions import size_of
from surestep.cost.sizes import Exact, list_of, record, text
from surestep.errors import ModelError, UnsupportedError
from surestep.expr import Template
from surestep.hosts.memory import MemoryHost
from surestep.hosts.options import Options
from surestep.interpreter.effects import Failed, Pause, Preflight, Returned, ToolUse
from surestep.model import ToolCall
from surestep.position import Source

WORD = {"type": "string", "maxLength": 12}
WORDS = {"type": "array", "maxItems": 3, "items": WORD}


def closed(**properties):
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


INPUT = closed(text=WORD, parts=WORDS, rounds={"type": "integer", "minimum": 0, "maximum": 2})
LARGEST = {"text": "😀" * 12, "parts": ["\x01" * 12] * 3, "rounds": 2}
VALUE = {"words": ["😀" * 12] * 3}
LOOK = {"command": ["true"], "description": "Looks.", "input": {"type": "object"}, "output": WORD}
PROMPTS = [
    "Go",
    "{{ input.text }}",
    "{{ input }}",
    "{% for p in input.parts %}{{ loop.index }} {{ p }}{% endfor %}",
]
LISTS = ["input.parts", "input.parts[:2]", "[1, 2]", "range(input.rounds)", "input.text | chunks(7)"]


class Waster:
    """It takes a token for each byte. With no `luck`, it does the worst that leaves the run going."""

    capabilities = Capabilities(dialect="openai", tools=True, priced=True, logprobs=True)

    def __init__(self, luck=None):
        self.luck, self.call, self.ids = luck, None, itertools.count()

    def price_of(self, read, written):
        return read * 1e-6 + written * 5e-6

    async def complete(self, request):
        step = self.call.step
        is_last_try = self.tries > step.retries
        if not is_last_try and self.does(0.7):
            raise ModelError("Down.", "outage")
        refusable = {
            "logprobs": request.logprobs,
            "schema": request.schema and step.mode != "schema",
            "tool_choice": request.require_tool,
            "tools": request.tools and step.mode != "tool",
            "system": request.messages[0].role == "system",
        }
        for feature in filter(refusable.get, refusable):
            if self.does(0.4):
                raise UnsupportedError("No.", feature)
        read = sum(len(f"{one.text}{one.tool_calls or ''}".encode()) for one in request.messages)
        read += len(json.dumps([request.schema, [tool.parameters for tool in request.tools]]))
        written = request.params["max_tokens"]
        usage = {"input_tokens": read, "output_tokens": written, "cost": self.price_of(read, written)}
        if step.tools and self.does(0.6):
            name, many = next(iter(step.tools)), 70 if "look" in step.tools else 2
            calls = [ToolCall("", name, json.dumps({"n": next(self.ids)})) for _ in range(many)]
            final = [ToolCall("", "final_response", "{}")] * bool(self.luck and self.does(0.5))
            return ModelReply(tool_calls=(*calls, *final), **usage)
        if self.does(0.4):
            return ModelReply("x" * written, finish="length", **usage)
        return ModelReply(json.dumps(VALUE, ensure_ascii=False), **usage)

    def does(self, chance):
        return self.luck is None or self.luck.random() < chance


class World:
    """Tells the model which call it answers, fails tools, and skips pauses."""

    def __init__(self, model):
        self.model, self.tool_calls, self.failures = model, 0, {}

    def around(self, live):
        self.live, self.turn = live, asyncio.Lock()
        return self

    async def perform(self, effect):
        await asyncio.sleep(0)
        if isinstance(effect, Pause | Preflight):
            return Returned()
        if isinstance(effect, ToolUse):
            self.tool_calls += 1
            return Failed("outage", "Down.") if self.model.does(0.5) else Returned(LARGEST["text"])
        async with self.turn:
            who = effect.key.visit, effect.vote
            self.model.call, self.model.tries = effect, self.failures.get(who, 0) + 1
            outcome = await self.live.perform(effect)
            self.failures[who] = self.model.tries if getattr(outcome, "kind", None) == "outage" else 0
            return outcome


def take(program, model):
    """What a run takes, and the bounds for any input and for its own."""
    world = World(model)
    # Else a vote that starts late, on a busy machine, is spared the refusal that the first one met.
    options = Options(models={"one": model, "two": model}, intercept=world.around, shares_loop=False)
    result = asyncio.run(MemoryHost().start(program, LARGEST, options, "run"))
    assert result.error_kind not in ("setup", "bad_request", "expression"), result.error
    counter = Counter(program, options)
    bounds = [counter.of_any_run().total.usage, counter.of_run(LARGEST).total.usage]
    return (result.usage.model_calls, world.tool_calls, result.usage.cost or 0), bounds


def asking(rng, depth, prompts):
    step = {
        "prompt": {"text": rng.choice(prompts)},
        "model": "one",
        "params": {"max_tokens": 200},
        "retry": {"attempts": rng.randint(0, 2)},
        "repair": {"attempts": rng.randint(0, 2)},
        "degrade": {"value": VALUE},
        "on_error": {"value": VALUE},
    }
    if rng.random() < 0.7:
        step |= {"output": closed(words=WORDS), "mode": rng.choice(["auto", "prompted", "schema", "tool"])}
    else:
        step |= {"degrade": {"value": "none"}, "on_error": {"value": "none"}}
    if rng.random() < 0.3:
        step["fallback"] = [{"model": "two", "params": {"max_tokens": 300}}]
    extra = rng.choice(["", "", "votes", "tools", "memory"])
    if extra == "tools":
        step |= {
            "tools": [rng.choice(["look", "inner"]) if depth else "look"],
            "max_turns": rng.randint(1, 2),
        }
    return step | {"votes": {"votes": 2}, "memory": {"memory": "notes"}}.get(extra, {})


def working(rng, depth, prompts, kinds=("ask", "ask", "ask", "call", "workflow", "parallel")):
    kind = rng.choice(kinds)
    if kind == "call":
        step = {"call": "look", "on_error": {"value": ""}}
    elif kind == "workflow" and depth:
        step = {"workflow": "inner.yaml", "args": "{{ input }}"}
    elif kind == "parallel":
        return {"parallel": {name: working(rng, depth, prompts, kinds[:-1]) for name in "ab"}}
    else:
        step = asking(rng, depth, prompts)
    if rng.random() < 0.3 and "memory" not in step:
        step |= {"each": rng.choice(LISTS), "concurrency": rng.randint(1, 3)}
    return step


def generated(rng, depth):
    names, steps = [f"s{number}" for number in range(rng.randint(1, 2 + depth))], {}
    for at, name in enumerate(names):
        prompts = PROMPTS + [f"{{{{ steps.{earlier}.output | tojson }}}}" for earlier in names[:at]]
        step = steps[name] = working(rng, depth, prompts)
        back = {"goto": rng.choice(names[: at + 1]), "max": rng.choice([1, 2, "input.rounds"])}
        onward = {"goto": names[at + 1]} if names[at + 1 :] else {"end": "done"}
        step["routes"] = [back] * (rng.random() < 0.4) + [onward]
        if "prompt" in step and rng.random() < 0.2:
            step["degrade"] = {"goto": name, "max": 1}
    tools = {"look": LOOK | {"idempotent": rng.random() < 0.5}}
    tools |= {"inner": {"workflow": "tool.yaml", "description": "Asks."}} if depth else {}
    limits = rng.choice([{}, {}, {}, {"model_calls": 15}, {"cost": 0.004}, {"tokens": 2_000}, {"steps": 3}])
    return {"version": 1, "input": INPUT, "tools": tools, "limits": limits, "steps": steps}


@pytest.mark.parametrize("seed", range(40))
def test_no_run_takes_more(seed, write):
    rng = random.Random(seed)
    write("inner.yaml", json.dumps(generated(rng, 0)))
    as_tool = {
        "version": 1,
        "input": {"type": "object"},
        "output": WORD,
        "steps": {"s": asking(rng, 0, ["Go"])},
    }
    as_tool["steps"]["s"] = {
        k: v for k, v in as_tool["steps"]["s"].items() if k not in ("tools", "max_turns")
    }
    as_tool["steps"]["s"]["routes"] = [{"end": "done"}]
    write("tool.yaml", json.dumps(as_tool))
    program = surestep.load(write("flow.yaml", json.dumps(generated(rng, 1)))).program
    for luck in (None, rng):
        taken, bounds = take(program, Waster(luck))
        for most in bounds:
            assert not most.model_calls.causes and not most.tool_calls.causes
            for amount, bound in zip(taken, (most.model_calls, most.tool_calls, most.cost), strict=True):
                assert amount <= bound.amount + 1e-9


ASK = {"prompt": {"text": "Go"}, "model": "one", "params": {"max_tokens": 9}, "degrade": {"value": "none"}}
VALUED = ASK | {"output": WORD}
FALLBACK = [{"model": "two", "params": {"max_tokens": 9}}]


@pytest.mark.parametrize(
    ("step", "calls"),
    [
        (ASK, (6, 0)),
        (VALUED | {"mode": "prompted", "retry": {"attempts": 0}, "repair": {"attempts": 3}}, (5, 0)),
        (ASK | {"fallback": FALLBACK}, (12, 0)),
        (VALUED | {"mode": "prompted", "votes": 3, "retry": {"attempts": 0}}, (9, 0)),
        (ASK | {"each": "input.parts"}, (18, 0)),
        (ASK | {"routes": [{"goto": "s", "max": "input.rounds"}, {"end": "done"}]}, (18, 0)),
        ({"parallel": {"a": ASK, "b": ASK}}, (12, 0)),
        ({"call": "look", "each": "input.parts", "on_error": {"skip": True}}, (0, 9)),
    ],
)
def test_the_worst_run_reaches_it(step, calls, write):
    flow = {
        "version": 1,
        "input": INPUT,
        "tools": {"look": LOOK | {"idempotent": True}},
        "steps": {"s": step},
    }
    taken, (most, _) = take(surestep.load(write("flow.yaml", json.dumps(flow))).program, Waster())
    assert taken[:2] == calls == (most.model_calls.amount, most.tool_calls.amount)


@pytest.mark.parametrize(
    "written",
    [
        "t | chunks(5)",
        "t | chunks(9, 4)",
        "t | chunks(30)",
        "t | split(' ')",
        "t | upper",
        "t | truncate(6)",
        "t | replace(' ', '😀😀')",
        "t | indent(3)",
        "t[2:9] ~ '!'",
        "t | list",
        "t | tojson",
        "l | join(', ')",
        "l | map('upper') | list",
        "l | map('replace', 'a', 'bb') | list | length",
        "l | batch(2)",
        "[l, l] | flatten",
        "(l + l)[-5:]",
        "l | reverse",
        "range(l | length * 2 - 1)",
        "o | items",
        "[o, o] | map(attribute='t')",
        "[o, o] | groupby('t')",
    ],
)
def test_no_value_is_larger_than_its_size(written):
    template, rng = Template(Source.of_file(f"{{{{ {written} }}}}", "it")), random.Random(written)
    any_text = text(Most(40))
    size = size_of(template, {"t": any_text, "l": list_of(any_text, Most(3)), "o": record({"t": any_text})})
    assert not size.printed.causes
    for _ in range(150):
        letters = rng.choice(["ab .\n", "aaaaaaa \n", "😀", '\x01"', "ßﬃΐ", "a\u0301\u0301 ", "aaaa. \n\n"])
        texts = ["".join(rng.choices(letters, k=rng.choice([40, rng.randint(0, 40)]))) for _ in range(3)]
        scope = {"t": texts[0], "l": texts, "o": {"t": texts[0]}}
        assert Exact(template.evaluate(scope)).length.amount <= size.length.amount
        assert len(template.render(scope).encode()) <= size.printed.amount
