"""OpenTelemetry's global providers, or None where the program has set none. Nothing is imported to tell."""

import sys
from typing import Any


def tracer_provider() -> Any:
    return _configured("opentelemetry.trace", "_TRACER_PROVIDER", "get_tracer_provider")


def meter_provider() -> Any:
    return _configured("opentelemetry.metrics._internal", "_METER_PROVIDER", "get_meter_provider")


def _configured(name: str, variable: str, getter: str) -> Any:
    # The getter alone gives a stand-in for none, and takes 2% of a short run to do so.
    module = sys.modules.get(name)
    if module is None or getattr(module, variable, True) is None:
        return None
    get = getattr(module, getter, None)  # Another thread may still be importing it.
    return get and get()
