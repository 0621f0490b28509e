"""Reads how long a server asks to be left alone, for models and tools alike."""

import math
import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_SPAN = re.compile(r"(\d{1,9}(?:\.\d+)?)(ms|s|m|h)")


def seconds_to_wait(retry_after: str) -> float | None:
    """From a number of seconds or an HTTP date. None for anything else."""
    try:
        date = parsedate_tz(retry_after)
        seconds = mktime_tz(date) - time.time() if date else float(retry_after)
    except (ValueError, OverflowError):
        return None
    return max(seconds, 0.0) if math.isfinite(seconds) else None


def seconds_to_reset(headers: Mapping[str, str]) -> float | None:
    """Until every rate limit that is used up starts anew. The headers' names are in lower case."""
    waits = [
        _until(value)
        for name, value in headers.items()
        if name.startswith("x-ratelimit-reset")
        and headers.get(name.replace("reset", "remaining"), "0").strip() == "0"
    ]
    return max((wait for wait in waits if wait is not None), default=None)


def _until(reset: str) -> float | None:
    """From a span such as `6m0s`, a number of seconds, or a Unix time in seconds or milliseconds."""
    if _SPAN.search(reset) and not _SPAN.sub("", reset):
        return sum(float(amount) * _UNITS[unit] for amount, unit in _SPAN.findall(reset))
    number = seconds_to_wait(reset)
    if number is None or number < 1e9:
        return number
    return max((number / 1000 if number >= 1e12 else number) - time.time(), 0.0)
