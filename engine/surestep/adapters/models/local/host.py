"""The one model that is loaded, in a child process, and the queue of calls that take turns on it.

mistralrs holds the interpreter's lock for all of a load, and logs to standard output. In a child it stalls
no event loop and prints nothing; its memory goes back in full when another model is wanted; and a crash is
only an error.
"""

import atexit
import json
import os
import re
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

from surestep.adapters.models.local.files import model_folder
from surestep.adapters.models.local.runaway import is_looping
from surestep.adapters.models.relay import Listener
from surestep.adapters.processes import OWN_GROUP
from surestep.errors import ModelError, UnsupportedError
from surestep.model import Chunk, ModelReply, TokenLogprob
from surestep.values import Json

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Weights:
    source: str
    """A hub id or a folder."""
    quantisation: str
    """Empty for none."""

    def __str__(self) -> str:
        return f"local/{self.source}"


class _Worker:
    """The near end of the conversation with `worker.py`."""

    def __init__(self, weights: Weights, folder: Path) -> None:
        self.weights = weights
        self.process = subprocess.Popen(
            [
                sys.executable,
                "-P",
                str(Path(__file__).with_name("worker.py")),
                str(folder),
                weights.quantisation,
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            **OWN_GROUP,
        )

    def send(self, message: Json) -> None:
        assert self.process.stdin
        with suppress(OSError):  # `receive` reports that it has gone.
            self.process.stdin.write(json.dumps(message).encode() + b"\n")
            self.process.stdin.flush()

    def receive(self) -> Json:
        assert self.process.stdout
        if not (line := self.process.stdout.readline()):
            raise ModelError(
                f"{self.weights} stopped (exit status {self.process.wait()}), "
                "perhaps for lack of memory: try a smaller model or a shorter prompt."
            )
        return json.loads(line)

    def stop(self) -> None:
        self.process.kill()
        with suppress(OSError), self.process:
            pass


class Host:
    def __init__(self) -> None:
        self._worker: _Worker | None = None
        self._jobs: SimpleQueue[tuple[Future[Any], Callable[[Future[Any]], object]]] = SimpleQueue()
        threading.Thread(target=self._serve, name="surestep-local", daemon=True).start()

    def load(self, weights: Weights) -> Future[object]:
        return self._submit(lambda _: self._loaded(weights))

    def generate(self, weights: Weights, settings: Json, on_chunk: Listener) -> Future[ModelReply]:
        """Cancelling the future stops the model at its next token."""
        return self._submit(lambda call: _generate(self._loaded(weights), settings, on_chunk, call.cancelled))

    def kill(self) -> None:
        if worker := self._worker:
            worker.process.kill()
            worker.process.wait()

    def _submit(self, job: Callable[[Future[T]], T]) -> Future[T]:
        call: Future[T] = Future()
        self._jobs.put((call, job))
        return call

    def _serve(self) -> None:
        while True:
            call, job = self._jobs.get()
            if call.cancelled():
                continue
            # The future stays pending while it runs, so that it can still be cancelled.
            with suppress(InvalidStateError):
                try:
                    call.set_result(job(call))
                except Exception as error:
                    call.set_exception(error)

    def _loaded(self, weights: Weights) -> _Worker:
        if self._worker and self._worker.weights == weights and self._worker.process.poll() is None:
            return self._worker
        folder = model_folder(weights.source)
        if self._worker:
            self._worker.stop()
        worker = self._worker = _Worker(weights, folder)
        if error := worker.receive().get("error"):
            worker.stop()
            raise ModelError(f"{weights} could not be loaded: {error}", "bad_request")
        return worker


def _generate(
    worker: _Worker, settings: Json, on_chunk: Listener, is_cancelled: Callable[[], bool]
) -> ModelReply:
    worker.send(settings)
    tokens: list[str] = []
    stopped = False
    while "text" in (message := worker.receive()):
        tokens.append(message["text"])
        on_chunk(Chunk(message["text"]))
        if not stopped and (stopped := is_cancelled() or is_looping(tokens)):
            worker.send(None)
    if error := message.get("error"):
        raise _explain(worker.weights, error, "grammar" in settings)
    return ModelReply(
        "".join(tokens),
        finish="stop" if message["finish"] == "stop" else "length",
        input_tokens=message["input_tokens"],
        output_tokens=message["output_tokens"],
        logprobs=tuple(
            TokenLogprob(bytes(token), logprob, tuple(map(tuple, top)))
            for token, logprob, top in message.get("logprobs", ())
        ),
    )


def _explain(weights: Weights, error: str, has_schema: bool) -> ModelError:
    if context := re.search(r"sequence length is greater than (\d+)", error):
        advice = "shorten it, or use a model with a larger context"
        return ModelError(
            f"The prompt is longer than the {int(context[1]):,} tokens that {weights} can read: {advice}.",
            "bad_request",
        )
    if has_schema and re.search(r"grammar|lexer|parser", error, re.IGNORECASE):
        return UnsupportedError(f"{weights} cannot enforce this schema: {error}", "schema")
    if re.search(r"system role|roles must alternate", error, re.IGNORECASE):
        return UnsupportedError(f"{weights} takes no system message: {error}", "system")
    return ModelError(f"{weights} refused the request: {error}", "bad_request")


_hosts: dict[int, Host] = {}
"""By process id: a forked child inherits the host, but not its thread."""
_starting = threading.Lock()


def host() -> Host:
    with _starting:
        if os.getpid() not in _hosts:
            _hosts[os.getpid()] = Host()
        return _hosts[os.getpid()]


@atexit.register
def _end_worker() -> None:
    if os.getpid() in _hosts:
        host().kill()
