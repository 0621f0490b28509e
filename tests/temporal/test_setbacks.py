"""Failures before a resume, and refused answers, stay in a run's record."""

from support.setbacks import FLOW, REPLIES, TOLD, told
from surestep.report.html import run_data
from surestep.testing import ScriptedModel


def test_they_are_told_as_on_a_store(temporal, world):
    world.model = ScriptedModel(REPLIES)
    run = temporal.start(FLOW)
    for reply in ({}, {"answer": "many"}, {"answer": 3}):
        run = temporal.resume(run, **reply)
    assert told(temporal.do(run_data(temporal.do(temporal.host.record(run.run_id))))) == TOLD
