"""Reads how long a server asks to be left alone, for models and tools alike."""

import math
import time
from email.utils import mktime_tz, parsedate_tz


def seconds_to_wait(retry_after: str) -> float | None:
    """From a number of seconds or an HTTP date. None for anything else."""
    try:
        date = parsedate_tz(retry_after)
        seconds = mktime_tz(date) - time.time() if date else float(retry_after)
    except (ValueError, OverflowError):
        return None
    return max(seconds, 0.0) if math.isfinite(seconds) else None
