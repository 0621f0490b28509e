"""Sets up the OpenTelemetry SDK from its standard variables, for a command. It flushes when Python exits."""

import os
import sys
from importlib import import_module
from typing import Any

from opentelemetry import context, metrics, propagate, trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import ConsoleMetricExporter, PeriodicExportingMetricReader
from opentelemetry.sdk.resources import SERVICE_NAME, OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter

from surestep.errors import UsageError

_PACKAGES = {"http/protobuf": "http", "grpc": "grpc"}
_EXPORTERS = {
    "TRACES": (ConsoleSpanExporter, "trace_exporter", "OTLPSpanExporter"),
    "METRICS": (ConsoleMetricExporter, "metric_exporter", "OTLPMetricExporter"),
}


def start_exporting(traces: list[str], meters: list[str]) -> list[TracerProvider | MeterProvider]:
    """Takes the names of each signal's exporters."""
    span_exporters = [_exporter("TRACES", name) for name in traces]
    metric_exporters = [_exporter("METRICS", name) for name in meters]
    resource = Resource.create({SERVICE_NAME: "surestep"}).merge(OTELResourceDetector().detect())
    providers: list[TracerProvider | MeterProvider] = []
    if span_exporters:
        tracing = TracerProvider(resource=resource)
        for exporter in span_exporters:
            tracing.add_span_processor(BatchSpanProcessor(exporter))
        trace.set_tracer_provider(tracing)
        providers.append(tracing)
    if metric_exporters:
        metering = MeterProvider([PeriodicExportingMetricReader(one) for one in metric_exporters], resource)
        metrics.set_meter_provider(metering)
        providers.append(metering)
    return providers


def join_parent_trace() -> None:
    """A CI job hands its span down in TRACEPARENT."""
    names = ("traceparent", "tracestate")
    context.attach(propagate.extract({name: os.environ.get(name.upper(), "") for name in names}))


def _exporter(signal: str, name: str) -> Any:
    console, module, otlp = _EXPORTERS[signal]
    if name == "console":
        return console(out=sys.stderr)
    if name != "otlp":
        raise UsageError(f"OTEL_{signal}_EXPORTER may be `otlp`, `console` or `none`, not `{name}`.")
    variables = (f"OTEL_EXPORTER_OTLP_{signal}_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL")
    variable = next(filter(os.environ.get, variables), None)
    protocol = os.environ[variable].strip() if variable else "http/protobuf"
    if protocol not in _PACKAGES:
        raise UsageError(f"{variable} may be `http/protobuf` or `grpc`, not `{protocol}`.")
    return getattr(import_module(f"opentelemetry.exporter.otlp.proto.{_PACKAGES[protocol]}.{module}"), otlp)()
