"""Finds the one value that a reply can mean. Nothing is guessed."""

import re
from dataclasses import dataclass, replace

from surestep.mending.escapes import doubt_in_json
from surestep.mending.lenient import FULL_WIDTH, parse_strict
from surestep.mending.literals import JsonSyntaxError, listed_words, resolved
from surestep.mending.mend import mend, whole_numbers
from surestep.problems import Problem
from surestep.spec.schema import Schema
from surestep.spec.schema.shapes import root_slot, type_of
from surestep.structured.corrections import hesitates, names_another, takes_back
from surestep.structured.echo import declared_keys, is_echo
from surestep.structured.scalars import lone_scalars
from surestep.structured.scan import Candidate, Scan, UnreadableError, scan
from surestep.values import MAX_DEPTH, Json, NotJsonError, same, to_json

MAX_REPLY_LENGTH = 2_000_000
TAKEN_BACK = "the reply takes its value back: give only the right one"

WHOLE_FLOAT = re.compile(r"[.0-9](?:(?<=\.)0++(?![1-9])|(?<!\.)[eE])")
"""As in `1.0` or `1e3`. It opens with a set of characters, to which a search skips ahead."""
_SURROGATE = re.compile("[\ud800-\udfff]")
_KEY = re.compile(r"""(?<![\w$-])([\w$-]++)\\?["'”’]?\s*+:|"([^"\n]{1,200}+)"\s*+:""")  # noqa: RUF001
_MEMBER_VALUE = re.compile(r":[\s\[]*+([^,{}\[\]\n]++)")
_PLACEHOLDER = re.compile(
    r"""["']?(?:\.\.\.|…|<[^>]*+>|\?++|[A-Z]|(?i:str|string|text|int|integer|float|number|bool|boolean))["']?\s*+"""
)
_CITATION = re.compile(r"\[[\d\s,]*+\]")
_ECHO = "the reply is a copy of the schema: give a value that fits it"


@dataclass(slots=True)
class Reading:
    """With no `problems`, `value` is the one reading, mended as far as is safe. It may still be invalid."""

    value: Json
    problems: tuple[Problem, ...] = ()
    found: bool = True
    """False if the text holds no attempt at JSON."""
    mends: frozenset[str] = frozenset()


def read_reply(text: str, schema: Schema, *, structured: Schema | None = None) -> Reading:
    """A reply that the provider marked as cut off or filtered must not be read: it may look whole.

    For an envelope, `structured` is the schema of its member of that name.
    """
    if len(text) > MAX_REPLY_LENGTH:
        return _refusal(f"the reply is longer than {MAX_REPLY_LENGTH:,} characters")
    fenced = text.startswith("```json\n") and text.endswith("```")
    try:
        value = parse_strict(text[8:-3] if fenced else text)
    except (ValueError, RecursionError):
        try:
            return _read_sloppy(text, schema, structured)
        except UnreadableError as error:
            return _refusal(error.message, found=error.found)
    if "\\" in text and (doubt := doubt_in_json(text)):
        return _refusal(f"the JSON {doubt}")
    if _is_tame(text) and schema.is_valid(value) and not is_echo(value, schema):
        reading = Reading(whole_numbers(value, root_slot(schema)) if WHOLE_FLOAT.search(text) else value)
    else:
        reading = read_value(value, schema)
        words = schema.derived(listed_words)
        if not isinstance(value, str | dict | list) and text.strip().lower() in words:
            reading = _lone_scalar(scan(text, words), schema) or reading
    return replace(reading, mends=reading.mends | {"fence"}) if fenced else reading


def read_value(value: Json, schema: Schema) -> Reading:
    """For a value that is already parsed, such as a tool's arguments."""
    try:
        value = to_json(value)
    except NotJsonError as error:
        return Reading(None, (error.problem,))
    value, mends = (value, frozenset[str]()) if schema.is_valid(value) else mend(value, root_slot(schema))
    if is_echo(value, schema):
        return Reading(None, (Problem("", _ECHO, kind="echo"),))
    return Reading(whole_numbers(value, root_slot(schema)), mends=mends)


def _is_tame(text: str) -> bool:
    """Whether JSON text is sure to hold no lone surrogate, deep nesting or huge integer."""
    if len(text) >= 1000 or "\\u" in text or text.count("{") + text.count("[") > MAX_DEPTH:
        return False
    return text.isascii() or not _SURROGATE.search(text)


def _refusal(message: str, *, found: bool = True) -> Reading:
    return Reading(None, (Problem("", message),), found)


def _read_sloppy(text: str, schema: Schema, structured: Schema | None) -> Reading:
    scanned = scan(text, (structured or schema).derived(listed_words))
    if scalar := _lone_scalar(scanned, schema):
        return scalar
    for each in scanned.candidates:
        _resolve(each, schema, structured)
    candidate = _the_answer(scanned.candidates, schema)
    if candidate is None:
        raise UnreadableError(
            "the reply has no JSON" if scanned.rest.strip() else "the reply is empty", found=False
        )
    if not candidate.fault and _is_taken_back(candidate, scanned, text, schema):
        raise UnreadableError(TAKEN_BACK)
    prose = scanned.rest.translate(FULL_WIDTH).replace(candidate.source, "", 1)
    has_prose = re.sub(r"(?:```+|~~~+)[ \t]*\w*", "", prose).strip()
    return _read_candidate(candidate, schema, scanned.mends | ({"prose"} if has_prose else set()))


def _read_candidate(candidate: Candidate, schema: Schema, mends: set[str]) -> Reading:
    if candidate.fault:
        return _refusal(f"the JSON {candidate.fault}")
    reading = read_value(candidate.value, schema)
    return replace(reading, mends=reading.mends | candidate.mends | mends)


def _resolve(candidate: Candidate, schema: Schema, structured: Schema | None = None) -> None:
    if candidate.mends.isdisjoint(("word", "rounded")):
        return
    candidate.mends.discard("rounded")
    value = candidate.value
    try:
        if structured and isinstance(value, dict) and "structured" in value:
            value["structured"] = resolved(value["structured"], [root_slot(structured)])
        candidate.value = resolved(value, [root_slot(schema)])
    except JsonSyntaxError as error:
        candidate.fault = candidate.fault or error.message


def _lone_scalar(scanned: Scan, schema: Schema) -> Reading | None:
    """The first valid reading, or else the first that is at least JSON."""
    invalid = None
    for candidate, is_word in lone_scalars(scanned, schema):
        _resolve(candidate, schema)
        reading = _read_candidate(candidate, schema, scanned.mends)
        if not reading.problems and schema.is_valid(reading.value):
            return reading
        if not is_word:
            invalid = invalid or reading
    return invalid


def _is_taken_back(answer: Candidate, scanned: Scan, text: str, schema: Schema) -> bool:
    """Whether a correction follows the last mention of the answer, in words or as a value of another kind."""
    end = max(each.span[1] for each in scanned.candidates if same(each.value, answer.value))
    if names_another(text[end:], answer.source, schema.derived(listed_words)):
        return True
    has_doubts = False
    for later in (each for each in scanned.candidates if each.span[0] >= end):
        between, end = text[end : later.span[0]], later.span[1]
        if takes_back(between):
            return True
        has_doubts = has_doubts or hesitates(between)
        if _is_incidental(later) or _is_template(later.source) or is_echo(later.value, schema):
            continue
        is_other_kind = later.source[:1] != answer.source[:1] and not _CITATION.fullmatch(later.source)
        if has_doubts or (is_other_kind and (later.apart or _wraps_another(later, answer, schema))):
            return True
    return takes_back(text[end:])


def _wraps_another(wrapper: Candidate, answer: Candidate, schema: Schema) -> bool:
    members = wrapper.value.values() if isinstance(wrapper.value, dict) else ()
    return any(schema.is_valid(member) and not same(member, answer.value) for member in members)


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
    return (
        in_sentence
        and re.fullmatch(r"\[\s*+(?:\d*+|[^\W\d][\w -]*+)\s*+\]|\{\s*+\}", candidate.source) is not None
    )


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
