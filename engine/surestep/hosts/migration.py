"""From a run of format 1, which kept only outcomes by key, to a journal. Both durable hosts use this.

The run is replayed once, and each outcome takes the digest of the request that comes to it. Only a question
that is still open can be checked, since the run's result kept its text. Every entry gets the run's one time.

No verdicts were kept, but the numbers in a visit's keys show what followed each reply. Where today's reader
would decide otherwise, that past holds.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

from surestep.hosts.replay import RunRecord, replay
from surestep.interpreter.dialogue.past import PastReply, Sequel
from surestep.interpreter.effects import Outcome, Replied, Returned
from surestep.interpreter.journal import Entry, Journal
from surestep.interpreter.keys import Key
from surestep.interpreter.result import Result, stopped
from surestep.interpreter.verdicts import problems_to_json
from surestep.problems import Problem

_UNMATCHED = "unknown"
"""No request has this digest, so what it marks is never given to one, and never asked again."""
_OUTPUT_MODEL = re.compile(r"(:response\.\d+):model$")
_WITH_DIGESTS = re.compile(r":(model|tools?)\.[\d.~]+(:start\.\d+|:confirm)?$")
_NUMBERED = re.compile(r"([^:]+):(model|tools|message|response)\.(\d+)(\.\d+)?")
_REJECTED = Returned({"problems": problems_to_json([Problem("", "did not fit the schema")])})


async def migrated(record: RunRecord, outcomes: Mapping[str, Outcome], time: float) -> dict[str, Entry]:
    old = {_OUTPUT_MODEL.sub(r"\1:output_model", key): outcome for key, outcome in outcomes.items()}
    past = _Past(old, {wait.id: wait.text for wait in record.result.waiting})
    told = {key: past.told(key, outcome) for key, outcome in old.items()}
    overruled: dict[str, Entry] = {}
    while True:
        journal = _Adopting(told, time)
        journal.entries.update(overruled)
        result = await replay(record, journal, None, shares_loop=False)
        entries = journal.entries
        wrong = {
            key: replace(each, outcome=_REJECTED) for key, each in entries.items() if past.denies(key, each)
        }
        if wrong.keys() <= overruled.keys():
            break
        overruled |= wrong
    for key in old.keys() & entries.keys():
        entries[key] = replace(entries[key], outcome=old[key])
    asked_now = {wait.id: wait.text for wait in result.waiting}
    for wait in record.result.waiting:
        if asked_now.get(wait.id, wait.text) != wait.text:
            entries[wait.id] = replace(entries[wait.id], request=_UNMATCHED)
    for key in old.keys() - entries.keys():
        entries[key] = Entry("model", _UNMATCHED if _WITH_DIGESTS.search(key) else "", time, time, old[key])
    return entries


def as_changed(result: Result, entries: Mapping[str, Entry]) -> Result | None:
    """How it stops, if an open question is not today's. Saved with these digests, it could never go on."""
    for wait in result.waiting:
        if (entry := entries.get(wait.id)) and entry.request == _UNMATCHED:
            error = (
                f"The step `{wait.step}` would now ask for something other than it did before, at "
                f"`{wait.id}`, so the run can't go on. It is left as it was: resume it with the release of "
                "Surestep that began it, or start a new run."
            )
            return stopped(result, error).model_copy(
                update={"stopped_at": wait.step, "error_kind": "changed"}
            )
    return None


class _Past:
    """What the keys show. Each reply, verdict, tool turn and message of a visit took the next number."""

    def __init__(self, outcomes: Mapping[str, Outcome], open_questions: Mapping[str, str]) -> None:
        self._outcomes = outcomes
        self._open_questions = open_questions
        self._seen: set[str] = set()
        self._last: dict[str, int] = {}
        for found in filter(None, map(_NUMBERED.match, [*outcomes, *open_questions])):
            self._seen.add(found[0])
            self._last[found[1]] = max(self._last.get(found[1], 0), int(found[3]))

    def told(self, key: str, outcome: Outcome) -> Outcome:
        found = _NUMBERED.match(key)
        if not (found and isinstance(outcome, Replied)):
            return outcome
        visit, following = found[1], int(found[3]) + 1
        message = f"{visit}:message.{following}"
        sequel: Sequel = "verdict_or_tools" if self._last[visit] >= following else "nothing"
        if f"{visit}:model.{following}" in self._seen:
            sequel = "repair"
        elif message in self._seen:
            sequel = "message"
        words = self._open_questions.get(message)
        return PastReply(outcome.model, outcome.plan, outcome.reply, sequel=sequel, words=words)

    def denies(self, key: str, entry: Entry) -> bool:
        """Whether this is today's consent to a value, or to a tool's arguments, that was refused then."""
        found = _NUMBERED.fullmatch(key.removesuffix(":reading"))
        if not (found and isinstance(entry.outcome, Returned)) or self._last.get(found[1], 0) <= int(
            found[3]
        ):
            return False
        if entry.kind == "response":
            is_refused = not self._program_objected(key)
        else:
            is_refused = entry.kind == "reading" and bool(found[4]) and found[0] not in self._seen
        return is_refused and "problems" not in entry.outcome.value

    def _program_objected(self, key: str) -> bool:
        said = (self._outcomes.get(f"{key}:{kind}") for kind in ("output_model", "hook"))
        return any(isinstance(each, Returned) and each.value for each in said)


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
