"""OpenTelemetry spans. They nest through its context, which each task and each tool's thread inherits."""

import os
import time
from functools import cached_property

from opentelemetry import context, trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from surestep.telemetry.operations import ERROR, Incident, Operation
from surestep.values import as_text

CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"

_REPLAYED = context.create_key("surestep-replayed")
_W3C = TraceContextTextMapPropagator()


class Spans:
    def __init__(self, provider: trace.TracerProvider) -> None:
        self.tracer = provider.get_tracer("surestep")
        self.has_content = os.environ.get(CAPTURE, "").lower() in ("true", "span_only", "span_and_event")

    def enter(self, operation: Operation, is_replayed: bool, parent: str | None, link: str | None) -> "Scope":
        """`parent` and `link` are each a `traceparent`."""
        return Scope(self, operation, is_replayed, parent, link)

    def happened(self, incident: Incident) -> None:
        message = {"surestep.error": incident.message} if self.has_content and incident.message else {}
        _span_in(context.get_current()).add_event(f"surestep.{incident.type}", incident.details | message)

    def traceparent(self) -> str | None:
        carrier: dict[str, str] = {}
        _W3C.inject(carrier)
        return carrier.get("traceparent")


class Scope:
    """An operation under way. One that begins as a replay gets a span only if something new happens in it."""

    def __init__(
        self, spans: Spans, operation: Operation, is_replayed: bool, parent: str | None, link: str | None
    ) -> None:
        self._spans = spans
        self._operation = operation
        self._link = link
        self._began = time.time_ns()
        self._outer = _context_of(parent) if parent else context.get_current()
        inner = self._outer if is_replayed else trace.set_span_in_context(self.span, self._outer)
        self._token = context.attach(context.set_value(_REPLAYED, self if is_replayed else None, inner))

    @cached_property
    def span(self) -> trace.Span:
        operation = self._operation
        earlier = [trace.get_current_span(_context_of(self._link)).get_span_context()] if self._link else []
        return self._spans.tracer.start_span(
            operation.name,
            trace.set_span_in_context(_span_in(self._outer), self._outer),
            trace.SpanKind.CLIENT if operation.kind in ("chat", "embeddings") else trace.SpanKind.INTERNAL,
            operation.attributes,
            [trace.Link(one) for one in earlier],
            self._began,
        )

    def leave(self, is_new: bool) -> None:
        context.detach(self._token)
        if not is_new and "span" not in vars(self):
            return
        span, operation, has_content = self.span, self._operation, self._spans.has_content
        span.update_name(operation.name)
        span.set_attributes(operation.attributes)
        if has_content and span.is_recording():
            span.set_attributes({name: as_text(value) for name, value in operation.content().items()})
        if ERROR in operation.attributes:
            span.set_status(trace.StatusCode.ERROR, operation.message if has_content else None)
        span.end()


def _span_in(outer: context.Context) -> trace.Span:
    replayed = context.get_value(_REPLAYED, outer)
    return replayed.span if isinstance(replayed, Scope) else trace.get_current_span(outer)


def _context_of(traceparent: str) -> context.Context:
    return _W3C.extract({"traceparent": traceparent})
