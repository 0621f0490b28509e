"""Running workflows without a live model."""

from surestep.testing.scripted import ScriptedModel, cut_off, refusal, tool_call

__all__ = ["ScriptedModel", "cut_off", "refusal", "tool_call"]
