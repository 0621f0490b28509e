"""Workflows over HTTP. Needs the `server` extra."""

from importlib.util import find_spec

from surestep.errors import MissingExtraError

if find_spec("fastapi") is None or find_spec("uvicorn") is None:
    raise MissingExtraError("Serving over HTTP", "server")

from surestep.server.app import create_app

__all__ = ["create_app"]
