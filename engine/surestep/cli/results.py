"""How a command ends: what it prints of a result, how to go on from there, and its exit code."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from surestep.cli.asking import answer_form
from surestep.cli.console import one_line, printable, stderr, warn
from surestep.hosts.sql.address import store_address
from surestep.interpreter.result import Result
from surestep.values import dump_json
from surestep.wording import counted, dollars

EXIT_CODES = {"completed": 0, "failed": 1, "cancelled": 1, "running": 1, "degraded": 3, "waiting": 4}
INTERRUPTED = 130
_STYLES = {"completed": "green", "degraded": "yellow", "waiting": "blue"}


def resume_command(run_id: str, store: str | None, temporal: str | None) -> str:
    return command_line(["resume", run_id], store, temporal)


def command_line(words: list[str], store: str | None, temporal: str | None) -> str:
    where = ["--temporal", temporal] if temporal else _store_flag(store) if store else []
    # cmd.exe takes single quotes for part of a path.
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join(["surestep", *words, *where])


def _store_flag(store: str) -> list[str]:
    address = store_address(store)
    # A URL is shown without its password, so where the environment has it whole, that serves better.
    is_known = not isinstance(address, Path) and store == os.environ.get("SURESTEP_STORE")
    return [] if is_known else ["--store", str(address)]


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
        first, *others = result.waiting
        answer, which = ("JSON", "ID") if others else (answer_form(first), shlex.quote(first.id))
        stderr.print(printable(f"To answer: {how_to_resume} --answer {answer} --wait {which} (or --decline)"))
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
