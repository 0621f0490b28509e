"""An answer is taken once, by the question that it was given for, in a run of the right workflow."""

import asyncio
import json
import threading
import time

import pytest

import surestep
from support.serving import in_thread
from surestep.server import create_app

REFUND = """
name: refund
tools:
  pay: {confirm: true, command: [tee, -a, paid.txt], stdin: "{{ args.amount }},"}
steps:
  small: {call: pay, args: {amount: 50}, routes: [goto: large]}
  large: {call: pay, args: {amount: 50000}}
"""
LARGE = "large.0:tool.1:confirm"


@pytest.fixture
def refund(flow):
    return flow(REFUND, "refund.yaml")


@pytest.fixture
def paid(tmp_path):
    return lambda: (tmp_path / "paid.txt").read_text() if (tmp_path / "paid.txt").exists() else ""


@pytest.mark.parametrize("again", [{"answer": True}, {"decline": True}])
def test_an_answer_sent_twice_by_id(refund, store, paid, again):
    refund.run(store=store, run_id="r")
    refund.resume("r", answer=True, store=store)
    with pytest.raises(surestep.RunConflictError, match=LARGE):
        refund.resume("r", store=store, **again)
    assert paid() == "50,"
    assert refund.resume("r", answer=True, wait=LARGE, store=store).status == "completed"
    assert paid() == "50,50000,"


def test_an_answer_sent_twice_on_the_command_line(refund, cli, paid):
    cli("run", "refund.yaml", "--run-id", "r")
    first, second = (cli("resume", "r", "--answer", "true") for _ in range(2))
    assert (first.returncode, second.returncode, paid()) == (4, 2, "50,")
    assert f"--wait {LARGE}" in first.stderr and LARGE in second.stderr


def test_an_answer_sent_twice_over_http(refund, store, paid):
    with in_thread(create_app(refund, store=store)) as client:
        run = client.post("/workflows/refund/runs", json={}).headers["location"]
        first, second = (client.post(f"{run}/answer", json={"answer": True}) for _ in range(2))
        assert (first.status_code, second.status_code, paid()) == (200, 409, "50,")
        assert LARGE in second.json()["error"]
        assert client.post(f"{run}/answer", json={"answer": True, "wait_id": LARGE}).status_code == 200


def test_a_refused_answer_may_be_corrected_without_an_id(refund, store, paid):
    refund.run(store=store, run_id="r")
    refund.resume("r", answer="maybe", store=store)
    refund.resume("r", answer=True, store=store)
    assert paid() == "50,"


def test_a_late_answer_is_not_taken_by_the_question_that_followed(flow, store):
    workflow = flow("steps: {a: {ask: A, timeout: 0.01, degrade: {goto: b}}, b: {ask: B}}")
    workflow.run(store=store, run_id="r")
    time.sleep(0.02)
    assert workflow.resume("r", answer="yes", store=store).waiting[0].id == "b.0"
    with pytest.raises(surestep.RunConflictError, match=r"b\.0"):
        workflow.resume("r", answer="yes", store=store)


@pytest.mark.parametrize("stored", [False, True])
def test_a_result_answers_only_its_own_wait(refund, store, paid, stored):
    first = refund.run(store=store if stored else None)
    second = refund.resume(first, answer=True)
    with pytest.raises(surestep.RunConflictError):
        refund.resume(first, answer=True)
    assert paid() == "50,"
    assert refund.resume(second, answer=True).status == "completed"
    with pytest.raises(surestep.RunConflictError):
        refund.resume(second, answer=True)
    assert refund.resume(first).status == "completed"
    assert paid() == "50,50000,"


def test_two_threads_cannot_both_resume_a_result(refund):
    paying, done = threading.Event(), threading.Event()
    waiting = refund.run(tools={"pay": lambda amount: paying.set() or done.wait(30)})
    thread = threading.Thread(target=lambda: refund.resume(waiting, answer=True))
    thread.start()
    paying.wait(30)
    try:
        with pytest.raises(surestep.RunBusyError):
            refund.resume(waiting, answer=True)
    finally:
        done.set()
        thread.join()


@pytest.mark.parametrize("name", ["survey", "refund"])
def test_another_workflow_cannot_answer(refund, flow, store, paid, name):
    survey = flow(f"name: {name}\nsteps: {{happy: {{ask: Happy, output: {{type: boolean}}}}}}", "survey.yaml")
    stored, in_memory = refund.run(store=store), refund.run()
    for run, options in ((stored.run_id, {"store": store}), (stored, {}), (in_memory, {})):
        with pytest.raises(surestep.RunConflictError, match="`refund`"):
            survey.resume(run, answer=True, **options)
    with pytest.raises(surestep.RunConflictError):
        survey.run(run_id=stored.run_id, store=store)
    assert paid() == ""


@pytest.mark.parametrize("stored", [False, True])
def test_a_cancelled_resume_leaves_the_payment_to_a_person(refund, store, cli, stored):
    async def cancel_while_paying():
        async def pay(amount):
            task.cancel()
            await asyncio.Event().wait()

        waiting = await refund.arun(tools={"pay": pay}, store=store if stored else None)
        task = asyncio.create_task(refund.aresume(waiting, answer=True))
        await asyncio.wait([task])
        return waiting

    waiting = asyncio.run(cancel_while_paying())
    if stored:
        shown = json.loads(cli("show", waiting.run_id, "--store", store, "--json").stdout)
        assert (shown["status"], shown["stopped_at"]) == ("failed", "small")
        assert "interrupted" in shown["error"]
    assert [wait.kind for wait in refund.resume(waiting).waiting] == ["interrupted"]
