"""Filters on text. One that can grow its input much checks the size before it builds the result."""

import html
import re
import textwrap
from urllib.parse import quote, urlencode

from surestep.expr.data import NUMBERS, excerpt, printed, to_text
from surestep.expr.errors import Fault
from surestep.expr.filters.builtin import FILTERS, register
from surestep.expr.filters.numbers import rounded
from surestep.expr.limits import Budget, require_text_size
from surestep.values import Json

_WORD = re.compile(r"\w+")
_TITLE_WORD = re.compile(r"[^-\s({\[<]+")
_PLACEHOLDER = re.compile(r"%(?:\((\w*)\))?([-+ 0#]*)(\d*)(?:\.(\d+))?(.?)", re.ASCII)
_MAX_WIDTH = 1_000


def require_width(width: int) -> None:
    if not 0 <= width <= _MAX_WIDTH:
        raise Fault(f"A width must be from 0 to {_MAX_WIDTH:,}.")


@register(FILTERS)
def string(budget: Budget, value: Json) -> str:
    return printed(value, budget)


@register(FILTERS)
def lower(value: str) -> str:
    return value.lower()


@register(FILTERS)
def upper(value: str) -> str:
    return value.upper()


@register(FILTERS)
def capitalize(value: str) -> str:
    return value.capitalize()


@register(FILTERS)
def title(budget: Budget, value: str) -> str:
    budget.spend(len(value) // 3)
    return _TITLE_WORD.sub(lambda word: word[0].capitalize(), value)


@register(FILTERS)
def trim(budget: Budget, value: str, chars: str | None = None) -> str:
    budget.spend(len(value) * len(chars or "") // 1000)
    return value.strip(chars)


@register(FILTERS)
def replace(value: str, old: str, new: str, count: int | None = None) -> str:
    found = value.count(old)
    times = found if count is None or count < 0 else min(count, found)
    require_text_size(len(value) + times * (len(new) - len(old)))
    return value.replace(old, new, times)


@register(FILTERS)
def split(value: str, sep: str | None = None, maxsplit: int = -1) -> list[str]:
    if sep == "":
        raise Fault("`split` needs a separator that is not empty. For the characters, use `list`.")
    return value.split(sep, max(-1, min(maxsplit, len(value))))


@register(FILTERS)
def truncate(
    value: str, length: int = 255, killwords: bool = False, end: str = "...", leeway: int = 5
) -> str:
    if length < len(end) or leeway < 0:
        raise Fault("`truncate` needs a `length` with room for its `end`, and a `leeway` of 0 or more.")
    if len(value) <= length + leeway:
        return value
    kept = value[: length - len(end)]
    return (kept if killwords else kept.rsplit(" ", 1)[0]) + end


@register(FILTERS)
def indent(value: str, width: int | str = 4, first: bool = False, blank: bool = False) -> str:
    require_width(width if isinstance(width, int) else len(width))
    margin = " " * width if isinstance(width, int) else width
    require_text_size(len(value) + value.count("\n") * len(margin))
    head, *lines = value.split("\n")
    indented = (margin + line if blank or line.rstrip("\r") else line for line in lines)
    return "\n".join([margin + head if first else head, *indented])


@register(FILTERS)
def center(value: str, width: int = 80) -> str:
    require_width(width)
    return value.center(width)


@register(FILTERS)
def wordwrap(budget: Budget, value: str, width: int = 79, break_long_words: bool = True) -> str:
    if width < 1:
        raise Fault("`wordwrap` needs a width of 1 or more.")
    # Breaking a long word copies the rest of it for each line.
    longest = max(map(len, value.split()), default=0)
    budget.spend(len(value) + len(value) * longest // (1000 * width))
    wrapper = textwrap.TextWrapper(width, expand_tabs=False, break_long_words=break_long_words)
    return "\n".join(wrapper.fill(line) for line in value.split("\n"))


@register(FILTERS)
def wordcount(budget: Budget, value: str) -> int:
    budget.spend(len(value) // 4)
    return _WORD.subn("", value)[1]


@register(FILTERS, "escape", "e")
def escape(value: Json) -> str:
    return html.escape(to_text(value))


@register(FILTERS, "urlencode")
def encode_for_url(value: str | float | bool | dict[str, Json]) -> str:
    if isinstance(value, dict):
        return urlencode({key: to_text(item) for key, item in value.items()})
    return quote(to_text(value), safe="")


@register(FILTERS, "format")
def fill_in(budget: Budget, value: str, /, *values: Json, **named: Json) -> str:
    budget.spend(20 * value.count("%"))
    remaining = list(reversed(values))
    length = len(value)

    def fill(placeholder: re.Match[str]) -> str:
        nonlocal length
        if placeholder[0] == "%%":
            return "%"
        name = placeholder[1]
        if not (remaining if name is None else name in named):
            raise Fault(f"`format` has no value for `{placeholder[0]}`. Write a percent sign as `%%`.")
        piece = _formatted(remaining.pop() if name is None else named[name], placeholder)
        require_text_size(length := length + len(piece))
        return piece

    result = _PLACEHOLDER.sub(fill, value)
    if remaining:
        raise Fault("`format` has more values than placeholders, which look like `%s`, `%d` and `%.2f`.")
    return result


def _formatted(value: Json, placeholder: re.Match[str]) -> str:
    _, flags, width, precision, kind = placeholder.groups()
    for digits in (width, precision):
        require_width(int((digits or "0")[:10]))
    if not kind or kind not in "sdifeEgGxXo":
        raise Fault(f"`format` has no `{placeholder[0]}`. Write a percent sign as `%%`.")
    if kind == "s":
        value = to_text(value)
    elif type(value) not in NUMBERS:
        raise Fault(f"`{placeholder[0]}` needs a number, not {excerpt(value)}.")
    elif kind == "f":
        value = rounded(value, int(precision or 6))
    elif kind in "dixXo":
        value = int(value)
    try:
        return f"%{flags}{width}{'.' + precision if precision else ''}{kind}" % (value,)
    except OverflowError:
        raise Fault(f"The number is too large for `{placeholder[0]}`.") from None
