"""Hosted and served models: `direct` speaks the common wires, and `bridge` hands the rest to LiteLLM."""

from surestep.adapters.models.remote.model import RemoteModel

__all__ = ["RemoteModel"]
