"""Imports a workflow's Python file, once for each process.

Each folder becomes a package of its own, and `import helpers` in one of its files means that package's
`helpers`. Putting the folder on `sys.path` would give two workflows the same `helpers`, whichever came first.
"""

import builtins
import hashlib
import sys
import threading
from collections.abc import Hashable, Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from surestep.text_files import stamp_of

_PREFIX = "_surestep_tools_"
_lock = threading.RLock()
_stamps: dict[str, tuple[str, Hashable]] = {}
"""By a module's name: its file, and when that had last changed."""


def import_file(path: Path) -> ModuleType:
    path = path.resolve()
    if _is_imported(path.stem, path):
        return sys.modules[path.stem]
    with _lock:
        name = f"{_package_for(path.parent)}.{path.stem.replace('.', '_')}"
        if name not in sys.modules:
            loader = _Loader(name, str(path))
            spec = spec_from_file_location(name, path, loader=loader)
            assert spec is not None
            sys.modules[name] = module = module_from_spec(spec)
            try:
                loader.exec_module(module)
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]


def forget_edited() -> None:
    """A folder with an edited file is imported anew when it is next needed. Calls under way keep the old."""
    with _lock:
        edited = {
            name.partition(".")[0] for name, (path, at) in list(_stamps.items()) if stamp_of(path) != at
        }
        for name in list(sys.modules) if edited else ():
            if name.partition(".")[0] in edited:
                del sys.modules[name]
        for name in list(_stamps):
            if name.partition(".")[0] in edited:
                del _stamps[name]


def _is_folder_meant(name: str, folders: list[str], members: Sequence[str]) -> bool:
    """Any folder is a namespace package, so an installed package comes first.

    Another bare folder, such as pywin32's `lib`, does not if only this one has what is asked for.
    """
    installed = getattr(sys.modules[name], "__spec__", None) if name in sys.modules else find_spec(name)
    if installed is None:
        return name not in sys.modules
    others = list(installed.submodule_search_locations or ())
    return installed.origin is None and any(
        PathFinder.find_spec(member, folders) and not PathFinder.find_spec(member, others)
        for member in members
    )


def _is_imported(name: str, path: Path) -> bool:
    """Whether the embedding program has imported this very file, so that its state must be shared."""
    file = getattr(sys.modules.get(name), "__file__", None)
    return file is not None and Path(file).resolve() == path


def _package_for(folder: Path) -> str:
    name = _PREFIX + hashlib.sha256(bytes(folder)).hexdigest()[:16]
    if name not in sys.modules:
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [str(folder)]
        sys.modules[name] = module_from_spec(spec)
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    return name


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(_PREFIX) else None
        if spec is not None and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        _stamps[self.name] = self.path, stamp_of(self.path)
        super().exec_module(module)

    def set_data(self, *args: Any, **kwargs: Any) -> None:
        """Leaves no `__pycache__` in the workflow's folder."""

    def _import(
        self,
        name: str,
        globals: Mapping[str, object] | None = None,
        locals: Mapping[str, object] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        package, top = self.name.partition(".")[0], name.partition(".")[0]
        if level or not self._is_sibling(package, top, name.split(".")[1:2] or fromlist or ()):
            return __import__(name, globals, locals, fromlist, level)
        module = __import__(f"{package}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{package}.{top}"]

    def _is_sibling(self, package: str, name: str, members: Sequence[str]) -> bool:
        # A tool file named after the library that it wraps means the library.
        if name in sys.stdlib_module_names or f"{package}.{name}" == self.name == self._own_name(package):
            return False
        spec = PathFinder.find_spec(name, sys.modules[package].__path__)
        if spec is None:
            return False
        if spec.origin is None:
            return _is_folder_meant(name, list(spec.submodule_search_locations or ()), members)
        return not _is_imported(name, Path(spec.origin))

    def _own_name(self, package: str) -> str:
        return f"{package}.{Path(self.path).stem}"
