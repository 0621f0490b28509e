"""Checks a workflow, a test file or an eval file, with the code that its command uses."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from surestep.check import CheckedProgram
from surestep.diagnostics import Diagnostic
from surestep.errors import WorkflowError
from surestep.evaluation.eval_file import settings_in, workflows_beside
from surestep.evaluation.plan import check_settings
from surestep.position import Position
from surestep.spec.files import Files
from surestep.spec.format import Workflow
from surestep.spec.keys import Keys
from surestep.testing.format import CaseFile
from surestep.testing.reading import cases_in

Check = Callable[[str], CheckedProgram]


@dataclass
class Unit:
    """A file that is checked for its own sake, with all that it names."""

    path: str
    kind: type[Keys]
    checked: CheckedProgram | None = None
    """The workflow, or the one that it tests or measures."""
    diagnostics: list[Diagnostic] = field(default_factory=list)
    paths: set[str] = field(default_factory=set)


def check_unit(path: str, kind: type[Keys], buffers: Mapping[str, str], check: Check) -> Unit:
    unit = Unit(path, kind)

    def check_workflow(workflow: str) -> CheckedProgram:
        unit.checked = check(workflow)
        unit.paths |= unit.checked.paths
        return unit.checked

    files = Files(path, os.path.dirname(path), buffers=buffers)
    if kind is Workflow:
        unit.diagnostics = check_workflow(path).diagnostics
    elif kind is CaseFile:
        unit.diagnostics = [found for case in cases_in(files, check_workflow) for found in case.faults]
        # A fault in the file's own keys does not change which workflow it is for.
        root = files.document(path, Position(path))
        if not unit.checked and root and isinstance((named := root.find("workflow")).value, str):
            check_workflow(files.named_by(named, named.value))
    else:
        unit.diagnostics = _check_eval_file(files, check_workflow)
    unit.paths |= files.paths
    return unit


def _check_eval_file(files: Files, check: Check) -> list[Diagnostic]:
    """Its rows are not read: they may be many."""
    beside = workflows_beside(files.root)
    checked = check(next(filter(files.is_file, beside), beside[0]))
    try:
        settings = settings_in(files)
        if settings.data and isinstance(settings.data.origin, Position):
            files.require(settings.data.value, settings.data.origin)
        if (program := checked.program) and not checked.has_errors:
            check_settings(program, settings)
    except WorkflowError as error:
        return [*files.diagnostics, *error.diagnostics]
    return files.diagnostics
