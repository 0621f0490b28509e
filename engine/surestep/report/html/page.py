"""Joins a report's data, style and scripts into one file that can load nothing else."""

import base64
import hashlib
import json
from collections.abc import Callable
from html import escape
from os import PathLike
from pathlib import Path
from string import Template

from surestep.errors import UsageError
from surestep.report.html.linking import linked, read_asset
from surestep.report.html.texts import ROOMS, Texts
from surestep.values import Json

MOST_BYTES = 8_000_000
RUN_STYLES = ("ui/base.css", "run/run.css", "run/graph.css")
_STYLES = (*RUN_STYLES, "reports/page.css", "reports/scores.css")


def write_page(path: str | PathLike[str], title: str, entry: str, describe: Callable[[Texts], Json]) -> None:
    """The module `entry` builds the page from what `describe` gives. It only ever sets its texts as text."""
    style, script = "\n".join(map(read_asset, _STYLES)), linked(entry)
    page = Template(read_asset("reports/page.html")).substitute(
        title=escape(title),
        style=style,
        style_hash=csp_hash(style),
        script=script,
        script_hash=csp_hash(script),
        data=data_that_fits(describe)[1],
    )
    target = Path(path)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(_encode(page))
    except OSError as error:
        raise UsageError(f"Cannot write the report to {target}: {error.strerror}.") from None


def data_that_fits(describe: Callable[[Texts], Json]) -> tuple[Json, str]:
    """The data with its table of texts, and its JSON."""
    for room in ROOMS:
        texts = Texts(room)
        content = {**describe(texts), "texts": texts.table}
        # With no `<`, nothing in the data can end its element or open a comment.
        data = json.dumps(content, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
        if len(_encode(data)) <= MOST_BYTES:
            break
    return content, data


def _encode(text: str) -> bytes:
    """A lone surrogate, as in a file name that is not UTF-8, becomes its JSON escape."""
    return text.encode("utf-8", "backslashreplace")


def csp_hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
