"""Drafts of a structured value, read from a reply that is still arriving. They have passed no check."""

from collections.abc import Callable

from pydantic_core import from_json

from surestep.spec.compiled import PromptStep
from surestep.spec.schema import Schema
from surestep.structured.answer import ENVELOPE_KEYS, AnswerSplitter
from surestep.structured.asking.instructions import FINAL_TOOL
from surestep.structured.echo import declared_keys
from surestep.structured.stream import Steps
from surestep.structured.wire import has_object_root
from surestep.values import Json

GROWTH = 16
"""The text grows by one part in this many between two drafts, so all drafts together are linear in it."""

_NUMBER = "0123456789+-.eE"
_CALL_KEYS = {"tool", "name", "arguments", "parameters"}


class _JsonText(AnswerSplitter):
    """Keeps what the splitter passes over: the text of the reply's latest JSON value."""

    def __init__(self) -> None:
        super().__init__()
        self._pieces: list[str] = []
        self._size = self._due = 0
        self._is_open = self._is_in_string = False
        self._escape_start: int | None = None

    def grown(self) -> str:
        """The text so far, without a half number or escape. Empty unless it has ended or grown enough."""
        if self._size < self._due:
            return ""
        self._due = self._size + self._size // GROWTH + 1
        text = "".join(self._pieces[: self._escape_start])
        return text if self._is_in_string else text.rstrip(_NUMBER)

    def _take(self, count: int) -> str:
        taken = super()._take(count)
        if self._is_open and taken:
            self._pieces.append(taken)
            self._size += len(taken)
        return taken

    def _skip_json(self) -> Steps[None]:
        self._pieces, self._size, self._due, self._is_open = [], 0, 0, True
        yield from super()._skip_json()
        self._due, self._is_open = 0, False

    def _string(self, closing: str, sink: Callable[[str], object]) -> Steps[None]:
        self._is_in_string = True
        yield from super()._string(closing, sink)
        self._is_in_string = False

    def _escape(self) -> Steps[str]:
        self._escape_start = len(self._pieces)
        character = yield from super()._escape()
        self._escape_start = None
        return character


class DraftReader:
    """For the text of one reply, or for the arguments of its final call."""

    def __init__(self, step: PromptStep, schema: Schema, is_final_call: bool) -> None:
        self._text = _JsonText()
        self._latest: Json = None
        self._has_tools = bool(step.tools)
        self._is_final_call = is_final_call
        self._is_object = has_object_root(schema)
        self._expects_envelope = step.answer or step.chat or not self._is_object
        self._has_structured_field = "structured" in schema.derived(declared_keys)

    def feed(self, chunk: str) -> Json:
        """A new draft, or None. The caller must not change it."""
        self._text.feed(chunk)
        if not (text := self._text.grown()):
            return None
        try:
            written = from_json(text, allow_partial="trailing-strings", allow_inf_nan=False)
        except ValueError:
            return None  # Sloppy JSON is mended only once it is whole.
        draft = self._value_in(written)
        if draft in (None, {}, [], "", self._latest) or (self._is_object and not isinstance(draft, dict)):
            return None
        self._latest = draft
        return draft

    def _value_in(self, written: Json) -> Json:
        if not isinstance(written, dict):
            return None if self._is_final_call else written
        if self._is_final_call:
            return written.get("structured")
        if self._has_tools and written.keys() <= _CALL_KEYS:
            arguments: Json = written.get("arguments")
            is_final = written.get("tool") == FINAL_TOOL and isinstance(arguments, dict)
            return arguments.get("structured") if is_final else None
        is_envelope = self._expects_envelope or ("structured" in written and not self._has_structured_field)
        return written.get("structured") if is_envelope and written.keys() <= ENVELOPE_KEYS else written
