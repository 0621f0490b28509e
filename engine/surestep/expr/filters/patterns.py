"""Regular expressions, bounded in size and in time."""

import math
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING

from surestep.expr.errors import Fault
from surestep.expr.filters.builtin import FILTERS, TESTS, register
from surestep.expr.limits import (
    CHARACTERS_PER_UNIT,
    MATCH_SECONDS,
    MAX_PATTERN,
    MAX_PATTERN_REPEATS,
    MAX_TEXT,
    Budget,
    require_text_size,
)
from surestep.values import Json

if TYPE_CHECKING:
    from regex import Match, Pattern

_MATCH_COST = 20
_COUNTED_REPEAT = re.compile(r"([)}\s]?)(?=\{\s*(\d[\d\s]*))")


@lru_cache(maxsize=256)
def compile_pattern(pattern: str, ignorecase: bool = False, multiline: bool = False) -> "Pattern[str]":
    import regex

    if len(pattern) > MAX_PATTERN:
        raise Fault(f"A pattern has at most {MAX_PATTERN:,} characters.")
    if _unrolled_size(pattern) > MAX_PATTERN_REPEATS:
        raise Fault(f"A pattern's counts, as in `{{100}}`, multiply to at most {MAX_PATTERN_REPEATS:,}.")
    flags = (regex.IGNORECASE if ignorecase else 0) | (regex.MULTILINE if multiline else 0)
    try:
        return regex.compile(pattern, flags, cache_pattern=False)
    except RecursionError:
        raise Fault("This pattern is nested too deeply.") from None
    except (regex.error, ValueError, KeyError, OverflowError) as error:
        raise Fault(f"This is not a valid pattern: {error}.") from None


def _unrolled_size(pattern: str) -> int:
    """Compiling writes counted repeats out, with no time-out. Those on groups may nest, so they multiply."""
    repeats = {
        found.end(): (bool(found[1]), max(int("".join(found[2].split())), 1))
        for found in reversed(list(_COUNTED_REPEAT.finditer(pattern)))
    }.values()
    on_groups = math.prod(count for on_group, count in repeats if on_group)
    return on_groups * max((count for on_group, count in repeats if not on_group), default=1)


@contextmanager
def _timed(budget: Budget) -> Iterator[float]:
    """Gives the seconds that are left for matching, and pays for those that are used."""
    started = time.thread_time()
    try:
        if budget.match_seconds <= 0:
            raise TimeoutError
        yield budget.match_seconds
    except (TimeoutError, MemoryError):
        raise Fault(
            f"Matching took more than {MATCH_SECONDS:g} s, which is the limit. "
            "Avoid a repeat inside a repeat, such as `(a+)+`."
        ) from None
    finally:
        budget.match_seconds -= time.thread_time() - started


@register(TESTS)
@register(FILTERS)
def matches(budget: Budget, value: str, pattern: str, ignorecase: bool = False) -> bool:
    with _timed(budget) as seconds:
        return compile_pattern(pattern, ignorecase).search(value, timeout=seconds) is not None


@register(FILTERS)
def regex_findall(
    budget: Budget, value: str, pattern: str, multiline: bool = False, ignorecase: bool = False
) -> list[Json]:
    found: list[Json] = []
    with _timed(budget) as seconds:
        for match in compile_pattern(pattern, ignorecase, multiline).finditer(value, timeout=seconds):
            budget.spend(
                _MATCH_COST + sum(1 + (end - start) // CHARACTERS_PER_UNIT for start, end in match.regs)
            )
            groups = match.groups("") or (match[0],)
            found.append(list(groups) if len(groups) > 1 else groups[0])
    return found


@register(FILTERS)
def regex_replace(
    budget: Budget,
    value: str,
    pattern: str,
    replacement: str = "",
    ignorecase: bool = False,
    multiline: bool = False,
    count: int = 0,
) -> str:
    references, length = replacement.count("\\"), 0

    def replace(match: "Match[str]") -> str:
        nonlocal length
        budget.spend(_MATCH_COST)
        piece = replacement
        if references:
            longest = max(end - start for start, end in match.regs)
            budget.spend(
                _MATCH_COST * (references + len(match.regs)) + len(replacement) + references * longest // 100
            )
            piece = _expanded(match, replacement)
        require_text_size(length := length + len(piece))
        return piece

    with _timed(budget) as seconds:
        compiled = compile_pattern(pattern, ignorecase, multiline)
        return compiled.sub(replace, value, max(0, min(count, MAX_TEXT)), timeout=seconds)


def require_replacement(pattern: str, replacement: str) -> None:
    """Tries it on a stand-in that has the pattern's groups, so that a slip shows before any text matches."""
    compiled = compile_pattern(pattern)
    names = {number: f"?P<{name}>" for name, number in compiled.groupindex.items()}
    groups = "".join(f"({names.get(number + 1, '')})" for number in range(compiled.groups))
    if match := compile_pattern(groups).match(""):
        _expanded(match, replacement)


def _expanded(match: "Match[str]", replacement: str) -> str:
    import regex

    try:
        text = match.expand(replacement)
        text.encode()
    except (regex.error, LookupError, ValueError, OverflowError, TypeError):
        raise Fault(
            "This replacement has a backslash that names no group of the pattern. "
            r"Write `\1` or `\g<name>` for a group, and `\\\\` in quotes for a backslash."
        ) from None
    return text
