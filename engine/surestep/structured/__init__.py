"""Describes a schema, reads a reply, and judges a value. Pure functions."""
