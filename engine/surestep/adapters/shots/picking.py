"""Performs a `ShotPick`. What is read and indexed is shared by all runs, until the file changes."""

import asyncio
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import asdict
from itertools import islice
from typing import TYPE_CHECKING

from surestep.adapters.models.embedding import Allowance, Embedder
from surestep.adapters.shots.sharing import Shared
from surestep.errors import CallError
from surestep.interpreter.effects import ShotPick
from surestep.spec.compiled import Program
from surestep.spec.shot_columns import ANSWER, texts_in
from surestep.spec.shot_rows import ShotRow, ShotRows, read_shots, reading_of
from surestep.values import Json

if TYPE_CHECKING:
    from surestep.adapters.shots.embedded import EmbeddedRows
    from surestep.adapters.shots.words import WordIndex

_files: Shared[ShotRows] = Shared(16)
_words: "Shared[WordIndex]" = Shared(16)
_embedded: "Shared[EmbeddedRows]" = Shared(16)


async def pick_shots(
    program: Program, pick: ShotPick, embedder: Embedder | None, mask: Callable[[Json], Json]
) -> Json:
    reading = reading_of(program, pick.step)
    file = await _files.get(reading, lambda: read_shots(reading))
    for position, message in file.faults:
        raise CallError(f"{position.file}:{position.line}: {message}" if position else message, "file")
    picked: Json = {}
    ranking: Iterable[tuple[int, float | None]] | None
    if pick.text is None or not file.rows:
        ranking = ((index, None) for index in range(len(file.rows)))
    elif embedder is None:
        words = await _words.get(file, lambda: _word_index(file))
        ranking = await asyncio.to_thread(words.nearest, pick.text)
    else:
        ranking = await _by_embedding(file, pick.text, pick.pays, embedder, picked)
        picked["model"] = mask(embedder.name)
    if ranking is not None:
        picked["rows"] = await asyncio.to_thread(_chosen, file, ranking, pick, mask)
    return picked


def _word_index(file: ShotRows) -> "WordIndex":
    from surestep.adapters.shots.words import WordIndex

    return WordIndex([row.text for row in file.rows])


def _embedded_rows(file: ShotRows, identity: str) -> "EmbeddedRows":
    from surestep.adapters.shots.cache import EmbeddingCache, cache_folder
    from surestep.adapters.shots.embedded import EmbeddedRows

    return EmbeddedRows([row.text for row in file.rows], EmbeddingCache(cache_folder(), identity))


async def _by_embedding(
    file: ShotRows, text: str, pays: bool, embedder: Embedder, picked: Json
) -> Iterable[tuple[int, float]] | None:
    identity = await embedder.identity()
    rows = await _embedded.get((file, identity), lambda: _embedded_rows(file, identity))
    allowance = Allowance(pays)
    ranking = await rows.nearest(text, embedder, allowance)
    if allowance.spent:
        picked["spent"] = {
            name: value for name, value in asdict(allowance.spent).items() if value or value == 0
        }
    return ranking


def _chosen(
    file: ShotRows, ranking: Iterable[tuple[int, float | None]], pick: ShotPick, mask: Callable[[Json], Json]
) -> list[Json]:
    """A row whose label is not among this visit's `choices` would teach an answer that is refused."""
    step = pick.step
    assert step.shots
    ranked = ((file.rows[index], similarity) for index, similarity in ranking)
    fit = (
        (row, similarity)
        for row, similarity in ranked
        if not (step.choices and step.output and not step.output.is_valid(row.output))
        and not (pick.hides_twins and _is_twin(row, pick))
    )
    return [
        {
            "row": row.number,
            **({} if similarity is None else {"similarity": round(min(max(float(similarity), 0), 1), 4)}),
            "columns": mask(row.columns),
            "output": mask(row.output),
        }
        for row, similarity in islice(fit, step.shots.count)
    ]


def _is_twin(row: ShotRow, pick: ShotPick) -> bool:
    """All that the step reads is the same, or else `by` is, and that is the longest part of it."""
    own, asked = (
        sorted(_plain(text) for name, part in columns.items() if name != ANSWER for text in texts_in(part))
        for columns in (row.columns, pick.columns)
    )
    text = _plain(row.text)
    is_same = pick.text is not None and text == _plain(pick.text)
    return own == asked or (is_same and len(text) >= max(map(len, own), default=0))


def _plain(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())
