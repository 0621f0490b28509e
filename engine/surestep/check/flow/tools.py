"""The templates that adapters render: those of tool definitions and of model settings."""

from collections.abc import Iterable

from surestep.check.infer import names
from surestep.check.infer.assignability import check_type
from surestep.check.infer.log import Log
from surestep.check.infer.scope import Scope
from surestep.check.infer.templates import check_template, type_of_value
from surestep.check.types.atoms import FAULTY, Object, Type
from surestep.check.types.constants import types_of
from surestep.expr import ConstantValue, Template, Value
from surestep.spec.compiled import CommandSource, Flow, HttpSource, McpSource, ModelSettings

_ANY_OBJECT = Type([Object({}, FAULTY)])


def check_tools(flow: Flow) -> Log:
    log = Log()
    settings = Scope.of(env=names.ENV, **types_of(flow.constants))
    for tool in flow.tools.values():
        scope = settings.bind(args=names.args_of(tool), run=names.RUN, call=names.CALL)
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
                    settings,
                    log,
                )
    return log


def check_settings(settings: ModelSettings, scope: Scope, log: Log) -> None:
    """Only `model` may read values of the run."""
    if settings.model and settings.model.constant is None:
        check_template(settings.model, scope.bind(env=names.ENV), log)
    elif settings.model:
        text = ConstantValue(settings.model.position, settings.model.constant)
        log.constants.append((text, scope.bind(env=names.ENV), scope.names()))
    for part in filter(None, (settings.api_base, settings.params)):
        template = part if isinstance(part, Template) else next(part.templates(), None)
        _check([part], Scope.of(env=names.ENV, **types_of(template.constants if template else {})), log)


def _check(parts: Iterable[Template | Value | None], scope: Scope, log: Log) -> None:
    for part in parts:
        if isinstance(part, Template):
            check_template(part, scope, log)
        elif part is not None:
            type_of_value(part, scope, log)
