"""The type of each `steps.NAME`, in a map whose copies share most of their parts."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from surestep.check.types.atoms import BOOLEAN, COUNT, FALSE, NEVER, Absent, Type, counts, list_of, record

_NOT_YET = Type([Absent("that step has not finished yet")])
UNVISITED = record(
    "unvisited",
    visits=Type(counts(0, 0), COUNT),
    degraded=Type(FALSE, BOOLEAN),
    history=list_of(NEVER, Type(counts(0, 0), COUNT)),
    **dict.fromkeys(("output", "text", "calls", "items", "confidence"), _NOT_YET),
)

_Key = TypeVar("_Key")
_BUCKETS = 32
_EMPTY: dict[str, Type] = {}


class StepTypes:
    """Never changed. A change copies one bucket, and a comparison passes over those that are shared."""

    __slots__ = ("_buckets", "rests_on")

    def __init__(self, buckets: dict[int, dict[str, Type]], rests_on: frozenset[str]) -> None:
        self._buckets = buckets
        self.rests_on = rests_on
        """At least the steps that any of its types rests on."""

    def __contains__(self, step: str) -> bool:
        return step in self._buckets.get(hash(step) % _BUCKETS, _EMPTY)

    def __getitem__(self, step: str) -> Type:
        return self._buckets.get(hash(step) % _BUCKETS, _EMPTY).get(step, UNVISITED)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, StepTypes) and self._buckets == other._buckets

    def items(self) -> Iterator[tuple[str, Type]]:
        return (item for bucket in self._buckets.values() for item in bucket.items())

    def having(self, step: str, type_: Type) -> "StepTypes":
        buckets, at = self._buckets.copy(), hash(step) % _BUCKETS
        buckets[at] = {**buckets.get(at, _EMPTY), step: type_}
        return StepTypes(buckets, self.rests_on | type_.rests_on if type_.rests_on else self.rests_on)

    def only(self, steps: Iterable[str]) -> "StepTypes":
        kept = NO_STEPS
        for step in filter(self.__contains__, steps):
            kept = kept.having(step, self[step])
        return kept

    def without(self, steps: Iterable[str]) -> "StepTypes":
        buckets = self._buckets.copy()
        for step in filter(self.__contains__, steps):
            at = hash(step) % _BUCKETS
            bucket = buckets.pop(at).copy()
            del bucket[step]
            if bucket:
                buckets[at] = bucket
        return StepTypes(buckets, self.rests_on)

    def differences(self, other: "StepTypes") -> Iterator[str]:
        for at in self._buckets.keys() | other._buckets.keys():
            left, right = self._buckets.get(at, _EMPTY), other._buckets.get(at, _EMPTY)
            if left is not right:
                yield from differing(left, right)


NO_STEPS = StepTypes({}, frozenset())


def differing(left: dict[_Key, Type], right: dict[_Key, Type]) -> list[_Key]:
    return [
        *(key for key, held in left.items() if held is not (other := right.get(key)) and held != other),
        *(right.keys() - left.keys()),
    ]
