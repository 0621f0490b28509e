"""Performs a `ShotPick`. What is read and indexed is shared by all runs, until the file changes."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import asdict
from itertools import chain, islice
from typing import TYPE_CHECKING

from surestep.adapters.models.embedding import Allowance, Embedder
from surestep.adapters.shots.sharing import Shared
from surestep.adapters.shots.twins import is_twin
from surestep.errors import CallError
from surestep.interpreter.effects import ShotPick
from surestep.spec.compiled import Program
from surestep.spec.labels import label_fields
from surestep.spec.shot_rows import ShotRows, read_shots, reading_of
from surestep.structured.support import is_shortlisted, narrowing_of, support_of
from surestep.values import Json

if TYPE_CHECKING:
    from surestep.adapters.shots.embedded import EmbeddedRows
    from surestep.adapters.shots.ranking import Nearness
    from surestep.adapters.shots.words import WordIndex

_Ranked = Iterator[tuple[int, float | None]]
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
    if pick.text is None or not file.rows:
        in_order = ((index, None) for index in range(len(file.rows)))
        return {"rows": await asyncio.to_thread(_shown, file, _eligible(file, in_order, pick), pick, mask)}
    nearness: Nearness | None
    if embedder is None:
        words = await _words.get(file, lambda: _word_index(file))
        nearness = await asyncio.to_thread(words.nearest, pick.text)
    else:
        nearness = await _by_embedding(file, pick.text, pick.pays, embedder, picked)
        picked["model"] = mask(embedder.name)
    return picked | (await asyncio.to_thread(_chosen, file, nearness, pick, mask) if nearness else {})


def _word_index(file: ShotRows) -> "WordIndex":
    from surestep.adapters.shots.words import WordIndex

    return WordIndex([row.text for row in file.rows])


def _embedded_rows(file: ShotRows, identity: str) -> "EmbeddedRows":
    from surestep.adapters.shots.cache import EmbeddingCache, cache_folder
    from surestep.adapters.shots.embedded import EmbeddedRows

    return EmbeddedRows([row.text for row in file.rows], EmbeddingCache(cache_folder(), identity))


async def _by_embedding(
    file: ShotRows, text: str, pays: bool, embedder: Embedder, picked: Json
) -> "Nearness | None":
    identity = await embedder.identity()
    rows = await _embedded.get((file, identity), lambda: _embedded_rows(file, identity))
    allowance = Allowance(pays)
    nearness = await rows.nearest(text, embedder, allowance)
    if allowance.spent:
        picked["spent"] = {
            name: value for name, value in asdict(allowance.spent).items() if value or value == 0
        }
    return nearness


def _chosen(file: ShotRows, nearness: "Nearness", pick: ShotPick, mask: Callable[[Json], Json]) -> Json:
    from surestep.adapters.shots.weights import NEIGHBOURS, weights_of

    step, ranked = pick.step, _eligible(file, nearness.ranking, pick)
    if not (pick.weighs and step.output and label_fields(step.output)):
        return {"rows": _shown(file, ranked, pick, mask)}
    near = list(islice(ranked, NEIGHBOURS))
    if not near:
        return {"rows": []}
    outputs = [file.rows[index].output for index, _ in near]
    weights = weights_of(nearness.vectors([index for index, _ in near]))
    support = support_of(step.output, zip(outputs, weights, strict=True))
    if not (narrowing := narrowing_of(step, support)):
        return {"rows": _shown(file, chain(near, ranked), pick, mask), "support": mask(support)}
    lists = narrowing["shortlists"]
    allowed = (pair for pair, output in zip(near, outputs, strict=True) if is_shortlisted(output, lists))
    labels = {"support": support, "nearest": outputs[0], **narrowing}
    return {"rows": _shown(file, allowed, pick, mask)} | {name: mask(held) for name, held in labels.items()}


def _eligible(file: ShotRows, ranked: _Ranked, pick: ShotPick) -> _Ranked:
    """A row whose label is not among this visit's `choices` would teach an answer that is refused."""
    step = pick.step
    return (
        (index, similarity)
        for index, similarity in ranked
        if not (step.choices and step.output and not step.output.is_valid(file.rows[index].output))
        and not (pick.hides_twins and is_twin(file.rows[index], pick))
    )


def _shown(file: ShotRows, ranked: _Ranked, pick: ShotPick, mask: Callable[[Json], Json]) -> list[Json]:
    assert pick.step.shots
    return [
        {
            "row": file.rows[index].number,
            **({} if similarity is None else {"similarity": round(min(max(float(similarity), 0), 1), 4)}),
            "columns": mask(file.rows[index].columns),
            "output": mask(file.rows[index].output),
        }
        for index, similarity in islice(ranked, min(pick.step.shots.count, len(file.rows)))
    ]
