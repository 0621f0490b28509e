"""Temporal's limits on payloads, histories and time."""

import asyncio
import base64
import random
import time
from collections import Counter

import pytest

from support.temporal import histories, host_on
from surestep.errors import UsageError
from surestep.hosts.temporal import workflow
from surestep.hosts.temporal.port import HistoryLimit
from surestep.model import ModelReply
from surestep.testing import ScriptedModel, tool_call


def noise(length, seed=0):
    """Text that compresses to three quarters of its length, and no further."""
    return base64.b64encode(random.Random(seed).randbytes(length * 3 // 4)).decode()


def history_sizes(temporal, run):
    return [
        sum(event.ByteSize() for event in events) for events in histories(temporal.host.address, run.run_id)
    ]


def test_an_input_or_answer_past_the_payload_limit_is_refused(temporal):
    with pytest.raises(UsageError, match="payload limit allows 2,000,000"):
        temporal.start("steps: {a: {set: 1}}", noise(2_800_000))
    waiting = temporal.start("steps: {a: {ask: Well?}}", "compressible " * 500_000, on_event=None)
    with pytest.raises(UsageError, match=r"The answer .* payload limit"):
        temporal.resume(waiting, answer=noise(2_800_000))
    assert temporal.resume(waiting, answer="Fine").raw_answer == "Fine"


def test_a_reply_past_the_payload_limit_is_an_error_of_its_step(temporal, world):
    world.model = ScriptedModel([ModelReply("Hi", native=noise(2_800_000))])
    failed = temporal.start("steps: {a: {prompt: {text: A}}}")
    assert (failed.status, failed.stopped_at) == ("failed", "a")
    assert "payload limit" in failed.error


def test_a_request_a_journal_and_a_result_may_each_be_past_the_payload_limit(temporal, world):
    pages = [noise(950_000, seed) for seed in range(3)]
    world.tools, world.model = {"page": lambda number: pages[number]}, ScriptedModel(["Read."])
    waiting = temporal.start(
        """
        tools: {page: {}}
        steps:
          fetch: {each: range(3), call: page, args: {number: "{{ item }}"}, routes: [{goto: read}]}
          read: {prompt: {text: "{{ steps.fetch.output | join }}"}, routes: [{goto: check}]}
          check: {ask: Well?, routes: [{end: "{{ steps.fetch.output }}"}]}
        """,
        on_event=None,
    )
    assert [request.messages[0].text for request in world.model.requests] == ["".join(pages)]
    assert temporal.resume(waiting, {"on_event": None}, answer="Yes").structured == pages


def test_a_long_tool_loop_is_not_kept_once_for_each_turn(temporal, world):
    pages = [noise(20_000, seed) for seed in range(12)]
    world.tools = {"page": lambda number: pages[number]}
    world.model = ScriptedModel([*(tool_call("page", number=n) for n in range(12)), "Done."])
    done = temporal.start("tools: {page: {}}\nsteps: {a: {prompt: {text: A}, tools: [page], max_turns: 20}}")
    assert done.raw_answer == "Done."
    assert all(page in "".join(m.text for m in world.model.requests[-1].messages) for page in pages)
    assert sum(history_sizes(temporal, done)) < 2 * 12 * 20_000


def test_a_long_history_continues_as_new_and_repeats_nothing(temporal, world, monkeypatch):
    monkeypatch.setattr(workflow, "LONG_HISTORY", HistoryLimit(events=40, megabytes=10))
    calls = Counter()

    async def charge(number):
        calls[number] += 1
        return number * 2

    world.tools = {"charge": charge}
    done = temporal.start(
        """
        tools: {charge: {}}
        steps: {a: {each: range(30), concurrency: 3, call: charge, args: {number: "{{ item }}"}}}
        """
    )
    assert done.structured == [number * 2 for number in range(30)]
    assert calls == Counter(range(30))
    assert len(history_sizes(temporal, done)) >= 4
    told = Counter(event.type for event in temporal.events)
    assert [told[kind] for kind in ("run_started", "run_resumed", "tool_called", "run_finished")] == [
        1,
        0,
        30,
        1,
    ]


def test_a_run_that_outgrows_both_limits_fails_and_names_them(temporal, world, monkeypatch):
    monkeypatch.setattr(workflow, "MAX_BYTES", 10_000)
    monkeypatch.setattr(workflow, "LONG_HISTORY", HistoryLimit(events=4_000, megabytes=0.03))
    monkeypatch.setattr(workflow, "FULL_HISTORY", HistoryLimit(events=48_000, megabytes=0.06))
    world.tools = {"page": lambda number: noise(20_000, number)}
    failed = temporal.start(
        """
        tools: {page: {}}
        steps: {a: {each: range(9), concurrency: 1, call: page, args: {number: "{{ item }}"}}}
        """,
        on_event=None,
    )
    assert failed.status == "failed"
    assert "history limit" in failed.error and "payload limit" in failed.error
    assert temporal.resume(failed) == failed
    assert "tool_called" in [event.type for event in temporal.retold(failed.run_id)]


def test_no_more_calls_are_pending_than_the_port_allows(temporal, world, monkeypatch):
    monkeypatch.setattr("surestep.hosts.temporal.port.MAX_IN_FLIGHT", 3)
    at_once = [0]

    async def work():
        at_once.append(at_once[-1] + 1)
        await asyncio.sleep(0.2)
        at_once.append(at_once[-1] - 1)
        return 1

    world.tools = {"work": work}
    done = temporal.start("tools: {work: {}}\nsteps: {a: {each: range(9), concurrency: 9, call: work}}")
    assert done.structured == [1] * 9
    assert max(at_once) <= 3


def test_a_slow_compile_is_not_taken_for_a_deadlock(temporal, monkeypatch):
    unpack = workflow.unpack
    monkeypatch.setattr(workflow, "unpack", lambda text: time.sleep(2.2) or unpack(text))
    assert temporal.start("steps: {a: {set: 1}}", on_event=None).structured == 1


def test_endless_computing_fails_the_run_and_names_the_limit(server, world, caller, monkeypatch):
    monkeypatch.setattr(workflow, "COMPUTING_SHARE", 0.01)
    failed = caller(host_on(server.address, "in-process")).start(
        "steps: {a: {each: range(100000), set: '{{ range(1000) | sum }}'}}", on_event=None
    )
    assert failed.status == "failed"
    assert "workflow task time-out" in failed.error
