"""From scores to rows in order, without sorting them all."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Ranking = Iterator[tuple[int, float]]
"""Each row's index and similarity, the nearest first. Of equal rows the earlier comes first."""


class Nearness(NamedTuple):
    ranking: Ranking
    vectors: Callable[[Sequence[int]], NDArray[np.float32]]
    """The text's own, and then those of these rows."""


def best_first(scores: NDArray[np.float32]) -> Ranking:
    given, wanted = 0, 32
    while given < len(scores):
        wanted = min(wanted, len(scores))
        least = np.partition(scores, -wanted)[-wanted]
        above = np.flatnonzero(scores > least)
        above = above[np.argsort(-scores[above], kind="stable")]
        best = np.concatenate([above, np.flatnonzero(scores == least)[: wanted - len(above)]])[given:]
        yield from zip(best.tolist(), scores[best].tolist(), strict=True)
        given, wanted = wanted, wanted * 16
