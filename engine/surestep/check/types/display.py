"""Types and values as messages put them."""

from collections.abc import Sequence

from surestep.check.types.atoms import (
    HIGHEST,
    LOWEST,
    Absent,
    Array,
    Atom,
    Boolean,
    Null,
    Number,
    Object,
    Text,
    Type,
    Unknown,
    Word,
    bounds,
    value_of,
)
from surestep.values import Json, dump_json
from surestep.wording import joined

_LONGEST_PATH = 8
_LONGEST_VALUE = 40
_KINDS: dict[type[Atom], str] = {
    Absent: "absent",
    Null: "null",
    Boolean: "a boolean",
    Number: "a number",
    Word: "text",
    Text: "text",
    Array: "a list",
    Object: "an object",
    Unknown: "anything",
}


def path_text(steps: Sequence[str]) -> str:
    return " → ".join(
        steps if len(steps) <= _LONGEST_PATH else [*steps[:2], "…", *steps[3 - _LONGEST_PATH :]]
    )


def quoted(value: Json) -> str:
    shown = dump_json(value)
    return shown if len(shown) <= _LONGEST_VALUE else f"{shown[:_LONGEST_VALUE]}…"


def kind_of(atom: Atom) -> str:
    return _KINDS[type(atom)]


def kinds(type_: Type) -> str:
    return joined(dict.fromkeys(map(kind_of, type_)))


def describe(type_: Type) -> str:
    """With the values and ranges, where `kinds` has the kinds alone."""
    both = len(type_.each(Boolean)) > 1
    phrases = (kind_of(atom) if both and isinstance(atom, Boolean) else _phrase(atom) for atom in type_)
    return joined(dict.fromkeys(phrases)) or "nothing"


def _phrase(atom: Atom) -> str:
    if one := value_of(atom):
        return quoted(one[0])
    if isinstance(atom, Number):
        return ("a whole number" if atom.whole else "a number") + _range(atom)
    if isinstance(atom, Text | Array):
        least, most = bounds(atom.length)
        if least == most:
            return f"{kind_of(atom)} of length {least}"
        limits = [f"at least {least}"] * (least > 0) + [f"at most {most}"] * (most != HIGHEST[0])
        return kind_of(atom) + (f" with a length of {' and '.join(limits)}" if limits else "")
    return kind_of(atom)


def _range(atom: Number) -> str:
    (low, above), (high, below) = atom.low, atom.high
    if not above and not below:
        return f" from {low} to {high}"
    limits = [f" above {low}" if above else f" of at least {low}"] * (atom.low != LOWEST)
    limits += [f" below {high}" if below else f" of at most {high}"] * (atom.high != HIGHEST)
    return " and".join(limits)


def example(type_: Type) -> str:
    """One value of a type, to follow the word "is"."""
    atom = type_.atoms[0]
    if isinstance(atom, Number):
        return quoted(_number_in(atom))
    if isinstance(atom, Text) and atom.excluded:
        return f"other text than {joined(map(quoted, sorted(atom.excluded)))}"
    if isinstance(atom, Text | Array):
        least = bounds(atom.length)[0]
        return f"{kind_of(atom)} of length {least}" if least else "empty"
    return "something else" if isinstance(atom, Unknown) else _phrase(atom)


def _number_in(atom: Number) -> float:
    for value, side in (atom.low, atom.high):
        if not side:
            return value
    if whole := atom.within(whole=True):
        return _number_in(whole) if whole != Number(whole=True) else 0
    return float(f"{(atom.low[0] + atom.high[0]) / 2:.12g}")
