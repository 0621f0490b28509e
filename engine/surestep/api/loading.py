"""From a path or a text to its findings, or to a `Workflow`."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import TYPE_CHECKING

from surestep.check import CheckedProgram, check_file
from surestep.diagnostics import Diagnostic
from surestep.errors import WorkflowError
from surestep.spec.sandbox import Permission

if TYPE_CHECKING:
    from surestep.api.workflow import Workflow


def validate(path: str | PathLike[str]) -> list[Diagnostic]:
    """All findings about a workflow and the files that it names, in order. It runs and imports nothing."""
    return check_file(path).diagnostics


def load(path: str | PathLike[str]) -> "Workflow":
    """Raises `WorkflowError` if `validate` would find an error."""
    return _workflow(check_file(path))


def loads(
    source: str | Mapping[str, object],
    *,
    files: Mapping[str, str] | None = None,
    allow: Iterable[Permission] = (),
) -> "Workflow":
    """A workflow that you need not trust, from its text or its parsed form. Raises `WorkflowError`.

    `files` has the texts that it may name. It reaches no other file, variable, program or server, unless
    `allow` says so.
    """
    from surestep.api.untrusted import check_untrusted

    return _workflow(check_untrusted(source, files or {}, allow))


def _workflow(checked: CheckedProgram) -> "Workflow":
    # Here, so that `validate` loads nothing of what runs a workflow.
    from surestep.api.workflow import Workflow

    if checked.program is None or checked.has_errors:
        raise WorkflowError(checked.diagnostics)
    return Workflow(checked.program, tuple(checked.diagnostics))
