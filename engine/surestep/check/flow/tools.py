"""The templates that adapters render: those of tool definitions and of model settings."""

from collections.abc import Iterable

from surestep.check.infer import names
from surestep.check.infer.assignability import check_type
from surestep.check.infer.log import Log
from surestep.check.infer.scope import Scope
from surestep.check.infer.templates import check_template, type_of_value
from surestep.check.types.atoms import FAULTY, Object, Type
from surestep.expr import Template, Value
from surestep.spec.compiled import CommandSource, Flow, HttpSource, McpSource, ModelSettings

_ENV_ALONE = Scope.of(env=names.ENV)
_ANY_OBJECT = Type([Object({}, FAULTY)])


def check_tools(flow: Flow) -> Log:
    log = Log()
    for tool in flow.tools.values():
        scope = Scope.of(args=names.args_of(tool), env=names.ENV, run=names.RUN)
        match source := tool.source:
            case HttpSource():
                _check([source.url, *source.headers.values(), source.body], scope, log)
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
    return log


def check_settings(settings: ModelSettings, log: Log) -> None:
    _check([settings.model, settings.api_base, settings.params], _ENV_ALONE, log)


def _check(parts: Iterable[Template | Value | None], scope: Scope, log: Log) -> None:
    for part in parts:
        if isinstance(part, Template):
            check_template(part, scope, log)
        elif part is not None:
            type_of_value(part, scope, log)
