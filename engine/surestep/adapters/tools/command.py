"""`command`: a program, run with no shell. Its standard output is the result."""

import re
from collections.abc import Sequence

from surestep.adapters.tools.context import ToolContext
from surestep.adapters.tools.process import find_program, render_environment, started
from surestep.adapters.tools.results import MAX_RESULT_BYTES, decode, text_or_json, too_big
from surestep.adapters.tools.runner import Runner
from surestep.adapters.tools.segments import render_segments
from surestep.errors import ToolError
from surestep.expr import Template
from surestep.spec.commands import data_in_program, data_in_script, shell_script
from surestep.spec.compiled import CommandSource, Tool
from surestep.spec.schema import Schema
from surestep.spec.schema.keywords import walk
from surestep.values import Json


class CommandRunner(Runner[CommandSource]):
    def check(self, tool: Tool, source: CommandSource) -> None:
        for _, reason in data_in_program(source):
            raise ToolError(reason)
        path = {name: value for name, value in source.env.items() if name == "PATH"}
        program = source.command[0].render(self.scope())
        find_program(program, tool.folder, render_environment(path, self.scope()))
        for _, reason in data_in_script(program, source.command):
            raise ToolError(reason)

    async def call(self, tool: Tool, source: CommandSource, args: Json, run: Json, call: ToolContext) -> Json:
        scope = self.scope(args, run, call)
        command = _render_command(source.command, scope, tool)
        environment = render_environment(source.env, scope)
        stdin = source.stdin.render(scope).encode() if source.stdin else b""
        output = bytearray()

        def collect(data: bytes) -> None:
            output.extend(data)
            if len(output) > MAX_RESULT_BYTES:
                raise too_big()

        async with started(command, tool.folder, environment, collect, spare_on_success=True) as child:
            child.stdin.write(stdin)
            child.stdin.close()
            if (status := await child.wait()) and status not in tool.ok:
                report = child.report(status, output.rstrip())
                raise ToolError(f"`{command[0]}` {report}", "outage" if status < 0 else "tool")
        text = decode(output).rstrip("\r\n")
        if not tool.ok:
            return text_or_json(text, tool.content)
        stdout = text_or_json(text, tool.content) if tool.content else text
        return {
            "status": status,
            "stdout": stdout,
            "stderr": child.stderr.decode(errors="replace").rstrip("\r\n"),
        }


def _render_command(templates: Sequence[Template], scope: dict[str, Json], tool: Tool) -> list[str]:
    command = [templates[0].render(scope)]
    script = shell_script(command[0], templates)
    takes_options = True
    for index, template in enumerate(templates[1:], 1):
        segments = render_segments(template, scope)
        argument = "".join(segment.text for segment in segments)
        if takes_options and argument.startswith("-"):
            first = next(segment for segment in segments if segment.text or segment.origin == "data")
            if first.origin == "data" and not _is_meant(argument, tool):
                raise ToolError(
                    f"argument {index} starts with `-`, so the program would read it as an option. "
                    'To allow such text, put "--" before it in `command`, or write --option={{ … }}'
                )
        takes_options = takes_options and template.constant != "--" and index != script
        command.append(argument)
    return command


def _is_meant(argument: str, tool: Tool) -> bool:
    """A negative number is no option, and one that the `input` schema spells out is the author's own."""
    if re.fullmatch(r"-\d+(\.\d+)?(e[+-]?\d+)?", argument, re.ASCII):
        return True
    return tool.input is not None and argument in tool.input.derived(_listed_values)


def _listed_values(schema: Schema) -> list[Json]:
    nodes = list(walk(schema.document, leaving_out="not"))
    return [value for node in nodes for value in (node.get("const"), *node.get("enum", ()))]
