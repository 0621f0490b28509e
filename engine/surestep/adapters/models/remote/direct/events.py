"""Cuts a stream of bytes into JSON documents: server-sent events, or one on each line."""

import json
from codecs import BOM_UTF8
from collections.abc import Iterator

from surestep.values import Json


class Events:
    def __init__(self, is_json_lines: bool) -> None:
        self.done = False
        """Whether the server has said that nothing follows."""
        self.other: list[bytes] = []
        """Lines of no event. A server that does not stream leaves its whole answer here."""
        self._is_json_lines = is_json_lines
        self._partial: list[bytes] = []
        self._data = b""
        self._name = b""

    def feed(self, received: bytes) -> Iterator[Json]:
        """No bytes mean the end. Raises `ValueError` for an event that is not JSON, since text was lost."""
        self._partial.append(received or b"\n\n")
        if received and b"\n" not in received:
            return
        *lines, rest = b"".join(self._partial).split(b"\n")
        self._partial = [rest]
        for line in lines:
            line = line.removeprefix(BOM_UTF8).strip()
            field, _, value = line.partition(b":")
            if not line:
                if self._name == b"error":
                    yield _error(self._data)
                elif self._data.strip():
                    yield json.loads(self._data)
                self._data = self._name = b""
            elif self._is_json_lines:
                yield json.loads(line)
            elif field == b"event":
                self._name = value.strip()
            elif field == b"data" and self._name == b"error":
                self._data += value
            elif field == b"data" and self._name != b"ping":
                if value.strip() == b"[DONE]" and not self._data.strip():
                    self.done = True
                    return
                self._data += value
                try:
                    document = json.loads(self._data)
                except ValueError:
                    continue  # An event may take several lines.
                self._data = b""
                yield document
            elif field == b"error":  # As llama.cpp writes one.
                yield _error(value)
            elif field not in (b"", b"data", b"id", b"retry"):
                self.other.append(line)


def _error(data: bytes) -> Json:
    """The event's name makes it one, whatever its data look like."""
    try:
        said = json.loads(data)
    except ValueError:
        said = data.decode(errors="replace").strip()
    return said if isinstance(said, dict) and said.get("error") else {"error": said or "no reason was given"}
