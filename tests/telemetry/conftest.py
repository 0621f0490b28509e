import os

import pytest

from support.otlp import Sdk


@pytest.fixture(autouse=True)
def no_outside_collector(monkeypatch):
    for name in list(os.environ):
        if name.startswith("OTEL_") or name == "TRACEPARENT":
            monkeypatch.delenv(name)


@pytest.fixture
def sdk(monkeypatch):
    return Sdk(monkeypatch)
