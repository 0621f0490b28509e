"""The file that gets the winner: a library for `use`, in which only that one profile's values change."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from surestep.documents.parsing import is_blank, parse_document
from surestep.documents.writing import with_values
from surestep.errors import UsageError, WorkflowError
from surestep.spec.compiled import Program
from surestep.spec.format import Library
from surestep.spec.keys import fields_of
from surestep.spec.paths import relative_path
from surestep.text_files import UnreadableError, read_text, rewrite_text
from surestep.tuning.contenders import values_of
from surestep.values import Json, dump_json, identity
from surestep.wording import listed

_TABLES = ("vars", "defaults", "limits", "tools")

Profile = dict[str, dict[str, Json]]


@dataclass(frozen=True, slots=True)
class ProfileFile:
    path: Path
    name: str

    def check(self, today: Program, searched: Mapping[str, Json]) -> list[str]:
        """Refuses, before anything is paid for, what `write` could not do. Gives warnings."""
        for file, _ in _definitions(today, self.name):
            if file != self.path.resolve():
                raise UsageError(
                    f"{relative_path(file)} has a profile `{self.name}` of its own. Choose another --name."
                )
        profile = self._profile(today, searched)
        self._text_with(profile)
        there = self._read()[1].get("profiles", {}).get(self.name) or {}
        others = [
            f"{table}.{key}"
            for table in _TABLES
            for key in there.get(table) or ()
            if key not in profile.get(table, ()) and today.bundle.variant.profile != self.name
        ]
        return [
            f"The profile `{self.name}` in {self.path} also sets {listed(others, 'and')}. That stays, but is "
            f"no part of this search unless you give --profile {self.name}."
        ] * bool(others)

    def write(self, winner: Program, searched: Mapping[str, Json]) -> None:
        """All or nothing."""
        rewrite_text(self.path, self._text_with(self._profile(winner, searched)))

    def _profile(self, program: Program, searched: Mapping[str, Json]) -> Profile:
        """A run takes one profile, so this has all that --profile and --var gave the search too."""
        there = self._read()[1].get("profiles", {}).get(self.name) or {}
        defaults = program.flow.constants.defaults
        profile = {
            "vars": {
                name: value
                for name, value in values_of(program).items()
                if name in searched
                or (name in (there.get("vars") or ()) and name in _overridden(program))
                or identity(value) != identity(defaults[name])
            }
        }
        base = program.bundle.variant.profile
        for file, given in _definitions(program, base) if base and base != self.name else ():
            for table in _TABLES[1:]:
                if table == "tools" and given.get(table) and file.parent != self.path.resolve().parent:
                    raise UsageError(
                        f"The profile `{base}` sets tools, whose paths start from "
                        f"{relative_path(file)}. Put --out in that file's folder."
                    )
                if given.get(table):
                    profile[table] = given[table] | profile.get(table, {})
        return profile

    def _read(self) -> tuple[str, Json]:
        try:
            text = read_text(self.path) if self.path.exists() else ""
        except UnreadableError as error:
            raise UsageError(f"--out {self.path} {error.reason}") from None
        if is_blank(text):
            return text, {}
        document = parse_document(text, str(self.path))
        if document.root is None or document.diagnostics:
            raise WorkflowError(document.diagnostics)
        value = document.root.value
        if not _is_library(value, self.name):
            raise UsageError(
                f"{self.path} exists, and is no file for `use`. It was left as it is: choose another --out."
            )
        return text, value

    def _text_with(self, profile: Profile) -> str:
        text, before = self._read()
        after = _merged(before, {"profiles": {self.name: profile}}, 4)
        if self.path.suffix.lower() == ".json":
            return dump_json(after, indent=2) + "\n"
        values: dict[tuple[str, ...], Json] = {
            ("profiles", self.name, table, key): value
            for table, members in profile.items()
            for key, value in members.items()
        }
        written = with_values(text, values) or ""
        root = parse_document(written, str(self.path)).root
        if root is None or root.value != after:
            raise UsageError(
                f"The profile `{self.name}` can't be set in {self.path} without changing the rest of it. "
                "Choose another --out."
            )
        return written


def _overridden(program: Program) -> Json:
    return json.loads(program.bundle.variant.vars)


def _definitions(program: Program, name: str) -> Iterator[tuple[Path, Json]]:
    """Of a profile: in the workflow, and then in the files that it uses."""
    bundle = program.bundle
    texts = {Path(bundle.base, file).resolve(): text for file, text in bundle.texts.items()}
    files = [Path(bundle.base, bundle.root).resolve()]
    for file in files:
        root = parse_document(texts.get(file, ""), str(file)).root
        content = root.value if root else {}
        used = ((file.parent / path).resolve() for path in content.get("use") or ())
        files += (path for path in used if path not in files)
        if name in (content.get("profiles") or {}):
            yield file, content["profiles"][name] or {}


def _is_library(value: Json, name: str) -> bool:
    if not isinstance(value, dict) or not value.keys() <= fields_of(Library).keys():
        return False
    profiles = value.get("profiles", {})
    profile = profiles.get(name, {}) if isinstance(profiles, dict) else None
    return isinstance(profile, dict) and all(isinstance(profile.get(table, {}), dict) for table in _TABLES)


def _merged(value: Json, change: Json, depth: int) -> Json:
    if not depth:
        return change
    return value | {key: _merged(value.get(key, {}), member, depth - 1) for key, member in change.items()}
