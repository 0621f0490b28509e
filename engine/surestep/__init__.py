"""LLM workflows written as data: checked before they run, and valid or null when they end."""

from importlib import import_module
from typing import TYPE_CHECKING

# The names are imported on first use: pytest loads the plug-in, and so this package, on every run.
_HOMES = (
    "errors",
    "diagnostics",
    "api.loading",
    "model",
    "adapters.tools.context",
    "interpreter.result",
    "events",
    "interpreter.transitions",
    "hosts.sql",
    "api.workflow",
    "api.options",
    "batch.formats",
    "evaluation.results",
)

if TYPE_CHECKING:
    from surestep import events
    from surestep.adapters.tools.context import ToolContext
    from surestep.api.loading import load, loads, validate
    from surestep.api.options import RunOptions
    from surestep.api.workflow import Workflow
    from surestep.batch.formats import RowResult
    from surestep.diagnostics import Diagnostic
    from surestep.errors import (
        InputError,
        ModelError,
        RunBusyError,
        RunConflictError,
        StoreError,
        SurestepError,
        ToolError,
        UnknownRunError,
        UsageError,
        WorkflowError,
    )
    from surestep.evaluation.results import Evaluation
    from surestep.events import Event
    from surestep.hosts.sql import Store
    from surestep.interpreter.result import Result, Usage, Waiting
    from surestep.interpreter.transitions import Response, Transition, end, fail, go, reject
    from surestep.model import (
        Capabilities,
        Chunk,
        Message,
        Model,
        ModelReply,
        ModelRequest,
        TokenLogprob,
        ToolCall,
    )
else:

    def __getattr__(name):
        if name == "events":
            return import_module("surestep.events")
        for home in _HOMES if name in __all__ else ():
            if found := getattr(import_module(f"surestep.{home}"), name, None):
                globals()[name] = found
                return found
        raise AttributeError(f"module 'surestep' has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})


__all__ = [
    "Capabilities",
    "Chunk",
    "Diagnostic",
    "Evaluation",
    "Event",
    "InputError",
    "Message",
    "Model",
    "ModelError",
    "ModelReply",
    "ModelRequest",
    "Response",
    "Result",
    "RowResult",
    "RunBusyError",
    "RunConflictError",
    "RunOptions",
    "Store",
    "StoreError",
    "SurestepError",
    "TokenLogprob",
    "ToolCall",
    "ToolContext",
    "ToolError",
    "Transition",
    "UnknownRunError",
    "Usage",
    "UsageError",
    "Waiting",
    "Workflow",
    "WorkflowError",
    "end",
    "events",
    "fail",
    "go",
    "load",
    "loads",
    "reject",
    "validate",
]
