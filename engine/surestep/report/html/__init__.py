"""HTML reports, each one file that works offline, and the view of a run that the console shares."""

from surestep.report.html.linking import ASSETS
from surestep.report.html.page import RUN_STYLES, csp_hash
from surestep.report.html.reports import (
    run_data,
    write_eval_report,
    write_run_report,
    write_test_report,
    write_tuning_report,
)

__all__ = [
    "ASSETS",
    "RUN_STYLES",
    "csp_hash",
    "run_data",
    "write_eval_report",
    "write_run_report",
    "write_test_report",
    "write_tuning_report",
]
