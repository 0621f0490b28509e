"""A batch for Python: inputs in, results out, and no output file."""

import logging
import os
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Iterable
from contextlib import aclosing, closing
from os import PathLike

from surestep.batch.formats import RowResult
from surestep.batch.identity import RunIds
from surestep.batch.pool import as_finished, each_of
from surestep.batch.runner import Batch, Job
from surestep.batch.scratch import scratch_database
from surestep.errors import InputError
from surestep.rows.frames import is_frame, read_frame, require_rows, to_plain
from surestep.rows.inputs import read_inputs
from surestep.rows.objects import as_input
from surestep.rows.reader import Row
from surestep.values import NotJsonError

Inputs = Iterable[object] | AsyncIterable[object] | str | PathLike[str]

_log = logging.getLogger("surestep")


async def stream_rows(batch: Batch, inputs: Inputs, sheet: str | None = None) -> AsyncGenerator[RowResult]:
    require_rows(inputs)
    await batch.get_ready()
    with closing(scratch_database()) as scratch:
        place = f"batch of {batch.program.flow.name}"
        ids = RunIds(batch.program, batch.options, place, scratch, kept=batch.host is not None)
        batch.options.fingerprints = ids.fingerprints
        jobs = (await _job_for(row, ids, batch) async for row in _rows(batch, inputs, sheet))
        with ids.in_use():
            async with aclosing(as_finished(jobs, batch.run, batch.concurrency)) as results:
                async for result in results:
                    yield result


async def _job_for(row: Row, ids: RunIds, batch: Batch) -> Job:
    run_id = ids.next_for(row)
    for earlier in ids.in_format_1(run_id):
        if batch.host and await batch.host.find(earlier):
            return Job(row, earlier)
    return Job(row, run_id)


async def _rows(batch: Batch, inputs: Inputs, sheet: str | None) -> AsyncIterator[Row]:
    if isinstance(inputs, str | PathLike) or is_frame(inputs):
        notes: list[str] = []
        schema = batch.program.flow.input
        if isinstance(inputs, str | PathLike):
            rows = read_inputs(os.fspath(inputs), schema, notes, sheet=sheet)
        else:
            rows = read_frame(inputs, schema, notes)
        for row in rows:
            _tell(notes)
            yield row
        _tell(notes)
        return
    number = 0
    async for value in each_of(inputs):
        number += 1
        try:
            row = Row(number, to_plain(as_input(value, batch.program.flow.input)))
        except NotJsonError as error:
            row = Row(number, error=str(InputError([error.problem])))
        yield row


def _tell(notes: list[str]) -> None:
    while notes:
        _log.warning(notes.pop(0))
