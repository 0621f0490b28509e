"""Puts cases into a test file, and leaves every other character of it as it was."""

import hashlib
import itertools
import os
import re
from collections.abc import Sequence
from pathlib import Path
from textwrap import indent

from surestep.documents.nodes import ListNode, MappingNode
from surestep.documents.parsing import parse_document
from surestep.documents.writing import dump_yaml, list_item
from surestep.errors import UsageError
from surestep.spec.paths import relative_path
from surestep.spec.suffixes import TEST_SUFFIXES
from surestep.testing.format import VERSION
from surestep.text_files import UnreadableError, decode_text, read_text, rewrite_text
from surestep.values import Json, dump_json

_DASH = re.compile(r"( *)-(?: |$)")


class CaseWriter:
    def __init__(self, path: Path, workflow: Path) -> None:
        self._path = path
        self._cases: list[Json] = []
        if not path.name.lower().endswith(TEST_SUFFIXES):
            raise self._refusal("`surestep test` runs only files whose name ends in .test.yaml.")
        named = Path(relative_path(workflow, path.parent)).as_posix()
        try:
            text = read_text(path) if path.exists() else ""
        except UnreadableError as error:
            raise self._refusal(f"it {error.reason}") from None
        self._root = None
        if not text.strip():
            text = dump_yaml({"version": VERSION, "workflow": named}) + "cases:\n"
        else:
            self._root = self._parse(text)
            self._cases = self._root.value["cases"]
            theirs = str(self._root.value.get("workflow"))
            if os.path.realpath(os.path.join(os.path.abspath(path.parent), theirs)) != os.path.realpath(
                workflow
            ):
                raise self._refusal(f"its cases are for another workflow, `{theirs}`.")
            if self._root.value.get("version", VERSION) != VERSION:
                raise self._refusal(f"its `version` is not {VERSION}.")
        self._lines = text.removesuffix("\n").split("\n")

    def check(self) -> None:
        """Raises if `put` would."""
        self.text_with([{"name": "a trial"}])
        self._path.parent.mkdir(parents=True, exist_ok=True)
        if not os.access(self._path.parent, os.W_OK):
            raise self._refusal("its folder can't be written to.")

    def put(self, name: str, case: dict[str, Json]) -> tuple[str, bool]:
        """The case's name, and whether it replaced a recording of this input that nobody has edited."""
        place = next((n for n, other in enumerate(self._cases) if _is_superseded(other, case)), None)
        name = self.free_name(name) if place is None else self._cases[place]["name"]
        self.write(self.text_with([{"name": name, "recorded": _fingerprint(case), **case}], place))
        return name, place is not None

    def free_name(self, name: str, others: Sequence[str] = ()) -> str:
        taken = [*others, *(other.get("name") for other in self._cases if isinstance(other, dict))]
        names = itertools.chain([name], (f"{name} ({n})" for n in itertools.count(2)))
        return next(free for free in names if free not in taken)

    def text_with(self, new: Sequence[Json], place: int | None = None) -> str:
        """With these cases at the end, or instead of the one at `place`."""
        lines, (starts, margin) = self._lines, self._layout()
        after = len(self._cases) if place is None else place + 1
        end = starts[after]
        # Comments and blank lines above the next case or key are its own.
        while not lines[end - 1].strip() or _is_comment(lines[end - 1], margin):
            end -= 1
        start = end if place is None else starts[place]
        gap = [""] if place is None and self._cases else []
        added = indent("\n".join(map(list_item, new)), " " * margin).removesuffix("\n").split("\n")
        text = "\n".join([*lines[:start], *gap, *added, *lines[end:], ""])
        cases = [*self._cases[: after if place is None else place], *new, *self._cases[after:]]
        try:
            document = parse_document(decode_text(text.encode()), self._path.name)
        except UnreadableError as error:
            raise self._refusal(f"with this case it {error.reason}") from None
        if document.diagnostics or not document.root or document.root.value["cases"] != cases:
            reason = document.diagnostics[0].message if document.diagnostics else "Another case would change."
            raise self._refusal(f"the case can't be added to its text. {reason}")
        return text

    def _layout(self) -> tuple[list[int], int]:
        """The line of each case's dash and then the line after them all, from 0; and the dashes' column."""
        if self._root is None:
            return [len(self._lines)], 2
        key_line = self._root.keys["cases"].position.line
        later = [key.position.line - 1 for key in self._root.keys.values() if key.position.line > key_line]
        end = min(later, default=len(self._lines))
        dashes = [(n, len(dash[1])) for n in range(key_line, end) if (dash := _DASH.match(self._lines[n]))]
        starts = [n for n, margin in dashes if margin == dashes[0][1]]
        if not starts or len(starts) != len(self._cases):
            raise self._refusal("a case can be added only where each one starts its own line with `- `.")
        return [*starts, end], dashes[0][1]

    def _parse(self, text: str) -> MappingNode:
        document = parse_document(text, str(self._path))
        if document.diagnostics:
            raise self._refusal(f"it has an error. {document.diagnostics[0]}")
        root = document.root
        if not (isinstance(root, MappingNode) and isinstance(root.members.get("cases"), ListNode)):
            raise self._refusal("it is not a test file with a list of `cases`.")
        return root

    def write(self, text: str) -> None:
        rewrite_text(self._path, text)

    def _refusal(self, reason: str) -> UsageError:
        return UsageError(f"Can't add a case to {self._path}: {reason} Name another file.")


def _is_comment(line: str, margin: int) -> bool:
    """One that is indented further may be a line of a case's text."""
    return line[: margin + 1].lstrip().startswith("#")


def _fingerprint(case: dict[str, Json]) -> str:
    content = {key: member for key, member in case.items() if key not in ("name", "recorded")}
    return hashlib.sha256(dump_json(content).encode()).hexdigest()[:12]


def _is_superseded(earlier: Json, case: dict[str, Json]) -> bool:
    if (
        not isinstance(earlier, dict)
        or "name" not in earlier
        or earlier.get("recorded") != _fingerprint(earlier)
    ):
        return False
    # Other answers make another run of the same input.
    keys = ("input", "answers", "profile", "vars")
    return all(dump_json(earlier.get(key)) == dump_json(case.get(key)) for key in keys)
