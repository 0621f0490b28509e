"""From a path to its findings, or to a `Workflow`."""

from os import PathLike
from typing import TYPE_CHECKING

from surestep.check import check_file
from surestep.diagnostics import Diagnostic
from surestep.errors import WorkflowError

if TYPE_CHECKING:
    from surestep.api.workflow import Workflow


def validate(path: str | PathLike[str]) -> list[Diagnostic]:
    """All findings about a workflow and the files that it names, in order. It runs and imports nothing."""
    return check_file(path).diagnostics


def load(path: str | PathLike[str]) -> "Workflow":
    """Raises `WorkflowError` if `validate` would find an error."""
    # Here, so that `validate` loads nothing of what runs a workflow.
    from surestep.api.workflow import Workflow

    checked = check_file(path)
    if checked.program is None or checked.has_errors:
        raise WorkflowError(checked.diagnostics)
    return Workflow(checked.program, tuple(checked.diagnostics))
