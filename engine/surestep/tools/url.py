"""Builds a URL in which data stays data: it can't change the host, climb the path or add a parameter."""

import re
from collections.abc import Iterator
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from jinja2 import nodes

from surestep.errors import ToolError
from surestep.expr import Template
from surestep.tools.pieces import origin_of, render_pieces
from surestep.values import Json, dump_json

_SERVER = re.compile(r"https?://[^/?#]+", re.IGNORECASE)
_DATA_IN_HOST = (
    "data can't choose the server: write the host in `url`, or take it from `env`, and put a / after it"
)


def check_url(template: Template) -> None:
    """Finds data in the server's place where that needs no values. `render_url` finds the rest."""
    match template.ast:
        case nodes.Template(body=[nodes.Output(nodes=[nodes.TemplateData(data=start), node, *_]), *_]):
            if origin_of(node) == "data" and re.fullmatch(r"\w+://[^/?#]*", start):
                raise ToolError(_DATA_IN_HOST)
        case nodes.Template(body=[nodes.Output(nodes=[node, *_]), *_]) if origin_of(node) == "data":
            raise ToolError(_DATA_IN_HOST)


def render_url(template: Template, scope: dict[str, Json]) -> str:
    """Before the `?`, `env` is taken as it is, so that it can hold a base URL. The rest is escaped."""
    url = ""
    data_offsets = []
    previous = None
    for piece in render_pieces(template, scope):
        if piece.origin == "data":
            data_offsets.append(len(url))
        if piece.origin == "literal":
            url += piece.text.removeprefix("/") if previous == "setting" and url.endswith("/") else piece.text
        elif piece.origin == "setting" and "?" not in url:
            url += piece.text.strip()
        else:
            url += quote(piece.text, safe="%&=+" if piece.last_filter == "urlencode" else "")
        previous = piece.origin
    server = _SERVER.match(url)
    if data_offsets and data_offsets[0] <= (server.end() if server else url.find("//") + 2):
        raise ToolError(_DATA_IN_HOST)
    if server is None:
        raise ToolError("`url` must start with http:// or https://, and a host")
    for offset in data_offsets:
        _require_plain_segment(url, offset)
    return url.strip()


def _require_plain_segment(url: str, offset: int) -> None:
    if re.search(r"[?#]", url[:offset]):
        return
    segment = unquote(re.split(r"[/?#]", url[url.rindex("/", 0, offset) + 1 :], maxsplit=1)[0])
    if not segment:
        raise ToolError("a value in the URL's path is empty, which would name another resource")
    # Many servers undo the escaping of a slash before they resolve dots, and some drop what follows a `;`.
    if any(part.partition(";")[0] in (".", "..") for part in re.split(r"[/\\]", segment)):
        raise ToolError("a value in the URL's path can't be `.` or `..`, or have either between slashes")


def with_query(url: str, query: Json) -> str:
    if not isinstance(query, dict):
        raise ToolError("`query` must give an object")
    parts = urlsplit(url)
    for name, _ in parse_qsl(parts.query, keep_blank_values=True):
        if name in query:
            raise ToolError(f"the query parameter `{name}` is already in `url`")
    added = urlencode(list(_pairs(query)), quote_via=quote)
    return parts._replace(query="&".join(filter(None, [parts.query, added]))).geturl()


def _pairs(query: dict[str, Json]) -> Iterator[tuple[str, str]]:
    for name, value in query.items():
        for item in value if isinstance(value, list) else [value]:
            if item is not None:
                yield name, item if isinstance(item, str) else dump_json(item)
