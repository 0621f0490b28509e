"""What the replies under way have shown so far. No journal has that yet, so watchers are sent it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from surestep.events import AnswerDelta, AnswerReset, Event, PartialValue
from surestep.hosts.protocol import Draft
from surestep.interpreter.effects import ModelCall
from surestep.values import Json


@dataclass(slots=True)
class _Call:
    key: str
    step: str | None = None
    pieces: list[str] = field(default_factory=list)
    value: Json = None
    replaces_text: bool = False


class Drafts:
    def __init__(self) -> None:
        self._calls: dict[str | None, _Call] = {}
        """By visit."""

    @contextmanager
    def during(self, call: ModelCall) -> Iterator[None]:
        visit = call.key.text.rpartition(":model.")[0]
        self._calls[visit] = _Call(call.key.text)
        try:
            yield
        finally:
            self._calls.pop(visit, None)

    def hear(self, event: Event) -> None:
        if call := self._calls.get(event.visit):
            call.step = event.step
            if isinstance(event, AnswerDelta) and not call.replaces_text:
                call.pieces.append(event.text)
            elif isinstance(event, AnswerReset):
                # Only the journal tells what a watcher must withdraw, so this text comes whole.
                call.replaces_text = True
            elif isinstance(event, PartialValue):
                call.value = event.value

    def dump(self) -> str:
        """From any thread."""
        calls = self._calls.copy().items()
        return json.dumps(
            [[c.key, c.step, visit, "".join(c.pieces), c.value] for visit, c in calls if c.step]
        )


def load_drafts(text: str | None) -> list[Draft]:
    return [Draft(*fields) for fields in json.loads(text or "[]")]
