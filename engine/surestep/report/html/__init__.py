"""HTML reports of a run, a test suite and an evaluation. Each is one file that works offline."""

from surestep.report.html.reports import (
    write_eval_report,
    write_run_report,
    write_test_report,
    write_tuning_report,
)
from surestep.report.html.trace import TracedRun, abridged

__all__ = [
    "TracedRun",
    "abridged",
    "write_eval_report",
    "write_run_report",
    "write_test_report",
    "write_tuning_report",
]
