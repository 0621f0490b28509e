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
from ruamel.yaml.resolver import VersionedResolver
from ruamel.yaml.tag import Tag

from surestep.documents.scalars import CORE_TAG, HIDE_BREAKS, SHOW_BREAKS, TAG_TYPES, plain_value
from surestep.expr.errors import Fault
from surestep.expr.filters.builtin import FILTERS, register
from surestep.expr.filters.text import require_width
from surestep.expr.limits import CHARACTERS_PER_UNIT, Budget, require_text_size, weight
from surestep.values import MAX_DEPTH, Json, NotJsonError, to_json

_BARE = CORE_TAG + "bare"
_TAGS = {_BARE: None, **{CORE_TAG + name: kind for name, kind in TAG_TYPES.items()}}
_MAY_NOT_BE_TEXT = re.compile(r"(?i:y|n|yes|no|on|off)|[-+]?(?:\d[\d_]*(?::\d+)+(?:\.\d*)?|\.\d+[eE]\d+)")
"""What ruamel would write bare, though YAML 1.1 or 1.2 reads another type there."""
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
    yaml.Resolver = _Resolver
    yaml.composer.warn_double_anchors = False
    try:
        root = yaml.compose(value.translate(HIDE_BREAKS))
        return None if root is None else _plain("fromyaml", _value_of(budget, root))
    except MarkedYAMLError as error:
        mark = error.problem_mark
        where = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise _unreadable("fromyaml", f"It stops being one valid YAML document{where}") from None
    except (YAMLError, RecursionError, ValueError, LookupError, OverflowError, AssertionError, TypeError):
        raise _unreadable("fromyaml", "It is not valid YAML, or is nested too deeply") from None


class _Resolver(VersionedResolver):
    """Leaves bare scalars to `plain_value`. ruamel would take `1_000` and `0b1` for numbers."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        return (
            Tag(suffix=_BARE)
            if kind is ScalarNode and implicit[0]
            else super().resolve(kind, value, implicit)
        )


def _value_of(budget: Budget, node: Node, depth: int = 0) -> Json:
    """Each alias is paid for as it is expanded."""
    budget.spend(_YAML_COST)
    if depth > MAX_DEPTH:
        raise _unreadable("fromyaml", f"It is nested more than {MAX_DEPTH} levels deep")
    if node.tag not in _TAGS:
        raise _unreadable("fromyaml", f"The tag on {_line(node)} is not one of JSON's types")
    wanted = _TAGS[node.tag]
    if isinstance(node, ScalarNode):
        value = _text_of(budget, node)
        try:
            value = value if wanted is str else plain_value(value)
            value = float(value) if wanted is float and type(value) is int else value
        except (ValueError, OverflowError):
            raise _unreadable("fromyaml", f"The number on {_line(node)} is too long or not finite") from None
    elif isinstance(node, MappingNode):
        value = _members_of(budget, node, depth + 1)
    else:
        value = [_value_of(budget, item, depth + 1) for item in node.value]
    if wanted and type(value) is not wanted:
        raise _unreadable("fromyaml", f"The tag on {_line(node)} does not fit its value")
    return value


def _members_of(budget: Budget, node: MappingNode, depth: int) -> dict[str, Json]:
    """Keys stay text. Those that `<<` brings come last."""
    members: dict[str, Json] = {}
    merged: list[dict[str, Json]] = []
    for key, member in node.value:
        if not isinstance(key, ScalarNode):
            raise _unreadable("fromyaml", f"The key on {_line(key)} is not text")
        name, value = _text_of(budget, key), _value_of(budget, member, depth)
        if name == "<<" and not key.style:
            merged += (others := value if isinstance(value, list) else [value])
            if not all(isinstance(other, dict) for other in others):
                raise _unreadable("fromyaml", f"The `<<` on {_line(key)} merges what is no mapping")
        elif name in members:
            raise _unreadable("fromyaml", f"The key on {_line(key)} is a duplicate")
        else:
            members[name] = value
    for other in merged:
        members |= {name: value for name, value in other.items() if name not in members}
    return members


def _text_of(budget: Budget, node: ScalarNode) -> Json:
    budget.spend(len(node.value) // CHARACTERS_PER_UNIT)
    return node.value.translate(SHOW_BREAKS)


def _line(node: Node) -> str:
    return f"line {node.start_mark.line + 1}"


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
        style = "'" if _MAY_NOT_BE_TEXT.fullmatch(text) else None
        if not text.isprintable():
            is_block = text[0] not in " \n" and text.replace("\n", "").isprintable()
            style = "|" if is_block and not text.endswith("\n\n") else '"'
        return self.represent_scalar(CORE_TAG + "str", text, style)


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
