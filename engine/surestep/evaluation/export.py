"""Stored runs as labelled rows, one for each input. They gather on disk, so memory stays flat."""

import json
import sqlite3
from collections import Counter
from collections.abc import AsyncIterator, Iterator

from surestep.batch.endings import result_field
from surestep.errors import UsageError
from surestep.evaluation.matching import match_key
from surestep.evaluation.stored_labels import Labelled, labels_of
from surestep.hosts.listing import RunFilter, RunSummary
from surestep.hosts.sql.host import StoreHost
from surestep.rows.fields import Field, folded
from surestep.rows.labelled import ColumnSorter
from surestep.spec.compiled import Flow
from surestep.spelling import did_you_mean
from surestep.values import dump_json

_PAGE = 500


class Export:
    def __init__(self, scratch: sqlite3.Connection, step: str | None, answered_only: bool) -> None:
        self.flow: Flow | None = None
        """As the newest run has it."""
        self.left_out: Counter[str] = Counter()
        """Runs, by the reason."""
        self._scratch, self._step, self._answered_only = scratch, step, answered_only
        scratch.execute("CREATE TABLE labelled (identity TEXT UNIQUE, row TEXT, is_answered INTEGER)")

    async def gather(self, host: StoreHost, which: RunFilter, limit: int | None) -> None:
        """Of the runs on one input, the newest that a person answered counts, or else the newest."""
        async for run in _newest_first(host, which, limit):
            record = await host.record(run.run_id)
            self._require_same(record.program.flow)
            row = await labels_of(record, self._step)
            if row is None:
                self.left_out["still waiting" if run.status == "waiting" else "with no sound value"] += 1
            elif self._answered_only and not row.is_answered:
                self.left_out["that no person answered"] += 1
            else:
                self._add(_without_stray_labels(row, record.program.flow))

    def rows(self) -> Iterator[Labelled]:
        """The oldest first."""
        for (text,) in self._scratch.execute("SELECT row FROM labelled ORDER BY rowid DESC"):
            yield Labelled(*json.loads(text))

    def sorter(self) -> ColumnSorter:
        assert self.flow
        labels = Field(self.flow.steps[self._step].output) if self._step else result_field(self.flow)
        return ColumnSorter(Field(self.flow.input), labels)

    def _add(self, row: Labelled) -> None:
        key, execute = match_key(row.input), self._scratch.execute
        if newer := execute("SELECT is_answered FROM labelled WHERE identity = ?", (key,)).fetchone():
            self.left_out["on the same input as another"] += 1
            if newer[0] or not row.is_answered:
                return
        execute("REPLACE INTO labelled VALUES (?, ?, ?)", (key, dump_json(list(row)), row.is_answered))

    def _require_same(self, flow: Flow) -> None:
        if self.flow is None:
            self.flow = flow
            steps = [name for name, step in flow.steps.items() if step.output and not step.each]
            if self._step is not None and self._step not in steps:
                hint = did_you_mean(self._step[:100], steps)
                raise UsageError(f"`{flow.name}` has no step `{self._step}` with one `output`.{hint}")
        elif flow.name != self.flow.name:
            raise UsageError(
                f"Those runs are of several workflows, such as `{self.flow.name}` and `{flow.name}`. "
                "Choose one with --workflow NAME."
            )


def _without_stray_labels(row: Labelled, flow: Flow) -> Labelled:
    """A batch of labelled rows passes their labels on as input. There they would give the answer away."""
    declared = Field(flow.input).members
    if not (declared and isinstance(row.input, dict) and isinstance(row.expect, dict)):
        return row
    labels = set(map(folded, row.expect))
    kept = {key: value for key, value in row.input.items() if key in declared or folded(key) not in labels}
    return row._replace(input=kept)


async def _newest_first(host: StoreHost, which: RunFilter, limit: int | None) -> AsyncIterator[RunSummary]:
    after, seen = None, 0
    while seen != limit:
        page = await host.store.page(which, after=after, limit=min(_PAGE, limit - seen) if limit else _PAGE)
        for run in page.runs:
            yield run
        seen += len(page.runs)
        if (after := page.next) is None:
            return
