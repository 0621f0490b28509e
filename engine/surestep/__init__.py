"""LLM workflows written as data: checked before they run, and valid or null when they end."""

from surestep.api import Workflow, load, validate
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
from surestep.run.events import Event
from surestep.run.model import Capabilities, Chunk, Message, Model, ModelReply, ModelRequest, ToolCall
from surestep.run.result import Result, Usage, Waiting
from surestep.run.transitions import Response, Transition, end, fail, go, reject
from surestep.store import Store

__all__ = [
    "Capabilities",
    "Chunk",
    "Diagnostic",
    "Event",
    "InputError",
    "Message",
    "Model",
    "ModelError",
    "ModelReply",
    "ModelRequest",
    "Response",
    "Result",
    "RunBusyError",
    "RunConflictError",
    "Store",
    "StoreError",
    "SurestepError",
    "ToolCall",
    "ToolError",
    "Transition",
    "UnknownRunError",
    "Usage",
    "UsageError",
    "Waiting",
    "Workflow",
    "WorkflowError",
    "end",
    "fail",
    "go",
    "load",
    "reject",
    "validate",
]
