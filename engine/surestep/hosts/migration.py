"""From a run of format 1, which kept only outcomes by key, to a journal. Both durable hosts use this.

The run is replayed once, and each outcome takes the digest of the request that comes to it. Only a question
that is still open can be checked, since the run's result kept its text. Every entry gets the run's one time.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

from surestep.hosts.replay import RunRecord, replay
from surestep.interpreter.effects import Outcome
from surestep.interpreter.journal import Entry, Journal
from surestep.interpreter.keys import Key

_UNMATCHED = "unknown"
"""No request has this digest, so what it marks is never given to one, and never asked again."""
_OUTPUT_MODEL = re.compile(r"(:response\.\d+):model$")
_WITH_DIGESTS = re.compile(r":(model|tools?)\.[\d.~]+(:start\.\d+|:confirm)?$")


async def migrated(record: RunRecord, outcomes: Mapping[str, Outcome], time: float) -> dict[str, Entry]:
    old = {_OUTPUT_MODEL.sub(r"\1:output_model", key): outcome for key, outcome in outcomes.items()}
    journal = _Adopting(old, time)
    asked_now = {
        wait.id: wait.text for wait in (await replay(record, journal, None, shares_loop=False)).waiting
    }
    entries = journal.entries
    for wait in record.result.waiting:
        if asked_now.get(wait.id, wait.text) != wait.text:
            entries[wait.id] = replace(entries[wait.id], request=_UNMATCHED)
    for key in old.keys() - entries.keys():
        entries[key] = Entry("model", _UNMATCHED if _WITH_DIGESTS.search(key) else "", time, time, old[key])
    return entries


class _Adopting(Journal):
    def __init__(self, outcomes: Mapping[str, Outcome], time: float) -> None:
        super().__init__(is_durable=True, clock=lambda: time)
        self._outcomes = outcomes

    def find(self, key: Key, request: str = "") -> Entry | None:
        entry = self.entries.get(key.text)
        if key.text in self._outcomes and (entry is None or (request and not entry.request)):
            entry = Entry(key.kind, request, self.clock(), self.clock(), self._outcomes[key.text])
            self.record(key, entry)
        return entry

    def forget(self, keys: object) -> None:
        """What the run had failed on was dropped then."""
