import asyncio
from dataclasses import asdict
from typing import Annotated

import typer

from surestep.cli import flags
from surestep.cli.console import tools_aside
from surestep.cli.inputs import read_argument, read_input
from surestep.cli.loading import load_program
from surestep.hosts.preview import preview_request
from surestep.model import ModelRequest
from surestep.values import Json, dump_json


def render(
    file: flags.WorkflowFile,
    step: Annotated[str, typer.Argument(metavar="STEP", help="A prompt step.")],
    input: flags.Input = None,
    settings: flags.Settings = None,
    state: Annotated[str, typer.Option(metavar="JSON", help="What the incoming route hands over.")] = "{}",
    outputs: Annotated[
        str, typer.Option(metavar="JSON", help="The outputs of earlier steps, by name.")
    ] = "{}",
    item: Annotated[
        str | None, typer.Option(metavar="JSON", help="The item, for a step with `each`.")
    ] = None,
    model: flags.ModelId = None,
    api_base: flags.ApiBase = None,
    profile: flags.Profile = None,
    vars: flags.Vars = None,
    as_json: flags.AsJson = False,
) -> None:
    """Print the request that a step would send. No model is called, except one that embeds its shots."""
    program = load_program(file, profile, vars)
    scope = {
        "input": read_input(input, settings, program.flow.input),
        "state": read_argument("--state", state, lambda: "It takes a JSON object."),
        **({} if item is None else {"item": read_argument("--item", item), "index": 0}),
    }
    earlier = read_argument("--outputs", outputs, lambda: "It takes a JSON object, by step.")
    with tools_aside():
        name, mode, request = asyncio.run(preview_request(program, step, scope, earlier, model, api_base))
    shown = {"model": name, "mode": mode, **_as_json(request)}
    print(dump_json(shown, indent=2) if as_json else _as_text(shown))


def _as_json(request: ModelRequest) -> Json:
    return {
        "messages": [
            {
                "role": message.role,
                "text": message.text,
                "attachments": [a.source for a in message.attachments],
                **({"calls": [*map(asdict, message.tool_calls)]} if message.tool_calls else {}),
            }
            for message in request.messages
        ],
        "schema": request.schema,
        "tools": [asdict(tool) for tool in request.tools],
        "require_tool": request.require_tool,
        "params": request.params,
    }


def _as_text(shown: Json) -> str:
    parts = [f"model: {shown['model']}\nmode: {shown['mode']}"]
    for message in shown["messages"]:
        attached = "".join(f"\n[attached: {source[:100]}]" for source in message["attachments"])
        calls = "".join(f"[calls {call['name']}] {call['arguments']}" for call in message.get("calls", ()))
        parts.append(f"--- {message['role']}\n{message['text']}{calls}{attached}")
    parts += [
        f"--- {key}\n{dump_json(shown[key], indent=2)}" for key in ("schema", "tools", "params") if shown[key]
    ]
    return "\n\n".join(parts)
