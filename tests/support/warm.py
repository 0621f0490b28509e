"""Loads what a first model call would, and starts no thread, so that it is safe to fork afterwards."""

import gc
from importlib import import_module

for name in ("api.workflow", "adapters.tools", "adapters.models.remote.direct.transport"):
    import_module(f"surestep.{name}")
gc.freeze()
