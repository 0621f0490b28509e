"""A store that processes on several machines share. Needs the `postgres` extra."""

from importlib.util import find_spec

from surestep.errors import MissingExtraError

if find_spec("psycopg") is None:
    raise MissingExtraError("A store in Postgres", "postgres")
