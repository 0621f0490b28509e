"""What follows a validated response. Routing tables and hooks both speak in these."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Any

from surestep.values import Json


@dataclass(frozen=True, slots=True)
class Response:
    """What a hook sees. The values are its own copies."""

    step: str
    output: Json
    text: str
    calls: Json
    input: Json
    state: Json
    steps: Json
    degraded: bool


@dataclass(slots=True)
class Go:
    step: str
    state: Json = field(default_factory=dict)
    message: str | None = None

    def with_state(self, /, **state: Any) -> "Go":
        """Hands these values to the destination as its `state`."""
        return replace(self, state=self.state | state)

    def with_message(self, message: str) -> "Go":
        """Gives the destination a user turn."""
        return replace(self, message=message)


@dataclass(slots=True)
class Finish:
    value: Json


@dataclass(slots=True)
class Abort:
    message: str


@dataclass(slots=True)
class Reject:
    message: str


Transition = Go | Finish | Abort | Reject
Hook = Callable[[Response], Transition | Awaitable[Transition | None] | None]


@dataclass(slots=True)
class Decision:
    """A transition that leaves the step, and the route or policy that it came from."""

    transition: Go | Finish | Abort
    edge: str | None = None
    when: str | None = None
    exit: int | None = None


def go(step: str) -> Go:
    """Goes on to another step."""
    return Go(step)


def end(value: Any = None) -> Finish:
    """Ends the run with a value, which must pass the workflow's `output` schema."""
    return Finish(value)


def fail(message: str) -> Abort:
    """Fails the run."""
    return Abort(message)


def reject(message: str) -> Reject:
    """Refuses the response as a rule would. It spends a repair attempt, and the model sees the message."""
    return Reject(message)
