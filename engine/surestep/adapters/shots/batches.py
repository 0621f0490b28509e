"""How much an embedding model is sent in one request."""

import math
from collections.abc import Iterable

BATCH = 96
"""The most texts that every large provider takes in one request."""
MOST_BYTES = 8_000
"""Of a text. Hosted models refuse more than 8,192 tokens, and a token is at least a byte."""
BATCH_BYTES = 250_000


def fitted(text: str) -> str:
    """Providers refuse an empty text, too."""
    return text.strip().encode(errors="replace")[:MOST_BYTES].decode(errors="ignore") or "-"


def most_batches(texts: Iterable[str]) -> tuple[int, int, int]:
    """With none cached: the requests that they take, their bytes, and the bytes of one request."""
    sizes = [len(text.encode()) for text in set(map(fitted, texts))]
    fewest = min(BATCH, BATCH_BYTES // max(sizes, default=1))
    return math.ceil(len(sizes) / fewest), sum(sizes), min(sum(sizes), BATCH_BYTES)
