"""The keys that only a prompt step has."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

from surestep.documents.nodes import FaultyNode, Node, one_or_more
from surestep.documents.parsing import DOCUMENT_SUFFIXES
from surestep.expr import ConstantValue, ExpressionError, TextValue, Value
from surestep.position import Position
from surestep.spec.attachments import is_data_url
from surestep.spec.compiled import ModelSettings, Tool
from surestep.spec.compiler import Compiler
from surestep.spec.schema import Schema
from surestep.spec.schema.keywords import KeyPath
from surestep.spec.section import Section, refuse
from surestep.spec.settings import model_settings
from surestep.spec.shots import shots_in
from surestep.spec.tools import Tools
from surestep.values import Json, format_path, to_json


def prompt_fields(
    compiler: Compiler, section: Section, position: Position, defaults: Mapping[str, Any], tools: Tools
) -> dict[str, Any]:
    if section.get("answer") and "output" not in section and "example" not in section and not section.strays:
        section.reject("answer", "`answer` asks for text beside an `output`. Add one, or remove `answer`.")
    for key in ("tools", "chat", "memory"):
        if section.get(key):
            section.reject(
                "votes",
                f"`votes` does not combine with `{key}`, since its samples are independent. "
                "Vote in a step of its own, on what this one found.",
            )
    fields = {**defaults, **model_settings(compiler, section)}
    own_model = ModelSettings(
        position=position, sandbox=compiler.files.sandbox, **{key: fields.pop(key, None) for key in _ENDPOINT}
    )
    output = _output(compiler, section)
    return {
        "models": (own_model, *fields.pop("fallback", ())),
        **fields,
        **output,
        "prompt": compiler.prompt_in(section, "prompt"),
        "message": compiler.template_in(section, "message"),
        "answer": section.get("answer"),
        "tools": _offered(compiler, section, tools),
        "votes": section.get("votes") if "votes" in section else None,
        "chat": section.get("chat"),
        "memory": section.get("memory"),
        "attach": _attachments(compiler, section),
        "shots": shots_in(compiler, section, output.get("output")),
    }


_ENDPOINT = ("model", "api_base", "params")


def _output(compiler: Compiler, section: Section) -> dict[str, Any]:
    schema = compiler.schema_in(section, "output")
    example = section.node("example")
    if example is None:
        return {"output": schema}
    if isinstance(example.value, str) and example.value.lower().endswith(DOCUMENT_SUFFIXES):
        example = compiler.files.document(compiler.files.named_by(example, example.value), example.position)
    if example is None or not example.is_sound:
        return {"output": schema or Schema.unknown()}
    value = to_json(example.value)
    if schema is None:
        return {"output": Schema.from_example(value), "examples": (value,)}
    positions = {format_path(path): example.find(*path).position for path in _paths(value)}
    return {"output": schema, "examples": (value,), "example_positions": positions}


def _paths(value: Json, path: KeyPath = ()) -> Iterator[KeyPath]:
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from _paths(value[key], (*path, key))


def _offered(compiler: Compiler, section: Section, tools: Tools) -> dict[str, Tool]:
    offered: dict[str, Tool] = {}
    for node in section.items("tools", "a list of names from the workflow's `tools`"):
        if isinstance(node.value, str):
            offered[node.value] = tools.find(node.value, node.position)
            # The rest of the step probably spells the name right.
            if node.value not in tools.declared:
                offered |= {
                    name: tools.declared[name] for name in get_close_matches(node.value, tools.declared, 1)
                }
        else:
            refuse(compiler.files, node, "an item of `tools`", "the name of a tool")
            offered |= tools.declared
    return offered


def _attachments(compiler: Compiler, section: Section) -> tuple[Value, ...]:
    items = one_or_more(section.node("attach"))
    return tuple(path for item in items for path in _settled(_attachment(compiler, item)))


def _attachment(compiler: Compiler, node: Node) -> Value:
    if not isinstance(node.value, str) or not node.value:
        return compiler.value(
            refuse(compiler.files, node, "an attachment", "a path, a data URL or a template")
        )
    value = compiler.value(node)
    if isinstance(value, ConstantValue) and not is_data_url(node.value):
        if "://" in node.value:
            refuse(
                compiler.files,
                node,
                "an attachment",
                "a path or a data URL",
                " Download it with a tool first.",
            )
            return compiler.value(FaultyNode.replacing(node))
        compiler.files.require(compiler.files.named_by(node, node.value), node.position)
    return value


def _settled(value: Value) -> list[Value]:
    """A path from vars alone is the author's own, like a written one, though its file may come later."""
    if isinstance(value, TextValue) and value.template.names == {"vars"} and value.template.is_fixed:
        with suppress(ExpressionError):
            found = value.evaluate({})
            paths = [path for path in (found if isinstance(found, list) else [found]) if path is not None]
            if all(isinstance(path, str) for path in paths):
                return [ConstantValue(value.position, path) for path in paths]
    return [value]
