"""One mapping of a workflow, read against its model."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

from surestep.documents.nodes import FaultyNode, ListNode, MappingNode, Node, ScalarNode
from surestep.position import Position
from surestep.spec.files import Files
from surestep.spec.format import Http, Mcp
from surestep.spec.keys import Keys, fields_of
from surestep.spec.quantities import evaluated
from surestep.spelling import Correction, correction
from surestep.values import shorten
from surestep.wording import listed

_WITHIN_A_SOURCE = (Http, Mcp)
"""Whoever allows such a tool allows all of its keys."""
_SYNONYMS = {
    **dict.fromkeys(("schema", "output_schema", "returns"), "output"),
    **dict.fromkeys(("input_schema", "parameters"), "input"),
    **dict.fromkeys(("if", "condition"), "when"),
    **dict.fromkeys(("to", "next", "then"), "goto"),
    **dict.fromkeys(("for", "foreach", "for_each"), "each"),
    "arguments": "args",
    "state": "with",
    "system_prompt": "system",
    "base_url": "api_base",
}
"""What other tools call the same thing."""


def nearest_key(name: str, known: Collection[str]) -> str | None:
    if _SYNONYMS.get(name) in known:
        return _SYNONYMS[name]
    return next(iter(get_close_matches(name[:100].casefold(), known, n=1, cutoff=0.7)), None)


def refuse(
    files: Files, node: Node, what: str, expected: str, advice: str = "", fix: Correction | None = None
) -> FaultyNode:
    """Reports a value of the wrong kind, unless it already stands for a fault."""
    if not isinstance(node, FaultyNode):
        found = "but it is empty" if node.value is None else f"not {node.summary}"
        message = f"{what[0].upper()}{what[1:]} must be {expected}, {found}.{advice}"
        files.fail(node.position, "format", message, fix)
    return FaultyNode.replacing(node)


def named_members(files: Files, table: MappingNode | None, what: str) -> Iterator[tuple[str, Position, Node]]:
    """The steps, branches or tools of a table, each with its name and the position of that."""
    if table is None:
        return
    for name, key in table.keys.items():
        if not re.fullmatch(r"[\w-]+", name):
            message = f"`{shorten(name)}` can't name a {what}: use only letters, digits, `_` and `-`."
            files.report(key.position, "format", message)
        yield name, key.position, table.members[name]


class Section:
    """Reports unknown keys, missing keys and wrong plain values, and then serves what is left.

    A misspelt key is served under its right name, and a wrong value as a `FaultyNode`, so that neither
    leads to a second finding. `hints` says what to do about keys that belong elsewhere.
    """

    def __init__(
        self, files: Files, node: Node, model: type[Keys], what: str, hints: Mapping[str, str] | None = None
    ) -> None:
        self._node = node
        self.what = what
        self.strays: list[str] = []
        """The unknown keys that resemble no known one."""
        self.is_mapping = isinstance(node, MappingNode)
        self._files = files
        self._sandbox = None if model in _WITHIN_A_SOURCE else files.sandbox
        self._fields = fields_of(model)
        self._members: dict[str, Node] = {}
        self._keys: dict[str, ScalarNode] = {}
        if isinstance(node, MappingNode):
            self._sort_keys(node, hints or {})
            self._judge_values()
        else:
            refuse(files, node, what, "a mapping", self._shape_advice())

    @property
    def position(self) -> Position:
        return self._node.position

    def __contains__(self, key: str) -> bool:
        return key in self._members

    def node(self, key: str) -> Node | None:
        return self._members.get(key)

    def get(self, key: str) -> Any:
        """A plain value; the model's default if it is absent or wrong."""
        node = self._members.get(key)
        if node is not None and not isinstance(node, FaultyNode):
            return node.value
        return self._fields[key].default

    def put(self, key: str, node: Node) -> None:
        """Serves this in place of what is written."""
        self._members[key] = node

    def key_position(self, key: str) -> Position:
        return self._keys[key].position

    def value_position(self, key: str) -> Position:
        return self._members[key].position

    def reject(self, key: str, message: str) -> None:
        """Reports a known key that can't stand here, and drops it. A stored run keeps what it had."""
        if key in self._members and not self._files.is_bundled:
            if self._keys[key].text == key:
                self._files.report(self.key_position(key), "format", message)
            del self._members[key]

    def items(self, key: str, expected: str = "a list") -> Sequence[Node]:
        """The items of a list. Anything else is reported, and stands as one faulty item."""
        node = self._members.get(key)
        if node is None:
            return ()
        if isinstance(node, ListNode):
            return node.items
        advice = " Start each item with `- `." if isinstance(node, MappingNode) else ""
        return [refuse(self._files, node, f"`{key}`", expected, advice)]

    def mapping(
        self, key: str, expected: str = "a mapping", *, allow_empty: bool = True
    ) -> MappingNode | None:
        node = self._members.get(key)
        if node is None or (isinstance(node, MappingNode) and (allow_empty or node.members)):
            return node
        refuse(self._files, node, f"`{key}`", expected)
        return None

    def one_of(self, *choices: str, required: bool = True) -> str | None:
        """The one of these keys that is given. None if there are several, or none."""
        given = [key for key in self._members if key in choices]
        for extra in given[1:]:
            if self._keys[extra].text == extra:
                message = f"`{extra}` does not combine with `{given[0]}`: keep one of them."
                self._files.fail(self.key_position(extra), "format", message)
            del self._members[extra]
        if not given and required and self.is_mapping and not self.strays:
            self._report_missing(f"one of {listed(choices)}")
        return given[0] if len(given) == 1 else None

    def _sort_keys(self, node: MappingNode, hints: Mapping[str, str]) -> None:
        for name, member in node.members.items():
            key = node.keys[name]
            if name not in self._fields:
                meant = None if name in hints else nearest_key(name, self._fields)
                advice = (
                    f"Did you mean `{meant}`?" if meant else hints.get(name) or self._stray_advice(key, node)
                )
                message = f"Unknown key `{shorten(name)}` in {self.what}. {advice}"
                if meant is None or meant in node.members or meant in self._members:
                    self._files.fail(key.position, "format", message)
                    self.strays.append(name)
                    continue
                fix = Correction(name, meant) if name in _SYNONYMS else correction(name, self._fields)
                self._files.fail(key.position, "format", message, fix)
                self._files.excuse(member)
                name = meant
            if self._sandbox and (objection := self._sandbox.objection_to_key(name)):
                self._files.fail(key.position, "format", objection)
                self.strays.append(name)
                continue
            if (
                type(member.value) is float
                and member.value.is_integer()
                and "integer" in self._fields[name].types
            ):
                member = replace(member, value=int(member.value))
            self._members[name], self._keys[name] = member, key

    def _stray_advice(self, key: ScalarNode, parent: MappingNode) -> str:
        if ":" in key.text:
            return "Put a space after the colon."
        if parent.members[key.text].value is None and key.file.text[: key.start].rstrip().endswith(","):
            return "Inside `{ }`, put text that has a comma in quotes."
        if len(self._fields) <= 8:
            return f"It takes {listed(self._fields, 'and')}."
        return "Remove it, or check its indentation."

    def _shape_advice(self) -> str:
        return f" It takes {listed(self._fields, 'and')}." if len(self._fields) <= 8 else ""

    def _judge_values(self) -> None:
        for name, field in self._fields.items():
            node = self._members.get(name)
            if node is not None and field.is_quantity and isinstance(node.value, str):
                node = self._members[name] = evaluated(self._files, node, name, field)
            if node is None:
                if field.is_required and not self.strays:
                    self._report_missing(f"`{name}`")
            elif field.expected and not field.validator.is_valid(node.value):
                # Bounds may have been tightened since a run was stored. A later `version` is another format.
                if self._files.is_bundled and name != "version" and field.has_type_of(node.value):
                    continue
                wants_text = field.is_text and isinstance(node.value, int | float)
                advice = " Put it in quotes." if wants_text else ""
                fix = correction(node.value, field.words) if isinstance(node.value, str) else None
                self._members[name] = refuse(self._files, node, f"`{name}`", field.expected, advice, fix)

    def _report_missing(self, keys: str) -> None:
        self._files.fail(self.position, "format", f"{self.what[0].upper()}{self.what[1:]} needs {keys}.")
