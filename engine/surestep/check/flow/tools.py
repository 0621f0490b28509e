"""The templates that adapters render: those of tool definitions and of model settings."""

import shutil
from collections.abc import Iterable, Iterator, Sequence

from surestep.check.findings import Log
from surestep.check.infer import names
from surestep.check.infer.assignability import check_type
from surestep.check.infer.scope import Scope
from surestep.check.infer.templates import check_template, type_of_value
from surestep.check.rules.plain_text import check_blanks
from surestep.check.types.atoms import FAULTY, Object, Type
from surestep.errors import ToolError
from surestep.expr import ObjectValue, Template, Value
from surestep.position import Position
from surestep.spec.commands import data_in_program, data_in_script
from surestep.spec.compiled import CommandSource, Flow, HttpSource, McpSource, ModelSettings, ToolSource
from surestep.spec.urls import DataInHostError, host_header_with_data, outlines, require_new_parameters

_ENV_ALONE = Scope.of(env=names.ENV)
_ANY_OBJECT = Type([Object({}, FAULTY)])


def check_tools(flow: Flow, log: Log) -> None:
    for tool in flow.tools.values():
        scope = Scope.of(args=names.args_of(tool), env=names.ENV, run=names.RUN)
        match source := tool.source:
            case HttpSource():
                _check([source.url, *source.headers.values(), source.body], scope, log)
                check_blanks(source.url, "args", scope, log)
                if query := source.query:
                    check_type(type_of_value(query, scope, log), query.position, log, _ANY_OBJECT, "`query`")
            case CommandSource():
                _check([*source.command, *source.env.values(), source.stdin], scope, log)
            case McpSource():
                _check(
                    [*source.command, *source.env.values(), source.url, *source.headers.values()],
                    _ENV_ALONE,
                    log,
                )
        for position, reason in _refusals(source):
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


def check_settings(settings: ModelSettings, log: Log) -> None:
    _check([settings.model, settings.api_base, settings.params], _ENV_ALONE, log)


def _check(parts: Iterable[Template | Value | None], scope: Scope, log: Log) -> None:
    for part in parts:
        if isinstance(part, Template):
            check_template(part, scope, log)
        elif part is not None:
            type_of_value(part, scope, log)
