"""The pytest plug-in: each case of a `*.test.yaml` file is a test.

Every pytest run loads this module, so the engine is imported only when such a file is met.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from surestep.spec.paths import relative_path
from surestep.spec.suffixes import TEST_SUFFIXES

if TYPE_CHECKING:
    from surestep.testing.cases import Case


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not file_path.name.lower().endswith(TEST_SUFFIXES):
        return None
    # Other tools have files of this name too. Theirs are left alone, but not ours with a misspelt `cases`.
    data = file_path.read_bytes()
    if not (
        re.search(rb"(?m)^workflow: *\S+\.(ya?ml|json)", data) or (b"workflow" in data and b"cases" in data)
    ):
        return None
    return CaseFile.from_parent(parent, path=file_path)


class CaseFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        from surestep.testing.reading import read_cases

        for case in read_cases(relative_path(self.path)):
            yield CaseItem.from_parent(self, name=case.name, case=case)


class CaseItem(pytest.Item):
    def __init__(self, *, case: "Case", **arguments: Any) -> None:
        super().__init__(**arguments)
        self.case = case
        self.funcargs: dict[str, object] = {}  # Some plug-ins take every test to have fixtures.

    def runtest(self) -> None:
        import asyncio

        from surestep.testing.running import run_case

        # With a loop of its own, so that the loop which other plug-ins have set stays as it is.
        with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            result = runner.run(run_case(self.case))
        if not result.passed:
            raise _CaseFailedError("\n".join(result.notes))

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        is_own = isinstance(excinfo.value, _CaseFailedError)
        return str(excinfo.value) if is_own else super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.case.position.line - 1, self.name


class _CaseFailedError(Exception):
    pass
