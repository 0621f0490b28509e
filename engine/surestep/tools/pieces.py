"""Renders a template in pieces, so that a URL or a command can tell its author's text from data."""

import copy
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal
from urllib.parse import quote, unquote

from jinja2 import nodes

from surestep.expr import Template
from surestep.values import Json

Origin = Literal["literal", "setting", "data"]
"""A setting is a `{{ }}` that can print only `env` values, or text that the author wrote."""

# Unicode keeps this non-character for such use. Printed values are quoted, so none can forge a mark.
_MARK = "\ufdd0"
_PRINTED = re.compile(rf"{_MARK}(\d+):([^{_MARK}]*){_MARK}")


@dataclass(frozen=True, slots=True)
class Piece:
    text: str
    origin: Origin = "literal"
    last_filter: str | None = None


def reads_data(template: Template) -> bool:
    return bool(template.names & {"args", "run"})


def render_pieces(template: Template, scope: dict[str, Json]) -> list[Piece]:
    if template.constant is not None:
        return [Piece(template.constant)]
    marked, printed = _marked(template)
    first, *rest = _PRINTED.split(marked.render(scope, quote))
    pieces = [Piece(first)]
    for number, text, literal in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        node = printed[int(number)]
        last_filter = node.name if isinstance(node, nodes.Filter) else None
        pieces += [Piece(unquote(text), origin_of(node), last_filter), Piece(literal)]
    return [piece for piece in pieces if piece.text or piece.origin != "literal"]


def origin_of(node: nodes.Node) -> Origin:
    if isinstance(node, nodes.TemplateData):
        return "literal"
    if isinstance(node, nodes.CondExpr):  # Data may choose among the author's texts.
        is_data = any(origin_of(branch) == "data" for branch in (node.expr1, node.expr2) if branch)
    else:
        names = [node] if isinstance(node, nodes.Name) else node.find_all(nodes.Name)
        is_data = any(name.name != "env" for name in names)
    return "data" if is_data else "setting"


@lru_cache(maxsize=1024)
def _marked(template: Template) -> tuple[Template, list[nodes.Expr]]:
    """The same template with a numbered mark around each `{{ }}`, and the expressions by number."""
    marked = Template.broken(template.source)
    marked.ast = copy.deepcopy(template.ast)
    printed: list[nodes.Expr] = []

    def with_marks(node: nodes.Expr) -> list[nodes.Expr]:
        if isinstance(node, nodes.TemplateData):
            return [node]
        printed.append(node)
        before, after = f"{_MARK}{len(printed) - 1}:", _MARK
        return [
            nodes.TemplateData(before, lineno=node.lineno),
            node,
            nodes.TemplateData(after, lineno=node.lineno),
        ]

    for output in _outputs(marked.ast) if marked.ast else ():
        output.nodes = [part for node in output.nodes for part in with_marks(node)]
    return marked, printed


def _outputs(node: nodes.Node) -> Iterator[nodes.Output]:
    """Not those of a `{% set %}` block: its text counts as data, where it is printed."""
    if isinstance(node, nodes.Output):
        yield node
    elif not isinstance(node, nodes.AssignBlock):
        for child in node.iter_child_nodes():
            yield from _outputs(child)
