"""Whether a saved run belongs to a workflow, and where that workflow's project lies today.

A run keeps its workflow's text. Its tools' code and attached files are read from the project's folder.
"""

import json
import os
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from surestep.errors import RunConflictError
from surestep.spec.bundles import moved, root_of
from surestep.spec.compiled import Program, PythonSource
from surestep.spec.loader import compile_file
from surestep.values import Json


def require_same_workflow(run_id: str, saved: Program, given: Program) -> None:
    if not _is_same_workflow(saved, given):
        name = saved.flow.name
        whose = f"the workflow `{name}`" if name != given.flow.name else f"another workflow named `{name}`"
        raise RunConflictError(f"The id `{run_id}` belongs to a run of {whose}.")


def require_same_run(run_id: str, saved: Program, saved_input: Json, program: Program, input: Json) -> None:
    require_same_workflow(run_id, saved, program)
    if saved.bundle.sandbox != program.bundle.sandbox or (
        saved.bundle.sandbox and saved.bundle.texts != program.bundle.texts
    ):
        raise RunConflictError(f"The id `{run_id}` belongs to a run of another workflow's text.")
    if saved.bundle.variant != program.bundle.variant:
        raise RunConflictError(f"The id `{run_id}` belongs to a run with another profile or other vars.")
    if json.dumps(saved_input, sort_keys=True) != json.dumps(input, sort_keys=True):
        raise RunConflictError(f"The id `{run_id}` belongs to a run with another input.")


def as_loaded(saved: Program, loaded: Program) -> Program:
    """The saved workflow, in the folder of the loaded one."""
    if saved.bundle.sandbox or loaded.bundle.sandbox or root_of(saved) == root_of(loaded):
        return saved
    # Under its own file name, which the ids of its steps come from.
    root = os.path.join(os.path.dirname(loaded.bundle.root), root_of(saved).name)
    there = _moved(saved, root, loaded.bundle.base)
    return saved if _has_its_code(saved) and not _has_its_code(there) else there


def as_found(saved: Program, *folders: Path) -> Program:
    """The saved workflow, in the first of these folders that has its project. Otherwise where it was."""
    for path in () if saved.bundle.sandbox else _places(saved, folders):
        if path == root_of(saved) and path.exists():
            break
        found = compile_file(path).program if path.is_file() else None
        if found and _is_same_workflow(saved, found):
            return as_loaded(saved, found)
    return saved


def _is_same_workflow(saved: Program, given: Program) -> bool:
    """It may have been edited or moved since. Both at once leave its name, and some of its steps."""
    is_same_file = root_of(saved) == root_of(given) and not saved.bundle.sandbox
    return saved.flow.name == given.flow.name and (
        is_same_file or not saved.flow.steps.keys().isdisjoint(given.flow.steps)
    )


def _places(saved: Program, folders: tuple[Path, ...]) -> Iterator[Path]:
    was = root_of(saved)
    if not os.path.isabs(saved.bundle.root):
        yield from (Path(os.path.abspath(folder / saved.bundle.root)) for folder in folders)
    if not was.exists():
        for start in range(1, len(was.parts)):
            yield from (folder.absolute().joinpath(*was.parts[start:]) for folder in folders)


_moved = lru_cache(maxsize=64)(moved)


def _has_its_code(program: Program) -> bool:
    modules = (tool.source.module for tool in program.tools.values() if isinstance(tool.source, PythonSource))
    return all(module.exists() for module in modules if isinstance(module, Path))
