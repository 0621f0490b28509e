"""Which `steps.NAME` may still be read after each step. Carrying only those keeps a long workflow cheap."""

from collections.abc import Iterator

from surestep.check.flow.graph import Graph
from surestep.check.infer.step_types import StepTypes
from surestep.check.infer.syntax import steps_read
from surestep.spec.compiled import Step
from surestep.spec.sources import sources_in

_REPLACED_BY_A_VISIT = ("output", "text", "calls", "items", "degraded", "confidence")


class Liveness:
    """Sets of steps are bit masks."""

    def __init__(self, graph: Graph) -> None:
        self._bits = {name: 1 << index for index, name in enumerate(graph.flow.steps)}
        self._counted = 0
        """The steps whose `visits` is read: only for them does a visit depend on the one before."""
        self._read = {name: self._reads(step) for name, step in graph.flow.steps.items()}
        self._live = dict(self._read)
        self._names = list(graph.flow.steps)
        pending = dict.fromkeys(graph.order)
        while pending:
            name, _ = pending.popitem()
            for source in graph.sources[name]:
                grown = self._live[source] | (self._live[name] & (self._counted | ~self._bits[source]))
                if grown != self._live[source]:
                    self._live[source] = grown
                    pending.setdefault(source)

    def carried(self, steps: StepTypes, source: str, target: str) -> StepTypes:
        """The part of `steps` that is worth taking from one step to the next."""
        live = self._live[target]
        dead = (self._live[source] | self._bits[source]) & ~live
        if not dead:
            return steps
        if dead.bit_count() > live.bit_count():
            return steps.only(self._members(live))
        return steps.without(self._members(dead))

    def read_by(self, step: str) -> Iterator[str]:
        return self._members(self._read[step])

    def _members(self, mask: int) -> Iterator[str]:
        while mask:
            name = self._names[mask.bit_length() - 1]
            mask ^= self._bits[name]
            yield name

    def _reads(self, step: Step) -> int:
        mask = 0
        trees = (each.ast for each in sources_in(step) if each.ast and "steps" in each.source.text)
        for name, key in (read for tree in trees for read in steps_read(tree)):
            bits = (1 << len(self._bits)) - 1 if name is None else self._bits.get(name, 0)
            mask |= bits
            self._counted |= 0 if key in _REPLACED_BY_A_VISIT else bits
        return mask
