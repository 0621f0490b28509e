"""The cases of every shipped example give the same result in memory, on SQLite and on Temporal."""

import os
from dataclasses import replace

import pytest

from support.paths import EXAMPLES, ROOT
from surestep.hosts.answers import Reply
from surestep.hosts.options import Options
from surestep.hosts.sql import Store
from surestep.hosts.sql.host import StoreHost
from surestep.hosts.temporal import host as temporal_host
from surestep.interpreter.effects import ClockReading, Pause, Returned, Unanswered, Wait
from surestep.testing import running
from surestep.testing.playing import InOrder, Logged, Repeated
from surestep.testing.reading import read_cases

CASES = [
    pytest.param(case, id=f"{example.stem}: {case.name}")
    for example in EXAMPLES
    for case in read_cases(ROOT / "tests" / "workflows" / f"{example.stem}.test.yaml")
]


async def on_a_store(case, store, monkeypatch):
    """Runs the case in memory, and then on the store with the same outcomes. Also gives what that asked."""
    scripted, asked = [], []
    monkeypatch.setattr(running, "InOrder", lambda port, *order: InOrder(Logged(port, scripted), *order))
    in_memory = await running.run_case(case)
    host, port = StoreHost(store), Repeated(scripted)
    options = Options(intercept=lambda _live: Logged(port, asked), limits=case.limits)
    result = await host.start(case.program, case.input, options, case.run_id)
    while any(map(port.can_answer, result.waiting)):
        result = await host.resume(case.run_id, options)
    return in_memory, result, asked


class WorkersPort(Repeated):
    async def aclose(self):
        pass


def is_about_time(effect, outcome):
    """A case scripts the date and the passing of time, which a server can't be told."""
    if isinstance(effect, ClockReading):
        return effect.key.kind != "asked"
    return isinstance(effect, Pause) or outcome == Unanswered("timeout")


@pytest.mark.parametrize("case", CASES)
def test_the_same_result_everywhere(case, temporal, world, tmp_path, monkeypatch):
    case = replace(case, run_id=os.urandom(4).hex())
    with Store(tmp_path / "runs.db") as store:
        in_memory, on_sqlite, log = temporal.do(on_a_store(case, store, monkeypatch))
        entries = temporal.do(StoreHost(store).record(case.run_id)).entries
    assert in_memory.notes == []

    # Calls go through activities and answers through updates. Only time is in the journal beforehand.
    first_state = temporal_host._first_state
    times = {
        effect.key.text: entries[effect.key.text] for effect, outcome in log if is_about_time(effect, outcome)
    }
    monkeypatch.setattr(
        temporal_host, "_first_state", lambda *given: replace(first_state(*given), entries=times)
    )
    world.port = WorkersPort(log)
    result = temporal.do(
        temporal.host.start(case.program, case.input, Options(limits=case.limits), case.run_id)
    )
    for effect, outcome in log:
        if isinstance(effect, Wait) and outcome not in (Unanswered("pending"), Unanswered("timeout")):
            reply = Reply(outcome.value) if isinstance(outcome, Returned) else Reply(decline=True)
            result = temporal.do(
                temporal.host.resume(case.run_id, Options(), replace(reply, wait=effect.key.text))
            )
    timeless = {"steps": {"__all__": {"seconds"}}}
    results = [one.model_dump(exclude=timeless) for one in (result, on_sqlite, in_memory.result)]
    assert results[0] == results[1] == results[2]
