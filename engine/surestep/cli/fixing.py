"""`validate --fix`: settles every change in memory, then replaces each file whole and says what changed."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from surestep.check import check_file
from surestep.check.fixes import try_fix
from surestep.cli.console import one_line, stderr, warn
from surestep.diagnostics import Diagnostic
from surestep.spec.discovery import find_workflows, readable_workflows
from surestep.spec.paths import relative_path
from surestep.text_files import replacing
from surestep.wording import counted


def fix_files(paths: Iterable[Path]) -> None:
    fixer = _Fixer([os.path.abspath(each) for each in find_workflows(paths)])
    fixer.settle()
    count = 0
    for path, changes in sorted(fixer.changes.items()):
        if reason := _save(Path(path), fixer.saved[path], fixer.texts[path]):
            warn(f"{relative_path(path)} is left as it is: {reason}.")
            continue
        count += len(changes)
        for line, change in sorted(changes, key=lambda each: each[0]):
            stderr.print(one_line(f"{relative_path(path)}:{line}: {change}", 1000))
    stderr.print(f"Fixed {counted(count, 'slip')}." if count else "Changed nothing.")


class _Fixer:
    def __init__(self, workflows: list[str]) -> None:
        self.saved: dict[str, bytes] = {}
        self.texts: dict[str, str] = {}
        self.changes: dict[str, list[tuple[int, str]]] = {}
        self._named = workflows
        self._checks = {path: check_file(path) for path in workflows}
        self._searched: set[str] = set()
        self._seen: set[tuple[str, int]] = set()

    def settle(self) -> None:
        """One fix may uncover another, or let one pass that was refused."""
        while sum(map(self._apply, self._fixable())):
            pass

    def _fixable(self) -> Iterator[Diagnostic]:
        """Each is taken from the latest check, since a fix moves what follows it."""
        for path in self._named:
            tried = set()
            while found := next(
                (each for each in self._checks[path].diagnostics if each.fix and each.spot not in tried), None
            ):
                tried.add(found.spot)
                if found.file != path:
                    self._meet_neighbours(path, found.file)
                yield found

    def _meet_neighbours(self, workflow: str, shared: str) -> None:
        """Workflows that were not named have a say about a file that they read too."""
        folder = Path(os.path.commonpath([workflow, shared]))
        root = os.getcwd() if folder.is_relative_to(os.getcwd()) else str(folder)
        if root not in self._searched:
            self._searched.add(root)
            others = (path for path in readable_workflows(root) if path not in self._checks)
            self._checks |= {path: check_file(path, self.texts) for path in others}

    def _apply(self, found: Diagnostic) -> bool:
        path = found.file
        if path not in self.saved:
            self.saved[path] = Path(path).read_bytes()
        fixed = try_fix(found, self.texts.get(path) or self.saved[path].decode(), self._checks, self.texts)
        if not fixed or not found.fix or (path, hash(fixed.text)) in self._seen:
            return False
        self._seen.add((path, hash(fixed.text)))
        self.texts[path] = fixed.text
        self._checks |= fixed.checks
        change = f"changed `{fixed.written}` to `{found.fix.text}`"
        self.changes.setdefault(path, []).append((found.fix.line, change))
        return True


def _save(path: Path, before: bytes, text: str) -> str | None:
    """Gives the reason if it can't."""
    try:
        if path.read_bytes() != before:
            return "it has changed meanwhile"
        if not os.access(path, os.W_OK):
            return "it is read-only"
        with replacing(path) as part:
            part.write_bytes(text.encode())
    except OSError as error:
        return str(error.strerror)
    return None
