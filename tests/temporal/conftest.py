import asyncio
import os
import threading
from concurrent.futures import Future
from contextlib import contextmanager

import pytest

import surestep
from support.temporal import BINARY, WHY_SKIPPED, Server, host_on
from surestep.hosts.answers import Reply
from surestep.hosts.options import Options
from surestep.hosts.replay import retell
from surestep.hosts.session import open_port
from surestep.hosts.temporal import activities
from surestep.hosts.temporal.connection import connect
from surestep.hosts.temporal.worker import working


@pytest.fixture(scope="package", autouse=True)
def no_outside_configuration():
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("TEMPORAL_"):
                patch.delenv(name)
        patch.setenv("TEMPORAL_CONFIG_FILE", os.devnull)
        yield


@pytest.fixture(scope="package")
def server(tmp_path_factory, no_outside_configuration):
    if BINARY is None:
        pytest.skip(WHY_SKIPPED)
    with Server(tmp_path_factory.mktemp("temporal")) as server:
        yield server


class World:
    """What the worker in this process calls. A test sets `model`, `tools`, or a whole `port`."""

    def __init__(self):
        self.reset()

    def reset(self):
        self.model, self.tools, self.port = None, {}, None

    def open_port(self, program, settings):
        options = Options(model=self.model, tools=self.tools, mode=settings["mode"])
        return self.port or open_port(program, options)


@contextmanager
def worker_thread(address, task_queue):
    ready, stop = Future(), threading.Event()

    async def work():
        try:
            async with working(await connect(address), task_queue, 500, 0):
                ready.set_result(None)
                await asyncio.to_thread(stop.wait)
        except Exception as error:
            ready.set_exception(error)

    thread = threading.Thread(target=asyncio.run, args=(work(),))
    thread.start()
    try:
        ready.result()
        yield
    finally:
        stop.set()
        thread.join()


@pytest.fixture(scope="package")
def shared_world(server):
    world = World()
    with pytest.MonkeyPatch.context() as patch, worker_thread(server.address, "in-process"):
        patch.setattr(activities, "open_live_port", world.open_port)
        yield world


@pytest.fixture
def world(shared_world):
    shared_world.reset()
    return shared_world


class Caller:
    """A host, for tests that are not async."""

    def __init__(self, host, write):
        self.host = host
        self.events = []
        self._write = write

    def load(self, body, name="flow"):
        lines = body.strip("\n").splitlines()
        indent = " " * (len(lines[0]) - len(lines[0].lstrip()))
        text = "\n".join([f"{indent}version: 1", f"{indent}name: {name}", *lines])
        return surestep.load(self._write(f"{name}.yaml", text)).program

    def start(self, body, input=None, run_id=None, name="flow", **options):
        program = self.load(body, name)
        return self.do(self.host.start(program, input or {}, self._options(options), run_id))

    def resume(self, run, options=None, **reply):
        return self.do(self.host.resume(run.run_id, self._options(options or {}), Reply(**reply)))

    def read(self, run):
        return self.do(self.host.read(run.run_id))

    def retold(self, run_id):
        events = []
        self.do(retell(self.do(self.host.record(run_id)), events.append))
        return events

    def cancel(self, run):
        return self.do(self.host.cancel(run.run_id))

    def do(self, work):
        return asyncio.run(asyncio.wait_for(work, 600))

    def _options(self, options):
        self.events = []
        return Options(**{"on_event": self.events.append, **options})


@pytest.fixture
def caller(write):
    return lambda host: Caller(host, write)


@pytest.fixture
def temporal(server, world, caller):
    return caller(host_on(server.address, "in-process"))
