"""Rows of LiteLLM's table of prices and capabilities, read from its file without importing it."""

import json
import mmap
from collections.abc import Mapping
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

from surestep.values import Json

Row = Mapping[str, Json]


@lru_cache(maxsize=1024)
def catalog_row(name: str) -> Row:
    """Empty for an unknown name. Parsing all 5 MB is slow, so a row is found by its indentation."""
    package = find_spec("litellm")
    assert package and package.origin
    path = Path(package.origin).with_name("model_prices_and_context_window_backup.json")
    heading = f"\n    {json.dumps(name)}: ".encode()
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as table:
        start = table.rfind(heading)
        if start < 0:
            return {}
        row: Row = json.loads(table[start + len(heading) : table.find(b"\n    }", start)] + b"}")
        return row
