"""Kills the process of a run with SIGKILL, resumes the run in another, and audits what was paid for.

Processes are forked from a server that has imported the engine and has no threads, which saves time on each.
"""

import json
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from unittest.mock import patch

import surestep
from support.play import COUNT
from support.provider import Provider, Reply

WIDTH = 3
OUTER = f"""
version: 1
tools:
  charge: {{input: COUNT, output: COUNT, description: Takes money}}
  double: {{input: COUNT, output: COUNT, description: Doubles, idempotent: true}}
steps:
  draft:
    prompt: {{text: "draft {{{{ steps.draft.visits }}}}"}}
    tools: [double]
    output: COUNT
    routes: [{{goto: pay}}]
  pay:
    call: charge
    args: "{{{{ steps.draft.output }}}}"
    routes: [{{goto: draft, max: 1}}, {{goto: fan}}]
  fan:
    each: range(6)
    concurrency: {WIDTH}
    prompt: {{text: "item {{{{ item }}}}"}}
    output: COUNT
    routes: [{{goto: sub}}]
  sub:
    workflow: inner.yaml
    args: {{n: "{{{{ steps.fan.output | sum(attribute='n') + steps.pay.output.n }}}}"}}
"""
INNER = "{version: 1, input: COUNT, steps: {sum: {prompt: {text: 'sum {{ input.n }}'}, output: COUNT}}}"
CALL_SECONDS = 0.02
PATIENCE = 120


@dataclass
class Trial:
    result: dict = None
    paid: Counter = field(default_factory=Counter)
    """How often each request reached the provider, and each use of a tool began."""
    seconds: float = 0
    """From the first request to the end of the first process."""
    killed: bool = False
    at_kill: Counter = field(default_factory=Counter)
    recorded: set = field(default_factory=set)
    """The calls whose outcome the run had told its listener of before it was killed."""
    decisions: int = 0
    allowed_again: int = 0

    def faults(self, unbroken):
        repeated = self.paid - unbroken.paid
        charged_again = sum(count for call, count in repeated.items() if call.startswith("charge"))
        checks = {
            f"it ended differently: {self.result}": self.result == unbroken.result,
            f"calls were left out: {unbroken.paid - self.paid}": self.paid >= unbroken.paid,
            f"recorded calls were repeated: {repeated}": not self.recorded & set(repeated),
            f"more was repeated than can be in flight: {repeated}": repeated.total() <= WIDTH,
            "a charge ran twice with no decision": charged_again <= self.allowed_again,
        }
        return [fault for fault, holds in checks.items() if not holds]


def trial(folder, kill_after=None, allow_again=False):
    """`kill_after` counts seconds from the first request. `allow_again` reruns any interrupted charge."""
    folder.mkdir()
    for name, text in (("outer.yaml", OUTER), ("inner.yaml", INNER)):
        (folder / name).write_text(text.replace("COUNT", COUNT))
    outcome, first_request = Trial(), threading.Event()

    def answer(request):
        first_request.set()
        return _reply(
            [message["text"] for message in request.messages if message["role"] != "system"], folder
        )

    with Provider(answer) as provider:
        child = _spawn(folder, provider.url, None)
        assert first_request.wait(PATIENCE), "No request arrived."
        began = time.monotonic()
        child.join(PATIENCE if kill_after is None else kill_after)
        outcome.seconds = time.monotonic() - began
        child.kill()
        child.join()
        outcome.killed = child.exitcode == -signal.SIGKILL
        outcome.at_kill, outcome.recorded = Counter(_lines(folder / "paid")), set(_lines(folder / "told"))
        reply = {}
        while True:
            (folder / "result").unlink(missing_ok=True)
            child = _spawn(folder, provider.url, reply)
            child.join(PATIENCE)
            child.kill()
            outcome.result = json.loads("".join(_lines(folder / "result")) or "null")
            if not (outcome.result and outcome.result["waiting"]) or outcome.decisions:
                break
            outcome.decisions += 1
            reply = {"answer": _decision(outcome, allow_again)}
            outcome.allowed_again += allow_again
    outcome.paid = Counter(_lines(folder / "paid"))
    return outcome


def _decision(outcome, allow_again):
    """What a person would say who looked at the ledger."""
    [wait] = outcome.result["waiting"]
    n = json.JSONDecoder().raw_decode(wait["text"], wait["text"].index("{"))[0]["n"]
    return True if allow_again or not outcome.at_kill[f"charge {n}"] else {"result": {"n": n + 100}}


def _call_name(texts):
    return f"{' '.join(texts[0].split()[:2])} after {len(texts)} messages"


def _reply(texts, folder):
    """Depends only on what is asked, so it is the same after a restart."""
    _note(folder / "paid", _call_name(texts))
    word, number = texts[0].split()[:2]
    value = {"n": int(number)}
    if word == "draft" and len(texts) == 1:
        return Reply(calls=[("double", value)], delay=CALL_SECONDS)
    needs_repair = (word == "draft" or number == "2") and "not accepted" not in texts[-1]
    return Reply("I would rather chat." if needs_repair else value, delay=CALL_SECONDS * (1 + value["n"] % 2))


def _spawn(folder, url, reply):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["support.warm", __name__])
    child = context.Process(target=_work, args=(folder, url, reply), daemon=True)
    # Older Pythons don't hand `sys.path` to the server, which would then silently preload nothing.
    with patch.dict(os.environ, PYTHONPATH=os.pathsep.join(sys.path)):
        child.start()
    return child


def _work(folder, url, reply):
    """Starts the run, or with a `reply` resumes it."""

    def tool(name, change):
        def use(n):
            _note(folder / "paid", f"{name} {n}")
            time.sleep(CALL_SECONDS)
            return {"n": change(n)}

        return use

    def on_event(event):
        if event.type == "model_called":
            _note(
                folder / "told",
                _call_name([message.text for message in event.request.messages if message.role != "system"]),
            )
        elif event.type == "tool_called":
            _note(folder / "told", f"{event.tool} {event.args['n']}")

    tools = {"charge": tool("charge", lambda n: n + 100), "double": tool("double", lambda n: n * 2)}
    options = {"store": folder / "runs.db", "tools": tools, "on_event": on_event}
    workflow = surestep.load(folder / "outer.yaml")
    if reply is None:
        result = workflow.run(run_id="run", model="openai/gpt-4o-mini", api_base=url, **options)
    else:
        result = workflow.resume("run", **reply, **options)
    _note(folder / "result", result.model_dump_json(exclude={"steps": {"__all__": {"seconds"}}}))


def _note(path, line):
    """One write, so that a kill leaves a whole line or none."""
    descriptor = os.open(path, os.O_CREAT | os.O_WRONLY | os.O_APPEND, 0o600)
    os.write(descriptor, f"{line}\n".encode())
    os.close(descriptor)


def _lines(path):
    return path.read_text().splitlines() if path.exists() else []
