"""What crosses the server: JSON, compressed unless it is short, and in pieces where one payload won't do."""

import hashlib
import json
import zlib
from collections.abc import Callable

from temporalio.api.common.v1 import Payload
from temporalio.common import RawValue

from surestep.errors import UsageError
from surestep.values import Json

MAX_BYTES = 2_000_000
"""A server takes 2 MiB by default, and counts its own wrapping."""
_READABLE_BYTES = 4_000
"""Up to here a payload stays as Temporal's own tools can show it."""
_EFFORT = 3
_PLAIN, _COMPRESSED = b"json/plain", b"json/zlib"


def encode(value: Json) -> RawValue:
    data = json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="surrogatepass")
    if len(data) <= _READABLE_BYTES:
        return RawValue(Payload(metadata={"encoding": _PLAIN}, data=data))
    return RawValue(Payload(metadata={"encoding": _COMPRESSED}, data=zlib.compress(data, _EFFORT)))


def decode(payload: Payload) -> Json:
    compressed = payload.metadata["encoding"] == _COMPRESSED
    return json.loads(zlib.decompress(payload.data) if compressed else payload.data)


def size(*values: RawValue) -> int:
    return sum(len(value.payload.data) for value in values)


def too_big(subject: str, *values: RawValue) -> str | None:
    if size(*values) <= MAX_BYTES:
        return None
    return (
        f"{subject} would take {size(*values):,} bytes once compressed, "
        f"and Temporal's payload limit allows {MAX_BYTES:,}."
    )


def require_room(subject: str, *values: RawValue) -> None:
    if reason := too_big(subject, *values):
        raise UsageError(f"{reason} Make it smaller, or use a store.")


class Pieces:
    """Hands out values of any size, a piece for each query. A query's answer never enters the history."""

    def __init__(self) -> None:
        self._begun: dict[str, Payload] = {}

    def cut(self, make: Callable[[], Json], offset: int, digest: str) -> RawValue:
        """A reader that gets another `digest` than it asked for has to start again."""
        if digest in self._begun:
            whole = self._begun.pop(digest)
        else:
            whole = encode(make()).payload
            digest = hashlib.sha256(whole.data).hexdigest()
        end = offset + MAX_BYTES
        metadata = {"encoding": whole.metadata["encoding"], "digest": digest.encode()}
        if end < len(whole.data):
            self._begun[digest] = whole
            metadata["more"] = b""
        return RawValue(Payload(metadata=metadata, data=whole.data[offset:end]))
