"""Tells the author's text from data in the template of a URL or a command."""

from dataclasses import dataclass
from typing import Literal

from jinja2 import nodes

from surestep.expr import Template
from surestep.expr.tree import names_in

Origin = Literal["literal", "setting", "data"]
"""A setting is a `{{ }}` that can print only `env` values, vars, or text that the author wrote."""


@dataclass(frozen=True, slots=True)
class Segment:
    """A part of a rendered template: text that the author wrote, or what one `{{ }}` printed."""

    text: str
    origin: Origin = "literal"
    last_filter: str | None = None


def reads_data(template: Template) -> bool:
    return bool(template.names & {"args", "call", "data", "run"})


def origin_of(node: nodes.Node) -> Origin:
    if isinstance(node, nodes.TemplateData):
        return "literal"
    if isinstance(node, nodes.CondExpr):  # Data may choose among the author's texts.
        is_data = any(origin_of(branch) == "data" for branch in (node.expr1, node.expr2) if branch)
    else:
        is_data = not names_in(node) <= {"env", "vars"}
    return "data" if is_data else "setting"
