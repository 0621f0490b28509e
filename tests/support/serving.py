"""Real servers on loopback ports, in a thread or in a process, and a model that can be held up."""

import asyncio
import json
import re
import socket
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import httpx
import uvicorn

from support.temporal import Process, until
from surestep import Chunk, ModelReply

GREET = """
version: 1
name: greet
description: Greets somebody.
input:
  type: object
  properties:
    name: {type: string}
    scores: {type: array, items: {type: number}}
  required: [name]
  additionalProperties: false
steps:
  hello:
    prompt: {text: "{{ input.name }}"}
    retry: {attempts: 0}
    routes:
      - end: {said: "{{ output }}"}
"""

APPROVE = """
version: 1
name: approve
steps:
  manager:
    ask: Approve?
    output:
      type: object
      properties:
        approved: {type: boolean}
      required: [approved]
    timeout: 600
    degrade: {value: {approved: false}}
"""


class HeldModel:
    """Says "Hello", then waits for `go` before it adds the prompt."""

    name = "held"

    def __init__(self):
        self.go = threading.Event()
        self.go.set()
        self.asked = []
        self.dropped = []
        self.error = None

    async def complete(self, request):
        prompt = request.messages[-1].text
        self.asked.append(prompt)
        if self.error:
            raise self.error
        if request.on_chunk:
            request.on_chunk(Chunk("Hello"))
        try:
            while not self.go.is_set():
                await asyncio.sleep(0.01)
        except asyncio.CancelledError:
            self.dropped.append(prompt)
            raise
        return ModelReply(f"Hello {prompt}")


def client_for(url):
    return httpx.Client(base_url=url, timeout=60, trust_env=False, verify=False)


@contextmanager
def in_thread(app):
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            until(lambda: server.started)
            with client_for(f"http://127.0.0.1:{listener.getsockname()[1]}") as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


class Serve(Process):
    """`surestep serve`, in the folder of its log."""

    def __init__(self, log, *arguments, env=None):
        surestep = Path(sys.executable).with_name("surestep")
        super().__init__([surestep, "serve", *map(str, arguments), "--port", "0"], log, env)
        self.wait_for("Serving at")
        self.url = until(lambda: re.search(r"Serving at (\S+)\n", self.output))[1]
        self.client = client_for(self.url)

    def __exit__(self, *exception):
        self.client.close()
        self.kill()


def events_in(lines):
    """The events of a stream as they come, each with the stream's `id` for it."""
    fields = {}
    for line in lines:
        if line:
            name, _, value = line.partition(": ")
            fields[name] = value
        elif "data" in fields:
            event = json.loads(fields["data"])
            assert event["type"] == fields["event"]
            yield {**event, "id": fields["id"]}
            fields = {}


def up_to(events, last_type):
    told = []
    for event in events:
        told.append(event)
        if event["type"] == last_type:
            return told
    raise AssertionError(f"The stream ended without {last_type}: {told}")


def types(events):
    return [event["type"] for event in events]
