"""What `ui` works on: an author's files as they are at this moment, and every run in the store."""

import asyncio
import os
import threading
from collections.abc import Container, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from weakref import WeakValueDictionary

from surestep.adapters.tools.importer import forget_edited
from surestep.api.loading import load
from surestep.api.variants import Overrides, with_own_settings, with_settings_of
from surestep.check import check_file
from surestep.diagnostics import Diagnostic
from surestep.errors import UsageError, WorkflowError
from surestep.hosts.options import Options, check_options
from surestep.hosts.sql.host import StoreHost
from surestep.problems import Problem
from surestep.server.catalog import Catalog, Served, WorkflowFile
from surestep.server.refusals import Refusal
from surestep.spec.bundles import root_of, sources_of
from surestep.spec.compiled import Program
from surestep.spec.discovery import find_workflows
from surestep.text_files import stamp_of

_Stamps = dict[str, Hashable]


class AttendedHost(StoreHost):
    """Its runs go on only when somebody asks for that."""

    async def orphaned(self, prefix: str, known: Container[str]) -> list[str]:
        return []


@dataclass(frozen=True, slots=True)
class _Loaded:
    file: WorkflowFile
    stamps: _Stamps


class Workspace(Catalog):
    is_local = True

    def __init__(
        self,
        paths: Sequence[str | os.PathLike[str]],
        host: StoreHost,
        options: Options,
        profile: str | None,
        vars: Overrides | None,
    ) -> None:
        super().__init__(())
        for path in paths:
            if not os.path.exists(path):
                raise UsageError(f"`{path}` does not exist.")
        self._paths = paths
        self._host = host
        self._options = options
        self._settings = profile, vars
        self._loaded: dict[str, _Loaded] = {}
        self._identified = WeakValueDictionary[str, Served]()
        self._loading = threading.Lock()
        self._load()

    async def refresh(self) -> None:
        await asyncio.to_thread(self._load)

    def owner(self, run_id: str) -> Served | None:
        return self._identified.get(run_id) or super().owner(run_id)

    async def identify(self, run_id: str) -> Served | None:
        """Any run in the store, with the workflow that it was saved with."""
        if saved := await self._host.store.find(run_id):
            return self._identified.setdefault(run_id, self._served(saved.program))
        return None

    def for_rerun(self, served: Served, earlier: Program, profile: str | None) -> Program:
        path = root_of(self._host.as_found(earlier))
        try:
            program = load(path).program
            declared, vars = program.flow.constants.defaults, self._settings[1] or {}
            return with_settings_of(earlier, program, profile, {k: vars[k] for k in vars if k in declared})
        except WorkflowError as error:
            errors = [Problem("", str(one)) for one in error.diagnostics if one.severity == "error"]
            raise Refusal(422, f"{path.name} has errors.", errors) from None

    def _served(self, program: Program) -> Served:
        return Served(program, self._options, is_local=True)

    def _load(self) -> None:
        with self._loading:
            forget_edited()
            # A file that is broken past recognition still shows its findings.
            paths = {os.path.abspath(path): path for path in self._loaded if os.path.isfile(path)}
            for named in self._paths:
                with suppress(UsageError, OSError):
                    paths |= {os.path.abspath(path): path for path in find_workflows([named])}
            self._loaded = {path: self._current(path) for path in sorted(paths.values())}
            self.hold(_with_distinct_names([loaded.file for loaded in self._loaded.values()]))

    def _current(self, path: str) -> _Loaded:
        known = self._loaded.get(path)
        # What a broken file lacks may be a file that it could not read.
        if known and known.file.served and known.stamps == _stamps(known.stamps):
            return known
        before = _stamps([os.path.abspath(path), *(known.stamps if known else ())])
        checked = check_file(path)
        if checked.program is None or checked.has_errors:
            return _Loaded(WorkflowFile(path, None, checked.diagnostics), before)
        read = list(map(str, sources_of(checked.program)))
        return _Loaded(self._file(path, checked.program, checked.diagnostics), _stamps(read) | before)

    def _file(self, path: str, program: Program, findings: Sequence[Diagnostic]) -> WorkflowFile:
        try:
            program = with_own_settings(program, *self._settings)
            check_options(program, self._options)
        except WorkflowError as error:
            return WorkflowFile(path, None, error.diagnostics)
        except UsageError as error:
            return WorkflowFile(path, None, findings, str(error))
        return WorkflowFile(path, self._served(program), findings)


def _with_distinct_names(files: list[WorkflowFile]) -> list[WorkflowFile]:
    first: dict[str, str] = {}
    for index, file in enumerate(files):
        if file.served and first.setdefault(name := file.served.name, file.path) != file.path:
            clash = f"{first[name]} is named `{name}` too. Give one another `name`."
            files[index] = replace(file, served=None, error=clash)
    return files


def _stamps(paths: Iterable[str]) -> _Stamps:
    return {path: stamp_of(path) for path in paths}
