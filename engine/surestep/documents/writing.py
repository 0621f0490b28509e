"""Values as YAML text, quoted so that they are read back the same."""

import io
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import Node, ScalarNode
from ruamel.yaml.representer import RoundTripRepresenter, SafeRepresenter

from surestep.documents.parsing import is_blank
from surestep.documents.scalars import CORE_TAG
from surestep.values import Json

_FILE_INDENTS = {"mapping": 2, "sequence": 4, "offset": 2}
_NEEDS_QUOTES = re.compile(r"(?i:y|n|yes|no|on|off)|[-+]?(?:\d[\d_]*(?::\d+)+(?:\.\d*)?|\.\d+[eE]\d+)|[?:].*")
"""What ruamel would write bare, though YAML 1.1 or 1.2 reads something else there."""


def dump_yaml(value: Json, text: io.StringIO | None = None) -> str:
    """In block style, with its keys in order. It is written through `text`, which may set a limit."""
    text = text or io.StringIO()
    is_scalar = not isinstance(value, dict | list)
    # At the root, ruamel would end a scalar with `...`, and not indent a block's lines.
    _writer().dump([value] if is_scalar else value, text)
    return text.getvalue().removeprefix("- " * is_scalar)


def list_item(mapping: dict[str, Json]) -> str:
    """For a list in a user's file, with its dash in the first column. What is flat takes one line."""
    yaml, text = _writer(), io.StringIO()
    yaml.default_flow_style = None
    yaml.indent(**_FILE_INDENTS)
    yaml.dump([mapping], text)
    return re.sub(r"(?m)^  ", "", text.getvalue())


def with_values(text: str, values: Mapping[tuple[str, ...], Json]) -> str | None:
    """A file's text with a value at each of these paths, and with its comments. None if that fails."""
    yaml, written = YAML(), io.StringIO()
    yaml.Representer, yaml.preserve_quotes, yaml.width = _Preserver, True, sys.maxsize
    yaml.indent(**_FILE_INDENTS)
    if is_blank(text) and text.strip():
        written.write(text.rstrip("\n") + "\n")
    try:
        tree = {} if is_blank(text) else yaml.load(text)
        for (*parents, key), value in values.items():
            holder = reduce(lambda holder, name: holder.setdefault(name, {}), parents, tree)
            holder[key] = _Inserted(value)
        yaml.dump(tree, written)
    except YAMLError:
        return None
    return written.getvalue()


class _Representer(SafeRepresenter):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.sort_base_mapping_type_on_output = False

    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> ScalarNode:
        style = "'" if _NEEDS_QUOTES.fullmatch(text) else None
        if not text.isprintable():
            # An editor would trim the spaces at the ends of a block's lines.
            has_loose_blanks = text[0] in " \n" or text.endswith(("\n\n", " ")) or " \n" in text
            style = "|" if text.replace("\n", "").isprintable() and not has_loose_blanks else '"'
        return self.represent_scalar(CORE_TAG + "str", text, style)


@dataclass
class _Inserted:
    value: Json


class _Preserver(RoundTripRepresenter):
    """Writes what was read as it was written, and what is inserted as all other values are."""

    def represent_inserted(self, inserted: _Inserted) -> Node:
        node: Node = _Representer(default_flow_style=False, dumper=self.dumper).represent_data(inserted.value)
        return node


_Representer.add_representer(str, _Representer.represent_text)
_Preserver.add_representer(_Inserted, _Preserver.represent_inserted)


def _writer() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.Representer, yaml.default_flow_style, yaml.width = _Representer, False, sys.maxsize
    return yaml
