"""Renders a template in pieces, so that a URL or a command can tell its author's text from data."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal
from urllib.parse import quote, unquote

from jinja2 import Environment, nodes

from surestep.expr import Template
from surestep.position import Source
from surestep.values import Json

# Unicode keeps these non-characters for such use. Printed values are quoted, so none can forge one.
_DATA, _SETTING, _END = "\ufdd0", "\ufdd1", "\ufdd2"
_PRINTED = re.compile(f"([{_DATA}{_SETTING}][^{_END}]*){_END}")


@dataclass(frozen=True, slots=True)
class Piece:
    text: str
    origin: Literal["literal", "setting", "data"]
    """A setting is a `{{ }}` that can print only `env` values, or text that the author wrote."""


def reads_data(template: Template) -> bool:
    return bool(template.names & {"args", "run"})


def render_pieces(template: Template, scope: dict[str, Json]) -> list[Piece]:
    if template.constant is not None:
        return [Piece(template.constant, "literal")]
    template.render(scope)  # Only the original knows the exact position of a fault.
    parts = _PRINTED.split(_marked(template).render(scope, quote))
    return [
        Piece(unquote(part[1:]), "data" if part[0] == _DATA else "setting")
        if index % 2
        else Piece(part, "literal")
        for index, part in enumerate(parts)
        if part
    ]


@lru_cache(maxsize=1024)
def _marked(template: Template) -> Template:
    """The same template, with marks around each `{{ }}`."""

    def compiled(text: str) -> Template:
        return Template(Source(text, lambda _: template.position))

    parts: list[str] = []
    start = 0
    for _, token, text in Environment(keep_trailing_newline=True).lex(template.source.text):
        if token == "variable_begin":
            start = len(parts)
        parts.append(text)
        if token == "variable_end":
            printed = "".join(parts[start:]).strip()
            parts[start:] = [_SETTING if _is_setting(compiled(printed).sole) else _DATA, printed, _END]
    return compiled("".join(parts))


def _is_setting(node: nodes.Node | None) -> bool:
    if node is None:
        return False
    if isinstance(node, nodes.CondExpr):  # Data may choose among the author's texts.
        return all(_is_setting(branch) for branch in (node.expr1, node.expr2) if branch is not None)
    names = [node] if isinstance(node, nodes.Name) else node.find_all(nodes.Name)
    return all(name.name == "env" for name in names)
