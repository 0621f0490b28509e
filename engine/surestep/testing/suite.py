"""The verdict on a run of `surestep test`. The exit code and every report read it from here."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from surestep.testing.coverage import Coverage, measure
from surestep.testing.running import CaseResult


@dataclass(frozen=True)
class Suite:
    results: Sequence[CaseResult]
    paths: Sequence[str] = (".",)
    keyword: str | None = None
    not_selected: int = 0
    fail_under: float | None = None
    not_run: int = 0
    """The cases that Ctrl-C left."""

    @cached_property
    def coverage(self) -> Coverage:
        return measure((one.case.program, one.events) for one in self.results if one.case.program)

    @property
    def failed(self) -> int:
        return sum(not one.passed for one in self.results)

    @property
    def passed(self) -> bool:
        return not self.failed and not self.unmet

    @property
    def lacks_coverage(self) -> bool:
        return self.fail_under is not None and self.coverage.percent < self.fail_under

    @property
    def unmet(self) -> str | None:
        """Why the suite fails, other than by a case."""
        if self.not_run:
            return (
                f"Interrupted, with {self.not_run:,} of {self.not_run + len(self.results):,} cases not run."
            )
        if self.results:
            return self.coverage_line if self.lacks_coverage else None
        if self.not_selected:
            return f"No tests ran. No case has `{self.keyword}` in its name."
        return f"No tests ran. No *.test.yaml file is in {', '.join(f'`{path}`' for path in self.paths)}."

    @property
    def coverage_line(self) -> str:
        total, missed = len(self.coverage.edges), len(self.coverage.missed)
        # Rounded down, so that 100% means all.
        percent = math.floor(self.coverage.percent * 10) / 10
        lack = f", which is below --fail-under {self.fail_under:g}" if self.lacks_coverage else ""
        return f"Route coverage: {percent:g}% ({total - missed} of {total}){lack}"
