"""Runs are listed by the page."""

import asyncio
import json
import shutil
from datetime import UTC, datetime

import pytest

from support.paths import ROOT
from surestep import Store, UsageError
from surestep.hosts.listing import RunFilter

ASKING = """
    name: sign
    steps: {collect: {each: "[1, 2]", ask: "Agree, {{ item }}?", output: {type: boolean}, timeout: 900}}
"""


@pytest.fixture
def store(store):
    with Store(store) as opened:
        yield opened


def page(store, order="newest", after=None, limit=50, **which):
    return asyncio.run(store.page(RunFilter(**which), order, after, limit))


def ids(store, order="newest", **which):
    found, after = [], None
    while True:
        one = page(store, order, after, 2, **which)
        found += [run.run_id for run in one.runs]
        if (after := one.next) is None:
            return found


def test_pages_follow_each_other_and_filters_combine(store, flow):
    done, asking = flow("name: done\nsteps: {a: {set: 1}}"), flow(ASKING)
    for run_id in ("a_1", "ab2", "A_3"):
        done.run({}, store=store, run_id=run_id)
    between = datetime.now(UTC)
    for run_id in ("a_4", "é-5"):
        asking.run({}, store=store, run_id=run_id)
    assert ids(store)[::-1] == ["a_1", "ab2", "A_3", "a_4", "é-5"]
    assert ids(store, prefixes=["a_", "é"]) == ["é-5", "a_4", "a_1"]
    assert ids(store, prefixes=["a_"], statuses=["completed", "failed"]) == ["a_1"]
    assert ids(store, workflows=["sign"]) == ids(store, updated_after=between) == ["é-5", "a_4"]
    assert ids(store, updated_before=between) == ["A_3", "ab2", "a_1"]
    assert page(store, limit=5).next is None

    first = page(store, limit=2)
    done.run({}, store=store)
    assert [run.run_id for run in page(store, after=first.next, limit=2).runs] == ["A_3", "ab2"]
    with pytest.raises(UsageError, match="not the place of a page"):
        page(store, after="nan_1")


def test_a_run_keeps_its_place_among_the_waiting_while_its_oldest_question_is_open(store, flow):
    asking = flow(ASKING)
    for run_id in "abc":
        asking.run({}, store=store, run_id=run_id)
    asking.resume("a", answer=True, wait="collect.0.1", store=store)
    assert ids(store, "longest_waiting") == ["a", "b", "c"]
    first = page(store, "longest_waiting").runs[0]
    assert [wait.text for wait in first.waiting] == ["Agree, 1?"]
    assert (first.deadline - first.asked).total_seconds() == pytest.approx(900, abs=60)
    asking.resume("a", answer=True, store=store)
    assert ids(store, "longest_waiting") == ["b", "c"]


def test_a_store_of_format_1_is_listed_as_it_is_and_once_upgraded(tmp_path, flow, cli):
    path = shutil.copy(ROOT / "tests/store/released/0.1.0.db", tmp_path / "old.db")
    with Store(path) as store:
        assert ids(store, "longest_waiting") == ["chatting", "confirming"]
        flow(ASKING).run({}, store=store, run_id="new")
        assert ids(store, "longest_waiting") == ["chatting", "confirming", "new"]
    listed = json.loads(cli("runs", "--store", path, "--json").stdout)
    assert [run["run_id"] for run in listed if run["unattended"]] == ["interrupted"]
    assert "running (unattended)" in cli("runs", "--store", path).stdout


def test_a_run_at_work_is_not_unattended(store, flow):
    async def look():
        [run] = (await store.page()).runs
        return [run.status, run.is_unattended]

    workflow = flow("tools: {look: {idempotent: true}}\nsteps: {a: {call: look}}")
    assert workflow.run({}, store=store, tools={"look": look}).structured == ["running", False]


def test_a_list_that_is_cut_short_unasked_says_so(tmp_path, flow, cli):
    workflow, path = flow("steps: {one: {set: 1}}"), tmp_path / "many.db"
    with Store(path) as store:
        for _ in range(50):
            workflow.run({}, store=store)
        assert not cli("runs", "--store", path).stderr
        workflow.run({}, store=store)
    assert "the newest 50" in cli("runs", "--store", path).stderr
