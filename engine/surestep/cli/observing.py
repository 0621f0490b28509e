"""Turns on logs, traces and metrics for a command, as its environment asks."""

import logging
import os
import signal

from surestep.cli.console import warn
from surestep.errors import MissingExtraError, UsageError
from surestep.telemetry.logs import log
from surestep.telemetry.providers import meter_provider, tracer_provider

_LEVELS = ("debug", "info", "warning", "error")


def start_logging() -> None:
    # `serve` gives the root logger a handler, and so may a workflow's Python tool.
    log.propagate = False
    if level := os.environ.get("SURESTEP_LOG", "").strip():
        if level.lower() not in _LEVELS:
            raise UsageError(f"SURESTEP_LOG is one of {', '.join(_LEVELS)}, not `{level}`.")
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        log.addHandler(handler)
        log.setLevel(level.upper())


def start_telemetry(joins_parent: bool) -> None:
    """A fault only warns, since these variables are often set for a whole machine."""
    if os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true":
        return
    # Under `opentelemetry-instrument`, the providers are there already.
    traces = [] if tracer_provider() else _exporters("TRACES")
    meters = [] if meter_provider() else _exporters("METRICS")
    if not traces and not meters:
        return
    try:
        from surestep.telemetry.exporters import join_parent_trace, start_exporting

        providers = start_exporting(traces, meters)
    except ImportError:
        warn(str(MissingExtraError("Sending traces and metrics, as the OTEL_ variables ask,", "otel")))
        return
    except (UsageError, ValueError, OSError) as error:
        warn(f"No traces or metrics are sent. {error}")
        return
    if joins_parent:
        join_parent_trace()

    def flush_and_end(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        for provider in providers:
            provider.shutdown()
        signal.raise_signal(number)

    # Uvicorn ends by raising the signal again, which would skip Python's exit handlers.
    signal.signal(signal.SIGTERM, flush_and_end)


def _exporters(kind: str) -> list[str]:
    endpoints = (f"OTEL_EXPORTER_OTLP_{kind}_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")
    named = os.environ.get(f"OTEL_{kind}_EXPORTER") or ("otlp" if any(map(os.environ.get, endpoints)) else "")
    return [name for name in named.lower().replace(",", " ").split() if name != "none"]
