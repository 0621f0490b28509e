"""The words for types, formats and bounds, shared by the list of fields and the gate's problems."""

from collections.abc import Iterable

from surestep.values import Json, dump_json
from surestep.wording import counted

FORMATS = {
    "date": "a date as YYYY-MM-DD",
    "date-time": "a date and time as YYYY-MM-DDThh:mm:ssZ, or with an offset for Z",
    "time": "a time as hh:mm:ssZ, or with an offset for Z",
    "duration": "an ISO 8601 duration such as PT1H30M",
    "email": "an email address",
    "hostname": "a host name",
    "ipv4": "an IPv4 address",
    "ipv6": "an IPv6 address",
    "regex": "a regular expression",
    "uri": "a full URI with its scheme",
    "uuid": "a UUID",
}

BOUNDS = {
    "minimum": ("at least", ""),
    "exclusiveMinimum": ("more than", ""),
    "maximum": ("at most", ""),
    "exclusiveMaximum": ("less than", ""),
    "multipleOf": ("a multiple of", ""),
    "minLength": ("at least", "character"),
    "maxLength": ("at most", "character"),
    "minItems": ("at least", "item"),
    "maxItems": ("at most", "item"),
    "minProperties": ("at least", "key"),
    "maxProperties": ("at most", "key"),
}
"""For each keyword, its relation and what it counts."""


def bound(keyword: str, limit: Json) -> str:
    relation, unit = BOUNDS[keyword]
    return f"{relation} {counted(int(limit), unit, thousands='') if unit else limit}"


def exactly(keyword: str, limit: Json) -> str:
    return f"exactly {counted(int(limit), BOUNDS[keyword][1], thousands='')}"


def format_name(name: str) -> str:
    return FORMATS.get(name, f"in {name} format")


def one_of(choices: Iterable[Json]) -> str:
    shown = list(dict.fromkeys(map(dump_json, choices)))
    return shown[0] if len(shown) == 1 else "one of " + ", ".join(shown)
