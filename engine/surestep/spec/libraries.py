"""`use`: the names that a workflow declares, together with those that its libraries bring."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from surestep.documents.nodes import MappingNode, Node, ScalarNode
from surestep.spec import format
from surestep.spec.files import Files
from surestep.spec.keys import fields_of
from surestep.spec.section import Section, refuse
from surestep.values import dump_json

MAX_DEPTH = 20

Table = tuple[str, ...]
"""Such as ("vars",), or ("profiles", "dev", "vars")."""

_HINTS = dict.fromkeys(
    fields_of(format.Workflow).keys() - fields_of(format.Library).keys(), "It belongs in the workflow."
) | {"steps": "A file in `use` has none. To run another workflow, use a `workflow` step."}
_PROFILE_HINTS = dict.fromkeys(fields_of(format.Defaults), "It belongs under the profile's `defaults`.") | {
    "data": "A profile may set `vars`, `defaults`, `limits` and `tools`."
}
_EXPECTED = {
    "vars": "a mapping of names to values",
    "data": "a mapping of names to files",
    "profiles": "a mapping of names to profiles",
    "tools": "a mapping of names to tools",
}


class Entry(NamedTuple):
    key: ScalarNode
    node: Node


@dataclass
class Declarations:
    tables: dict[Table, dict[str, Entry]] = field(default_factory=dict)
    libraries: list[str] = field(default_factory=list)
    """The files that it has them from, directly or not. Of two that declare a name, the earlier holds."""
    broken: set[str] = field(default_factory=set)
    """The top-level keys in which a fault may have hidden names."""

    def of(self, *table: str) -> dict[str, Entry]:
        return self.tables.get(table, {})


class Libraries:
    """Reads each library once."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._read: dict[str, Declarations] = {}

    def declared_by(self, section: Section, chain: tuple[str, ...]) -> Declarations:
        """`chain` has the files that lead to this one, and this one last."""
        own = self._own(section)
        found = Declarations({table: {} for table in own.tables}, broken=own.broken)
        for node in section.items("use", "a list of files, such as `[lib/shop.yaml]`"):
            library = self._library(node, chain)
            found.libraries += (name for name in library.libraries if name not in found.libraries)
            found.broken |= library.broken
            for table, entries in library.tables.items():
                for name, entry in entries.items():
                    first = found.tables.setdefault(table, {}).setdefault(name, entry)
                    if name not in own.of(*table) and self._differ(table, first.node, entry.node):
                        message = (
                            f"`{'.'.join((*table, name))}` differs between {_place(first)} and "
                            f"{_place(entry)}. Rename one, or settle it by setting it in this file."
                        )
                        self._files.report(node.position, "format", message)
        for table, entries in own.tables.items():
            found.tables[table] |= entries
        return found

    def _own(self, section: Section) -> Declarations:
        own = Declarations()
        for key in ("vars", "data", "profiles", "tools", "defaults", "limits"):
            if key in section:
                table = section.mapping(key, _EXPECTED.get(key, "a mapping"))
                own.tables[key,] = entries_of(table)
                own.broken |= set() if table else {key}
        for name, entry in own.of("profiles").items():
            profile = Section(self._files, entry.node, format.Profile, "a profile", _PROFILE_HINTS)
            for key in ("vars", "defaults", "limits", "tools"):
                own.tables["profiles", name, key] = entries_of(profile.mapping(key))
        return own

    def _library(self, node: Node, chain: tuple[str, ...]) -> Declarations:
        unknown = Declarations(broken=set(_EXPECTED))
        if not isinstance(node.value, str) or not node.value:
            refuse(self._files, node, "an item of `use`", "the path of a file")
            return unknown
        name = self._files.named_by(node, node.value)
        if name in chain:
            circle = " → ".join([*chain[chain.index(name) :], name])
            message = (
                f"Files can't use each other in a circle: {circle}. Move what they share to a third file."
            )
            self._files.fail(node.position, "format", message)
            return Declarations()
        if len(chain) > MAX_DEPTH:
            self._files.fail(node.position, "format", f"`use` may be nested at most {MAX_DEPTH} levels deep.")
            return unknown
        if name not in self._read:
            self._read[name] = found = unknown
            if (root := self._files.document(name, node.position)) is not None:
                if isinstance(root, MappingNode) and "steps" in root.members:
                    message = f"`{name}` has `steps`. {_HINTS['steps']}"
                    self._files.fail(node.position, "format", message)
                    return unknown
                section = Section(self._files, root, format.Library, "a library", _HINTS)
                if section.is_mapping:
                    self._read[name] = found = self.declared_by(section, (*chain, name))
            found.libraries.insert(0, name)
        return self._read[name]

    def _differ(self, table: Table, one: Node, other: Node) -> bool:
        """Equal text in two folders differs if it names a file. Profiles are compared name by name."""
        if one is other or table == ("profiles",):
            return False
        if table == ("data",) and isinstance(one.value, str) and isinstance(other.value, str):
            return self._files.named_by(one, one.value) != self._files.named_by(other, other.value)
        if one.value != other.value or (
            table[-1] == "vars" and dump_json(one.value) != dump_json(other.value)
        ):
            return True
        return table[-1] != "vars" and list(self._files_named(one)) != list(self._files_named(other))

    def _files_named(self, root: Node) -> Iterator[str]:
        for node in root.walk():
            if isinstance(node.value, str):
                name = self._files.named_by(node, node.value.partition(":")[0].partition("#")[0])
                if os.path.splitext(name)[1] and self._files.is_file(name):
                    yield name


def entries_of(table: MappingNode | None) -> dict[str, Entry]:
    return {name: Entry(key, table.members[name]) for name, key in table.keys.items()} if table else {}


def _place(entry: Entry) -> str:
    return f"{entry.key.file.name}:{entry.key.position.line}"
