"""A served run's view has no more of its shots than its events have."""

import asyncio
import json

from support.play import play
from support.shots import BILLING, ROWS, classifier
from surestep.hosts.memory import continuation_of
from surestep.report.html import run_data
from surestep.server.catalog import Served
from surestep.server.console.redaction import public_run_data


def test_the_labelled_rows_are_left_out(flow, write):
    write("rows.csv", ROWS)
    result = play(flow(classifier()), [BILLING], {"text": "Where is the parcel?"}).result
    kept = continuation_of(result)
    record = kept.home.record(result, kept.options)
    public = json.dumps(asyncio.run(public_run_data(Served(record.program, kept.options), record)))
    assert "2 from rows.csv" in public
    assert "never came" not in public and "never came" in json.dumps(asyncio.run(run_data(record)))
