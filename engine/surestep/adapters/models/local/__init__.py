"""`local/` models, run on this machine by mistralrs."""

from surestep.adapters.models.local.model import LocalModel

__all__ = ["LocalModel"]
