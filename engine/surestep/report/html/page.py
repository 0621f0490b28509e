"""Joins a report's data, style and scripts into one file that can load nothing else."""

import base64
import hashlib
import json
from collections.abc import Callable, Sequence
from html import escape
from importlib.resources import files
from os import PathLike
from pathlib import Path
from string import Template

from surestep.errors import UsageError
from surestep.report.html.texts import ROOMS, Texts
from surestep.values import Json

MOST_BYTES = 8_000_000


def write_page(
    path: str | PathLike[str], title: str, scripts: Sequence[str], describe: Callable[[Texts], Json]
) -> None:
    """The scripts build the page from what `describe` gives. They only ever set its texts as text."""
    style = "\n".join(map(_asset, ("page.css", "graph.css", "eval.css")))
    script = "\n".join(map(_asset, ("dom.js", *scripts)))
    page = Template(_asset("page.html")).substitute(
        title=escape(title),
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        data=_data_that_fits(describe),
    )
    target = Path(path)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(_encode(page))
    except OSError as error:
        raise UsageError(f"Cannot write the report to {target}: {error.strerror}.") from None


def _data_that_fits(describe: Callable[[Texts], Json]) -> str:
    for room in ROOMS:
        texts = Texts(room)
        content = {**describe(texts), "texts": texts.table}
        # With no `<`, nothing in the data can end its element or open a comment.
        data = json.dumps(content, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
        if len(_encode(data)) <= MOST_BYTES:
            break
    return data


def _encode(text: str) -> bytes:
    """A lone surrogate, as in a file name that is not UTF-8, becomes its JSON escape."""
    return text.encode("utf-8", "backslashreplace")


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", *name.split("/")).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
