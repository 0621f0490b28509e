"""Runs kept in SQLite, so that they survive a crash."""

from surestep.hosts.sql.runs import Store

__all__ = ["Store"]
