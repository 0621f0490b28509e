"""Failures before a resume, and refused answers, stay in a run's record."""

import asyncio

import pytest

import surestep
from support.setbacks import FLOW, REPLIES, TOLD, told
from surestep.errors import ModelError
from surestep.hosts.answers import Reply
from surestep.hosts.memory import MemoryHost
from surestep.hosts.options import Options
from surestep.hosts.sql.host import StoreHost
from surestep.interpreter.setbacks import LONGEST_TEXT, MOST_KEPT, failures_in, refusals_in
from surestep.report.html import run_data
from surestep.testing import ScriptedModel


@pytest.fixture(params=["memory", "store"])
def host(request, tmp_path):
    with surestep.Store(tmp_path / "runs.db") as store:
        yield MemoryHost() if request.param == "memory" else StoreHost(store)


def record_after(host, workflow, replies, resumes):
    async def go():
        options = Options(model=ScriptedModel(replies))
        await host.start(workflow.program, {}, options, "run")
        for reply in resumes:
            await host.resume("run", options, reply)
        return await host.record("run")

    return asyncio.run(go())


def test_they_are_told_in_their_places(host, flow):
    record = record_after(host, flow(FLOW), REPLIES, [Reply(), Reply("many"), Reply(3, by="Ada")])
    data = asyncio.run(run_data(record))
    assert (record.result.status, told(data)) == ("completed", TOLD)
    assert [place["outcome"] for place in data["run"]["places"]] == ["resumed", "refused"]
    assert data["run"]["places"][1]["entries"][1]["note"] == "by Ada"


def test_only_so_much_of_them_is_kept_and_always_the_latest(host, flow):
    tries = MOST_KEPT + 2
    errors = [ModelError(f"Error {number}.", "auth") for number in range(tries)]
    answers = [Reply(f"{number} {'x' * 10_000}") for number in range(tries)]
    entries = record_after(host, flow(FLOW), [*errors, "Written."], [Reply()] * tries + answers).entries
    kept = [*range(MOST_KEPT - 1), tries - 1]
    assert [failure.error for failure in failures_in(entries)] == [f"Error {number}." for number in kept]
    assert [int(refusal.answer[1:3]) for refusal in refusals_in(entries)] == kept
    assert {len(refusal.answer) for refusal in refusals_in(entries)} == {LONGEST_TEXT + 1}
