"""A run's events so far, as server-sent events. All subscribers read one list, each at its own place."""

import asyncio
import os
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress

from surestep.events import (
    AnswerDelta,
    AnswerReset,
    CallRetried,
    Event,
    ModelCalled,
    ModelFallback,
    ModeLowered,
    PartialValue,
    RunFinished,
    RunResumed,
    RunStarted,
    RunWaiting,
)
from surestep.hosts.protocol import Draft
from surestep.interpreter.result import Result
from surestep.server.catalog import Served

FINAL_ID = "end"

_BEFORE_TEXT = ModelCalled | CallRetried | ModeLowered | ModelFallback
"""What may be retold between a request and its reply's text."""

_Tally = Counter[tuple[str | None, str]]
"""Events by visit and type. Within a visit, their order is the same however often a run is replayed."""


class EventLog:
    def __init__(self, served: Served) -> None:
        self.frames: list[bytes] = []
        self._served = served
        self._rest: Result | None = None
        # Retold from the journal, the same log can come in another order and in other pieces.
        self._telling = os.urandom(4).hex()
        self._told = _Tally()
        self._ahead: dict[str | None, AnswerDelta] = {}
        """By visit: the text told of a reply that another process has under way."""
        self._values: dict[str | None, object] = {}
        self._grown = asyncio.Event()

    @property
    def is_over(self) -> bool:
        return self._rest is not None and not self._rest.waiting

    def ends_on(self, result: Result) -> bool:
        return self._rest is not None and _standing(self._rest) == _standing(result)

    def listener(self) -> Callable[[Event], None]:
        """For one stretch of the run. `settle` ends it, once a subscriber can act on what it is told."""
        repeats = _Tally()

        def hear(event: Event) -> None:
            # The process that wrote them has lost the run.
            for visit in list(self._ahead):
                self._withdraw(visit)
            if isinstance(event, RunStarted):
                repeats.update(self._told)
            if repeats[event.visit, event.type]:
                repeats[event.visit, event.type] -= 1
            elif not isinstance(event, RunResumed | RunWaiting | RunFinished):
                self._go_on(event)

        return hear

    def settle(self, result: Result) -> None:
        self._rest_on((RunWaiting if result.waiting else RunFinished)(run_id=result.run_id, result=result))

    def catching_up(self, goes_on: bool) -> Callable[[Event], None]:
        """Listens to a retelling from the start, and adds what is new. A run that `goes_on` gets no end."""
        counted = _Tally()
        is_new: dict[str | None, bool] = {}

        def hear(event: Event) -> None:
            if isinstance(event, RunWaiting | RunFinished):
                if not (goes_on and isinstance(event, RunFinished)):
                    self._rest_on(event)
                return
            # Text is retold in one piece, so it goes with the event before it.
            if not isinstance(event, AnswerDelta | AnswerReset):
                kind = event.visit, event.type
                counted[kind] += 1
                is_new[event.visit] = counted[kind] > self._told[kind]
            if not is_new.get(event.visit):
                return
            if isinstance(event, AnswerDelta) and event.visit in self._ahead:
                self._show(event)
                del self._ahead[event.visit]
                return
            if not isinstance(event, _BEFORE_TEXT):
                self._withdraw(event.visit)
            self._go_on(event)

        return hear

    def run_ahead(self, run_id: str, drafts: Iterable[Draft]) -> None:
        """Adds to a retelling what the journal does not have yet."""
        for _, step, visit, text, value in drafts:
            if text:
                self._show(AnswerDelta(run_id=run_id, step=step, visit=visit, text=text))
            if value is not None and value != self._values.get(visit):
                self._values[visit] = value
                self._go_on(PartialValue(run_id=run_id, step=step, visit=visit, value=value))

    def place_after(self, event_id: str | None) -> int:
        """Where a subscriber goes on. With an id from another telling, that is the start."""
        telling, _, number = (event_id or "").partition("-")
        known = telling == self._telling and number.isdecimal() and len(number) < 12
        return min(int(number), len(self.frames)) if known else 0

    def wake(self) -> None:
        self._grown.set()
        self._grown.clear()

    async def wait(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._grown.wait()

    def _show(self, whole: AnswerDelta) -> None:
        if whole.visit in self._ahead and not whole.text.startswith(self._ahead[whole.visit].text):
            self._withdraw(whole.visit)
        told = len(self._ahead[whole.visit].text) if whole.visit in self._ahead else 0
        self._ahead[whole.visit] = whole
        if rest := whole.text[told:]:
            self._go_on(whole.model_copy(update={"text": rest}))

    def _withdraw(self, visit: str | None) -> None:
        if told := self._ahead.pop(visit, None):
            self._go_on(AnswerReset(run_id=told.run_id, step=told.step, visit=visit))

    def _rest_on(self, event: RunWaiting | RunFinished) -> None:
        if not self.ends_on(event.result):
            self._rest = event.result
            self._add(event)

    def _go_on(self, event: Event) -> None:
        if self._rest is not None:
            self._rest = None
            self._add(RunResumed(run_id=event.run_id, at=event.at))
        self._add(event)

    def _add(self, event: Event) -> None:
        self._told[event.visit, event.type] += 1
        event_id = FINAL_ID if self.is_over else f"{self._telling}-{len(self.frames) + 1}"
        data = self._served.public(event).model_dump_json()
        self.frames.append(f"id: {event_id}\nevent: {event.type}\ndata: {data}\n\n".encode())
        self.wake()


def _standing(result: Result) -> object:
    return result.status, result.error, result.path, [waiting.id for waiting in result.waiting]
