"""The exceptions that users meet, and the closed lists of what can go wrong in a run."""

from collections.abc import Sequence
from typing import Literal

from surestep.diagnostics import Diagnostic
from surestep.problems import Problem

DegradeKind = Literal["invalid_output", "cut_off", "refusal", "max_turns", "declined", "timeout", "workflow"]
"""`error.kind` inside `degrade`."""

ErrorKind = Literal[
    "timeout", "rate_limit", "outage", "auth", "bad_request", "attachment", "file", "tool", "workflow"
]
"""`error.kind` inside `on_error`."""

FatalKind = Literal["fail", "limit", "expression", "no_route", "hook", "setup", "changed", "repeat"]
"""Failures that the step's own `on_error` does not catch."""

TRANSIENT: frozenset[ErrorKind] = frozenset({"timeout", "rate_limit", "outage"})


class SurestepError(Exception):
    """The base of every error whose message is written for the user."""


class UsageError(SurestepError, ValueError):
    """An argument or flag that makes no sense."""


class WorkflowError(SurestepError):
    """A workflow with at least one error. `diagnostics` has its warnings too."""

    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__(diagnostics)
        self.diagnostics = list(diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class InputError(SurestepError, ValueError):
    """Input that breaks the workflow's `input` schema."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__(problems)
        self.problems = list(problems)

    def __str__(self) -> str:
        return "The input is not valid: " + "; ".join(map(str, self.problems))


class MissingExtraError(SurestepError):
    def __init__(self, feature: str, extra: str, otherwise: str = "") -> None:
        super().__init__(
            f"{feature} needs the `{extra}` extra. In your copy of Surestep, run: pip install '.[{extra}]'"
            + (otherwise and f"\n{otherwise}")
        )


class CallError(SurestepError):
    """A model or tool call that gave no result. `kind` decides whether it is retried."""

    def __init__(self, message: str, kind: ErrorKind, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after


class ModelError(CallError):
    def __init__(self, message: str, kind: ErrorKind = "outage", retry_after: float | None = None) -> None:
        super().__init__(message, kind, retry_after)


Feature = Literal["schema", "tools", "tool_choice", "logprobs", "system"]
"""A part of a request that the engine can do without."""


class UnsupportedError(ModelError):
    """The provider refused a request for one of its features, so a weaker request may work."""

    def __init__(self, message: str, feature: Feature) -> None:
        super().__init__(message, "bad_request")
        self.feature = feature


class ToolError(CallError):
    def __init__(self, message: str, kind: ErrorKind = "tool", retry_after: float | None = None) -> None:
        super().__init__(message, kind, retry_after)


class ToolCrashError(ToolError):
    """A Python tool raised another exception. Its text may hold anything, so no model sees it."""

    def __init__(self, message: str, kind: ErrorKind, exception: str) -> None:
        super().__init__(message, kind)
        self.exception = exception


class StoreError(SurestepError):
    """A store that cannot be opened, read or written."""


class UnknownRunError(UsageError):
    pass


class RunConflictError(UsageError):
    """The run is not in a state to do what was asked."""


class RunBusyError(RunConflictError):
    def __init__(self, run_id: str) -> None:
        super().__init__(f"The run `{run_id}` is already going on in another process or task.")
