"""Renders a template as segments, so that a URL or a command can tell its author's text from data."""

import copy
import re
from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import quote, unquote

from jinja2 import nodes

from surestep.expr import Template
from surestep.spec.origins import Segment, origin_of
from surestep.values import Json

# Unicode keeps this non-character for such use. Printed values are quoted, so none can forge a mark.
_MARK = "\ufdd0"
_PRINTED = re.compile(rf"{_MARK}(\d+):([^{_MARK}]*){_MARK}")


def render_segments(template: Template, scope: dict[str, Json]) -> list[Segment]:
    if template.constant is not None:
        return [Segment(template.constant)]
    marked, printed = _marked(template)
    first, *rest = _PRINTED.split(marked.render(scope, quote))
    segments = [Segment(first)]
    for number, text, literal in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        node = printed[int(number)]
        last_filter = node.name if isinstance(node, nodes.Filter) else None
        segments += [Segment(unquote(text), origin_of(node), last_filter), Segment(literal)]
    return [segment for segment in segments if segment.text or segment.origin != "literal"]


@lru_cache(maxsize=1024)
def _marked(template: Template) -> tuple[Template, list[nodes.Expr]]:
    """The same template with a numbered mark around each `{{ }}`, and the expressions by number."""
    marked = Template.broken(template.source).given(template.constants)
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
