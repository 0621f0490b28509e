"""Who answered a call, as a digest. It is keyed, because settings may hold secrets."""

import json
import os
from collections.abc import Iterable, Mapping
from hashlib import blake2b
from pathlib import Path

from surestep.adapters.secrets import templates_of
from surestep.adapters.targets import Target, addresses_of
from surestep.adapters.tools.code import code_of
from surestep.expr import Template
from surestep.model import Message
from surestep.position import Position
from surestep.spec.compiled import Tool
from surestep.values import Json

_PROCESS_KEY = os.urandom(32)


class Responders:
    def __init__(self, key: bytes | None, env: Mapping[str, str]) -> None:
        """Without a store's `key`, digests can be compared only within this process."""
        self._key = key or _PROCESS_KEY
        self._env = env
        self._of_tools: dict[Tool, str] = {}

    def of_model(self, target: Target, mode: str, messages: Iterable[Message]) -> str:
        attached = [attachment.source for message in messages for attachment in message.attachments]
        if not attached and (known := target.digests.get((self._key, mode))):
            return known
        addresses = addresses_of(target.name, self._env)
        digest = self._digest([target.name, target.api_base, addresses, mode, dict(target.params), attached])
        if not attached:
            target.digests[self._key, mode] = digest
        return digest

    def of_tool(self, tool: Tool) -> str:
        if tool not in self._of_tools:
            used = {name: self._env.get(name) for one in templates_of(tool.source) for name in one.env_names}
            self._of_tools[tool] = self._digest([_as_written(tool.source), code_of(tool), used])
        return self._of_tools[tool]

    def _digest(self, parts: Json) -> str:
        return blake2b(json.dumps(parts, sort_keys=True).encode(), key=self._key, digest_size=16).hexdigest()


def _as_written(part: object) -> Json:
    """What the author wrote for a tool's source, whichever file or line it stands in."""
    match part:
        case Template():
            read = part.constants and part.read_from(part.constants)
            return [part.source.text, read] if read else part.source.text
        case Position():
            return None
        case Path():
            return part.name
        case dict():
            return {name: _as_written(member) for name, member in part.items()}
        case tuple():
            return [_as_written(member) for member in part]
    names = getattr(part, "__dataclass_fields__", None)
    return part if names is None else {name: _as_written(getattr(part, name)) for name in names}
