"""The rules of a tool's URL: data can't change the host, climb the path or add a parameter.

A run applies them to the rendered segments, and the checker to an outline with harmless values.
"""

import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from urllib.parse import parse_qsl, quote, unquote

from jinja2 import nodes

from surestep.errors import ToolError
from surestep.expr import Template
from surestep.expr.tree import name_of, unscoped
from surestep.spec.origins import Segment, origin_of, reads_data
from surestep.values import Json

_SERVER = re.compile(r"https?://[^/?#]+", re.IGNORECASE)


class DataInHostError(ToolError):
    def __init__(self) -> None:
        super().__init__(
            "data can't choose the server: write the host in `url`, or take it from `env` or `vars`, "
            "and put a / after it"
        )


def join_url(segments: Iterable[Segment]) -> str:
    """Before the `?`, a setting is taken as it is, so that it can hold a base URL. The rest is escaped."""
    url = ""
    data_offsets = []
    previous = None
    for segment in segments:
        if segment.origin == "data":
            data_offsets.append(len(url))
        if segment.origin == "literal":
            url += (
                segment.text.removeprefix("/")
                if previous == "setting" and url.endswith("/")
                else segment.text
            )
        elif segment.origin == "setting" and "?" not in url:
            url += segment.text.strip()
        else:
            url += quote(segment.text, safe="%&=+" if segment.last_filter == "urlencode" else "")
        previous = segment.origin
    server = _SERVER.match(url)
    if data_offsets and data_offsets[0] <= (server.end() if server else url.find("//") + 2):
        raise DataInHostError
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


def require_new_parameters(url: str, names: Container[str]) -> None:
    for name, _ in parse_qsl(url.partition("#")[0].partition("?")[2], keep_blank_values=True):
        if name in names:
            raise ToolError(f"the query parameter `{name}` is already in `url`")


def host_header_with_data(headers: Mapping[str, Template]) -> tuple[Template, str] | None:
    """The header, and why it is refused."""
    for name, value in headers.items():
        if name.lower() == "host" and reads_data(value):
            return value, "data can't choose the server: the `Host` header may read only `env` and `vars`"
    return None


def outlines(template: Template) -> Iterator[str | ToolError]:
    """For each branch of the template, the URL that the kindest values give, or why even that is refused."""
    for parts in _branches(template.ast.body) if template.ast else ():
        try:
            yield join_url(_with_kind_values(parts, template.constants.get("vars", {})))
        except ToolError as error:
            yield error


def _branches(body: Sequence[nodes.Node], may_fork: bool = True) -> Iterator[list[nodes.Node]]:
    """Only one `if` is followed, since a second may depend on it. Any text may come of what is left."""
    parts: list[nodes.Node] = []
    body = list(unscoped(body))
    for index, node in enumerate(body):
        if isinstance(node, nodes.Expr):
            parts.append(node)
        elif isinstance(node, nodes.If) and may_fork:
            for branch in (node.body, *(each.body for each in node.elif_), node.else_):
                yield from (parts + rest for rest in _branches([*branch, *body[index + 1 :]], False))
            return
        elif isinstance(node, nodes.If | nodes.For):
            parts.append(nodes.Const(""))
            break
    yield parts


def _with_kind_values(parts: Sequence[nodes.Node], vars: Mapping[str, Json]) -> Iterator[Segment]:
    so_far = ""
    for node, following in zip(parts, [*parts[1:], None], strict=False):
        origin = origin_of(node)
        if isinstance(node, nodes.TemplateData):
            text = node.data
        elif origin == "data":
            text = "\N{REPLACEMENT CHARACTER}"
        elif (name := name_of(node)).startswith("vars.") and isinstance(vars.get(name[5:]), str):
            text = vars[name[5:]]
        elif isinstance(following, nodes.TemplateData) and following.data.startswith("://"):
            text = _rest_of("https", so_far)
        else:
            text = _rest_of("https://", so_far) + "host/"
        so_far += text
        yield Segment(text, origin)


def _rest_of(start: str, so_far: str) -> str:
    return start[len(so_far) :] if start.startswith(so_far.lower()) else ""
