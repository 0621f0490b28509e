"""The size of what each filter gives. One that is not here gives a value of any size."""

import math
from collections.abc import Mapping

from surestep.check.types.atoms import Word
from surestep.check.types.text_filters import apply_filter
from surestep.cost.bounds import ONE, Most
from surestep.cost.sizes import (
    BOOLEAN,
    Exact,
    Made,
    Size,
    either,
    is_character,
    list_of,
    number,
    record,
    text,
)

_FEWER = ("select", "reject", "selectattr", "rejectattr", "unique", "sort", "difference", "intersect")
_CASES = ("lower", "upper", "capitalize", "title")
_CASE_GROWTH = 3
"""One character may become three in another case."""
_DATE_LENGTH = 40


def size_after(name: str, given: Mapping[str, Size], unknown: Size) -> Size:
    """`given` has the arguments by their parameters' names."""
    value = given.get("value", unknown)
    match name:
        case _ if name in (*_FEWER, "list", "keys"):
            return list_of(value.item(), value.length)
        case "reverse" | "trim":
            return first_of(value, value.length)
        case "default" | "d":
            return either([value, given.get("default_value", Exact(""))])
        case "first" | "last" | "min" | "max":
            return either([value.item()])
        case "length" | "count" | "wordcount":
            return number(value.length, 0)
        case "all" | "any" | "matches" | "startswith" | "endswith":
            return BOOLEAN
        case "int" | "float" | "round" if not value.length.amount and len(given) == 1:
            return number(value.high + 1, value.low - 1)
        case "int" | "float" | "round" | "abs" | "sum" | "days_until" | "days_since" | "seconds_until":
            return number(unknown.high)
        case "weekday":
            return number(Most(7), 1)
        case "date" | "date_add":
            return text(Most(_DATE_LENGTH))
        case _ if name in _CASES:
            if value.options:
                words = (Word(option) for option in value.options if isinstance(option, str))
                return either(Exact(apply_filter(name, word).value) for word in words)
            return text(value.length * _CASE_GROWTH, value.printed * _CASE_GROWTH)
        case "string":
            return text(value.length | value.printed, value.printed)
        case "tojson" if "indent" not in given:
            return text(value.length | value.json, value.json)
        case "truncate":
            most = given.get("length", Exact(255)).high + given.get("leeway", Exact(5)).high
            return text(value.length & most, value.printed + given.get("end", Exact("...")).printed)
        case "replace":
            new = given["new"]
            growth = (value.printed + 1) * new.printed
            return text(value.length + (value.length + 1) * new.length, value.printed + growth)
        case "indent":
            width = given.get("width", Exact(4))
            margin = width.high | width.printed
            return text(
                value.length + (value.length + 1) * margin, value.printed + (value.printed + 1) * margin
            )
        case "join":
            item = _plucked(value.item(), given.get("attribute"), unknown)
            piece = item.printed + given.get("d", Exact("")).printed
            return text((piece | item.length) * value.length, piece * value.length)
        case "map" if "attribute" in given:
            item = _plucked(value.item(), given["attribute"], unknown)
            return list_of(either([item, *([given["default"]] if "default" in given else [])]), value.length)
        case "values":
            return list_of(value.member(None), value.length)
        case "items" | "dictsort":
            return list_of(list_of(either([value.item(), value.member(None)]), Most(2)), value.length)
        case "flatten":
            item = value.item()
            return list_of(either([item, item.item()]), value.length * (item.length | ONE))
        case "batch":
            count, item = given["linecount"], either([value.item(), given.get("fill_with", value.item())])
            return list_of(list_of(item, count.high), value.length.parts_of(_at_least_one(count)))
        case "groupby":
            key = _plucked(value.item(), given["attribute"], unknown)
            grouper = either([key, given.get("default", key)])
            return list_of(record({"grouper": grouper, "list": value}), value.length)
        case "zip":
            return list_of(unknown, value.length)
        case "split":
            return list_of(first_of(value, value.length), value.length + 1)
        case "regex_findall":
            return list_of(unknown, value.length * 2 + 1)
        case "chunks":
            return _chunks(value, given["size"], given.get("overlap", Exact(0)))
        case "range" if "step" not in given:
            start, stop = (given["start"], given["stop"]) if "stop" in given else (Exact(0), given["start"])
            if start.low > -math.inf:
                length = stop.high if stop.high.causes else Most(max(stop.high.amount - start.low, 0))
                return list_of(number(stop.high, start.low), length)
    return unknown


def first_of(whole: Size, length: Most) -> Size:
    """So many of its characters or items."""
    item = whole.item()
    most = text(length) if is_character(item) else list_of(item, length)
    return Made(length, whole.printed & most.printed, whole.json & most.json, item)


def joined(left: Size, right: Size) -> Size:
    """Two texts, or two lists."""
    item = either([left.item(), right.item()])
    return Made(left.length + right.length, left.printed + right.printed, left.json + right.json, item)


def _plucked(item: Size, attribute: Size | None, unknown: Size) -> Size:
    if attribute is None:
        return item
    if not isinstance(attribute, Exact):
        return unknown
    for key in str(attribute.value).split("."):
        item = either([item.member(key), *[item.item()] * key.lstrip("-").isdigit()])
    return item


def _at_least_one(count: Size) -> float:
    return count.low if 1 <= count.low < math.inf else 1


def _chunks(value: Size, size: Size, overlap: Size) -> Size:
    """A chunk may be cut short, but any two in a row take up the room that the overlap leaves."""
    room = max(_at_least_one(size) - overlap.high.amount, 1)
    count = ONE if value.length.amount <= size.low else (value.length.parts_of(room) * 2 + 1) & value.length
    return list_of(text(size.high & value.length, value.printed), count)
