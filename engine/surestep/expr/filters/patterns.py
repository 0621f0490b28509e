"""Regular expressions, bounded in size and in time."""

import math
import re
import time
from functools import lru_cache
from typing import TYPE_CHECKING

from surestep.expr.errors import Fault
from surestep.expr.filters.builtin import FILTERS, TESTS, register
from surestep.expr.limits import MATCH_SECONDS, MAX_PATTERN, MAX_PATTERN_REPEATS, Budget

if TYPE_CHECKING:
    from regex import Pattern

_COUNTED_REPEAT = re.compile(r"([)}\s]?)(?=\{\s*(\d[\d\s]*))")


@lru_cache(maxsize=256)
def compile_pattern(pattern: str, ignorecase: bool = False) -> "Pattern[str]":
    import regex

    if len(pattern) > MAX_PATTERN:
        raise Fault(f"A pattern has at most {MAX_PATTERN:,} characters.")
    if _unrolled_size(pattern) > MAX_PATTERN_REPEATS:
        raise Fault(f"A pattern's counts, as in `{{100}}`, multiply to at most {MAX_PATTERN_REPEATS:,}.")
    try:
        return regex.compile(pattern, regex.IGNORECASE if ignorecase else 0, cache_pattern=False)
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


@register(TESTS)
@register(FILTERS)
def matches(budget: Budget, value: str, pattern: str, ignorecase: bool = False) -> bool:
    started = time.thread_time()
    try:
        if budget.match_seconds <= 0:
            raise TimeoutError
        compiled = compile_pattern(pattern, ignorecase)
        return compiled.search(value, timeout=budget.match_seconds) is not None
    except (TimeoutError, MemoryError):
        raise Fault(
            f"Matching took more than {MATCH_SECONDS:g} s, which is the limit. "
            "Avoid a repeat inside a repeat, such as `(a+)+`."
        ) from None
    finally:
        budget.match_seconds -= time.thread_time() - started
