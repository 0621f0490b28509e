"""Holds a finished run against its case's `expect`."""

from collections.abc import Iterator, Sequence

from surestep.documents.nodes import MappingNode, Node, one_or_more
from surestep.events import Event, ModelCalled, ToolCalled
from surestep.interpreter.result import Result
from surestep.model import ModelRequest
from surestep.testing.cases import Case, Failure
from surestep.testing.matching import excerpt, first_difference, text_diff, unnegated, value_diff
from surestep.values import Json, dump_json, format_path, shorten

_FIELDS = (
    "path",
    "structured",
    "exit",
    "raw_answer",
    "stopped_at",
    "rejected",
    "waiting",
    "usage",
    "confidence",
)
_IMPLIES_STATUS = {"failed": ("error", "stopped_at"), "waiting": ("waiting",)}


def unmet(case: Case, result: Result, events: Sequence[Event]) -> Iterator[Failure]:
    expect, actual = case.expect, result.model_dump()
    yield from _status(case, result)
    for key in _FIELDS:
        if key in expect:
            yield from _compare(key, expect[key], actual[key])
    if node := expect.get("error"):
        yield from _compare("error", node, _part(node.value, result.error))
    if node := expect.get("warnings"):
        parts = [*map(_part, node.value, result.warnings), *result.warnings[len(node.value) :]]
        yield from _compare("warnings", node, parts)
    if isinstance(table := expect.get("calls"), MappingNode):
        for tool, node in table.members.items():
            yield from _compare(f"calls.{tool}", node, calls_of(tool, events))
    if isinstance(table := expect.get("prompts"), MappingNode):
        for step, node in table.members.items():
            yield from _prompts(step, node, events)
    yield from _events(one_or_more(expect.get("events")), events)


def calls_of(tool: str, events: Sequence[Event]) -> list[Json]:
    """A call that was refused before it was made has only the text of its arguments."""
    made = (event for event in events if isinstance(event, ToolCalled) and event.tool == tool)
    return [call.args for call in made if call.error is None or not isinstance(call.args, str)]


def _status(case: Case, result: Result) -> Iterator[Failure]:
    node = case.expect.get("status")
    if node is None:
        # A case that is silent on it must not pass over a run that broke down.
        implying = _IMPLIES_STATUS.get(result.status, case.expect)
        if result.status == "completed" or any(key in case.expect for key in implying):
            return
    elif node.value == result.status:
        return
    reasons = [
        *([f"error at {result.stopped_at}: {result.error}"] if result.error else []),
        *(f"{wait.step} has no answer for: {wait.text}" for wait in result.waiting),
        *(f"warning: {warning}" for warning in result.warnings),
    ]
    diff = text_diff(node.value, result.status).split("\n") if node else []
    wanted = f", not {node.value}." if node else ". If that is meant, say so in `expect.status`."
    detail = excerpt([*diff, *(f"  {' '.join(reason.split())}" for reason in reasons)])
    yield Failure((node or case).position, f"`status` is {result.status}{wanted}", detail, is_diff=True)


def _part(expected: str | None, actual: str | None) -> str | None:
    return expected if expected and actual and expected in actual else actual


def _compare(name: str, node: Node, actual: Json) -> Iterator[Failure]:
    path = first_difference(node.value, actual)
    if path is not None:
        are_texts = isinstance(node.value, str) and isinstance(actual, str)
        diff = (text_diff if are_texts else value_diff)(node.value, actual)
        message = f"`{format_path((name, *path))}` is not as expected."
        yield Failure(node.find(*path).position, message, diff, is_diff=True)


def _prompts(step: str, node: Node, events: Sequence[Event]) -> Iterator[Failure]:
    requests = [_text_of(e.request) for e in events if isinstance(e, ModelCalled) and e.step == step]
    for entry in one_or_more(node):
        text = unnegated(entry)
        having = [request for request in requests if _unwrapped(text.value) in _unwrapped(request)]
        quoted = dump_json(shorten(text.value))
        if not requests:
            yield Failure(entry.position, f"`{step}` sent no request.")
        elif text is not entry and having:
            yield Failure(
                entry.position, f"A request of `{step}` has {quoted}:", excerpt(having[0].split("\n"))
            )
        elif text is entry and not having:
            message = f"No request of `{step}` has {quoted}. The last one was:"
            yield Failure(entry.position, message, excerpt(requests[-1].split("\n")))


def _text_of(request: ModelRequest) -> str:
    return "\n\n".join(message.text for message in request.messages)


def _unwrapped(text: str) -> str:
    return " ".join(text.split())


def _events(entries: Sequence[Node], events: Sequence[Event]) -> Iterator[Failure]:
    happened = [event.model_dump(mode="json") for event in events] if entries else []
    start = 0
    for entry in entries:
        node = unnegated(entry)
        wanted = {"type": node.value} if isinstance(node.value, str) else node.value
        found = [n for n, event in enumerate(happened) if first_difference(wanted, event) is None]
        later = [n for n in found if n >= start]
        kind = wanted["type"]
        if node is not entry:
            if found:
                yield Failure(
                    entry.position, f"There is such a `{kind}` event, at `{events[found[0]].step}`."
                )
        elif later:
            start = later[0] + 1
        elif not found and (alike := [event for event in happened[start:] if event["type"] == kind]):
            nearest = next((event for event in alike if event["step"] == wanted.get("step")), alike[0])
            yield Failure(entry.position, f"No `{kind}` event matches.", value_diff(wanted, nearest), True)
        else:
            where = " after the one above" if start else ""
            listing = excerpt([f"{event.type} {event.step or ''}".rstrip() for event in events])
            yield Failure(
                entry.position, f"There is no such `{kind}` event{where}. The events were:", listing
            )
