"""A bound on all that many evaluations make together, for a workflow that must not fill the memory."""

from contextvars import ContextVar

from surestep.errors import SurestepError
from surestep.expr.errors import Fault
from surestep.expr.limits import CHARACTERS_PER_UNIT, MAX_WORK, Made, weight


class QuotaError(SurestepError):
    pass


class Quota:
    """Within `with`, it holds for this task and those that it starts. None lifts one that is inherited."""

    __slots__ = ("_token", "units", "used")

    def __init__(self, units: int | None) -> None:
        self.units, self.used = units, 0

    def __enter__(self) -> None:
        self._token = _current.set(self)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # The garbage collector closes an abandoned run in some other context.
        if kind is not GeneratorExit:
            _current.reset(self._token)


_current: ContextVar[Quota | None] = ContextVar("quota", default=None)


def charged(value: Made, overhead: int = 0) -> Made:
    """Counts a new value against the quota, if there is one. Nothing is given back."""
    quota = _current.get()
    if quota is None or quota.units is None:
        return value
    try:
        quota.used += weight(value) + overhead
    except Fault:  # It is nested too deeply to weigh.
        quota.used += MAX_WORK
    if quota.used > quota.units:
        megabytes = quota.units * CHARACTERS_PER_UNIT // 1_000_000
        raise QuotaError(
            f"The workflow's values, texts and steps come to more than {megabytes:,} MB in all, which is the "
            "limit. Use smaller values, or fewer items."
        )
    return value
