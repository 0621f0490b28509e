"""Seeing a run through from the command line: its progress, its questions and its result."""

import asyncio
import signal
import sys
from collections.abc import Coroutine
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import typer

from surestep.cli.asking import ask
from surestep.cli.console import printable, stderr, tools_aside
from surestep.cli.progress import Progress
from surestep.cli.results import EXIT_CODES, INTERRUPTED, print_result
from surestep.events import Event
from surestep.hosts.options import Options
from surestep.hosts.protocol import Host
from surestep.interpreter.result import Result


class Terminal(ExitStack):
    """`how_to_resume` is None for a run that is kept nowhere."""

    def __init__(self, how_to_resume: str | None, quiet: bool, events_file: Path | None) -> None:
        super().__init__()
        self.loop = self.enter_context(asyncio.Runner())
        # A deploy stops a run as Ctrl-C does: tools are ended, and the run can be resumed.
        earlier = signal.signal(signal.SIGTERM, lambda *_: _interrupt())
        self.callback(signal.signal, signal.SIGTERM, earlier)
        self.how_to_resume = how_to_resume
        self._progress = None if quiet else Progress(stderr)
        self._log = events_file and self.enter_context(events_file.open("w", encoding="utf-8", buffering=1))

    def listen(self, options: Options) -> None:
        options.on_event = self.on_event
        options.drafts = self._log is not None
        options.stream_all_text = stderr.is_terminal or options.drafts

    def on_event(self, event: Event) -> None:
        if self._log:
            self._log.write(event.model_dump_json() + "\n")
        if self._progress:
            self._progress(event)

    def see_through(self, work: Coroutine[Any, Any, Result], host: Host, options: Options) -> Result:
        """In a terminal, it asks what the run waits for and goes on."""
        try:
            result = self._run(work)
            while result.waiting and sys.stdin.isatty() and sys.stderr.isatty():
                waiting = result.waiting[0]
                for problem in waiting.problems:
                    stderr.print(printable(f"  refused: {problem}"), style="yellow")
                reply = ask(waiting, already_shown=self._was_spoken(waiting.text))
                if reply is None:
                    break
                result = self._run(host.resume(result.run_id, options, reply))
        except KeyboardInterrupt:
            hint = f" To go on: {self.how_to_resume}" if self.how_to_resume else ""
            stderr.print(f"\nInterrupted.{hint}", style="yellow")
            raise typer.Exit(INTERRUPTED) from None
        return result

    def conclude(self, result: Result, as_json: bool) -> typer.Exit:
        seen = sys.stdout.isatty() and stderr.is_terminal and self._was_spoken(result.raw_answer)
        print_result(result, as_json, self.how_to_resume, answer_seen=seen, brief=self._progress is None)
        return typer.Exit(result.exit or EXIT_CODES[result.status])

    def _run(self, work: Coroutine[Any, Any, Result]) -> Result:
        with tools_aside():
            return self.loop.run(work)

    def _was_spoken(self, text: str | None) -> bool:
        return self._progress is not None and self._progress.spoken == text


def _interrupt() -> None:
    handler = signal.getsignal(signal.SIGINT)
    (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, None)
