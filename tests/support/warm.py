"""Loads what a first model call would, and starts no thread, so that it is safe to fork afterwards."""

import gc
from contextlib import suppress
from importlib import import_module

from surestep.adapters.models.remote.library import load_litellm

_LOADED_ON_FIRST_USE = (
    "openai.resources.chat",
    "litellm.proxy._types",
    "litellm.proxy.spend_tracking.savings",
    "litellm.proxy.openai_files_endpoints.common_utils",
    "litellm.llms.fal_ai",
    "litellm.router_api",
    "litellm._service_logger",
    "surestep.api.workflow",
    "surestep.adapters.tools",
)

load_litellm()
for name in _LOADED_ON_FIRST_USE:
    with suppress(ImportError):  # This only saves time.
        import_module(name)
gc.freeze()
