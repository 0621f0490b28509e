"""Runs on Temporal: the interpreter is a workflow, its effects are activities, and answers are updates."""

from importlib.util import find_spec

from surestep.errors import MissingExtraError

if find_spec("temporalio") is None:
    raise MissingExtraError("Temporal", "temporal")

from surestep.hosts.temporal.host import TemporalHost

__all__ = ["TemporalHost"]
