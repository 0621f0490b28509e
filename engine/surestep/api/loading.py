"""From a path to its findings, or to a `Workflow`."""

from os import PathLike
from typing import TYPE_CHECKING

from surestep.check import check_program
from surestep.diagnostics import Diagnostic
from surestep.errors import WorkflowError
from surestep.spec.compiled import Program
from surestep.spec.ignore import without_ignored
from surestep.spec.loader import compile_file

if TYPE_CHECKING:
    from surestep.api.workflow import Workflow


def validate(path: str | PathLike[str]) -> list[Diagnostic]:
    """All findings about a workflow and the files that it names, in order. It runs and imports nothing."""
    return _compile(path)[1]


def load(path: str | PathLike[str]) -> "Workflow":
    """Raises `WorkflowError` if `validate` would find an error."""
    # Here, so that `validate` loads nothing of what runs a workflow.
    from surestep.api.workflow import Workflow

    program, diagnostics = _compile(path)
    if program is None or any(diagnostic.severity == "error" for diagnostic in diagnostics):
        raise WorkflowError(diagnostics)
    return Workflow(program, tuple(diagnostics))


def _compile(path: str | PathLike[str]) -> tuple[Program | None, list[Diagnostic]]:
    compiled = compile_file(path)
    found = [*compiled.diagnostics, *(check_program(compiled.program) if compiled.program else ())]
    return compiled.program, without_ignored(found, compiled.texts)
