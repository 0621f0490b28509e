"""What the page shows of one run. `assets/run/data.d.ts` describes it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime

from surestep import events as told
from surestep.interpreter.result import Result, Usage
from surestep.report.html.clock import WorkClock
from surestep.report.html.entries import Narrator
from surestep.report.html.history import History
from surestep.report.html.places import OUTCOMES, Place, Places, walk
from surestep.report.html.texts import Texts, both_ends
from surestep.spec.compiled import Policy, Route
from surestep.values import Json, as_text

_PREVIEW = 80
_Edges = Mapping[str, Route | Policy]


def trace(history: History, texts: Texts) -> Json:
    record, places, clock = history.record, Places(history), WorkClock(history)
    edges: _Edges = {edge.id: edge for step in record.program.steps.values() for edge in step.ways_out}
    by_step: dict[str, list[Place]] = defaultdict(list)
    for place in walk(places.roots):
        by_step[place.step].append(place)
    warned = list(zip(record.result.warnings, places.of_warnings(record.result.warnings), strict=True))
    head, warnings_left_out, tail = both_ends(warned, texts.room.entries)
    warned = [*head, *tail]
    waiting = [(f"{wait.step}: {wait.text}", places.holding(wait.id)) for wait in record.result.waiting]
    chosen = [one for own in by_step.values() for one in _worth_keeping(own, texts.room.passes)]
    chosen += [place for _, place in places.stops if place]
    kept = {outer for place in chosen for outer in place.outwards()}

    def link(text: str, place: Place | None) -> Json:
        nearest = next((outer.id for outer in place.outwards() if outer in kept), None) if place else None
        return {"text": texts.text(text), "place": nearest}

    def tell(place: Place) -> Json:
        narrator = Narrator(texts, edges, place)
        return _place(place, clock, texts) | {
            "entries": narrator.tell(history.inputs),
            "children": [tell(child) for child in place.children if child in kept],
        }

    return {
        "id": record.result.run_id,
        "began": _iso(places.roots[0].started) if places.roots else None,
        "seconds": round(clock.total, 4),
        "input": texts.value(record.input),
        "settings": _settings(history, texts),
        **_result(record.result, texts),
        "warnings": [link(*one) for one in warned],
        "warningsLeftOut": warnings_left_out,
        "waiting": [link(*one) for one in waiting[: texts.room.entries]],
        "waitingLeftOut": max(len(waiting) - texts.room.entries, 0),
        "stops": [
            link(stop.failure.error, place)
            | {"at": _iso(stop.failure.time), "resumed": stop.resumed and _iso(stop.resumed)}
            for stop, place in places.stops
        ],
        "steps": [_step(name, own, edges, clock) for name, own in by_step.items()],
        "places": [tell(root) for root in places.roots if root in kept],
        "placeCount": len(places.roots),
    }


def _iso(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat()


def _settings(history: History, texts: Texts) -> Json:
    settings = {"profile": history.record.program.bundle.variant.profile, "vars": history.vars}
    given = {key: value for key, value in settings.items() if value}
    return texts.value(given) if given else None


def _result(result: Result, texts: Texts) -> Json:
    def optional(text: str | None) -> int | None:
        return None if text is None else texts.text(text)

    return {
        "status": result.status,
        "structured": None if result.structured is None else texts.value(result.structured),
        "answer": optional(result.raw_answer),
        "rejected": optional(result.rejected),
        "usage": result.usage.model_dump(),
    }


def _place(place: Place, clock: WorkClock, texts: Texts) -> Json:
    start = clock.at(place.started)
    seconds = clock.at(place.ended) - start
    known = {
        "id": place.id,
        "step": place.step,
        "outcome": place.outcome,
        "start": round(start, 4),
        "seconds": round(seconds, 4),
        **_spending([place.usage]),
    }
    first = place.happenings[0]
    if isinstance(first, told.ItemStarted):
        item = as_text(first.item)
        known |= {"index": first.index, "item": texts.clip(item)[:_PREVIEW]}
    else:
        known["number"] = place.number
    if (idle := place.ended - place.started - seconds) > 0.001:
        known["idle"] = round(idle, 3)
    # An item has no event for its end.
    ends = (one for one in place.happenings if isinstance(one, told.StepFinished))
    if (end := next(ends, place.ending.produced)) and end.confidence is not None:
        known["confidence"] = end.confidence
    if place.children:
        known["outcomes"] = _tally(place.children)
    return known


def _spending(usages: Sequence[Usage]) -> Json:
    """Only what is not zero, as a run may have thousands of places."""
    paid = [usage for usage in usages if usage.model_calls]
    costs = [usage.cost for usage in paid if usage.cost is not None]
    spent = {
        "calls": sum(usage.model_calls for usage in paid),
        "tokensIn": sum(usage.input_tokens for usage in paid),
        "tokensOut": sum(usage.output_tokens for usage in paid),
        "cost": sum(costs) if len(costs) == len(paid) else 0,
    }
    return {name: figure for name, figure in spent.items() if figure}


def _tally(places: Iterable[Place]) -> Json:
    counts = Counter(place.outcome for place in places)
    return [(outcome, counts[outcome]) for outcome in (*OUTCOMES, "ok") if counts[outcome]]


def _step(name: str, places: Sequence[Place], edges: _Edges, clock: WorkClock) -> Json:
    visits = [place for place in places if place.index is None]
    items = [place for place in places if place.index is not None]
    return {
        "name": name,
        "visits": len(visits),
        "items": len(items),
        "outcomes": _tally(items or visits),
        "taken": _taken(places, edges),
        "seconds": round(sum(clock.at(one.ended) - clock.at(one.started) for one in visits), 4),
        **_spending([one.usage for one in visits]),
    }


def _worth_keeping(places: Sequence[Place], most: int) -> list[Place]:
    """Each kind of trouble gets its share of the room, so that one failure among thousands is kept."""
    kinds: dict[tuple[str, bool], list[Place]] = defaultdict(list)
    for place in places:
        kinds[place.outcome, place.index is None].append(place)
    kept: list[Place] = []
    for done, alike in enumerate(sorted(kinds.values(), key=len)):
        head, _, tail = both_ends(alike, max(1, (most - len(kept)) // (len(kinds) - done)))
        kept += (*head, *tail)
    return kept


def _taken(places: Sequence[Place], edges: _Edges) -> Counter[str]:
    """How often each route, policy and failing rule was taken, by id. A routeless end has an empty id."""
    taken: Counter[str] = Counter()
    for event in (one for place in places for one in place.happenings if isinstance(one, told.BaseEvent)):
        edge = getattr(event, "edge", None)
        if not isinstance(event, told.TransitionTaken):
            rules = {problem.rule for problem in getattr(event, "problems", ())}
            taken.update(filter(None, (edge, *rules)))
        elif isinstance(edges.get(edge or ""), Route) or (edge is None and event.action == "end"):
            taken[edge or ""] += 1
    return taken
