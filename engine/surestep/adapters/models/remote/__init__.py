"""Hosted and served models, through LiteLLM."""

from surestep.adapters.models.remote.model import RemoteModel

__all__ = ["RemoteModel"]
