"""OpenTelemetry metrics: latency, tokens, cost, repairs and degrades."""

from collections import defaultdict
from functools import lru_cache

from opentelemetry.metrics import MeterProvider

from surestep.telemetry.operations import (
    COST,
    ERROR,
    INPUT_TOKENS,
    KIND,
    MODEL,
    OPERATION,
    OUTPUT_TOKENS,
    PROVIDER,
    STATUS,
    STEP,
    TOOL,
    WORKFLOW,
    Attributes,
    Incident,
    Operation,
)

MAX_VALUES = 500
"""Of one attribute. Where customers write the workflows, their names have no bound of their own."""

_DIMENSIONS = (WORKFLOW, STEP, OPERATION, PROVIDER, MODEL, TOOL, STATUS, KIND, ERROR)
_SECONDS = [0.01 * 2**power for power in range(14)]
_TOKENS = [4**power for power in range(14)]


class Metrics:
    def __init__(self, provider: MeterProvider) -> None:
        meter = provider.get_meter("surestep")
        self._durations = {
            kind: meter.create_histogram(name, "s", description, explicit_bucket_boundaries_advisory=_SECONDS)
            for kinds, name, description in (
                (["invoke_workflow"], "surestep.run.duration", "A run, until it ends or waits"),
                (["step"], "surestep.step.duration", "A visit of a step, until it ends or waits"),
                (["execute_tool"], "surestep.tool.duration", "A call of a tool"),
                (["chat", "embeddings"], "gen_ai.client.operation.duration", "A request to a model"),
            )
            for kind in kinds
        }
        self._tokens = meter.create_histogram(
            "gen_ai.client.token.usage",
            "{token}",
            "The tokens of a request to a model",
            explicit_bucket_boundaries_advisory=_TOKENS,
        )
        self._cost = meter.create_counter("surestep.cost", "{USD}", "The cost of replies with a known price")
        self._counters = {
            event: meter.create_counter(name, "{event}", description)
            for event, name, description in (
                ("structured_repair_attempt", "surestep.repairs", "Replies sent back to be repaired"),
                ("structured_degraded", "surestep.degrades", "Steps that had no valid output"),
                ("call_retried", "surestep.retries", "Calls tried again after an error"),
                ("model_fallback", "surestep.fallbacks", "Steps handed to their next model"),
            )
        }
        self._seen = defaultdict[str, set[str]](set)

    def ended(self, operation: Operation) -> None:
        if operation.kind not in self._durations:
            return
        dimensions = self._bounded(operation.attributes)
        self._durations[operation.kind].record(operation.seconds, dimensions)
        for side, attribute in (("input", INPUT_TOKENS), ("output", OUTPUT_TOKENS)):
            if isinstance(count := operation.attributes.get(attribute), int):
                self._tokens.record(count, dimensions | {"gen_ai.token.type": side})
        if isinstance(cost := operation.attributes.get(COST), int | float):
            self._cost.add(cost, dimensions)

    def happened(self, incident: Incident) -> None:
        if counter := self._counters.get(incident.type):
            counter.add(1, self._bounded(incident.attributes | incident.details))

    def _bounded(self, attributes: Attributes) -> dict[str, str]:
        dimensions = {name: str(attributes[name]) for name in _DIMENSIONS if name in attributes}
        for name, value in dimensions.items():
            if len(seen := self._seen[name]) < MAX_VALUES:
                seen.add(value)
            elif value not in seen:
                dimensions[name] = "_OTHER"
        return dimensions


metrics_of = lru_cache(maxsize=1)(Metrics)
