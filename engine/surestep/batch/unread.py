"""The columns that an input's schema lets by and that the workflow never reads, such as an id or a note."""

from dataclasses import replace
from functools import cached_property, lru_cache

from surestep.batch.identity import RunIds, content_of
from surestep.batch.runner import Batch
from surestep.batch.scratch import scratch_database
from surestep.rows.fields import Field
from surestep.rows.reader import Row
from surestep.spec.sources import sources_in


class UnreadColumns:
    """Editing one changes a row's id, but not its result."""

    def __init__(self, batch: Batch, place: str) -> None:
        flow = batch.program.flow
        self._batch = batch
        self._place = place
        self._input = Field(flow.input)
        self._sources = [one for one in sources_in(dict(flow.steps)) if "input" in one.names]
        self._used = lru_cache(maxsize=256)(self._find_used)

    def digest_without(self, row: Row) -> str | None:
        """None if the row has none."""
        if not isinstance(row.value, dict) or len(used := self._used(tuple(row.value))) == len(row.value):
            return None
        schema = self._input.schema
        rest = {key: row.value[key] for key in used}
        if schema and schema.is_valid(rest) and not schema.is_valid(row.value):
            return None
        return content_of(self._ids.next_for(replace(row, value=rest)))

    @cached_property
    def _ids(self) -> RunIds:
        return RunIds(self._batch.program, self._batch.options, self._place, scratch_database())

    def _find_used(self, keys: tuple[str, ...]) -> set[str]:
        scope = {"input": dict.fromkeys(keys)}
        read = {key for source in self._sources for key in source.read_from(scope)["input"]}
        return {
            key for key in keys if key in read or key in self._input.members or key in self._input.required
        }
