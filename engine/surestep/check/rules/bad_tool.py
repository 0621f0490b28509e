"""`bad-tool`: a URL or a command that every run would refuse."""

import shutil
from collections.abc import Iterator, Sequence

from surestep.check.infer.log import Log
from surestep.errors import ToolError
from surestep.expr import ObjectValue, Template, Value
from surestep.position import Position
from surestep.spec.commands import data_in_program, data_in_script
from surestep.spec.compiled import (
    CommandSource,
    HttpSource,
    McpSource,
    Program,
    ToolSource,
)
from surestep.spec.urls import DataInHostError, host_header_with_data, outlines, require_new_parameters


def check_tool_sources(program: Program, log: Log) -> None:
    for tool in program.tools.values():
        for position, reason in _refusals(tool.source):
            log.report(position, "bad-tool", f"A run would refuse this, because {reason}.")


def _refusals(source: ToolSource) -> Iterator[tuple[Position, str]]:
    found: list[tuple[Template, str] | None] = []
    if isinstance(source, HttpSource):
        yield from _url_refusals(source.url, source.query)
        found.append(host_header_with_data(source.headers))
    elif isinstance(source, CommandSource) and source.command:
        found += data_in_program(source)
        found += data_in_script(source.command[0].constant or "", source.command)
    elif isinstance(source, McpSource) and source.url:
        yield from _url_refusals(source.url, None)
    if isinstance(source, CommandSource | McpSource) and _is_a_whole_line(source.command):
        found.append((source.command[0], "no shell splits it: give each argument as an item of the list"))
    yield from ((template.position, reason) for template, reason in filter(None, found))


def _url_refusals(url: Template, query: Value | None) -> Iterator[tuple[Position, str]]:
    branches = list(outlines(url))
    sound = [each for each in branches if isinstance(each, str)]
    for branch in branches:
        if isinstance(branch, DataInHostError) or not sound:
            yield url.position, str(branch)
            return
    for name, position in query.key_positions.items() if isinstance(query, ObjectValue) else ():
        try:
            for each in sound:
                require_new_parameters(each, [name])
        except ToolError as error:
            yield position, str(error)


def _is_a_whole_line(command: Sequence[Template]) -> bool:
    """As in `["wc -w"]`. A path may have spaces in it, and so, rarely, may a program's name."""
    line = (command and command[0].constant) or ""
    return len(words := line.split()) > 1 and not {"/", "\\"} & set(words[0]) and not shutil.which(line)
