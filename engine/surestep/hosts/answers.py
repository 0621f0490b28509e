"""A person's answer, and which wait it is for."""

import unicodedata
from dataclasses import dataclass
from typing import Any

from surestep.errors import RunConflictError, UsageError
from surestep.hosts.replay import RunRecord
from surestep.interpreter.effects import Answers, Returned, Unanswered
from surestep.spelling import did_you_mean
from surestep.values import NotJsonError, to_json

NO_ANSWER: Any = object()
"""None can be an answer."""

MAX_NAME_LENGTH = 200

_HOW_TO_NAME = "--wait (`wait=` in Python, `wait_id` over HTTP)"


@dataclass(frozen=True, slots=True)
class Reply:
    """A person's word on a waiting run. By default, none."""

    answer: object = NO_ANSWER
    decline: bool = False
    wait: str | None = None
    by: str | None = None
    """Who gives it."""

    @property
    def is_given(self) -> bool:
        return self.decline or self.answer is not NO_ANSWER

    def addressed(self, record: RunRecord) -> Answers:
        """By the id of its wait."""
        if self.by is not None and (fault := fault_in_name(self.by)):
            raise UsageError(f"`by` {fault}.")
        if not self.is_given:
            if self.wait is not None:
                raise UsageError(f"Give an answer for the wait `{self.wait}`, or decline it.")
            if self.by is not None:
                raise UsageError("`by` says who answers. Give an answer with it, or decline.")
            return {}
        if self.decline and self.answer is not NO_ANSWER:
            raise UsageError("Give an answer or decline, not both.")
        wait = only_wait(record) if self.wait is None else require_open(record, self.wait)
        by = (self.by or "").strip() or None
        try:
            said = Unanswered("declined", by=by) if self.decline else Returned(to_json(self.answer), by=by)
        except NotJsonError as error:
            raise UsageError(f"The answer is not JSON: {error.problem}") from None
        return {wait: said}


SILENCE = Reply()


def fault_in_name(name: object) -> str | None:
    if not isinstance(name, str):
        return "must be text"
    if len(name) > MAX_NAME_LENGTH:
        return f"must be at most {MAX_NAME_LENGTH} characters long"
    if any(unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") for character in name):
        return "must be one line, with no control characters"
    return None


def require_open(record: RunRecord, wait: str) -> str:
    settled = _how_settled(record, wait)
    ids = _open_waits(record, settled)
    if wait not in ids:
        raise RunConflictError(f"The run has no open wait `{wait}`.{settled or did_you_mean(wait, ids)}")
    return wait


def _how_settled(record: RunRecord, wait: str) -> str:
    entry = record.entries.get(wait)
    match entry and entry.outcome:
        case Returned(by=str(by)):
            return f" That question has been settled: {by} answered it."
        case Unanswered(by=str(by)):
            return f" That question has been settled: {by} declined it."
        case None | Unanswered("pending"):
            return ""
    return " That question has been settled."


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


def _open_waits(record: RunRecord, hint: str = "") -> list[str]:
    result = record.result
    ids = [wait.id for wait in result.waiting]
    if result.status == "failed":
        # A question stays open when the run fails before its answer is taken.
        ids = [key for key, entry in record.entries.items() if entry.outcome == Unanswered("pending")]
    if not ids:
        raise RunConflictError(
            f"The run `{result.run_id}` is not waiting for an answer: it is {result.status}.{hint}"
        )
    return ids
