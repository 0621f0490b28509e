"""`unsent-argument`: a `call` gives an HTTP tool an argument that its request has no place for."""

from collections.abc import Sequence

from surestep.check.flow.dataflow import Analysis
from surestep.check.infer.log import Log
from surestep.check.infer.names import args_of
from surestep.check.infer.templates import type_of_value
from surestep.check.types.members import keys_of
from surestep.expr import ObjectValue, TextValue, Value
from surestep.position import Position
from surestep.spec.compiled import CallStep, HttpSource, Tool, with_branches
from surestep.spec.query import has_implied_query, placed_arguments, query_arguments
from surestep.spelling import correction, did_you_mean
from surestep.wording import listed


def check_arguments(analyses: Sequence[Analysis], log: Log) -> None:
    for analysis in analyses:
        for name, top in analysis.graph.flow.steps.items():
            for step in with_branches(top):
                if isinstance(step, CallStep) and step.args:
                    for position, keys in _arguments(step.args, analysis.logs[name]):
                        _check(step.tool, keys, position, log)


def _arguments(args: Value, visit: Log) -> list[tuple[Position, list[str]]]:
    """The names that each place gives."""
    if isinstance(args, ObjectValue):
        return [(position, [key]) for key, position in args.key_positions.items()]
    template = args.template if isinstance(args, TextValue) else None
    scopes = (scope for source, node, scope in visit.scopes if source is template and not node)
    return [(args.position, keys_of(type_of_value(args, scope, Log()))) for scope in scopes]


def _check(tool: Tool, keys: list[str], position: Position, log: Log) -> None:
    source, args = tool.source, dict.fromkeys(keys)
    if not isinstance(source, HttpSource) or not has_implied_query(source) or not source.url.ast:
        return
    sent = {*placed_arguments(args, source), *query_arguments(args, tool.input, source)}
    if unsent := [key for key in keys if key not in sent]:
        known = keys_of(args_of(tool))
        reason = (
            f"its `input` does not name {'it' if len(unsent) == 1 else 'them'}"
            if tool.input
            else "it has no `input`"
        )
        advice = (
            did_you_mean(unsent[0], known)
            or " Describe each argument in the tool's `input`, or write its `query`."
        )
        names = listed(unsent, "and")
        message = f"The tool `{tool.name}` leaves {names} out of its {source.method} request"
        log.report(
            position,
            "unsent-argument",
            f"{message}, because {reason}.{advice}",
            fix=correction(unsent[0], known),
        )
