"""Nearness by shared words, with BM25."""

import logging
import unicodedata
from collections.abc import Sequence

import numpy as np
import regex
from bm25s import BM25

from surestep.adapters.shots.ranking import Nearness, Ranking, best_first
from surestep.adapters.shots.vectors import Vectors, normalised

_MOST_WORDS_ASKED = 64
_WEIGHED_LENGTH = 1_000
_ACCENTS = regex.compile("[\u0300-\u036f\u064b-\u0652]")
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_TOKEN = regex.compile(rf"([{_UNSPACED}]+)|([[\w--_]--[{_UNSPACED}]]+|\p{{So}})", regex.VERSION1)
_ASCII_WORD = regex.compile(r"[a-z0-9]+")

# bm25s turns its own logger up to DEBUG, which would put a line for each index in the program's log.
logging.getLogger("bm25s").setLevel(logging.NOTSET)


def words_in(text: str) -> list[str]:
    """Case and accents aside. In scripts that have no spaces, each character and each pair is a word."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    plain = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()))
    words: list[str] = []
    for run, word in _TOKEN.findall(plain):
        words += [*run, *(run[at : at + 2] for at in range(len(run) - 1))] if run else [word]
    return words


class WordIndex:
    def __init__(self, texts: Sequence[str]) -> None:
        self._ids: dict[str, int] = {"": 0}
        # A row without words holds one that no text has.
        rows = [[self._ids.setdefault(word, len(self._ids)) for word in words_in(t)] or [0] for t in texts]
        self._bm25 = BM25()
        self._bm25.index((rows, self._ids), show_progress=False)
        self._texts = texts
        self._mean_length = sum(map(len, rows)) / len(rows)
        self._rows_with = np.diff(self._bm25.scores["indptr"])

    def nearest(self, text: str) -> Nearness:
        return Nearness(
            self._ranking(text), lambda rows: self._vectors([text, *(self._texts[r] for r in rows)])
        )

    def _vectors(self, texts: Sequence[str]) -> Vectors:
        """Over the words of these texts alone, each weighted by its rarity."""
        columns: dict[str, int] = {}
        held = [[columns.setdefault(w, len(columns)) for w in words_in(t[:_WEIGHED_LENGTH])] for t in texts]
        rarity = self._rarity([self._rows_with[self._ids[w]] if w in self._ids else 1 for w in columns])
        vectors = np.zeros((len(texts), len(columns)), np.float32)
        for vector, words in zip(vectors, held, strict=True):
            vector[words] = rarity[words]
        return normalised(vectors)

    def _rarity(self, rows_with: Sequence[int]) -> Vectors:
        holders = np.array(rows_with, np.float32)
        return np.log1p((len(self._texts) - holders + 0.5) / (holders + 0.5))

    def _ranking(self, text: str) -> Ranking:
        """The similarity is a row's score as a share of the one that the text itself would have."""
        words = words_in(text)
        distinct = dict.fromkeys(words)
        known = [self._ids[word] for word in distinct if word in self._ids]
        # Of a long text the rarest words are enough, and the commonest are the slowest.
        asked = sorted(known, key=self._rows_with.__getitem__)[:_MOST_WORDS_ASKED]
        scores = self._bm25.get_scores_from_ids(asked)
        k1, b = self._bm25.k1, self._bm25.b
        own = self._rarity([*self._rows_with[asked], *[1] * (len(distinct) - len(known))]).sum()
        own /= 1 + k1 * (1 - b + b * len(words) / self._mean_length)
        return ((index, score / own if score else 0.0) for index, score in best_first(scores))
