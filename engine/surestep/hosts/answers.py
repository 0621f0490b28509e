"""A person's answer, and which wait it is for."""

from dataclasses import dataclass
from typing import Any

from surestep.adapters.port import Answers
from surestep.diagnostics import did_you_mean
from surestep.errors import RunConflictError, UsageError
from surestep.hosts.replay import RunRecord, first_waits
from surestep.interpreter.effects import Returned, Unanswered
from surestep.interpreter.result import Result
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

    async def addressed(self, record: RunRecord) -> Answers:
        """By the id of its wait."""
        if not self.is_given:
            if self.wait is not None:
                raise UsageError(f"Give an answer for the wait `{self.wait}`, or decline it.")
            return {}
        if self.decline and self.answer is not NO_ANSWER:
            raise UsageError("Give an answer or decline, not both.")
        wait = await only_wait(record) if self.wait is None else require_open(record.result, self.wait)
        try:
            return {wait: Unanswered("declined") if self.decline else Returned(to_json(self.answer))}
        except NotJsonError as error:
            raise UsageError(f"The answer is not JSON: {error.problem}") from None


SILENCE = Reply()


def require_open(result: Result, wait: str) -> str:
    ids = _open_waits(result)
    if wait not in ids:
        now = did_you_mean(wait, ids) or (f" It now waits for `{ids[0]}`." if len(ids) == 1 else "")
        raise RunConflictError(f"The run has no open wait `{wait}`.{now}")
    return wait


async def only_wait(record: RunRecord) -> str:
    """The wait that an answer with no id is for.

    Once a wait has ended, such an answer may be a second copy, or too late. So no later wait takes it.
    """
    ids = _open_waits(record.result)
    if len(ids) > 1:
        shown = ", ".join(ids[:10]) + (", ..." if len(ids) > 10 else "")
        raise UsageError(f"The run has {len(ids)} waits. Name one with {_HOW_TO_NAME}: {shown}")
    if ids[0] not in await first_waits(record):
        raise RunConflictError(
            "This answer may be meant for an earlier question, so it was not taken. "
            f"The run now waits for `{ids[0]}`. To answer that, name it with {_HOW_TO_NAME}."
        )
    return ids[0]


def _open_waits(result: Result) -> list[str]:
    if not result.waiting:
        raise RunConflictError(
            f"The run `{result.run_id}` is not waiting for an answer: it is {result.status}."
        )
    return [wait.id for wait in result.waiting]
