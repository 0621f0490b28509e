"""What a new run takes from the journals of earlier ones."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import replace
from itertools import chain

from surestep.adapters.port import LivePort
from surestep.hosts.options import Options
from surestep.interpreter.effects import (
    Failed,
    ModelCall,
    Outcome,
    Replied,
    Returned,
    ToolUse,
    Unanswered,
    Wait,
)
from surestep.interpreter.journal import Entry, Journal
from surestep.spec.compiled import Program

Journals = Callable[[str], Awaitable[Mapping[str, Entry] | None]]
"""A run's entries, by its id. None if they were not kept."""

KINDS = ("model", "tool", "ask", "message", "confirm", "start")
"""The entries that reuse has any use for."""


_Started = tuple[str | None, str | None]
"""A tool with side effects that has run, and the name of the function that was passed for it."""
_UNKNOWN: _Started = None, None

_Offers = dict[tuple[str, str, str | None], dict[str, Outcome]]
"""One run's outcomes by kind, request and responder, and then by key, in the order in which they came."""


class EarlierRuns:
    """An older run is read only when the newer ones have nothing to give."""

    def __init__(
        self, program: Program, options: Options, own: Journal, port: LivePort, journals: Journals
    ) -> None:
        assert options.reuse
        self.until = options.reuse.until
        self._reuse = options.reuse
        self._options = options
        self._port = port
        self._journals = journals
        self._tools = {tool.name for tool in program.tools.values()}
        self._taken = {entry.outcome.origin for entry in own.entries.values()}
        self._offers: list[_Offers] = []
        self._forbidden: dict[_Started, bool] = {}
        self._reading = asyncio.Lock()

    async def take(self, effect: ModelCall | ToolUse | Wait, request: str) -> Outcome | None:
        if self._reuse.fresh or not self._reuse.runs:
            return None
        responder = None
        if not isinstance(effect, Wait) and (responder := await self._port.responder_of(effect)) is None:
            return None
        needs_probability = isinstance(effect, ModelCall) and self._port.models.would_score(effect)
        for index in range(len(self._reuse.runs)):
            offers = (await self._read(index)).get((effect.key.kind, request, responder), {})
            while (key := _next_offer(offers, effect.key.text, needs_probability)) is not None:
                outcome = offers.pop(key)
                if outcome.origin not in self._taken:
                    self._taken.add(outcome.origin)
                    if isinstance(outcome, Replied) and self._options.on_reuse:
                        self._options.on_reuse(outcome.reply)
                    return outcome
        return None

    async def forbids(self, tool: str, function: str | None) -> bool:
        if self._options.repeat_tools:
            return False
        async with self._reading:
            # Once for each tool: after its first start here, it is the other runs that are held back.
            if (tool, function) not in self._forbidden:
                # A tool that is gone may be here under another name. Another function is another tool.
                self._forbidden[tool, function] = any(
                    name not in self._tools or (name == tool and (ran == function or None in (ran, function)))
                    for name, ran in await self._started()
                )
        return self._forbidden[tool, function]

    async def _started(self) -> set[_Started]:
        """Read afresh, since the other runs may have gone on while this one was at work."""
        started = set[_Started]()
        for run_id in (*self._reuse.runs, *self._reuse.later):
            if (entries := await self._journals(run_id)) is None:
                return {_UNKNOWN}
            # What a later run only reused may be this run's own call.
            is_earlier = run_id in self._reuse.runs
            started.update(_started_in(e for e in entries.values() if is_earlier or not e.outcome.origin))
        return started

    async def _read(self, index: int) -> _Offers:
        async with self._reading:
            while len(self._offers) <= index:
                run_id = self._reuse.runs[len(self._offers)]
                self._offers.append(_offers(run_id, await self._journals(run_id) or {}))
        return self._offers[index]


def _next_offer(offers: Mapping[str, Outcome], own: str, needs_probability: bool) -> str | None:
    """The one under the same key, or else the earliest."""
    for key in chain([own] if own in offers else [], offers):
        if not needs_probability or getattr(offers[key], "probability", None) is not None:
            return key
    return None


def _started_in(entries: Iterable[Entry]) -> Iterable[_Started]:
    for entry in entries:
        if entry.kind == "start" and isinstance(entry.outcome, Returned):
            name, function = entry.outcome.value or _UNKNOWN
            yield name, function


def _offers(run_id: str, entries: Mapping[str, Entry]) -> _Offers:
    offers: _Offers = {}
    for key, entry in sorted(entries.items(), key=lambda item: item[1].ended):
        if _is_reusable(entry):
            outcome = replace(entry.outcome, origin=entry.outcome.origin or f"{run_id} {key}")
            responder = getattr(outcome, "responder", None)
            offers.setdefault((entry.kind, entry.request, responder), {})[key.partition("~")[0]] = outcome
    return offers


def _is_reusable(entry: Entry) -> bool:
    match entry.kind, entry.outcome:
        case ("model", Replied()) | ("tool", Returned() | Failed()):
            return True
        case ("ask" | "message", Returned()) | ("ask" | "message" | "confirm", Unanswered("declined")):
            return True
        case "confirm", Returned(approved):
            return approved is False
    return False
