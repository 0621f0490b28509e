"""A value's `confidence`: one score from all that speaks for it. It ranks rows, and promises no accuracy."""

from collections.abc import Sequence

from surestep.spec.schema.shapes import same
from surestep.values import Json

_DIGITS = 6


def confidence_of(value: Json, votes: Sequence[Json], cast: int, probability: float | None) -> float:
    """`votes` are the valid ones of the `cast` samples. `probability` is that of the value's tokens."""
    if probability is not None:
        return round(probability, _DIGITS)
    return sum(same(vote, value) for vote in votes) / cast if cast else 0.0
