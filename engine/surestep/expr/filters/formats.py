"""Values to JSON or YAML text, and back."""

import io
import json
import re
import sys
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.representer import SafeRepresenter

from surestep.expr.errors import Fault
from surestep.expr.filters.builtin import FILTERS, register
from surestep.expr.filters.text import require_width
from surestep.expr.limits import CHARACTERS_PER_UNIT, Budget, require_text_size, weight
from surestep.values import MAX_DEPTH, Json, NotJsonError, to_json

_TAG = "tag:yaml.org,2002:"
_JSON_TAGS = {_TAG + name for name in ("null", "bool", "int", "float", "str", "seq", "map")}
_TEXT_TAGS = {_TAG + name for name in ("timestamp", "value", "merge")}
_NOT_TEXT_IN_OLD_YAML = re.compile(r"(?i:y|n|yes|no|on|off)|[-+]?\d[\d_]*(?::\d+)+(?:\.\d*)?")
_YAML_COST = 10
"""How much more work YAML is than other text."""


@register(FILTERS)
def tojson(budget: Budget, value: Json, indent: int | None = None) -> str:
    budget.spend((20 + weight(value)) * (1 if indent is None else 3))
    if indent is None:
        return json.dumps(value, ensure_ascii=False)
    require_width(indent)
    pieces, length = [], 0
    for piece in json.JSONEncoder(ensure_ascii=False, indent=indent).iterencode(value):
        pieces.append(piece)
        require_text_size(length := length + len(piece))
    return "".join(pieces)


@register(FILTERS)
def fromjson(budget: Budget, value: str) -> Json:
    budget.spend(len(value) // 3)
    try:
        return budget.made(_plain("fromjson", json.loads(value.removeprefix("\ufeff"))))
    except json.JSONDecodeError as error:
        problem = error.msg.removesuffix(" at").removesuffix(" starting")
        raise _unreadable("fromjson", f"{problem} at line {error.lineno}, column {error.colno}") from None
    except (RecursionError, ValueError):
        raise _unreadable("fromjson", "It is nested too deeply, or has too long a number") from None


@register(FILTERS)
def fromyaml(budget: Budget, value: str) -> Json:
    """Its faults quote nothing of the text, since part of a secret can't be redacted."""
    budget.spend(_YAML_COST * (100 + len(value)))
    yaml = YAML(typ="safe", pure=True)
    yaml.composer.warn_double_anchors = False
    try:
        root = yaml.compose(value)
        if root is None:
            return None
        _hold_to_json(budget, root)
        return _plain("fromyaml", yaml.constructor.construct_document(root))
    except MarkedYAMLError as error:
        mark = error.problem_mark
        where = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise _unreadable("fromyaml", f"It stops being one valid YAML document{where}") from None
    except (YAMLError, RecursionError, ValueError, LookupError, OverflowError, AssertionError, TypeError):
        raise _unreadable("fromyaml", "It is not valid YAML, or is nested too deeply") from None


def _hold_to_json(budget: Budget, node: Node, depth: int = 0) -> None:
    """Keys and dates stay text. Each alias is paid for before it is expanded."""
    budget.spend(_YAML_COST)
    if depth > MAX_DEPTH:
        raise _unreadable("fromyaml", f"It is nested more than {MAX_DEPTH} levels deep")
    if node.tag in _TEXT_TAGS:
        node.tag = _TAG + "str"
    if node.tag not in _JSON_TAGS:
        raise _unreadable(
            "fromyaml", f"The tag on line {node.start_mark.line + 1} is not one of JSON's types"
        )
    if isinstance(node, ScalarNode):
        budget.spend(len(node.value) // CHARACTERS_PER_UNIT)
    elif isinstance(node, MappingNode):
        node.value = [(_as_key(budget, key), member) for key, member in node.value]
        for _, member in node.value:
            _hold_to_json(budget, member, depth + 1)
    else:
        for item in node.value:
            _hold_to_json(budget, item, depth + 1)


def _as_key(budget: Budget, key: Node) -> Node:
    if not isinstance(key, ScalarNode):
        raise _unreadable("fromyaml", f"The key on line {key.start_mark.line + 1} is not text")
    budget.spend(len(key.value) // CHARACTERS_PER_UNIT)
    return key if key.tag == _TAG + "merge" else ScalarNode(_TAG + "str", key.value, key.start_mark)


def _plain(name: str, value: object) -> Json:
    try:
        return to_json(value)
    except NotJsonError as error:
        raise _unreadable(name, f"A value in it {error.message}") from None


def _unreadable(name: str, why: str) -> Fault:
    return Fault(f"`{name}` can't read this text. {why}.")


class _Representer(SafeRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> Node:
        style = "'" if _NOT_TEXT_IN_OLD_YAML.fullmatch(text) else None
        if not text.isprintable():
            is_block = text[0] not in " \n" and text.replace("\n", "").isprintable()
            style = "|" if is_block and not text.endswith("\n\n") else '"'
        return self.represent_scalar(_TAG + "str", text, style)


_Representer.add_representer(str, _Representer.represent_text)


class _BoundedText(io.StringIO):
    encoding = "utf-8"

    def write(self, text: str) -> int:
        require_text_size(self.tell() + len(text))
        return super().write(text)


@register(FILTERS)
def toyaml(budget: Budget, value: Json) -> str:
    budget.spend(3 * _YAML_COST * (20 + weight(value)))
    yaml, text = YAML(typ="safe", pure=True), _BoundedText()
    yaml.Representer, yaml.default_flow_style, yaml.width = _Representer, False, sys.maxsize
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.dump(value, text)
    return text.getvalue().replace("\n...\n", "\n")
