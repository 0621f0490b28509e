"""The work for every library: three steps, each rendering a prompt and validating a six-field reply."""

import asyncio
import inspect
import json
import statistics
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, TypedDict

import jsonschema_rs
from jinja2.sandbox import SandboxedEnvironment
from pydantic import BaseModel, Field

import surestep

MODEL = "gpt-4o-mini"
STEPS = ("first", "second", "third")
PROMPT = "Classify this ticket from {{ input.customer }}: {{ input.text }}"
INPUT = {"customer": "a shop", "text": "I was charged twice for my order."}
FIELDS = {
    "kind": {"enum": ["billing", "bug", "question"]},
    "summary": {"type": "string", "maxLength": 200},
    "refund": {"type": "number", "minimum": 0},
    "priority": {"type": "integer", "minimum": 1, "maximum": 5},
    "urgent": {"type": "boolean"},
    "tags": {"type": "array", "items": {"type": "string"}},
}
SCHEMA = {"type": "object", "properties": FIELDS, "required": list(FIELDS), "additionalProperties": False}
VALUE = {
    "kind": "billing",
    "summary": "Charged twice",
    "refund": 19.5,
    "priority": 2,
    "urgent": False,
    "tags": ["card"],
}
REPLY = json.dumps(VALUE)

template = SandboxedEnvironment().from_string(PROMPT)
validator = jsonschema_rs.validator_for(SCHEMA)


class Verdict(BaseModel, extra="forbid"):
    kind: Literal["billing", "bug", "question"]
    summary: str = Field(max_length=200)
    refund: float = Field(ge=0)
    priority: int = Field(ge=1, le=5)
    urgent: bool
    tags: list[str]


def bare_step(input: Any) -> Any:
    """The floor. The engines that have no prompts or schemas of their own run exactly this in each node."""
    template.render(input=input)
    value = json.loads(REPLY)
    validator.validate(value)
    return value


class InstantModel:
    async def complete(self, request: surestep.ModelRequest) -> surestep.ModelReply:
        return surestep.ModelReply(REPLY)


def write_workflow(folder: Path, names: Sequence[str] = STEPS) -> Path:
    steps: dict[str, Any] = {name: {"prompt": {"text": PROMPT}, "output": SCHEMA} for name in names}
    for name, following in pairwise(names):
        steps[name]["routes"] = [{"goto": following}]
    texts = {key: {"type": "string"} for key in INPUT}
    input_schema = {"type": "object", "properties": texts, "required": list(INPUT)}
    file = folder / "steps.json"
    file.write_text(json.dumps({"version": 1, "input": input_schema, "steps": steps}))
    return file


class State(TypedDict, total=False):
    input: Any
    output: Any


def langgraph_of(checkpointer: Any = None) -> Any:
    from langgraph.graph import START, StateGraph

    nodes = [(name, lambda state: {"output": bare_step(state["input"])}) for name in STEPS]
    return StateGraph(State).add_sequence(nodes).add_edge(START, STEPS[0]).compile(checkpointer=checkpointer)


async def compare(
    runs: dict[str, Callable[[], Any]], clock: Callable[[], float], unit: str
) -> dict[str, float]:
    """Times each in turn, round after round, and gives the median of each round's ratio to the first."""
    rounds: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(16):
        for name, run in runs.items():
            began, count = clock(), 0
            while clock() - began < 0.1:
                for _ in range(10):
                    value = run()
                    assert (await value if inspect.isawaitable(value) else value) == VALUE, name
                count += 10
                await asyncio.sleep(0)
            rounds[name].append((clock() - began) / count / len(STEPS))
    floor, ratios = next(iter(rounds.values())), {}
    print(f"| | µs of {unit} for a step | Times the floor |\n|---|---|---|")
    for name, times in rounds.items():
        # The first round warms up.
        ratios[name] = statistics.median(
            time / least for time, least in zip(times[1:], floor[1:], strict=True)
        )
        print(f"| {name} | {statistics.median(times[1:]) * 1e6:,.0f} | {ratios[name]:.1f} |")
    print()
    return ratios
