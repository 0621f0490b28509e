import asyncio

import pytest

from support.browser import visit  # noqa: F401
from surestep.hosts.memory import continuation_of
from surestep.report.html import write_run_report


@pytest.fixture
def run_page(visit, tmp_path):  # noqa: F811
    """Opens the report of a `Play`."""

    def run_page(played, **look):
        kept = continuation_of(played.result)
        asyncio.run(write_run_report(tmp_path / "run.html", kept.home.record(played.result, kept.options)))
        return visit(tmp_path / "run.html", **look)

    return run_page
