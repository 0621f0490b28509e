"""A file's rows as embeddings, gathered from the cache and from the model, a request at a time."""

import asyncio
import threading
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from surestep.adapters.models.embedding import Allowance, Embedder
from surestep.adapters.shots.batches import BATCH, BATCH_BYTES, fitted
from surestep.adapters.shots.cache import EmbeddingCache
from surestep.adapters.shots.ranking import Nearness
from surestep.adapters.shots.vectors import VectorIndex, Vectors, normalised
from surestep.errors import ModelError

_LOOKED_UP_AT_ONCE = 2_000


class EmbeddedRows:
    def __init__(self, texts: Sequence[str], cache: EmbeddingCache) -> None:
        self._cache = cache
        self._numbers: dict[str, int] = {}
        self._of_row = [self._numbers.setdefault(fitted(text), len(self._numbers)) for text in texts]
        self._missing = list(self._numbers)
        self._vectors: Vectors | None = None
        self._index: VectorIndex | None = None
        self._changing = threading.Lock()
        """The thread of a run that was cancelled outlives its hold on the cache's lock."""
        for start in reversed(range(0, len(self._missing), _LOOKED_UP_AT_ONCE)):
            self._take_cached(slice(start, start + _LOOKED_UP_AT_ONCE))
        self._next_batch()

    async def nearest(self, text: str, embedder: Embedder, allowance: Allowance) -> Nearness | None:
        """None if it takes a request that the allowance does not cover."""
        while self._index is None:
            async with self._cache.lock():
                batch = await asyncio.to_thread(self._next_batch)
                if batch and await self._embed(batch, embedder, allowance, are_rows=True) is None:
                    return None
        text = fitted(text)
        vector = None if embedder.is_free else (await asyncio.to_thread(self._cache.find, [text]))[0]
        if vector is None:
            vectors = await self._embed([text], embedder, allowance, are_rows=False)
            if vectors is None:
                return None
            vector = vectors[0]
        self._require_width(vector)
        return self._index.nearest(vector)

    async def _embed(
        self, texts: list[str], embedder: Embedder, allowance: Allowance, are_rows: bool
    ) -> Vectors | None:
        if not embedder.is_free:
            if not allowance.is_open:
                return None
            allowance.is_open = False
        raw, allowance.spent = await embedder.embed(texts)
        vectors = normalised(raw)
        if are_rows or not embedder.is_free:
            await asyncio.to_thread(self._cache.keep, texts, vectors, are_rows)
        return vectors

    def _next_batch(self) -> list[str]:
        """Another process may have embedded any of them. Once none is missing, there is an index."""
        with self._changing:
            while self._missing and self._take_cached(slice(BATCH)):
                pass
            if not self._missing and self._index is None:
                assert self._vectors is not None
                self._index = VectorIndex(self._vectors, self._of_row)
            batch = self._missing[:BATCH]
        sizes = accumulate(len(text.encode()) for text in batch)
        return [text for text, size in zip(batch, sizes, strict=True) if size <= BATCH_BYTES]

    def _take_cached(self, part: slice) -> bool:
        """Whether the cache had any of these missing texts."""
        texts, still_missing = self._missing[part], []
        for text, vector in zip(texts, self._cache.find(texts), strict=True):
            if vector is None:
                still_missing.append(text)
                continue
            if self._vectors is None:
                self._vectors = np.zeros((len(self._numbers), len(vector)), np.float32)
            self._require_width(vector)
            self._vectors[self._numbers[text]] = vector
        self._missing[part] = still_missing
        return len(still_missing) < len(texts)

    def _require_width(self, vector: Vectors) -> None:
        assert self._vectors is not None
        if len(vector) != (width := self._vectors.shape[1]):
            raise ModelError(
                f"The embedding model gave {len(vector)} numbers for one text and {width} for another. "
                f"If another model has taken its name, delete {self._cache.path}.",
                "bad_request",
            )
