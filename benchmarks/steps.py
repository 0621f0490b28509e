"""CPU for a step, with an instant model."""

import asyncio
import os
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

import penguiflow
import pydantic_ai
from burr.core import ApplicationBuilder, GraphBuilder, action
from pydantic import BaseModel
from pydantic_ai.models.function import FunctionModel
from targets import OpenTarget
from workload import (
    INPUT,
    REPLY,
    STEPS,
    InstantModel,
    Verdict,
    bare_step,
    compare,
    langgraph_of,
    template,
    write_workflow,
)

import surestep

Run = Callable[[], Any]
STEP = OpenTarget("A step, times the floor,", 3.3, ceiling=9)


def with_surestep(folder: Path) -> Run:
    workflow, model = surestep.load(write_workflow(folder)), InstantModel()

    async def run() -> Any:
        return (await workflow.arun(INPUT, model=model)).structured

    return run


def with_burr() -> Run:
    step = action(reads=["input"], writes=["output"])(
        lambda state: state.update(output=bare_step(state["input"]))
    )
    edges = pairwise(STEPS)
    graph = GraphBuilder().with_actions(**dict.fromkeys(STEPS, step)).with_transitions(*edges).build()

    def run() -> Any:
        application = (
            ApplicationBuilder().with_graph(graph).with_state(input=INPUT).with_entrypoint(STEPS[0]).build()
        )
        return application.run(halt_after=[STEPS[-1]])[2]["output"]

    return run


class Carried(BaseModel):
    input: dict[str, str]
    output: dict[str, Any] | None = None


def with_penguiflow() -> Run:
    async def step(message: Carried, _context: Any) -> Carried:
        return Carried(input=message.input, output=bare_step(message.input))

    registry = penguiflow.ModelRegistry()
    for name in STEPS:
        registry.register(name, Carried, Carried)
    first, second, third = (
        penguiflow.Node(step, name=name, policy=penguiflow.NodePolicy(validate="both")) for name in STEPS
    )
    flow = penguiflow.create(first.to(second), second.to(third), third.to())
    flow.run(registry=registry)

    async def run() -> Any:
        await flow.emit(Carried(input=INPUT))
        return (await flow.fetch()).output

    return run


def with_untyped_penguiflow() -> Run:
    async def step(message: dict[str, Any], _context: Any) -> dict[str, Any]:
        return {**message, "output": bare_step(message["input"])}

    first, second, third = (
        penguiflow.Node(step, name=name, policy=penguiflow.NodePolicy(validate="none")) for name in STEPS
    )
    flow = penguiflow.create(first.to(second), second.to(third), third.to())
    flow.run()

    async def run() -> Any:
        await flow.emit({"input": INPUT})
        return (await flow.fetch())["output"]

    return run


def with_pydantic_ai() -> Run:
    async def reply(*_: Any) -> pydantic_ai.ModelResponse:
        return pydantic_ai.ModelResponse(parts=[pydantic_ai.TextPart(REPLY)])

    agent = pydantic_ai.Agent(FunctionModel(reply), output_type=pydantic_ai.PromptedOutput(Verdict))

    async def run() -> Any:
        results = [await agent.run(template.render(input=INPUT)) for _ in STEPS]
        return results[-1].output.model_dump()

    return run


async def main(folder: Path) -> int:
    os.environ["PYDANTIC_AI_NO_BANNER"] = "1"
    graph = langgraph_of()
    runs = {
        "Floor": lambda: [bare_step(INPUT) for _ in STEPS][-1],
        "Surestep": with_surestep(folder),
        "Burr": with_burr(),
        "PenguiFlow": with_penguiflow(),
        "PenguiFlow, untyped": with_untyped_penguiflow(),
        "LangGraph": lambda: graph.invoke({"input": INPUT})["output"],
        "Pydantic AI": with_pydantic_ai(),
    }
    return int(not STEP.holds((await compare(runs, time.process_time, "CPU"))["Surestep"]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(asyncio.run(main(Path(scratch))))
