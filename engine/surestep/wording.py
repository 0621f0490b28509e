"""Lists, counts and prices, as messages put them."""

import math
from collections.abc import Iterable

MOST_NAMES = 20
_LONGEST_NAME = 100


def joined(phrases: Iterable[str], last: str = "or", most: int = 6) -> str:
    """Such as "a, b or c". Past `most`, the rest are only counted."""
    parts = list(phrases)
    if len(parts) > most:
        parts[most - 1 :] = [f"{len(parts) - most + 1:,} more"]
    return f" {last} ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def listed(names: Iterable[str], last: str = "or", most: int = MOST_NAMES) -> str:
    """Likewise, with each name in backticks."""
    return joined((f"`{name[:_LONGEST_NAME]}`" for name in names), last, most)


def counted(count: int, noun: str, thousands: str = ",") -> str:
    return f"{count:{thousands}} {noun}{'' if count == 1 else 's'}"


def dollars(amount: float) -> str:
    """With more places for an amount that would look like nothing."""
    places = 1 - math.floor(math.log10(amount)) if 0 < amount < 0.0001 else 4
    return f"${amount:,.{places}f}"
