"""A real Temporal server on a loopback port, and real worker processes."""

import asyncio
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import patch

from surestep.hosts.temporal import TemporalHost
from surestep.hosts.temporal.connection import connect

BINARY = shutil.which("temporal")
WHY_SKIPPED = "needs the `temporal` program on PATH (conda-forge: temporalio-cli)"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)
    return found


class Process:
    """Its output goes to a file, so that it never blocks on a full pipe."""

    def __init__(self, command, log, env=None):
        self.log = Path(log)
        with self.log.open("w") as output:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=self.log.parent,
                env=os.environ | (env or {}),
            )

    @property
    def output(self):
        return self.log.read_text()

    def wait_for(self, text):
        until(lambda: text in self.output or self.process.poll() is not None)
        assert text in self.output, self.output
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()


class Server(Process):
    """With `durable`, another Server on the same folder and port has the same runs."""

    def __init__(self, folder, port=None, durable=False):
        self.port = port or free_port()
        self.address = f"127.0.0.1:{self.port}"
        command = [BINARY, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(self.port)]
        database = ["--db-filename", "temporal.db"] if durable else []
        super().__init__([*command, *database], Path(folder, "server.log"))
        self.wait_for(f":{self.port}")


class Worker(Process):
    def __init__(self, address, task_queue, log, *flags, env=None):
        surestep = Path(sys.executable).with_name("surestep")
        super().__init__(
            [surestep, "worker", "--temporal", address, "--task-queue", task_queue, *flags], log, env
        )

    def ready(self):
        return self.wait_for("Working on")


def histories(address, run_id):
    """The events of each execution of a run, the latest first."""

    async def fetch():
        client, found, execution = await connect(address), [], None
        while execution != "":
            history = await client.get_workflow_handle(f"surestep:{run_id}", run_id=execution).fetch_history()
            found.append(history.events)
            execution = found[-1][0].workflow_execution_started_event_attributes.continued_execution_run_id
        return found

    return asyncio.run(fetch())


def host_on(address, task_queue):
    with patch.dict(os.environ, TEMPORAL_TASK_QUEUE=task_queue):
        return TemporalHost(address)
