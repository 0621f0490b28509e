"""A value's `confidence`: one score from all that speaks for it. It ranks rows, and promises no accuracy."""

from collections.abc import Sequence

from surestep.spec.schema.shapes import same
from surestep.values import Json

_DIGITS = 6


def confidence_of(value: Json, votes: Sequence[Json], cast: int, probability: float | None) -> float:
    """`votes` are the valid ones of the `cast` samples. `probability` is that of the value's tokens."""
    if probability is not None:
        return round(probability, _DIGITS)
    return sum(agree(vote, value) for vote in votes) / cast


def agree(one: Json, other: Json) -> bool:
    """Equal as JSON. The blank space around a reply that is text says nothing."""
    return (
        one.strip() == other.strip() if isinstance(one, str) and isinstance(other, str) else same(one, other)
    )
