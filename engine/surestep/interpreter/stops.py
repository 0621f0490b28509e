"""The ways in which a step ends without an output. They never leave the interpreter."""

from collections.abc import Callable, Container, Sequence

from surestep.errors import DegradeKind, ErrorKind, FatalKind
from surestep.interpreter.keys import Key
from surestep.interpreter.result import Waiting
from surestep.interpreter.transitions import Decision
from surestep.problems import Problem, as_lines
from surestep.values import Json


class Stop(Exception):
    step: str | None = None
    """Where it began."""
    error: Json = None
    """The `error` that expressions see."""
    text: str = ""
    """What the step had said to people by then."""
    retry_keys: Sequence[Key] = ()
    """The journal's entries to forget if this ends the run."""
    detail: str | None = None
    """A fuller message, which may hold anything. It becomes the run's `error`, and goes nowhere else."""


class Trouble(Stop):
    """What a policy can take over from."""

    def __init__(self, kind: str, message: str, problems: Sequence[Problem], reply: str | None) -> None:
        self.kind = kind
        self.message = message
        self.problems = tuple(problems)
        self.reply = reply
        self.reported = False
        listed = [{"path": problem.path, "message": problem.message} for problem in problems]
        self.error = {"kind": kind, "message": message, "problems": listed, "reply": reply}


class Degraded(Trouble):
    def __init__(
        self, kind: DegradeKind, message: str, problems: Sequence[Problem] = (), reply: str | None = None
    ) -> None:
        super().__init__(kind, message, problems, reply)

    @classmethod
    def invalid(cls, subject: str, problems: Sequence[Problem], reply: str | None = None) -> "Degraded":
        return cls("invalid_output", f"{subject} is not valid: {summarize(problems)}", problems, reply)


class Errored(Trouble):
    def __init__(self, kind: ErrorKind, message: str, retry_keys: Sequence[Key] = ()) -> None:
        super().__init__(kind, message, (), None)
        self.retry_keys = retry_keys


class Fatal(Stop):
    def __init__(self, kind: FatalKind, message: str, reply: str | None = None) -> None:
        self.kind = kind
        self.message = message
        self.reply = reply

    @property
    def replays(self) -> bool:
        """Whether a replay is sure to meet it again. If not, nothing may be decided because of it."""
        return self.kind not in ("limit", "hook", "setup", "changed", "repeat")


class Diverted(Stop):
    """A policy's `goto`, or an `after` route."""

    def __init__(self, decision: Decision, trouble: Trouble | None = None) -> None:
        self.decision = decision
        if trouble:
            self.error, self.text = trouble.error, trouble.text


class Suspended(Stop):
    def __init__(self, waits: Sequence[Waiting]) -> None:
        self.waits = waits

    def may_end(self, answered: Container[str], clock: Callable[[], float]) -> bool:
        """Whether going over it again could come to anything else. A refused answer is told only once."""
        for wait in self.waits:
            if (
                wait.id in answered
                or wait.problems
                or (wait.deadline and wait.deadline.timestamp() <= clock())
            ):
                return True
        return False


def summarize(problems: Sequence[Problem]) -> str:
    return "; ".join(as_lines(problems))


def most_urgent(stops: Sequence[Stop]) -> Stop:
    """The one that speaks for work done side by side. It depends on their order, never on their timing."""
    for stop in stops:
        if isinstance(stop, Fatal) and not stop.replays:
            return stop
    for stop in stops:
        if not isinstance(stop, Suspended):
            if stop.retry_keys:
                stop.retry_keys = [key for other in stops for key in other.retry_keys]
            return stop
    return Suspended([wait for stop in stops if isinstance(stop, Suspended) for wait in stop.waits])
