"""From a customer's texts to a checked program, within bounds on size, time and memory."""

import json
import os
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from types import FrameType
from typing import NoReturn, get_args

from surestep.check import CheckedProgram, check_bundle
from surestep.diagnostics import Diagnostic
from surestep.errors import UsageError, WorkflowError
from surestep.expr.quota import QuotaError
from surestep.position import Position
from surestep.spec.compiled import Bundle
from surestep.spec.data import is_workbook
from surestep.spec.files import Files
from surestep.spec.sandbox import Permission, Sandbox, memory_bound
from surestep.spelling import did_you_mean
from surestep.values import NotJsonError, to_json
from surestep.wording import listed

MAX_CHARACTERS = 2_000_000
MAX_FILES = 200
MAX_CPU_SECONDS = 5

_TOO_LARGE = f"The workflow and its files hold more than {MAX_CHARACTERS:,} characters, which is the limit."
_CALLS_BETWEEN_LOOKS = 1_000


def check_untrusted(
    source: str | Mapping[str, object], files: Mapping[str, str], allow: Iterable[str]
) -> CheckedProgram:
    if not isinstance(source, str | Mapping):
        raise UsageError("`loads` takes a workflow's text, or a dict. For a file, use `load`.")
    if not isinstance(files, Mapping) or not all(
        isinstance(part, str) for item in files.items() for part in item
    ):
        raise UsageError("`files` takes a dict with the text of each file, by its path.")
    sandbox = _sandbox(allow)
    root = "workflow.yaml" if isinstance(source, str) else "workflow.json"
    text = source if isinstance(source, str) else _as_text(source, root)
    if len(files) > MAX_FILES:
        _refuse(root, f"The workflow has more than {MAX_FILES} files, which is the limit.")
    if len(text) + sum(len(name) + len(content) for name, content in files.items()) > MAX_CHARACTERS:
        _refuse(root, _TOO_LARGE)
    # Where nothing may reach the disk, no message or stored run names a real folder.
    base = os.getcwd() if sandbox.allow & {"command", "disk", "mcp", "python"} else os.path.abspath(os.sep)
    texts, names = {root: text}, Files(root, base)
    for path, content in files.items():
        if not path.strip() or not path.isprintable():
            _refuse(root, f"{path[:100]!r} can't be the name of a file.")
        if is_workbook(names.name(path)):
            _refuse(root, f"`{path[:100]}` names a workbook, and only texts can be given. Save it as CSV.")
        if texts.setdefault(names.name(path), content) != content:
            _refuse(root, f"Two files have the name `{names.name(path)[:100]}`. Rename one.")
    try:
        with _time_limit(), memory_bound(sandbox):
            return check_bundle(Bundle(root=root, base=base, texts=texts, sandbox=sandbox))
    except _OutOfTime:
        _refuse(root, f"Checking this workflow takes more than {MAX_CPU_SECONDS} s. Make it simpler.")
    except QuotaError as error:
        _refuse(root, str(error))


def _sandbox(allow: Iterable[str]) -> Sandbox:
    names, known = frozenset([allow] if isinstance(allow, str) else allow), get_args(Permission)
    for name in names.difference(known):
        hint = did_you_mean(str(name), known) or f" Choose from {listed(known, 'and')}."
        raise UsageError(f"`allow` has no `{name}`.{hint}")
    return Sandbox(names)


def _as_text(source: Mapping[str, object], root: str) -> str:
    """Piece by piece, since parts that are shared may stand for far more than they hold."""
    encoder = json.JSONEncoder(
        indent=1,
        ensure_ascii=False,
        allow_nan=False,
        default=lambda part: dict(part) if isinstance(part, Mapping) else to_json(part),
    )
    pieces, size = [], 0
    try:
        for piece in encoder.iterencode(source):
            pieces.append(piece)
            if (size := size + len(piece)) > MAX_CHARACTERS:
                _refuse(root, _TOO_LARGE)
    except NotJsonError as error:
        _refuse(root, f"The workflow is not JSON: a value {error.problem}.")
    except RecursionError:
        _refuse(root, "The workflow is nested too deeply.")
    except (ValueError, TypeError) as error:
        _refuse(root, f"The workflow is not JSON: {error}.")
    return "".join(pieces)


def _refuse(root: str, message: str) -> NoReturn:
    raise WorkflowError([Diagnostic.at(Position(root), "format", message)]) from None


class _OutOfTime(BaseException):
    pass


@contextmanager
def _time_limit() -> Iterator[None]:
    """By a trace function, which works on any thread and covers every check."""
    deadline, calls = time.thread_time() + MAX_CPU_SECONDS, 0

    def on_call(frame: FrameType, *_: object) -> None:
        nonlocal calls
        calls += 1
        # Only as one of our own functions begins, so that no library or import is left half done.
        if calls >= _CALLS_BETWEEN_LOOKS and frame.f_globals.get("__name__", "").startswith("surestep."):
            calls = 0
            if time.thread_time() > deadline and frame.f_code.co_name.isidentifier():
                raise _OutOfTime

    other = sys.gettrace()
    sys.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(other)
