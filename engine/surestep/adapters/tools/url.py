"""Builds a tool's URL, by the rules in `spec/urls.py`."""

from collections.abc import Iterator
from urllib.parse import quote, urlencode, urlsplit

from surestep.adapters.tools.segments import render_segments
from surestep.errors import ToolError
from surestep.expr import Template
from surestep.spec.urls import DataInHostError, join_url, outlines, require_new_parameters
from surestep.values import Json, as_text


def check_url(template: Template) -> None:
    """Finds data in the server's place where that needs no values. `render_url` finds the rest."""
    if all(isinstance(outline, DataInHostError) for outline in outlines(template)):
        raise DataInHostError


def render_url(template: Template, scope: dict[str, Json]) -> str:
    return join_url(render_segments(template, scope))


def with_query(url: str, query: Json) -> str:
    if not isinstance(query, dict):
        raise ToolError("`query` must give an object")
    parts = urlsplit(url)
    require_new_parameters(url, query)
    added = urlencode(list(_pairs(query)), quote_via=quote)
    return parts._replace(query="&".join(filter(None, [parts.query, added]))).geturl()


def _pairs(query: dict[str, Json]) -> Iterator[tuple[str, str]]:
    for name, value in query.items():
        for item in value if isinstance(value, list) else [value]:
            if item is not None:
                yield name, as_text(item)
