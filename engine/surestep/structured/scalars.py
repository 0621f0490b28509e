"""A number, boolean or string that is all that a reply says. It has no brackets to mark it off."""

import re
from collections.abc import Iterator
from contextlib import suppress

from surestep.mending.lenient import parse_whole
from surestep.mending.literals import JsonSyntaxError
from surestep.spec.schema import Schema
from surestep.spec.schema.shapes import root_slot
from surestep.structured.reasoning import END_TOKENS
from surestep.structured.scan import Candidate, Scan

# Any other label may change the meaning, as "Ruled out" does.
_LABEL = re.compile(
    r"(?:#++ )?\**+(?:(?:the|my) )?(?:(?:final|correct) )?(?:answer|result|output|response|value|label|class"
    r"|classification|category|verdict|decision|choice|prediction|intent|sentiment|kind|type|topic|答案)"
    r"(?:\*\*)?(?: is\b:?| ?[:\uff1a]|(?=\n))(?:\*\*(?=\s))?",
    re.IGNORECASE,
)
_DENIAL = re.compile(
    r"n['\u2019]t\b|\b(?:not|never|cannot|ruled? out|except|exclud\w++|eliminat\w++|reject\w++|wrong"
    r"|incorrect|unlikely|least likely|other than|anything but|example)\b",
    re.IGNORECASE,
)
_DECORATED = re.compile(r"<(\w++)>(.*)</\1>|(\*\*?|`{1,3})(?:(?:json|text)\s)?(.*)\3", re.DOTALL)
_BOXED = re.compile(r"(\${0,2})\\boxed\{([^{}\\]++)\}\1")
_FULL_STOP = re.compile(r"(?<![.!\s])(?:[.。]|(?<!\d)!)\Z")
_MOST_LAYERS = 8


def lone_scalars(scanned: Scan, schema: Schema) -> Iterator[tuple[Candidate, bool]]:
    """What the reply may be, with ever more taken off. A flag marks a word, which counts only if valid."""
    text = scanned.rest.strip().lstrip("\ufeff").lstrip()
    slot = root_slot(schema)
    if slot.types <= {"object", "array"} and text[:1] not in ("'", '"'):
        return
    # Unquoted text can't be told from prose, unless the schema lists it or fixes its format.
    shapes = slot.shapes_of("string")
    takes_words = shapes and all(shape.choices or shape.stated("format") == ["date"] for shape in shapes)
    mends: set[str] = set()
    for _ in range(_MOST_LAYERS):
        if not text.startswith(("{", "[", "#", "/", "\uff5b", "\uff3b")):
            quoting = "quotes"
            with suppress(JsonSyntaxError):
                value, liberties = parse_whole(text)
                if value is not None or "null" in slot.types:
                    yield Candidate(text, value, mends | liberties), False
                    quoting = "word"
            if takes_words:
                yield Candidate(text, text, mends | {quoting}), True
        inner, mend = _peeled(text, may_have_lead=not scanned.candidates)
        if inner == text:
            return
        text, mends = inner.strip(), mends | {mend}


def _peeled(text: str, may_have_lead: bool) -> tuple[str, str]:
    """The text without its outermost layer, and the name of that mend."""
    if decorated := _DECORATED.fullmatch(text):
        return decorated[2] or decorated[4] or "", "prose"
    if boxed := _BOXED.fullmatch(text):
        return boxed[2], "label"
    for token in (*END_TOKENS, "</s>"):
        if text.endswith(token):
            return text.removesuffix(token), "label"
    lead, _, last = text.partition("\n")
    is_lead = lead.rstrip().endswith(":") and last and "\n" not in last.strip()
    if may_have_lead and is_lead and not _DENIAL.search(lead):
        return last, "prose"
    label = _LABEL.match(text)
    return text[label.end() :] if label else _FULL_STOP.sub("", text), "label"
