"""A value as YAML in the layout of a test file, quoted so that it is read back the same."""

import io
import re

from ruamel.yaml import YAML
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.representer import SafeRepresenter

from surestep.documents.scalars import plain_value
from surestep.values import Json

_WIDTH = 2**30


class _Representer(SafeRepresenter):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> ScalarNode:
        style = None
        if not text.replace("\n", "").isprintable() or text.startswith((" ", "\n")) or text.endswith("\n\n"):
            style = '"'
        elif "\n" in text:
            style = '"' if " \n" in text or text.endswith(" ") else "|"
        elif not _stays_text(text) or text.startswith(("?", ":")):
            style = '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Representer.add_representer(str, _Representer.represent_text)


def _stays_text(text: str) -> bool:
    try:
        return isinstance(plain_value(text), str)
    except ValueError:
        return False


def dump_yaml(value: Json) -> str:
    """A list at the root starts in the first column."""
    yaml, stream = YAML(typ="safe", pure=True), io.StringIO()
    yaml.Representer = _Representer
    yaml.default_flow_style = None if isinstance(value, list) else False
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.width = _WIDTH
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(value, stream)
    return re.sub(r"(?m)^  ", "", stream.getvalue()) if isinstance(value, list) else stream.getvalue()
