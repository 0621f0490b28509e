"""Nearness by the cosine between embeddings."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from surestep.adapters.shots.ranking import Nearness, Ranking, best_first

Vectors = NDArray[np.float32]

EXACT_UP_TO = 8_000_000
"""Numbers in all. Going through more takes too long, so a shortlist is made from their signs first."""
_SHORTLIST = 2_000
_TRUSTED = 128


def normalised(vectors: Vectors) -> Vectors:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    units: Vectors = np.divide(vectors, lengths, out=np.zeros_like(vectors), where=lengths > 0)
    return units


def _cosines(vectors: Vectors, vector: Vectors) -> Vectors:
    """On one thread: for so little work, those of BLAS cost more than they save."""
    cosines: Vectors = np.einsum("ij,j->i", vectors, vector)
    return cosines


class VectorIndex:
    def __init__(self, vectors: Vectors, of_row: Sequence[int]) -> None:
        """`vectors` have length 1. Rows with one text share one, so that they tie exactly."""
        self._vectors = vectors
        self._of_row = np.array(of_row)
        self._signs = None
        if vectors.size > EXACT_UP_TO and len(vectors) > _SHORTLIST:
            self._centre = vectors.mean(axis=0)
            self._signs = np.ascontiguousarray(self._signs_of(vectors).T)

    def nearest(self, vector: Vectors) -> Nearness:
        return Nearness(
            self._ranking(vector), lambda rows: np.vstack([vector, self._vectors[self._of_row[rows]]])
        )

    def _ranking(self, vector: Vectors) -> Ranking:
        given = set()
        for index, similarity in islice(self._shortlisted(vector), _TRUSTED):
            given.add(index)
            yield index, similarity
        scores = _cosines(self._vectors, vector)[self._of_row]
        yield from (pair for pair in best_first(scores) if pair[0] not in given)

    def _shortlisted(self, vector: Vectors) -> Ranking:
        if self._signs is None:
            return iter(())
        unlike = np.zeros(len(self._vectors), np.uint16)
        for signs, asked in zip(self._signs, self._signs_of(vector[None])[0], strict=True):
            unlike += np.bitwise_count(signs ^ asked)
        listed = np.flatnonzero(unlike <= np.partition(unlike, _SHORTLIST)[_SHORTLIST])
        scores = np.full(len(unlike), -np.inf, np.float32)
        scores[listed] = _cosines(self._vectors[listed], vector)
        return best_first(scores[self._of_row])

    def _signs_of(self, vectors: Vectors) -> NDArray[np.uint64]:
        packed = np.packbits(vectors > self._centre, axis=1)
        return np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8))).view(np.uint64)
