"""`local/` models, run on this machine by mistralrs."""

from surestep.models.local.model import LocalModel

__all__ = ["LocalModel"]
