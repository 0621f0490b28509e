"""How much each of the nearest rows counts, by kernel ridge regression.

A plain vote counts ten rewordings of one sentence ten times. Here they share a weight, and a row that is near
only by what all the others have too gets none.
"""

import numpy as np

from surestep.adapters.shots.vectors import Vectors

NEIGHBOURS = 64
_SHARPNESS = 2
_RIDGE = 0.1


def weights_of(vectors: Vectors) -> list[float]:
    """The first vector is that of the text in hand, and the others are the rows'."""
    # Less what any two texts have, so that a text like none of the rows gets no support from them.
    kernel = np.expm1(_SHARPNESS * (vectors @ vectors.T).astype(float)) / np.exp(_SHARPNESS)
    among_rows = kernel[1:, 1:] + _RIDGE * np.eye(len(vectors) - 1)
    weights: list[float] = np.linalg.solve(among_rows, kernel[0, 1:]).tolist()
    return weights
