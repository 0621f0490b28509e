"""Runs kept in SQLite, so that they survive a crash."""

from surestep.store.runs import Store

__all__ = ["Store"]
