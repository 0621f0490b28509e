"""Compiles what steps and tools are made of: templates, expressions, values, prompts and schemas."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from surestep.documents.nodes import FaultyNode, ListNode, MappingNode, Node, ScalarNode
from surestep.expr import (
    ConstantValue,
    Expression,
    ExpressionSyntaxError,
    ListValue,
    ObjectValue,
    Template,
    TextValue,
    Value,
)
from surestep.expr.limits import MAX_NESTING
from surestep.position import Position, Source
from surestep.spec import format
from surestep.spec.constants import Constants
from surestep.spec.files import Files
from surestep.spec.ignore import ignored_codes
from surestep.spec.sandbox import is_closed, refusal
from surestep.spec.schema import Schema
from surestep.spec.schema_files import compile_schema
from surestep.spec.section import Section, refuse
from surestep.values import shorten

Compilable = TypeVar("Compilable", Template, Expression)

_INLINE_PROMPT = ' To write the prompt here, use `{text: "..."}`.'
_PATH_LIKE = re.compile(r"[^\n{}]{1,1000}\.\w{1,10}|\S+")


def nothing_at(position: Position) -> Source:
    return Source("", lambda *_: position)


class Compiler:
    """Compiles each node once. After a fault it reports it, and gives a stand-in."""

    def __init__(self, files: Files) -> None:
        self.files = files
        self.constants = Constants()
        self._templates: dict[Node | str, Template] = {}
        self._open: dict[str, Position | None] = {}
        """The files that are being compiled, the outermost first, each with the tag that includes it."""
        self._expressions: dict[Node, Expression] = {}
        self._values: dict[Node, Value] = {}
        self._schemas: dict[Node, Schema] = {}
        self.reads_run = False
        """Whether anything so far names `run`."""
        self.schema_files: dict[Schema, dict[str, Node]] = {}

    def within(self, constants: Constants) -> "Compiler":
        """For a workflow that has vars or data. A file that it shares with another is compiled for each."""
        inner = Compiler(self.files)
        inner.constants, inner._schemas, inner.schema_files = constants, self._schemas, self.schema_files
        return inner

    def template(self, node: Node | None, what: str, parent: Position | None = None) -> Template:
        """`node` is None for a required key that is reported as missing, in `parent`."""
        if node is None:
            return Template.broken(nothing_at(parent or Position(self.files.root)))
        if not isinstance(node, ScalarNode) or node.value is None:
            advice = " Put it in quotes if it is text." if node.value is not None else ""
            return Template.broken(nothing_at(refuse(self.files, node, what, "text", advice).position))
        if node not in self._templates:
            self._templates[node] = self._compile(Template, node.source, includer=self._included)
        return self._templates[node]

    def template_in(self, section: Section, key: str) -> Template | None:
        return self.template(section.node(key), f"`{key}`") if key in section else None

    def expression_in(self, section: Section, key: str) -> Expression | None:
        node = section.node(key)
        return None if node is None else self.expression(node, key)

    def expression(self, node: Node, key: str) -> Expression:
        if isinstance(node, ScalarNode) and node.value is not None:
            if node not in self._expressions:
                self._expressions[node] = self._compile(Expression, node.source)
            return self._expressions[node]
        if isinstance(node, FaultyNode) and node.fault and node.file.text.startswith("{{", node.start):
            self.files.withdraw(node.fault)
            self.files.fail(node.position, "syntax", f"`{key}` is a bare expression: remove the `{{{{ }}}}`.")
        advice = " Put it in quotes if it is one." if node.value is not None else ""
        refuse(self.files, node, f"`{key}`", "an expression", advice)
        return Expression.broken(nothing_at(node.position))

    def _compile(self, kind: type[Compilable], source: Source, **options: Any) -> Compilable:
        try:
            compiled = kind(source, **options)
        except ExpressionSyntaxError as error:
            # What does not compile can't run, so a comment must not be able to silence it.
            at = self._as_included(error.position)
            silenced = error.code in ignored_codes(at.file, self.files.texts[at.file]).get(at.line, ())
            self.files.fail(at, "syntax" if silenced else error.code, error.message, error.fix)
            return kind.broken(source)
        if is_closed(self.files.sandbox, "env") and "env" in compiled.names:
            self.files.fail(compiled.position, "format", refusal("Reading `env`", "env"))
            return kind.broken(source)
        self.reads_run |= "run" in source.text and "run" in compiled.names
        return compiled.given(self.constants) if self.constants else compiled

    def value(self, node: Node) -> Value:
        if node not in self._values:
            self._values[node] = self._compile_value(node)
        return self._values[node]

    def value_in(self, section: Section, key: str) -> Value | None:
        node = section.node(key)
        return None if node is None else self.value(node)

    def object_in(self, section: Section, key: str) -> Value | None:
        """A value that must give an object: a mapping, or a template."""
        node = section.node(key)
        if (
            node is None
            or isinstance(node, MappingNode)
            or (isinstance(node.value, str) and "{{" in node.value)
        ):
            return self.value_in(section, key)
        return self.value(refuse(self.files, node, f"`{key}`", "a mapping"))

    def _compile_value(self, node: Node) -> Value:
        position = node.position
        if isinstance(node, MappingNode):
            members = {name: self.value(member) for name, member in node.members.items()}
            return ObjectValue(position, members, {name: key.position for name, key in node.keys.items()})
        if isinstance(node, ListNode):
            return ListValue(position, tuple(map(self.value, node.items)))
        if isinstance(node, ScalarNode) and not (isinstance(node.value, str) and "{" in node.value):
            return ConstantValue(position, node.value)
        template = self.template(node, "a value")
        if template.ast is not None and template.constant is not None and not template.includes:
            return ConstantValue(position, template.constant, template)
        return TextValue(position, template)

    def prompt_in(self, section: Section, key: str) -> Template | None:
        node = section.node(key)
        if node is None:
            return None
        if isinstance(node, MappingNode):
            inline = Section(self.files, node, format.InlinePrompt, f"`{key}`", _PROMPT_HINTS)
            return self.template(inline.node("text"), "`text`", node.position)
        if not isinstance(node.value, str) or not node.value.strip():
            refuse(self.files, node, f"`{key}`", "the path of a file, or `{text: ...}`")
        elif not _PATH_LIKE.fullmatch(node.value) or "{{" in node.value:
            if self.files.is_file(name := self.files.named_by(node, node.value)):
                return self._prompt_file(name, node)
            message = (
                f"`{key}` names a file, and there is none called `{shorten(node.value)}`.{_INLINE_PROMPT}"
            )
            self.files.fail(node.position, "missing-file", message)
        else:
            return self._prompt_file(self.files.named_by(node, node.value), node)
        return Template.broken(nothing_at(node.position))

    def _prompt_file(self, name: str, node: Node) -> Template:
        text = self.files.text(name, node.position, "" if Path(name).suffix else _INLINE_PROMPT)
        if text is None:
            return Template.broken(nothing_at(node.position))
        if not text.strip():
            advice = 'Write the prompt in it. If none is meant, use `{text: ""}`.'
            self.files.report(node.position, "format", f"`{shorten(name, 200)}` is empty. {advice}")
        return self._template_file(name, text, None)

    def _template_file(self, name: str, text: str, included_at: Position | None) -> Template:
        if name not in self._templates:
            self._open[name] = included_at
            self._templates[name] = self._compile(
                Template, Source.of_file(text, name), includer=self._included
            )
            del self._open[name]
        return self._templates[name]

    def _included(self, path: str, at: Position) -> Template:
        name, open_files = self.files.name(Path(at.file).parent / path), list(self._open)
        if name in self._open:
            circle = " → ".join([*open_files[open_files.index(name) :], name])
            self.files.fail(at, "syntax", f"These includes form a circle: {circle}. Remove one of them.")
        elif len(open_files) >= MAX_NESTING:
            self.files.fail(at, "syntax", f"Includes may be nested at most {MAX_NESTING} levels deep.")
        elif (text := self.files.text(name, self._as_included(at))) is not None:
            return self._template_file(name, text, at)
        return Template.broken(nothing_at(at))

    def _as_included(self, position: Position) -> Position:
        return replace(position, included_at=tuple(filter(None, reversed(self._open.values()))))

    def schema_in(self, section: Section, key: str) -> Schema | None:
        node = section.node(key)
        if node is None:
            return None
        if isinstance(node.value, str) and node.value.strip():
            node = self._schema_file(node)
        elif not isinstance(node.value, dict | bool):
            node = refuse(self.files, node, f"`{key}`", "a JSON Schema, or the path of a file that has one")
        if node not in self._schemas:
            schema, roots = compile_schema(node, self.files)
            self._schemas[node], self.schema_files[schema] = schema, roots
        return self._schemas[node]

    def _schema_file(self, node: Node) -> Node:
        advice = ""
        if node.value in ("string", "number", "integer", "boolean", "array", "object"):
            advice = f" For a schema that stands here, write `{{type: {node.value}}}`."
        elif "#" in node.value:
            advice = f' For a part of a file, write `{{$ref: "{shorten(node.value, 200)}"}}`.'
        name = self.files.named_by(node, node.value)
        return self.files.document(name, node.position, advice) or FaultyNode.replacing(node)


_PROMPT_HINTS = dict.fromkeys(("file", "path"), "For a file, write its path in place of this mapping.")
