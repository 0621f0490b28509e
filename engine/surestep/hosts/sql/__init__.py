"""Runs kept in SQLite or Postgres, so that they survive a crash."""

from surestep.hosts.sql.runs import Store

__all__ = ["Store"]
