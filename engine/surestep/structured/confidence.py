"""A value's `confidence`: one score from all that speaks for it. It ranks rows, and promises no accuracy."""

from collections.abc import Sequence

from surestep.structured.support import Support, agreement
from surestep.values import Json, same

_DIGITS = 6


def confidence_of(
    value: Json, votes: Sequence[Json], cast: int, probability: float | None, support: Support
) -> float:
    """`votes` are the valid ones of the `cast` samples. `probability` is that of the value's tokens.

    The nearest rows can take away half of it at most, since a strong model may know better than they do.
    """
    if probability is not None:
        return round(probability * (1 + agreement(value, support)) / 2, _DIGITS)
    return sum(agree(vote, value) for vote in votes) / cast


def agree(one: Json, other: Json) -> bool:
    """Equal as JSON. The blank space around a reply that is text says nothing."""
    return (
        one.strip() == other.strip() if isinstance(one, str) and isinstance(other, str) else same(one, other)
    )
