"""A person's answer, and which wait it is for."""

from dataclasses import dataclass
from typing import Any

from surestep.adapters.port import Answers
from surestep.diagnostics import did_you_mean
from surestep.errors import RunConflictError, UsageError
from surestep.hosts.replay import RunRecord
from surestep.interpreter.effects import Returned, Unanswered
from surestep.values import NotJsonError, to_json

NO_ANSWER: Any = object()
"""None can be an answer."""

_HOW_TO_NAME = "--wait (`wait=` in Python, `wait_id` over HTTP)"


@dataclass(frozen=True, slots=True)
class Reply:
    """A person's word on a waiting run. By default, none."""

    answer: object = NO_ANSWER
    decline: bool = False
    wait: str | None = None

    @property
    def is_given(self) -> bool:
        return self.decline or self.answer is not NO_ANSWER

    def addressed(self, record: RunRecord) -> Answers:
        """By the id of its wait."""
        if not self.is_given:
            if self.wait is not None:
                raise UsageError(f"Give an answer for the wait `{self.wait}`, or decline it.")
            return {}
        if self.decline and self.answer is not NO_ANSWER:
            raise UsageError("Give an answer or decline, not both.")
        wait = only_wait(record) if self.wait is None else require_open(record, self.wait)
        try:
            return {wait: Unanswered("declined") if self.decline else Returned(to_json(self.answer))}
        except NotJsonError as error:
            raise UsageError(f"The answer is not JSON: {error.problem}") from None


SILENCE = Reply()


def require_open(record: RunRecord, wait: str) -> str:
    ids = _open_waits(record)
    if wait not in ids:
        hint = " That question has been settled." if wait in record.entries else did_you_mean(wait, ids)
        raise RunConflictError(f"The run has no open wait `{wait}`.{hint}")
    return wait


def only_wait(record: RunRecord) -> str:
    """The wait that an answer with no id is for.

    Once a wait has ended, such an answer may be a second copy, or too late. So no later wait takes it.
    """
    ids = _open_waits(record)
    if len(ids) > 1:
        shown = ", ".join(ids[:10]) + (", ..." if len(ids) > 10 else "")
        raise UsageError(f"The run has {len(ids)} waits. Name one with {_HOW_TO_NAME}: {shown}")
    entry = record.entries.get(ids[0])
    if entry is None or not isinstance(entry.outcome, Unanswered) or entry.outcome.after_a_wait:
        raise RunConflictError(
            "This answer may be meant for an earlier question, so it was not taken. "
            f"The run now waits for `{ids[0]}`. To answer that, name it with {_HOW_TO_NAME}."
        )
    return ids[0]


def _open_waits(record: RunRecord) -> list[str]:
    result = record.result
    ids = [wait.id for wait in result.waiting]
    if result.status == "failed":
        # A question stays open when the run fails before its answer is taken.
        ids = [key for key, entry in record.entries.items() if entry.outcome == Unanswered("pending")]
    if not ids:
        raise RunConflictError(
            f"The run `{result.run_id}` is not waiting for an answer: it is {result.status}."
        )
    return ids
