"""Applies a profile and overrides to what a workflow declares, and reads its data."""

import json
from collections.abc import Mapping

from surestep.documents.nodes import FaultyNode, MappingNode, Node
from surestep.spec import format
from surestep.spec.compiler import Compiler
from surestep.spec.constants import Constants, misfit
from surestep.spec.data import parse_data, schema_of_content
from surestep.spec.data_error import DataError
from surestep.spec.files import Files
from surestep.spec.libraries import Declarations, Entry, entries_of
from surestep.spec.section import Section, refuse
from surestep.spelling import correction, did_you_mean
from surestep.text_files import MAX_FILE_BYTES
from surestep.values import Json, shorten

_WITH_A_SOURCE = (*format.TOOL_SOURCES, "stdin", "env", "ok")


def constants_of(compiler: Compiler, declared: Declarations, profile: str, overrides: str) -> Constants:
    files, constants = compiler.files, Constants()
    for name, (_, node) in declared.of("vars").items():
        constants.defaults[name] = _var(files, constants, name, node)
    chosen = dict(constants.defaults)
    # Every profile's vars are judged at once, since that takes no compiling.
    for each in declared.of("profiles"):
        for name, (key, node) in declared.of("profiles", each, "vars").items():
            if not _is_declared(files, declared, "vars", key) or ("vars", name) in constants.faulty:
                continue
            value = _var(files, constants, name, node)
            if node.is_sound and (reason := misfit(value, constants.defaults[name], name)):
                files.report(node.position, "type-mismatch", f"The var {reason}")
            elif each == profile:
                chosen[name] = value
    data = {name: _data(compiler, constants, name, node) for name, (_, node) in declared.of("data").items()}
    constants.is_whole = declared.broken.isdisjoint(("vars", "data"))
    for owner, values in (("vars", chosen | json.loads(overrides)), ("data", data)):
        if values or not constants.is_whole:
            constants[owner] = values
    return constants


def settle_tables(files: Files, workflow: Section, declared: Declarations, profile: str) -> None:
    """Gives the workflow the `defaults`, `limits` and `tools` that its libraries and profile add up to."""
    anchor = workflow.node("steps")
    for key in ("defaults", "limits", "tools"):
        entries, changes = declared.of(key), declared.of("profiles", profile, key)
        if key == "tools":
            changes = {
                name: Entry(entries[name].key, _changed_tool(entries[name].node, change.node))
                for name, change in changes.items()
                if _is_declared(files, declared, "tools", change.key)
            }
        if place := workflow.node(key) or anchor:
            if key in declared.broken:
                workflow.put(key, FaultyNode.replacing(place))
            elif entries or changes:
                workflow.put(key, _mapping(place, entries | changes))


def _is_declared(files: Files, declared: Declarations, table: str, key: Node) -> bool:
    name, known = key.value, declared.of(table)
    if name not in known and table not in declared.broken:
        advice = did_you_mean(name, known) or f" A profile only changes what `{table}` declares."
        message = f"There is no {table[:-1]} `{shorten(name)}`.{advice}"
        code = "unknown-tool" if table == "tools" else "unknown-field"
        files.fail(key.position, code, message, correction(name, known))  # type: ignore[arg-type]
    return name in known


def _changed_tool(tool: Node, change: Node) -> Node:
    if not isinstance(tool, MappingNode) or not isinstance(change, MappingNode):
        return change
    is_another_kind = (change.members.keys() - tool.members.keys()) & set(format.TOOL_SOURCES)
    dropped = _WITH_A_SOURCE if is_another_kind else ()
    kept = {name: entry for name, entry in entries_of(tool).items() if name not in dropped}
    return _mapping(tool, kept | entries_of(change))


def _mapping(place: Node, entries: Mapping[str, Entry]) -> MappingNode:
    members = {name: entry.node for name, entry in entries.items()}
    value = {name: node.value for name, node in members.items()}
    keys = {name: entry.key for name, entry in entries.items()}
    return MappingNode(place.file, place.start, place.end, value, members, keys)


def _var(files: Files, constants: Constants, name: str, node: Node) -> Json:
    if not node.is_sound:
        constants.faulty.add(("vars", name))
    for part in node.walk():
        if isinstance(part.value, str) and "{{" in part.value:
            message = "A var is no template, so this `{{ }}` is never filled in. Move it to a step or a tool."
            files.report(part.position, "plain-text", message)
    return node.value


def _data(compiler: Compiler, constants: Constants, name: str, node: Node) -> Json:
    files, schema = compiler.files, None
    if isinstance(node, MappingNode):
        section = Section(files, node, format.TypedData, "a data file")
        node, schema = (
            section.node("file") or FaultyNode.replacing(node),
            compiler.schema_in(section, "schema"),
        )
    if not isinstance(node.value, str) or not node.value:
        advice = " A value that is written here belongs under `vars`."
        refuse(files, node, f"`{shorten(name)}`", "the path of a file, or `{file, schema}`", advice)
    elif (text := _data_text(files, file := files.named_by(node, node.value), node)) is not None:
        try:
            content = parse_data(file, text, schema)
        except DataError as error:
            files.fail(error.position, "bad-value" if error.breaks_schema else "syntax", error.reason)
        else:
            if schema:
                constants.schemas[name] = schema_of_content(file, schema)
            return content
    constants.faulty.add(("data", name))
    return None


def _data_text(files: Files, name: str, node: Node) -> str | None:
    files.users.setdefault(name, set()).add(node.file.name)
    if not files.is_bundled and files.is_too_large(name):
        message = (
            f"`{shorten(name, 200)}` is larger than {MAX_FILE_BYTES // 10**6} MB, the limit for `data`, "
            "which is saved with every run. Look its rows up with a tool, or run them with `batch`."
        )
        files.fail(node.position, "bad-value", message)
        return None
    return files.text(name, node.position)
