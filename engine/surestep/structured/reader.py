"""Finds the one value that a reply can mean. Nothing is guessed."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace

from surestep.spec.schema import Schema
from surestep.spec.schema.patterns import PatternTooCostlyError, within_budget
from surestep.spec.schema.shapes import root_slot, same, type_of
from surestep.structured.echo import declared_keys, is_echo
from surestep.structured.lenient import JsonSyntaxError, parse_strict, parse_whole
from surestep.structured.mend import mend, whole_numbers
from surestep.structured.scan import Candidate, Scan, UnreadableError, scan
from surestep.values import MAX_DEPTH, Json, NotJsonError, Problem, to_json

MAX_REPLY_LENGTH = 2_000_000

_WHOLE_FLOAT = re.compile(r"\.0++(?![1-9])|[0-9][eE]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_KEY = re.compile(r"""(?<![\w$-])([\w$-]++)\\?["'”’]?\s*+:|"([^"\n]{1,200}+)"\s*+:""")  # noqa: RUF001
_MEMBER_VALUE = re.compile(r":[\s\[]*+([^,{}\[\]\n]++)")
_PLACEHOLDER = re.compile(
    r"""["']?(?:\.\.\.|…|<[^>]*+>|\?++|[A-Z]|(?i:str|string|text|int|integer|float|number|bool|boolean))["']?\s*+"""
)
_DECORATED = re.compile(r"<(\w++)>(.*)</\1>|(\*\*|`{1,3})(?:json\s)?(.*)\3", re.DOTALL)
_ECHO = "the reply is a copy of the schema: give a value that fits it"


@dataclass(slots=True)
class Reading:
    """With no `problems`, `value` is the one reading, mended as far as is safe. It may still be invalid."""

    value: Json
    problems: tuple[Problem, ...] = ()
    found: bool = True
    """False if the text holds no attempt at JSON."""
    mends: frozenset[str] = frozenset()


def read_reply(text: str, schema: Schema) -> Reading:
    """A reply that the provider marked as cut off or filtered must not be read: it may look whole."""
    if len(text) > MAX_REPLY_LENGTH:
        return _refusal(f"the reply is longer than {MAX_REPLY_LENGTH:,} characters")
    fenced = text.startswith("```json\n") and text.endswith("```")
    try:
        value = parse_strict(text[8:-3] if fenced else text)
    except (ValueError, RecursionError):
        try:
            return _read_sloppy(text, schema)
        except UnreadableError as error:
            return _refusal(error.message, found=error.found)
    if _is_tame(text) and schema.is_valid(value) and not is_echo(value, schema):
        reading = Reading(whole_numbers(value, root_slot(schema)) if _WHOLE_FLOAT.search(text) else value)
    else:
        reading = read_value(value, schema)
    return replace(reading, mends=reading.mends | {"fence"}) if fenced else reading


def read_value(value: Json, schema: Schema) -> Reading:
    """For a value that is already parsed, such as a tool's arguments."""
    try:
        value = to_json(value)
    except NotJsonError as error:
        return Reading(None, (error.problem,))
    value, mends = (value, frozenset[str]()) if schema.is_valid(value) else _mend(value, schema)
    if is_echo(value, schema):
        return Reading(None, (Problem("", _ECHO, kind="echo"),))
    return Reading(whole_numbers(value, root_slot(schema)), mends=mends)


def _mend(value: Json, schema: Schema) -> tuple[Json, frozenset[str]]:
    try:
        return within_budget(lambda each: mend(each, schema), value)
    except PatternTooCostlyError:
        return value, frozenset()


def _is_tame(text: str) -> bool:
    """Whether JSON text is sure to hold no lone surrogate, deep nesting or huge integer."""
    if len(text) >= 1000 or "\\u" in text or text.count("{") + text.count("[") > MAX_DEPTH:
        return False
    return text.isascii() or not _SURROGATE.search(text)


def _refusal(message: str, *, found: bool = True) -> Reading:
    return Reading(None, (Problem("", message),), found)


def _read_sloppy(text: str, schema: Schema) -> Reading:
    scanned = scan(text)
    if scalar := _lone_scalar(scanned, schema):
        return _read_candidate(scalar, schema, scanned.mends)
    candidate = _the_answer(scanned.candidates, schema)
    if candidate is None:
        raise UnreadableError(
            "the reply has no JSON" if scanned.rest.strip() else "the reply is empty", found=False
        )
    prose = scanned.rest.replace(candidate.source, "", 1)
    has_prose = re.sub(r"(?:```+|~~~+)[ \t]*\w*", "", prose).strip()
    return _read_candidate(candidate, schema, scanned.mends | ({"prose"} if has_prose else set()))


def _read_candidate(candidate: Candidate, schema: Schema, mends: set[str]) -> Reading:
    if candidate.fault:
        return _refusal(f"the JSON {candidate.fault}")
    reading = read_value(candidate.value, schema)
    return replace(reading, mends=reading.mends | candidate.mends | mends)


def _lone_scalar(scanned: Scan, schema: Schema) -> Candidate | None:
    """A scalar has no brackets to mark it off, so it counts only where it is all that the reply says."""
    text = scanned.rest.strip().lstrip("\ufeff").lstrip()
    slot = root_slot(schema)
    if slot.types <= {"object", "array"} and text[:1] not in ("'", '"'):
        return None
    lead, _, last = text.rpartition("\n")
    if lead.rstrip().endswith(":") and "\n" not in lead.rstrip() and not scanned.candidates:
        text = last.strip()
    if decorated := _DECORATED.fullmatch(text):
        text = (decorated[2] or decorated[4] or "").strip()
    if text.startswith(("{", "[", "#", "/")):
        return None
    with suppress(JsonSyntaxError):
        value, mends = parse_whole(text)
        if value is not None or "null" in slot.types:
            return Candidate(text, value, mends)
    # Unquoted text can't be told from prose, unless the schema lists it or fixes its format.
    shapes = slot.shapes_of("string")
    if shapes and all(shape.choices or shape.stated("format") == ["date"] for shape in shapes):
        reading = read_value(text, schema)
        if not reading.problems and schema.is_valid(reading.value):
            return Candidate(text, text, {"quotes"})
    return None


def _the_answer(candidates: list[Candidate], schema: Schema) -> Candidate | None:
    """The only one that could be meant as the answer. An invalid one counts too: it may be the real one."""
    readings = [_read_candidate(candidate, schema, set()) for candidate in candidates]
    pairs = [pair for pair in zip(candidates, readings, strict=True) if not _is_echo(pair[1])]
    if any(candidate.apart or candidate.introduced for candidate, _ in pairs):
        pairs = [pair for pair in pairs if not _is_incidental(pair[0])]
    valid = [
        (candidate, each) for candidate, each in pairs if not each.problems and schema.is_valid(each.value)
    ]
    best = next((candidate for candidate, _ in valid if not _is_incidental(candidate)), None)
    valid_ids = {id(candidate) for candidate, _ in valid}
    rivals = [
        pair for pair in pairs if (best and id(pair[0]) in valid_ids) or _is_rival(pair[0], best, schema)
    ]
    if not rivals:
        if len(pairs) < len(candidates) and any(map(_is_echo, readings)):
            raise UnreadableError(_ECHO)
        return next(
            (candidate for candidate, _ in pairs if candidate.apart or candidate.source.startswith('{"')),
            None,
        )
    if broken := next((candidate for candidate, reading in rivals if reading.problems), None):
        return broken
    if not all(same(rivals[0][1].value, reading.value) for _, reading in rivals):
        raise UnreadableError("the reply has several different values: give exactly one")
    return rivals[0][0]


def _is_echo(reading: Reading) -> bool:
    return any(problem.kind == "echo" for problem in reading.problems)


def _is_incidental(candidate: Candidate) -> bool:
    """Whether this is as likely a citation, an index or a check box as a value."""
    in_sentence = not (candidate.apart or candidate.introduced)
    return in_sentence and re.fullmatch(r"\[\s*+\d*+\s*+\]|\{\s*+\}", candidate.source) is not None


def _is_rival(candidate: Candidate, best: Candidate | None, schema: Schema) -> bool:
    """Whether a candidate that is not valid is still an attempt at the answer, and not a passing remark."""
    if _is_incidental(candidate) or _is_template(candidate.source):
        return False
    keys = schema.derived(declared_keys)
    if any(bare in keys or quoted in keys for bare, quoted in _KEY.findall(candidate.source)):
        return True
    kind = {"{": "object", "[": "array"}.get(candidate.source[:1]) or type_of(candidate.value)
    if kind not in root_slot(schema).types:
        return False
    if candidate.apart or kind not in ("object", "array"):
        return not (keys and kind == "object" and best and best.apart)
    if kind == "object":
        return not keys
    return candidate.introduced or best is None or _first_kind(candidate) in (None, _first_kind(best))


def _first_kind(candidate: Candidate) -> str | None:
    return type_of(candidate.value[0]) if isinstance(candidate.value, list) and candidate.value else None


def _is_template(source: str) -> bool:
    values = _MEMBER_VALUE.findall(source)
    return bool(values) and all(_PLACEHOLDER.fullmatch(value) for value in values)
