"""Completion: of keys and values in YAML, and by way of `expression_completion` within templates."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import reduce

from lsprotocol import types
from lsprotocol.types import CompletionItemKind as Kind

from surestep.check.types import members
from surestep.check.types.atoms import NEVER, Type, Word
from surestep.check.types.lattice import union
from surestep.check.types.schemas import type_for_schema
from surestep.documents.nodes import MappingNode
from surestep.lsp.cursor import Cursor
from surestep.lsp.declarations import path_from
from surestep.lsp.drafts import MARK, Draft, open_tag, yaml_draft
from surestep.lsp.expression_completion import in_expression
from surestep.lsp.outline import Place, keys_in
from surestep.lsp.suggestions import Suggestion, fields, paths
from surestep.spec.compiled import CallStep, Program, WorkflowStep
from surestep.spec.format import Library, Workflow
from surestep.spec.keys import READS_CONSTANTS
from surestep.spec.names import steps_by_name
from surestep.values import as_text, dump_json

TRIGGERS = [".", "|", "/", "'", '"']


def completions(cursor: Cursor) -> list[types.CompletionItem]:
    items: dict[str, types.CompletionItem] = {}
    for each in _suggestions(cursor):
        replaced = cursor.document.range(cursor.offset - len(each.typed), cursor.offset)
        items.setdefault(
            each.label,
            types.CompletionItem(
                label=each.label,
                kind=each.kind,
                detail=each.detail or None,
                documentation=each.documentation or None,
                filter_text="." * each.typed.startswith(".") + each.label,
                text_edit=types.TextEdit(replaced, each.text or each.label),
            ),
        )
    return list(items.values())


def _suggestions(cursor: Cursor) -> Iterable[Suggestion]:
    document = cursor.document
    if cursor.kind is None:
        typed = document.text[: cursor.offset]
        tag = open_tag(typed) if cursor.workflows else None
        return in_expression(cursor, typed, tag, lambda source: source) if tag else ()
    draft = yaml_draft(document.path, document.text, cursor.offset, cursor.kind)
    if draft is None:
        return ()
    place, node = draft.place, draft.place.node
    typed = node.text.partition(MARK)[0]
    is_bare = place.role == "expression"
    if not is_bare and not place.is_key and cursor.kind in (Workflow, Library) and _is_quantity(place):
        return _numbers_in_vars(_programs(cursor, draft), re.split(r"[^\w.]", typed)[-1])
    tag = None if is_bare else open_tag(typed)
    if cursor.kind in (Workflow, Library) and not place.is_key and (tag or is_bare):
        before, after = draft.text[: node.start], draft.text[node.end :]
        after = "\n" * draft.text[node.start : node.end].endswith("\n") + after

        def in_file(source: str) -> str:
            return before + json.dumps(source, ensure_ascii=False) + after

        return in_expression(cursor, typed, tag, in_file, '"' if node.style == "'" else "'")
    return _in_yaml(cursor, draft, typed)


def _is_quantity(place: Place) -> bool:
    return any(schema.get("pattern") == READS_CONSTANTS for schema in place.schemas)


def _numbers_in_vars(programs: list[Program], typed: str) -> Iterator[Suggestion]:
    """A number such as `count` is settled at loading, so the checker has no scope for it."""
    for program in programs:
        for name, value in program.flow.constants.defaults.items():
            if type(value) in (int, float) and name.isidentifier():
                yield Suggestion(f"vars.{name}", Kind.Variable, typed, dump_json(value))


def _in_yaml(cursor: Cursor, draft: Draft, typed: str) -> Iterator[Suggestion]:
    place, node = draft.place, draft.place.node
    if node.style in ("|", ">") or "\n" in typed:
        return
    line = draft.text[draft.text.rfind("\n", 0, node.start) + 1 : node.start].strip()
    # The first word of a mapping is read as a whole value until it has its colon.
    may_be_key = place.is_key or (not line.strip("- ") and not node.style)
    mapping = draft.root.find(*place.path[:-1]) if place.is_key else None
    written = mapping.members if isinstance(mapping, MappingNode) else {}
    colon = "" if place.is_key and ":" in cursor.document.text[cursor.offset :].partition("\n")[0] else ": "
    programs = _programs(cursor, draft)
    wanted = union(*(_wanted(program, place) for program in programs))
    if may_be_key:
        as_key = place if place.is_key else _as_key(place)
        keys = [
            Suggestion(name, Kind.Property, typed, documentation=schema.get("description", ""))
            for name, schema in keys_in(place.schemas).items()
        ]
        # A workflow's own tables are where names are made up.
        if as_key.owner not in ("Workflow", "Library"):
            keys += _names(programs, as_key, typed)
        for key in (*keys, *fields(wanted, typed)):
            if key.label not in written:
                yield key._replace(text=key.label + colon)
    if not place.is_key:
        yield from _names(programs, place, typed)
        yield from (Suggestion(each.value, Kind.EnumMember, typed) for each in wanted.each(Word))
        for schema in place.schemas:
            is_flag = schema.get("type") == "boolean" and place.role is None and len(place.schemas) == 1
            for value in schema.get("enum") or schema.get("examples") or [True, False] * is_flag:
                yield Suggestion(as_text(value), Kind.EnumMember, typed)
        if place.role == "path" and (line or "/" in typed):
            yield from paths(cursor.document.path, typed)


def _as_key(place: Place) -> Place:
    return Place(place.node, (*place.path, MARK), True, place.schemas, place.owner, (*place.inner, MARK))


def _programs(cursor: Cursor, draft: Draft) -> list[Program]:
    """Checked with the draft, since the file itself may not parse."""
    path, named = cursor.document.path, draft.root.find("workflow").value
    if cursor.kind is Workflow:
        workflows = [path]
    else:
        workflows = [path_from(path, named)] if isinstance(named, str) else list(cursor.workflows)
    checks = (cursor.project.check_with(workflow, {path: draft.text}) for workflow in workflows)
    return [checked.program for checked in checks if checked.program]


def _names(programs: list[Program], place: Place, typed: str) -> Iterator[Suggestion]:
    for program in programs:
        flow, described = program.flow, {}
        match place.role:
            case "step" | "target":
                described = {name: step.description for name, step in flow.steps.items()}
            case "tested step":
                described = {name: step.description for name, step in steps_by_name(flow).items()}
            case "tool":
                is_own = place.path[0] != "cases"
                tools = (flow.tools if is_own else program.tools).values()
                described = {tool.name: tool.description for tool in tools}
            case "var":
                described = {name: dump_json(value) for name, value in flow.constants.defaults.items()}
            case "profile":
                described = dict.fromkeys(program.profiles)
        for name, description in described.items():
            if MARK not in name:
                yield Suggestion(name, Kind.Reference, typed, description or "")


def _wanted(program: Program, place: Place) -> Type:
    """The type that a schema of the workflow asks for here, or for the mapping of this key."""
    steps, schema = steps_by_name(program.flow), None
    inner: list[str | int] = []
    match place.path[:-1] if place.is_key else place.path:
        case ("cases", _, "input", *inner):
            schema = program.flow.input
        case ("cases", _, "expect", "structured", *inner):
            schema = program.flow.output
        case ("cases", _, "replies" | "answers", str(name), _, *inner) | (
            "steps",
            str(name),
            "set" | "example",
            *inner,
        ) if name in steps:
            schema = steps[name].output
        case ("steps", str(name), "args", *inner):
            match steps.get(name):
                case CallStep(tool=tool):
                    schema = tool.input
                case WorkflowStep(workflow=flow):
                    schema = flow.input
    return reduce(_part, inner, type_for_schema(schema)) if schema else NEVER


def _part(whole: Type, key: str | int) -> Type:
    return members.items_of(whole) if isinstance(key, int) else members.field(whole, key)
