"""Sorts a run's events by step, visit and item."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from surestep import events as told
from surestep.interpreter.result import Result, Waiting
from surestep.report.html.entries import Narrator
from surestep.report.html.texts import ROOMS, Texts, both_ends
from surestep.spec.compiled import Policy, Program, Route
from surestep.values import Json, dump_json

_PREVIEW = 80
_ROOMIEST = Texts(ROOMS[0])
_MARKS = ("failed", "degraded", "waiting", "repaired", "retried")
"""What can be said of a visit in one word, the gravest first."""
_MARK_OF_EVENT = {
    "structured_degraded": "degraded",
    "error_handled": "degraded",
    "structured_repair_attempt": "repaired",
    "call_retried": "retried",
    "model_fallback": "retried",
}


@dataclass(frozen=True)
class TracedRun:
    """A run with its events. The last of them has the result, unless the run was cut short."""

    title: str
    program: Program
    events: Sequence[told.Event]
    passed: bool | None = None
    """Of a test case."""
    notes: Sequence[str] = ()
    """Why a case failed."""


def abridged(event: told.Event) -> told.Event:
    """With no more of a request than a report can show, so that keeping all events takes little memory."""
    if not isinstance(event, told.ModelCalled):
        return event
    messages = tuple(
        replace(message, text=_ROOMIEST.abridge(message.text)) for message in event.request.messages
    )
    return event.model_copy(update={"request": replace(event.request, messages=messages)})


@dataclass(eq=False)
class _Pass:
    """A visit of a step, or one item within a visit."""

    step: str
    within: "_Pass | None"
    place: tuple[int, ...]
    """Sorts passes by visit and item, whatever order they ran in."""
    name: str
    is_item: bool
    events: list[told.Event | Waiting] = field(default_factory=list)
    """A `Waiting` stands for an answer that was refused."""
    marks: set[str] = field(default_factory=set)
    waits: list[Waiting] = field(default_factory=list)
    error: str | None = None

    @property
    def label(self) -> str:
        outer = _item_around(self.within)
        return f"{outer.label} of {outer.step} · {self.name}" if outer else self.name


def _item_around(one: _Pass | None) -> _Pass | None:
    while one and not one.is_item:
        one = one.within
    return one


def trace(run: TracedRun, texts: Texts) -> Json:
    """All that the page shows of one run."""
    edges: dict[str, Route | Policy] = {
        edge.id: edge
        for step in run.program.steps.values()
        for edge in (*step.routes, step.degrade, step.on_error)
        if edge
    }
    result: Result | None = getattr(run.events[-1], "result", None) if run.events else None
    passes = _sort_into_passes(run.events)
    if result:
        _mark_ending(passes, result)
    by_step: dict[str, list[_Pass]] = {}
    for one in passes.values():
        by_step.setdefault(one.step, []).append(one)
    started = next((event for event in run.events if isinstance(event, told.RunStarted)), None)
    return {
        "title": run.title,
        "id": run.events[0].run_id if run.events else None,
        "passed": run.passed,
        "notes": texts.lines(run.notes),
        "input": texts.value(started.input) if started else None,
        "settings": _settings(run.program, texts),
        "result": result and _result(result, texts),
        "steps": [_step(name, own, edges, texts) for name, own in by_step.items()],
    }


def _settings(program: Program, texts: Texts) -> Json:
    settings = {"profile": program.bundle.variant.profile, "vars": program.flow.constants.get("vars")}
    given = {key: value for key, value in settings.items() if value}
    return texts.value(given) if given else None


def _sort_into_passes(events: Sequence[told.Event]) -> dict[str, _Pass]:
    passes: dict[str, _Pass] = {}
    visits: Counter[tuple[str, _Pass | None]] = Counter()
    for event in events:
        for wait in event.result.waiting if isinstance(event, told.RunWaiting) else ():
            if wait.problems and (asker := _enclosing(passes, wait.id)):
                asker.events.append(wait)
        if event.visit is None or event.step is None or event.type.startswith(("answer_", "step_finished")):
            continue
        one = passes.get(event.visit)
        if one is None:
            within = _enclosing(passes, event.visit)
            outer = within.place if within else ()
            if isinstance(event, told.ItemStarted):
                one = _Pass(event.step, within, (*outer, event.index), f"Item {event.index}", True)
            else:
                # Visits are counted afresh for each item of an outer step.
                scope = event.step, _item_around(within)
                visits[scope] += 1
                one = _Pass(event.step, within, (*outer, visits[scope]), f"Visit {visits[scope]}", False)
            passes[event.visit] = one
        one.events.append(event)
        if mark := _MARK_OF_EVENT.get(event.type):
            one.marks.add(mark)
        elif isinstance(event, told.TransitionTaken) and event.action == "fail":
            one.marks.add("failed")
    return passes


def _enclosing(passes: dict[str, _Pass], key: str) -> _Pass | None:
    """The key of an item, a branch, an inner step or a wait extends the key of the visit that holds it."""
    for end in range(len(key), 0, -1):
        if key[end : end + 1] in ("", ".", "/", ":") and key[:end] in passes:
            return passes[key[:end]]
    return None


def _mark_ending(passes: dict[str, _Pass], result: Result) -> None:
    for wait in result.waiting:
        if one := _enclosing(passes, wait.id):
            one.waits.append(wait)
            one.marks.add("waiting")
    if result.error is None:
        return
    there = [one for one in passes.values() if one.step == result.stopped_at]
    if visits := [one for one in there if not one.is_item]:
        # Items run side by side, so the one that failed need not be the last.
        erred = [
            one for one in there if getattr(one.events[-1], "error", None) and not one.marks & {"degraded"}
        ]
        for one in erred:
            one.marks.add("failed")
        last = next((one for one in erred if not one.is_item), visits[-1])
        last.marks.add("failed")
        last.error = result.error


def _step(name: str, passes: list[_Pass], edges: dict[str, Route | Policy], texts: Texts) -> Json:
    kept = sorted(_worth_keeping(passes, texts.room.passes), key=lambda one: one.place)
    items = sum(one.is_item for one in passes)
    marks = Counter(mark for one in passes if (mark := _mark(one)))
    return {
        "name": name,
        "visits": len(passes) - items,
        "items": items,
        "marks": [(mark, marks[mark]) for mark in _MARKS if marks[mark]],
        "taken": _taken(passes, edges),
        "passes": [_tell(one, edges, texts) for one in kept],
        "leftOut": len(passes) - len(kept),
    }


def _worth_keeping(passes: list[_Pass], most: int) -> list[_Pass]:
    """Each kind of trouble gets its share of the room, so that one failure among thousands is kept."""
    kinds: dict[tuple[str | None, bool], list[_Pass]] = {}
    for one in passes:
        kinds.setdefault((_mark(one), one.is_item), []).append(one)
    kept: list[_Pass] = []
    for done, alike in enumerate(sorted(kinds.values(), key=len)):
        head, _, tail = both_ends(alike, max(1, (most - len(kept)) // (len(kinds) - done)))
        kept += (*head, *tail)
    return kept


def _mark(one: _Pass) -> str | None:
    return next((mark for mark in _MARKS if mark in one.marks), None)


def _taken(passes: list[_Pass], edges: dict[str, Route | Policy]) -> Counter[str]:
    """How often each route, policy and failing rule was taken, by id. A routeless end has an empty id."""
    taken: Counter[str] = Counter()
    for event in (event for one in passes for event in one.events):
        edge = getattr(event, "edge", None)
        if not isinstance(event, told.TransitionTaken):
            rules = {problem.rule for problem in getattr(event, "problems", ())}
            taken.update(filter(None, (edge, *rules)))
        elif isinstance(edges.get(edge or ""), Route) or (edge is None and event.action == "end"):
            taken[edge or ""] += 1
    return taken


def _tell(one: _Pass, edges: dict[str, Route | Policy], texts: Texts) -> Json:
    narrator = Narrator(texts, edges)
    entries = [*narrator.tell(one.events), *map(narrator.waiting, one.waits)]
    if one.error is not None:
        entries.append(narrator.stopped(one.error))
    first = one.events[0]
    item = texts.clip(dump_json(first.item))[:_PREVIEW] if isinstance(first, told.ItemStarted) else None
    return {"label": one.label, "item": item, "mark": _mark(one), "entries": entries}


def _result(result: Result, texts: Texts) -> Json:
    def optional(text: str | None) -> int | None:
        return None if text is None else texts.text(text)

    head, left_out, tail = both_ends(result.path, texts.room.passes)
    return {
        "status": result.status,
        "structured": None if result.structured is None else texts.value(result.structured),
        "answer": optional(result.raw_answer),
        "error": optional(result.error),
        "rejected": optional(result.rejected),
        "warnings": texts.lines(result.warnings),
        "waiting": texts.lines([f"{wait.step}: {wait.text}" for wait in result.waiting]),
        "path": [*head, left_out, *tail] if left_out else head,
        "steps": len(result.path),
        "usage": result.usage.model_dump(),
    }
