"""Seeing a run through from the command line: its progress, its questions and its result."""

import asyncio
import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Coroutine
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import typer

from surestep.cli.asking import ask
from surestep.cli.console import one_line, printable, stderr, tools_aside, warn
from surestep.cli.progress import Progress
from surestep.events import Event
from surestep.hosts.options import Options
from surestep.hosts.protocol import Host
from surestep.hosts.sql.address import store_address
from surestep.interpreter.result import Result
from surestep.values import dump_json
from surestep.wording import counted, dollars

EXIT_CODES = {"completed": 0, "failed": 1, "cancelled": 1, "running": 1, "degraded": 3, "waiting": 4}
INTERRUPTED = 130
_STYLES = {"completed": "green", "degraded": "yellow", "waiting": "blue"}


def resume_command(run_id: str, store: str | None, temporal: str | None) -> str:
    where = ["--temporal", temporal] if temporal else _store_flag(store) if store else []
    # cmd.exe takes single quotes for part of a path.
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join(["surestep", "resume", run_id, *where])


def _store_flag(store: str) -> list[str]:
    address = store_address(store)
    # A URL is shown without its password, so where the environment has it whole, that serves better.
    is_known = not isinstance(address, Path) and store == os.environ.get("SURESTEP_STORE")
    return [] if is_known else ["--store", str(address)]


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


def print_result(
    result: Result, as_json: bool, how_to_resume: str | None, answer_seen: bool = False, brief: bool = False
) -> None:
    for warning in result.warnings:
        warn(warning)
    if result.error is not None:
        stderr.print(
            printable(": ".join(filter(None, ("error", result.stopped_at, result.error)))), style="red"
        )
    if not brief:
        stderr.print(_summary(result), style=_STYLES.get(result.status, "red"))
    for waiting in result.waiting:
        stderr.print(printable(f"{waiting.id} asks: {waiting.text}"))
        if waiting.kind == "ask" and waiting.schema is not None:
            stderr.print(f"  The answer's schema: {one_line(dump_json(waiting.schema), 400)}", style="dim")
    if how_to_resume and result.waiting:
        which = "ID" if len(result.waiting) > 1 else shlex.quote(result.waiting[0].id)
        stderr.print(f"To answer: {how_to_resume} --answer JSON --wait {which} (or --decline)")
    elif how_to_resume and result.status in ("failed", "running") and not brief:
        stderr.print(f"To go on from there: {how_to_resume}", style="dim")
    if as_json:
        print(result.model_dump_json(indent=2))
        return
    if result.raw_answer and not answer_seen:
        print(printable(result.raw_answer) if sys.stdout.isatty() else result.raw_answer)
    if result.structured is not None:
        print(dump_json(result.structured, indent=2))


def _summary(result: Result) -> str:
    usage = result.usage
    parts = [result.status, counted(usage.model_calls, "model call")]
    if usage.reused_calls:
        parts.append(f"{usage.reused_calls:,} reused")
    if usage.input_tokens or usage.output_tokens:
        parts.append(f"{usage.input_tokens + usage.output_tokens:,} tokens")
    if usage.cost is not None:
        parts.append(dollars(usage.cost))
    return " · ".join([*parts, f"run {result.run_id}"])
