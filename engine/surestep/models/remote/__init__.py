"""Hosted and served models, through LiteLLM."""

from surestep.models.remote.model import RemoteModel

__all__ = ["RemoteModel"]
