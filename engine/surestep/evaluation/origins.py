"""Where a scorer or a threshold was set, so that its fault is reported there."""

from typing import NoReturn

from surestep.diagnostics import Diagnostic
from surestep.errors import UsageError, WorkflowError
from surestep.position import Position

Origin = Position | str
"""A place in an eval file, or the name of a flag or an argument."""


def refuse(origin: Origin, message: str) -> NoReturn:
    if isinstance(origin, Position):
        raise WorkflowError([Diagnostic.at(origin, "bad-value", message)])
    raise UsageError(f"{origin}: {message}")
