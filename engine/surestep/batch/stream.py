"""A batch for Python: inputs in, results out, and no output file."""

import os
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Iterable, Mapping
from contextlib import aclosing, closing
from os import PathLike

from surestep.batch.identity import RunIds, scratch_database
from surestep.batch.pool import as_finished, each_of
from surestep.batch.runner import Batch, Job
from surestep.errors import InputError, UsageError
from surestep.rows.columns import read_inputs
from surestep.rows.formats import RowResult
from surestep.rows.reader import Row
from surestep.values import NotJsonError, to_json

Inputs = Iterable[object] | AsyncIterable[object] | str | PathLike[str]


async def stream_rows(batch: Batch, inputs: Inputs) -> AsyncGenerator[RowResult]:
    if isinstance(inputs, Mapping | bytes):
        raise UsageError("A batch takes an iterable of inputs, or the path of a data file.")
    await batch.get_ready()
    with closing(scratch_database()) as scratch:
        ids = RunIds(batch.program, batch.options.model, "", scratch)
        jobs = (Job(row, ids.next_for(row)) async for row in _rows(batch, inputs))
        async with aclosing(as_finished(jobs, batch.run, batch.concurrency)) as results:
            async for result in results:
                yield result


async def _rows(batch: Batch, inputs: Inputs) -> AsyncIterator[Row]:
    if isinstance(inputs, str | PathLike):
        for row in read_inputs(os.fspath(inputs), batch.program.flow.input, notes=[]):
            yield row
        return
    number = 0
    async for value in each_of(inputs):
        number += 1
        try:
            row = Row(number, to_json(value))
        except NotJsonError as error:
            row = Row(number, error=str(InputError([error.problem])))
        yield row
